//! A one-member etcd from `PATH`.

use std::net::Ipv4Addr;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{Process, free_port};

pub struct Etcd {
    pub process: Process,
    port: u16,
    _directory: TempDir,
}

impl Etcd {
    pub async fn start() -> Result<Self> {
        Self::with_flags(&[]).await
    }

    pub async fn with_flags(flags: &[&str]) -> Result<Self> {
        let (directory, port) = (TempDir::with_prefix("etcd-")?, free_port()?);
        let (url, peer) = (url(port), url(free_port()?));
        let mut command = Command::new("etcd");
        command.arg("--data-dir").arg(directory.path().join("data"));
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
        command.args(["--initial-cluster", &format!("default={peer}")]).args(flags);
        let process = Process::start(command, directory.path().join("etcd.log"))?;
        let mut etcd = Self { process, port, _directory: directory };
        etcd.ready().await?;
        Ok(etcd)
    }

    pub fn url(&self) -> String {
        url(self.port)
    }

    /// Calls its JSON gateway, and returns the whole answer with its head.
    pub async fn call(&self, path: &str, body: &serde_json::Value) -> Result<String> {
        let body = body.to_string();
        exchange(self.port, &format!("POST {path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())).await
    }

    /// Kills it if it still runs, and starts it on the same data and ports.
    pub async fn restart(&mut self) -> Result<()> {
        self.process.restart()?;
        self.ready().await
    }

    async fn ready(&mut self) -> Result<()> {
        let port = self.port;
        self.process.ready(async || healthy(port).await).await
    }
}

pub(crate) async fn healthy(port: u16) -> Result<()> {
    let answer = get(port, "/health").await?;
    ensure!(answer.contains(r#""health":"true""#), "{answer}");
    Ok(())
}

pub(crate) async fn get(port: u16, path: &str) -> Result<String> {
    exchange(port, &format!("GET {path} HTTP/1.0\r\n\r\n")).await
}

async fn exchange(port: u16, request: &str) -> Result<String> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.write_all(request.as_bytes()).await?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await?;
    Ok(answer)
}

pub(crate) fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}
