//! Ten times as much data as the server may have memory: all of it is written, read, listed and backed up.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use memchr::memmem;
use rand::distr::{Alphanumeric, SampleString};
use warren_harness::{Client, JSON, Method, Response, eventually};

use super::{disk_bytes, restart, server};
use crate::load::{Bench, Until};
use crate::report::{Fact, Unit};
use crate::scenario::Outcome;
use crate::tree::Tree;

const MEMORY_LIMIT: &str = "--memory-limit=1Gi";
const OBJECTS_EACH: usize = 10;
const OBJECT_BYTES: usize = 100_000;
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const CLIENTS: usize = 16;

/// A server that is short of memory asks clients to wait, as real ones do.
async fn patiently(send: impl AsyncFn() -> Result<Response>, status: u16) -> Result<Response> {
    let is_let_in = async || match send().await {
        Ok(answer) if answer.status == 429 => Err(answer.unexpected()),
        answer => Ok(answer),
    };
    eventually("room for a request", is_let_in).await??.expect(status)
}

pub async fn larger_than_memory(bench: &mut Bench) -> Result<Outcome> {
    server(bench)?.process.command.arg(MEMORY_LIMIT);
    restart(bench).await?;
    let workspaces = bench.sizes.workspaces.get();
    let tree = Tree::plant(bench).await?;
    tree.grow(bench.sizes.clients.get(), workspaces).await?;
    // Random text compresses by a quarter at most.
    let text = Alphanumeric.sample_string(&mut rand::rng(), 2 * OBJECT_BYTES);
    let payload = |number: usize| &text[number % OBJECT_BYTES..][..OBJECT_BYTES];
    let (count, mut facts) = (workspaces * OBJECTS_EACH, Vec::new());
    let mut note = |name: &str, start: Instant| facts.push(Fact::new(name, start.elapsed().as_secs_f64(), Unit::Time));

    let start = Instant::now();
    bench.next_serial.set(0);
    let create = async |_, number: usize| {
        let body = format!(
            r#"{{"metadata":{{"name":"o{number}","labels":{{"bulk":""}}}},"data":{{"text":"{}"}}}}"#,
            payload(number)
        );
        let child = tree.child(number / OBJECTS_EACH);
        patiently(async || child.request(Method::POST, CONFIG_MAPS).body(JSON, body.clone()).send().await, 201)
            .await
            .map(drop)
    };
    bench.drive(CLIENTS, Until::Count(count), create).await?;
    note("writing all", start);

    let start = Instant::now();
    bench.next_serial.set(0);
    let get = async |_, number: usize| {
        let child = tree.child(number / OBJECTS_EACH);
        let answer = patiently(async || child.get(&format!("{CONFIG_MAPS}/o{number}")).await, 200).await?;
        ensure!(memmem::find(&answer.body, payload(number).as_bytes()).is_some(), "o{number} has other data");
        Ok(())
    };
    bench.drive(CLIENTS, Until::Count(count), get).await?;
    note("reading all", start);

    let (start, server) = (Instant::now(), &bench.own_server()?.0);
    let listed = list_all(&server.user("front-proxy")?.workspace("*")).await?;
    ensure!(listed == count, "the wildcard list has {listed} of {count} objects");
    note("listing all by wildcard", start);

    let (start, directory) = (Instant::now(), tempfile::tempdir()?);
    let mut backup = Command::new(server.process.command.get_program());
    backup.args(["backup", &format!("root:{}", bench.name), "-o"]).arg(directory.path().join("archive"));
    let output = backup.arg("--kubeconfig").arg(server.kubeconfig()).output()?;
    ensure!(output.status.success(), "the backup failed: {}", String::from_utf8_lossy(&output.stderr));
    let archived = directory.path().join("archive").metadata()?.len();
    ensure!(archived > (count * OBJECT_BYTES / 2) as u64, "the archive has only {archived} bytes");
    note("backing all up", start);

    facts.push(Fact::new("the most memory", server.process.peak_and_program_bytes()?.0 as f64, Unit::Bytes));
    facts.push(Fact::new("disk", disk_bytes(bench)?, Unit::Bytes));
    Ok(Outcome { sample: None, facts })
}

async fn list_all(everywhere: &Client) -> Result<usize> {
    const TOKEN: &[u8] = br#""continue":""#;
    let (mut listed, mut token) = (0, String::new());
    loop {
        let path = format!("/api/v1/configmaps?labelSelector=bulk&limit=500&continue={token}");
        let page = patiently(async || everywhere.get(&path).await, 200).await?.body;
        listed += memmem::find_iter(&page, br#""text":""#).count();
        let Some(at) = memmem::find(&page, TOKEN) else { return Ok(listed) };
        token = String::from_utf8(page[at + TOKEN.len()..].iter().copied().take_while(|byte| *byte != b'"').collect())?;
        if token.is_empty() {
            return Ok(listed);
        }
    }
}
