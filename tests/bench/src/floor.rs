//! The floor under a get: a bare hyper and rustls server, in a process of its own, that returns the bytes Warren did.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use http_body_util::Full;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tempfile::TempDir;
use tokio::net::TcpListener;
use warren_harness::{Client, Process, free_port};
use warren_net::KeyPair;

use crate::config_map::{ConfigMaps, check};
use crate::load::{Bench, Sample};

const OBJECTS: usize = 1000;

/// The port, the certificate and its key, and the answer for each path.
type Content = (u16, String, String, HashMap<String, String>);

pub async fn run(bench: &mut Bench) -> Result<Sample> {
    let (server, _) = bench.own_server()?;
    let (maps, mut answers) = (ConfigMaps::prepare(bench, OBJECTS).await?, HashMap::new());
    for number in 0..OBJECTS {
        answers.insert(format!("/clusters/root{}/o{number}", maps.path), maps.get(number).await?.text());
    }
    let (directory, port, path) = (TempDir::with_prefix("floor-")?, free_port()?, maps.path);
    let read = |name: &str| fs::read_to_string(server.root_directory().join(name));
    let content: Content = (port, read("apiserver.crt")?, read("apiserver.key")?, answers);
    fs::write(directory.path().join("content"), serde_json::to_vec(&content)?)?;
    let kubeconfig = directory.path().join("kubeconfig");
    fs::write(&kubeconfig, read("admin.kubeconfig")?.replace(&format!(":{}", server.port()), &format!(":{port}")))?;

    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--floor").arg(directory.path());
    let mut process = Process::start(command, directory.path().join("log"))?;
    let client = Client::from_kubeconfig(&kubeconfig, None).await?;
    let get = async |number| check(client.get(&format!("{path}/o{number}")).await?, 200, number).map(drop);
    process.ready(async || get(0).await).await?;
    bench.pids = vec![process.pid()];
    bench.timed(bench.sizes.clients.get(), async |_, serial| get(serial % OBJECTS).await).await
}

#[tokio::main]
pub async fn serve(directory: &Path) -> Result<()> {
    let (port, certificate, key, answers): Content = serde_json::from_slice(&fs::read(directory.join("content"))?)?;
    let answers: Arc<HashMap<_, Bytes>> =
        Arc::new(answers.into_iter().map(|(path, body)| (path, body.into())).collect());
    let acceptor = warren_net::acceptor(&KeyPair { certificate, key }, false, false)?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (stream, answers) = (acceptor.accept(stream).await?, Arc::clone(&answers));
        let service = service_fn(move |request: http::Request<_>| {
            let body = answers.get(request.uri().path()).cloned().unwrap_or_default();
            async { Ok::<_, Infallible>(http::Response::new(Full::new(body))) }
        });
        tokio::spawn(
            hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(stream), service),
        );
    }
}
