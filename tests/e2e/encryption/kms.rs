//! A KMS v2 plugin whose key is one byte, and a server that uses it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use anyhow::Result;
use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use serde_json::json;
use tokio::net::UnixListener;

use super::reload::{IN_USE, RELOAD};
use super::*;
use crate::operations::metric;
use crate::support::{until_logged, workspace};

/// The plugin says that it is unhealthy while this is its key.
const SEALED: u8 = 0;

/// The answer to Encrypt.
#[derive(Message)]
struct Sealed {
    #[prost(bytes = "vec", tag = 1)]
    bytes: Vec<u8>,
    #[prost(string, tag = 2)]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = 3)]
    annotations: BTreeMap<String, Vec<u8>>,
}

/// The request of Decrypt, which also reads the other two.
#[derive(Message)]
struct Asked {
    #[prost(bytes = "vec", tag = 1)]
    bytes: Vec<u8>,
    #[prost(string, tag = 3)]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = 4)]
    annotations: BTreeMap<String, Vec<u8>>,
}

#[derive(Message)]
struct Health {
    #[prost(string, tag = 1)]
    version: String,
    #[prost(string, tag = 2)]
    healthz: String,
    #[prost(string, tag = 3)]
    key_id: String,
}

async fn answer(request: Request<Incoming>, key: u8) -> Result<Vec<u8>> {
    let method = request.uri().path().to_owned();
    let asked = Asked::decode(request.into_body().collect().await?.to_bytes().slice(5..))?;
    let flipped = |key: u8| asked.bytes.iter().map(|byte| byte ^ key).collect::<Vec<u8>>();
    // With their key, they are as large as Kubernetes allows.
    let annotations = BTreeMap::from([("hint.example.com".to_owned(), vec![7; (32 << 10) - 16])]);
    let message = match method.strip_prefix("/v2.KeyManagementService/") {
        Some("Status") => {
            let healthz = if key == SEALED { "the vault is sealed" } else { "ok" };
            Health { version: "v2".into(), healthz: healthz.into(), key_id: key.to_string() }.encode_to_vec()
        }
        Some("Encrypt") => Sealed { bytes: flipped(key), key_id: key.to_string(), annotations }.encode_to_vec(),
        Some("Decrypt") if asked.annotations == annotations => flipped(asked.key_id.parse()?).encode_to_vec(),
        _ => anyhow::bail!("unexpected call {method}"),
    };
    Ok([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat())
}

async fn serve(listener: UnixListener, key: Arc<AtomicU8>) {
    while let Ok((stream, _)) = listener.accept().await {
        let key = Arc::clone(&key);
        let respond = |request, key: u8| async move {
            let trailers = HeaderMap::from_iter([("grpc-status".parse()?, 0.into())]);
            let body = Full::new(Bytes::from(answer(request, key).await?))
                .with_trailers(std::future::ready(Some(Ok(trailers))));
            anyhow::Ok(Response::builder().header("content-type", "application/grpc").body(body)?)
        };
        let service = hyper::service::service_fn(move |request| respond(request, key.load(Ordering::Relaxed)));
        tokio::spawn(
            hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

fn vault(socket: impl std::fmt::Display) -> Value {
    json!({"kms": {"apiVersion": "v2", "name": "vault", "endpoint": format!("unix://{socket}")}})
}

#[tokio::test]
async fn a_plugin_wraps_the_key_and_can_rotate_it() -> Result<()> {
    let (directory, key) = (TempDir::new()?, Arc::new(AtomicU8::new(1)));
    let socket = directory.path().join("kms.sock");
    let plugin = tokio::spawn(serve(UnixListener::bind(&socket)?, Arc::clone(&key)));
    let config = Config::new(&[vault(socket.display())])?;
    let mut server = config.launch(warren()).start().await?;
    let (secret, path) = (create_secret(&server).await?, format!("{SECRETS}/login"));
    server.restart().await?;
    assert_eq!(server.admin().patch(&path, MERGE_PATCH, &json!({})).await?.ok()?, secret);

    key.store(2, Ordering::Relaxed);
    server.restart().await?;
    let rewritten = server.admin().patch(&path, MERGE_PATCH, &json!({})).await?.ok()?;
    assert_ne!(rewritten["metadata"]["resourceVersion"], secret["metadata"]["resourceVersion"]);
    server.restart().await?;
    assert_eq!(server.admin().get(&path).await?.ok()?["data"], secret["data"]);
    assert!(!leaks(&server));

    plugin.abort();
    fs::remove_file(&socket)?;
    server.process.restart()?;
    until_logged(&server.process, "for the KMS plugin", 1).await?;
    tokio::spawn(serve(UnixListener::bind(&socket)?, key));
    let probe = server.admin().at("").apart();
    server.process.ready(async || probe.get("/readyz").await?.expect(200)).await.map(drop)
}

#[tokio::test]
async fn large_annotations_leave_room_in_the_transactions_of_controllers() -> Result<()> {
    let directory = TempDir::new()?;
    let socket = directory.path().join("kms.sock");
    tokio::spawn(serve(UnixListener::bind(&socket)?, Arc::new(AtomicU8::new(1))));
    let config = Config::new(&[vault(socket.display())])?;
    let server = config.launch(warren()).start().await?;
    let team = workspace(&server.admin(), "team").await?;
    // Deleting their namespace marks them all, which takes more than one transaction.
    team.post("/api/v1/namespaces", &json!({"metadata": {"name": "app"}})).await?.ok()?;
    let secrets = SECRETS.replace("default", "app");
    for _ in 0..60 {
        let held = json!({"metadata": {"generateName": "a", "finalizers": ["example.com/hold"]}});
        team.post(&secrets, &held).await?.ok()?;
    }
    team.delete("/api/v1/namespaces/app").await?.ok()?;
    let is_marked = |secret: &Value| secret["metadata"]["deletionTimestamp"].is_string();
    crate::support::until(&team, &secrets, |list| list["items"].as_array().unwrap().iter().all(is_marked))
        .await
        .map(drop)
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_plugin_on_an_abstract_socket_is_added_by_a_reload_and_its_health_shows() -> Result<()> {
    let (name, key) = (format!("warren-kms-{}", rand::random::<u64>()), Arc::new(AtomicU8::new(1)));
    tokio::spawn(serve(UnixListener::bind(format!("\0{name}"))?, Arc::clone(&key)));
    let config = Config::new(&[provider("aesgcm", &[1])])?;
    let server = config.launch(warren()).flags([RELOAD]).start().await?;
    config.write(&[vault(format!("/@{name}")), provider("aesgcm", &[1])])?;
    until_logged(&server.process, IN_USE, 1).await?;
    let probe = server.admin().at("");
    assert!(probe.get("/readyz?verbose").await?.text().contains("[+]kms-providers ok"));

    key.store(SEALED, Ordering::Relaxed);
    let report = warren_harness::eventually("the fault", async || probe.get("/readyz").await?.expect(503)).await?;
    assert!(report.text().contains("[-]kms-providers failed"), "{}", report.text());
    assert!(server.admin().get("/readyz/kms-providers").await?.text().contains("the vault is sealed"));
    assert_eq!(metric(&server, "warren_kms_plugins_failing").await?, 1.0);
    assert!(metric(&server, r#"latency_seconds_count{grpc_status_code="OK""#).await? >= 1.0);
    for path in ["/livez", "/readyz?exclude=kms-providers"] {
        probe.get(path).await?.expect(200)?;
    }
    create_secret(&server).await?;

    key.store(2, Ordering::Relaxed);
    warren_harness::eventually("its return", async || probe.get("/readyz").await?.expect(200)).await.map(drop)
}
