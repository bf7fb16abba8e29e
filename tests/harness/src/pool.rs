//! HTTP/2 connections, shared as a Go client shares them: the next opens only when the others are full.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

const STREAMS_PER_CONNECTION: usize = 100;
const WINDOW_BYTES: u32 = 4 << 20;

type Sender = SendRequest<Full<Bytes>>;

pub struct Pool {
    /// Host and port.
    pub authority: String,
    name: ServerName<'static>,
    tls: TlsConnector,
    pub streams_per_connection: usize,
    /// How much of an answer the server may send before it is read.
    pub window_bytes: u32,
    connections: Mutex<Vec<(Sender, Arc<Semaphore>)>>,
}

impl Pool {
    pub fn new(url: &Uri, server_name: Option<&str>, mut tls: ClientConfig) -> Result<Self> {
        let host =
            url.host().filter(|_| url.scheme_str() == Some("https")).context("the server's URL must be https")?;
        tls.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Self {
            authority: format!("{host}:{}", url.port_u16().unwrap_or(443)),
            name: server_name.unwrap_or(host.trim_matches(['[', ']'])).to_owned().try_into()?,
            tls: Arc::new(tls).into(),
            streams_per_connection: STREAMS_PER_CONNECTION,
            window_bytes: WINDOW_BYTES,
            connections: Mutex::default(),
        })
    }

    /// To the same server, with no connection yet.
    pub fn another(&self) -> Self {
        let (authority, name, tls) = (self.authority.clone(), self.name.clone(), self.tls.clone());
        let (streams_per_connection, window_bytes) = (STREAMS_PER_CONNECTION, WINDOW_BYTES);
        Self { authority, name, tls, streams_per_connection, window_bytes, connections: Mutex::default() }
    }

    /// A connection of its own that speaks HTTP/1.1.
    pub async fn socket(&self) -> Result<TlsStream<TcpStream>> {
        let tcp = TcpStream::connect(&self.authority).await?;
        Ok(self.tls.with_alpn(Vec::new()).connect(self.name.clone(), tcp).await?)
    }

    /// A connection, and one of its streams for as long as the permit is held.
    pub async fn stream(&self) -> Result<(Sender, OwnedSemaphorePermit)> {
        let mut connections = self.connections.lock().await;
        connections.retain(|(sender, _)| !sender.is_closed());
        loop {
            for (sender, streams) in connections.iter() {
                if let Ok(permit) = streams.clone().try_acquire_owned() {
                    return Ok((sender.clone(), permit));
                }
            }
            let sender = self.dial().await.with_context(|| format!("connecting to {}", self.authority))?;
            connections.push((sender, Arc::new(Semaphore::new(self.streams_per_connection))));
        }
    }

    async fn dial(&self) -> Result<Sender> {
        let tcp = TcpStream::connect(&self.authority).await?;
        tcp.set_nodelay(true)?;
        let tls = self.tls.connect(self.name.clone(), tcp).await?;
        let (sender, connection) = Builder::new(TokioExecutor::new())
            .initial_stream_window_size(self.window_bytes)
            .initial_connection_window_size(1 << 30)
            .max_header_list_size(1 << 20)
            .handshake(TokioIo::new(tls))
            .await?;
        tokio::spawn(connection);
        Ok(sender)
    }
}
