//! A proxy that speaks HTTP and SOCKS 5. Whatever host it is asked for, it connects to that port on loopback.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use warren_net::KeyPair;

type Log = Arc<Mutex<Vec<String>>>;

pub struct ForwardProxy {
    /// Host and port.
    pub address: String,
    log: Log,
    _task: JoinSet<()>,
}

impl ForwardProxy {
    /// With a certificate, it is an HTTPS proxy.
    pub async fn start(certificate: Option<&KeyPair>) -> Result<Self> {
        let tls = certificate.map(|pair| warren_net::acceptor(pair, false, false)).transpose()?;
        let tls = tls.map(|tls| {
            let mut config = tls.config().as_ref().clone();
            config.alpn_protocols.clear();
            TlsAcceptor::from(Arc::new(config))
        });
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let mut proxy =
            Self { address: listener.local_addr()?.to_string(), log: Log::default(), _task: JoinSet::new() };
        let log = Arc::clone(&proxy.log);
        proxy._task.spawn(async move {
            let mut open = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (tls, log) = (tls.clone(), Arc::clone(&log));
                open.spawn(async move {
                    match tls {
                        Some(tls) => relay(tls.accept(stream).await?, log).await,
                        None => relay(stream, log).await,
                    }
                });
            }
        });
        Ok(proxy)
    }

    /// The connections since the last call, each as `<protocol> <host>:<port> <user>:<password>`.
    pub fn take_connections(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

struct Asked {
    protocol: &'static str,
    target: String,
    login: String,
    to_client: Vec<u8>,
    to_server: Vec<u8>,
}

async fn relay(client: impl AsyncRead + AsyncWrite + Unpin, log: Log) -> Result<()> {
    let mut client = BufReader::new(client);
    let is_socks = client.fill_buf().await?.first() == Some(&5);
    let asked = if is_socks { socks(&mut client).await? } else { http(&mut client).await? };
    log.lock().unwrap().push(format!("{} {} {}", asked.protocol, asked.target, asked.login).trim().to_owned());
    let port: u16 = asked.target.rsplit(':').next().context("no port")?.parse()?;
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.write_all(&asked.to_client).await?;
    client.flush().await?;
    server.write_all(&asked.to_server).await?;
    Ok(copy_bidirectional(&mut client, &mut server).await.map(drop)?)
}

async fn http(client: &mut BufReader<impl AsyncRead + Unpin>) -> Result<Asked> {
    let mut head = String::new();
    while client.read_line(&mut head).await? > "\r\n".len() {}
    let login = head.lines().find(|line| line.to_lowercase().starts_with("proxy-authorization: basic "));
    let login = BASE64_STANDARD.decode(login.and_then(|line| line.rsplit(' ').next()).unwrap_or_default())?;
    let login = String::from_utf8(login)?;
    let url = head.split(' ').nth(1).context("no request")?;
    if head.starts_with("CONNECT ") {
        let to_client = b"HTTP/1.1 200 OK\r\n\r\n".to_vec();
        return Ok(Asked { protocol: "tunnel", target: url.into(), login, to_client, to_server: Vec::new() });
    }
    let target = url.split('/').nth(2).context("no whole URL")?.into();
    Ok(Asked { protocol: "http", target, login, to_client: Vec::new(), to_server: head.into() })
}

async fn socks(client: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> Result<Asked> {
    const WITH_PASSWORD: u8 = 2;
    const IPV4: u8 = 1;
    let mut login = String::new();
    client.read_u8().await?;
    if counted(client).await?.contains(&WITH_PASSWORD) {
        client.write_all(&[5, WITH_PASSWORD]).await?;
        client.read_u8().await?;
        login = String::from_utf8([counted(client).await?, counted(client).await?].join(&b':'))?;
        client.write_all(&[1, 0]).await?;
    } else {
        client.write_all(&[5, 0]).await?;
    }
    let host = match client.read_u32().await?.to_be_bytes() {
        [.., IPV4] => std::net::Ipv4Addr::from(client.read_u32().await?).to_string(),
        _ => String::from_utf8(counted(client).await?)?,
    };
    let target = format!("{host}:{}", client.read_u16().await?);
    Ok(Asked {
        protocol: "socks",
        target,
        login,
        to_client: vec![5, 0, 0, IPV4, 0, 0, 0, 0, 0, 0],
        to_server: Vec::new(),
    })
}

/// Reads a length, and so many bytes.
async fn counted(client: &mut (impl AsyncRead + Unpin)) -> Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
