//! A shard with very many workspaces, of which each has a binding and an object, and a few are busy.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use warren_harness::{Client, MERGE_PATCH, Process, free_port, within};

use super::{LONG_WAIT, NAMESPACE, await_checkpoints, await_none, disk_bytes, first_requests, restart, server};
use crate::load::{Bench, Until};
use crate::report::{Fact, Unit};
use crate::scenario::Outcome;
use crate::tree::Tree;
use crate::usage::Usage;

const CHILDREN: usize = 1000;
const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";
const IDLE: Duration = Duration::from_secs(20);
const BUSY: Duration = Duration::from_secs(10);

pub async fn million(bench: &mut Bench) -> Result<Outcome> {
    let (clients, parents) = (bench.sizes.clients.get(), bench.sizes.parents.get());
    trust_proxy(bench).await?;
    let start = Instant::now();
    let consumers = Tree::plant(bench).await?.export().await?;
    for parent in 0..parents {
        fill(bench, &consumers, &format!("p{parent}")).await?;
        if (parent + 1) % parents.div_ceil(10) == 0 {
            eprint!("{}% ", (parent + 1) * 100 / parents);
        }
    }
    let mut facts = vec![Fact::new("time to make them", start.elapsed().as_secs_f64(), Unit::Time)];
    await_checkpoints(bench).await?;

    let start = Instant::now();
    let (proxy, proxied) = attach_proxy(bench, parents * CHILDREN).await?;
    facts.push(Fact::new("until a new front-proxy has them all", start.elapsed().as_secs_f64(), Unit::Time));
    let path = |number: usize| format!("root:p{}:w{}", number % parents, number / parents);
    // The busy ones are spread over all parents, and are not among those that get a first request.
    let (busy, direct) = (CHILDREN.min(parents * CHILDREN / 2), bench.client.clone());
    let write = async |through: &Client, serial: usize| {
        let patch = json!({"spec": {"v1": serial.to_string()}});
        through
            .workspace(&path(serial % busy))
            .patch(&format!("{WIDGETS}/own"), MERGE_PATCH, &patch)
            .await?
            .ok()
            .map(drop)
    };
    let sample = bench
        .measure(bench.drive(clients, Until::Elapsed(BUSY), async |_, serial| write(&proxied, serial).await))
        .await?;
    facts.extend([
        Fact::new(
            "the shard's most memory",
            bench.own_server()?.0.process.peak_and_program_bytes()?.0 as f64,
            Unit::Bytes,
        ),
        Fact::new("the front-proxy's memory", Usage::of(&[proxy.pid()])?.resident_bytes, Unit::Bytes),
        Fact::new("disk", disk_bytes(bench)?, Unit::Bytes),
    ]);

    await_checkpoints(bench).await?;
    await_none(bench, "warren_awake_clusters").await?;
    let before = Usage::of(&bench.pids)?;
    tokio::time::sleep(IDLE).await;
    let after = Usage::of(&bench.pids)?;
    facts.push(Fact::new("share of a core when idle", (after.cpu - before.cpu).div_duration_f64(IDLE), Unit::Share));
    let others =
        (busy..parents * CHILDREN).step_by(parents.div_ceil(10) | 1).map(|number| direct.workspace(&path(number)));
    facts.push(first_requests(bench, others.collect()).await?);

    bench.drive(clients, Until::Count(4 * busy), async |_, serial| write(&direct, serial).await).await?;
    facts.push(Fact::new("restart after SIGKILL", restart(bench).await?, Unit::Time));
    facts.push(Fact::new("memory after it", bench.resident_bytes()?, Unit::Bytes));
    direct.workspace(&path(parents * CHILDREN - 1)).get(&format!("{WIDGETS}/own")).await?.expect(200)?;
    Ok(Outcome { sample: Some(sample), facts })
}

async fn fill(bench: &Bench, consumers: &Client, parent: &str) -> Result<()> {
    let clients = bench.sizes.clients.get();
    let tree = Tree::plant_as(bench, &bench.client, parent).await?;
    let (_, numbers) = tree.grow(clients, CHILDREN).await?;
    tree.bind(consumers, numbers).await?;
    let widget =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "own"}, "spec": {"v1": "new"}});
    let create = async |_, serial| tree.child(serial % CHILDREN).post(WIDGETS, &widget).await?.expect(201).map(drop);
    bench.drive(clients, Until::Count(CHILDREN), create).await.map(drop)
}

/// Makes the front-proxy's certificate, and has the server take its word for who a user is.
async fn trust_proxy(bench: &mut Bench) -> Result<()> {
    let server = server(bench)?;
    let mut openssl = Command::new("openssl");
    openssl.current_dir(server.root_directory()).args(["req", "-x509", "-newkey", "rsa:2048", "-nodes"]);
    let made = openssl.args(["-subj", "/CN=front-proxy", "-keyout", "proxy.key", "-out", "proxy.crt"]).output()?;
    ensure!(made.status.success(), "openssl: {}", String::from_utf8_lossy(&made.stderr));
    let authority = server.root_directory().join("proxy.crt");
    server.process.command.arg("--requestheader-client-ca-file").arg(authority).args([
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
    ]);
    restart(bench).await.map(drop)
}

/// Returns the front-proxy once it knows so many workspaces, and a client that goes through it.
async fn attach_proxy(bench: &Bench, workspaces: usize) -> Result<(Process, Client)> {
    let (server, port) = (&bench.own_server()?.0, free_port()?);
    let (root, url) = (server.root_directory(), format!("https://127.0.0.1:{port}"));
    let mapping = json!([{"path": "/clusters/", "backend_server_ca": "apiserver.crt", "proxy_client_cert": "proxy.crt", "proxy_client_key": "proxy.key"}]);
    fs::write(root.join("mapping.json"), mapping.to_string())?;
    fs::write(root.join("master"), server.kubeconfig_for(&bench.client.at("").url(), server.token("front-proxy")?)?)?;
    fs::write(root.join("proxied"), server.kubeconfig_for(&url, server.token("bench")?)?)?;
    let mut command = Command::new(fs::canonicalize(server.process.command.get_program())?);
    command.current_dir(root).args(["front-proxy", "--bind-address=127.0.0.1", &format!("--secure-port={port}")]);
    command.args(["--mapping-file=mapping.json", "--shards-kubeconfig=master", "--token-auth-file=../tokens.csv"]);
    command.args(["--tls-cert-file=apiserver.crt", "--tls-private-key-file=apiserver.key", "--root-directory="]);
    let mut proxy = Process::start(command, root.with_file_name("proxy.log"))?;
    let client = Client::from_kubeconfig(&root.join("proxied"), None).await?;
    // It may not be ready until it has listed everything.
    proxy.ready(async || client.get("/livez").await).await?;
    let has_all = async || {
        client.get("/readyz").await?.expect(200)?;
        let metrics = client.get("/metrics").await?.expect(200)?.text();
        let indexed =
            metrics.lines().find_map(|line| line.strip_prefix("kcp_indexed_logicalclusters")?.rsplit(' ').next());
        ensure!(indexed.unwrap_or("0").parse::<usize>()? > workspaces, "it has {indexed:?}");
        client.workspace("root:p0:w0").get(NAMESPACE).await?.expect(200)
    };
    within(LONG_WAIT, "the front-proxy's index", has_all).await?;
    Ok((proxy, client))
}
