//! Gives the same kubeconfig and environment to kubectl and to Warren, and compares the request that arrives.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::request::Parts;
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;
use tokio::task::JoinSet;
use warren_harness::single_context;
use warren_meta::Object;

use super::{assert_listed, seeds};
use crate::support::{ClientCertificate, Files, ForwardProxy, Https, Shape, WARREN, source, yaml};

const GENERATED: u64 = 60;

/// A command, and a program that reads its kubeconfig as the agent, the shards and the webhooks do.
const WARRENS: [&str; 2] = ["why get /x", "make-keys --namespace=default --name=x"];

/// It gives a token that shows what it was told, or a certificate.
const PLUGIN: &str = r#"#!/bin/sh
case "$1" in
  fail) exit 1 ;;
  certificate) cat "$(dirname "$0")/credential.json" ;;
  *) told=$(printf %s "$KUBERNETES_EXEC_INFO" | base64 | tr -d '\n')
     printf '{"apiVersion": "client.authentication.k8s.io/%s", "kind": "ExecCredential", "status": {"token": "%s"}}' \
       "$1" "plugin-$WORD:$told" ;;
esac
"#;

type Requests = Arc<Mutex<Vec<Parts>>>;

/// A server with and without TLS, proxies before it, and the files that kubeconfigs name.
struct Stage {
    files: Files,
    /// What `$name` stands for in a part.
    variables: BTreeMap<String, String>,
    /// The names of the client certificates.
    holders: BTreeMap<Vec<u8>, &'static str>,
    requests: Requests,
    proxies: [ForwardProxy; 2],
    _servers: (Https, JoinSet<()>),
}

fn keep(requests: &Requests, head: Parts) -> http::Response<Full<Bytes>> {
    requests.lock().unwrap().push(head);
    http::Response::builder().status(400).body(Full::default()).unwrap()
}

async fn serve_plain_http(listener: TcpListener, requests: Requests) {
    let mut open = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let requests = Arc::clone(&requests);
        let service = service_fn(move |request: http::Request<Incoming>| {
            std::future::ready(Ok::<_, hyper::Error>(keep(&requests, request.into_parts().0)))
        });
        open.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

impl Stage {
    async fn new() -> Result<Self> {
        let root = Shape::authority("root").signed_by(None);
        let own = Shape::leaf("server").signed_by(Some(&root));
        let ann = Shape::leaf("ann").signed_by(Some(&root));
        let old = Shape::version_1("old").signed_by(Some(&root));
        let status = json!({"clientCertificateData": old.pem(), "clientKeyData": old.pair().key});
        let credential =
            json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
        let stranger = Shape::authority("stranger").signed_by(None).pem();

        let (files, mut variables) = (Files::new(), BTreeMap::new());
        for (name, content) in [
            ("ca.crt", root.pem().replace("\r\n", "\n")),
            ("bundle.crt", format!("Some words.\r\n{stranger}{}{}", ann.pair().key, root.pem())),
            ("server.crt", own.pem()),
            ("stranger.crt", stranger),
            ("ann.crt", ann.pem()),
            ("ann.key", ann.pair().key),
            ("old.crt", old.pem()),
            ("old.key", old.pair().key),
            ("both.pem", ann.pair().key + &ann.pem()),
            ("bare.token", "from-file".into()),
            ("newline.token", "from-file\n".into()),
            ("spaced.token", "  from-file \r\n\r\n".into()),
            ("blank.token", "\n".into()),
            ("marked.token", "\u{feff}from-file\r\n".into()),
            ("credential.json", credential.to_string()),
            ("plugin.sh", PLUGIN.into()),
        ] {
            let encoded = BASE64_STANDARD.encode(&content);
            let lines = Vec::from_iter(encoded.as_bytes().chunks(76).map(String::from_utf8_lossy));
            // They stand inside the strings of JSON.
            variables.insert(format!("$lines({name})"), lines.join("\\n") + "\\n");
            variables.insert(format!("$crlf({name})"), lines.join("\\r\\n"));
            variables.insert(format!("$spaces({name})"), lines.join(" "));
            variables.insert(format!("$data({name})"), encoded);
            variables.insert(format!("$path({name})"), files.save(name, content));
        }
        fs::set_permissions(files.0.path().join("plugin.sh"), fs::Permissions::from_mode(0o755))?;

        let requests = Requests::default();
        let kept = Arc::clone(&requests);
        let https = Https::start(&own.pair(), move |_, head, _| std::future::ready(keep(&kept, head))).await?;
        let (listener, mut plain) = (TcpListener::bind("127.0.0.1:0").await?, JoinSet::new());
        let proxies = [ForwardProxy::start(None).await?, ForwardProxy::start(Some(&own.pair())).await?];
        variables.insert("$port".into(), https.url.rsplit(':').next().unwrap().into());
        variables.insert("$plain".into(), listener.local_addr()?.port().to_string());
        variables.insert("$proxy".into(), proxies[0].address.clone());
        variables.insert("$tlsproxy".into(), proxies[1].address.clone());
        plain.spawn(serve_plain_http(listener, Arc::clone(&requests)));
        let holders = BTreeMap::from([(ann.der, "ann"), (old.der, "old")]);
        Ok(Self { files, variables, holders, requests, proxies, _servers: (https, plain) })
    }

    /// Runs a program, and describes its first request. That is null if none arrived.
    async fn observe(&self, program: &str, arguments: &str, case: &Value) -> Result<(Value, String)> {
        let text = self.variables.iter().fold(case.to_string(), |text, (name, value)| text.replace(name, value));
        let case: Value = serde_json::from_str(&text)?;
        let mut config = single_context(case["cluster"].clone(), case["user"].clone());
        if case["twice"] == true {
            config["users"] = json!([config["users"][0], config["users"][0]]);
        }
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).arg("--kubeconfig").arg(self.files.save("kubeconfig", config));
        command.env_clear().env("PATH", env::var("PATH")?).env("HOME", self.files.0.path());
        command.envs(case["env"].as_object().into_iter().flatten().map(|(name, value)| (name, value.text())));
        let output = command.current_dir("/").stdin(Stdio::null()).kill_on_drop(true).output().await?;

        let route = self.proxies.each_ref().map(|proxy| proxy.take_connections().into_iter().next());
        let first = std::mem::take(&mut *self.requests.lock().unwrap()).into_iter().next();
        let seen = first.map(|head| {
            let certificate = head.extensions.get().and_then(|ClientCertificate(der)| der.as_ref());
            json!({"headers": credentials(&head), "certificate": certificate.map(|der| self.holders[der]), "route": route})
        });
        Ok((seen.into(), String::from_utf8(output.stderr)?))
    }
}

fn credentials(head: &Parts) -> Value {
    let mut found = json!({});
    for name in head.headers.keys().filter(|name| *name == "authorization" || name.as_str().starts_with("impersonate-"))
    {
        let values = head.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        found[name.as_str()] = values.collect();
    }
    // What a plugin was told is compared as JSON.
    let authorization = found["authorization"][0].text().to_owned();
    if let Some((token, told)) = authorization.split_once(':') {
        let told: Value = serde_json::from_slice(&BASE64_STANDARD.decode(told).unwrap()).unwrap();
        found["authorization"] = json!([token, told]);
    }
    found
}

fn merged<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut case = json!({});
    for part in parts {
        json_patch::merge(&mut case, part);
    }
    case
}

#[tokio::test]
async fn a_kubeconfig_means_what_it_does_to_kubectl() -> Result<()> {
    let (stage, table) = (Stage::new().await?, yaml(&fs::read_to_string(source("connections/kubeconfigs.yaml"))?));
    let groups = Vec::from_iter(table["parts"].as_object().unwrap().values().map(Value::items));
    let mut cases = Vec::new();
    for (at, group) in groups.iter().enumerate() {
        for part in &group[usize::from(at > 0)..] {
            let others = groups.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, group)| &group[0]);
            cases.push(merged(others.chain([part])));
        }
    }
    for seed in seeds(GENERATED) {
        let dice = &mut StdRng::seed_from_u64(seed);
        let mut pick = |group: &&'_ [Value]| match dice.random_bool(0.8) {
            true => Vec::from_iter(group.iter().filter(|part| part["works"] != false)).choose(dice).copied().cloned(),
            false => group.choose(dice).cloned(),
        };
        let mut case = merged(&Vec::from_iter(groups.iter().filter_map(&mut pick)));
        (case["works"], case["seed"]) = (Value::Null, seed.into());
        cases.push(case);
    }
    cases.extend(table["others"].items().iter().cloned());

    let mut faults = Vec::new();
    for case in &cases {
        let (theirs, complaint) = stage.observe("kubectl", "get --raw /x", case).await?;
        if case["seed"].is_null() && theirs.is_null() != (case["works"] == false) {
            faults.push(format!("{case}\n  is marked wrongly: kubectl sends {theirs} and says {complaint}"));
        }
        for arguments in WARRENS {
            let (ours, error) = stage.observe(WARREN, arguments, case).await?;
            if (ours == theirs) != case["differs"].is_null() {
                faults.push(format!("{case}\n  kubectl: {theirs} {complaint}  warren {arguments}: {ours} {error}"));
            }
        }
        if let Some(name) = case["differs"].as_str() {
            assert_listed(name);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}
