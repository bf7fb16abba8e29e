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

use super::*;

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
    let annotations = BTreeMap::from([("example.com/hint".to_owned(), b"kept".to_vec())]);
    let message = match method.strip_prefix("/v2.KeyManagementService/") {
        Some("Status") => {
            Health { version: "v2".into(), healthz: "ok".into(), key_id: key.to_string() }.encode_to_vec()
        }
        Some("Encrypt") => Sealed { bytes: flipped(key), key_id: key.to_string(), annotations }.encode_to_vec(),
        Some("Decrypt") if asked.annotations == annotations => flipped(asked.key_id.parse()?).encode_to_vec(),
        _ => anyhow::bail!("unexpected call {method}"),
    };
    Ok([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat())
}

async fn serve(listener: UnixListener, key: Arc<AtomicU8>) {
    while let Ok((stream, _)) = listener.accept().await {
        let key = key.load(Ordering::Relaxed);
        let service = hyper::service::service_fn(move |request| async move {
            let trailers = HeaderMap::from_iter([("grpc-status".parse()?, 0.into())]);
            let body = Full::new(Bytes::from(answer(request, key).await?))
                .with_trailers(std::future::ready(Some(Ok(trailers))));
            anyhow::Ok(Response::builder().header("content-type", "application/grpc").body(body)?)
        });
        tokio::spawn(
            hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}

#[tokio::test]
async fn a_plugin_wraps_the_key_and_can_rotate_it() -> Result<()> {
    let (directory, key) = (TempDir::new()?, Arc::new(AtomicU8::new(1)));
    let socket = directory.path().join("kms.sock");
    let plugin = tokio::spawn(serve(UnixListener::bind(&socket)?, Arc::clone(&key)));
    let config = Config::new(&[
        json!({"kms": {"apiVersion": "v2", "name": "vault", "endpoint": format!("unix://{}", socket.display())}}),
    ])?;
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
    assert!(server.restart().await.is_err() && server.process.logs().contains("providers[0].kms.endpoint"));
    Ok(())
}
