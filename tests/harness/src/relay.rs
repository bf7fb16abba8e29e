//! A TCP relay on loopback that can be cut. What is sent meanwhile is held, and arrives late, as on a real network.

use std::net::Ipv4Addr;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::free_port;

/// The connections whose first bytes contain this text are cut.
type Cut = Option<String>;

pub struct Relay {
    port: u16,
    cut: watch::Sender<Cut>,
    _task: JoinSet<()>,
}

impl Relay {
    pub async fn start(target: u16) -> Result<Self> {
        let port = free_port()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let ((cut, cuts), mut task) = (watch::channel(None), JoinSet::new());
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((near, _)) = listener.accept().await {
                connections.spawn(connect(near, target, cuts.clone()));
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self { port, cut, _task: task })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn cut(&self) {
        self.cut_those_with("");
    }

    /// Cuts the connections whose first bytes contain `text`.
    pub fn cut_those_with(&self, text: &str) {
        self.cut.send_replace(Some(text.into()));
    }

    pub fn heal(&self) {
        self.cut.send_replace(None);
    }
}

async fn connect(mut near: TcpStream, target: u16, cuts: watch::Receiver<Cut>) -> Result<()> {
    let mut first = [0; 1024];
    let count = near.peek(&mut first).await?;
    let first = String::from_utf8_lossy(&first[..count]);
    let mut far = TcpStream::connect((Ipv4Addr::LOCALHOST, target)).await?;
    near.set_nodelay(true)?;
    far.set_nodelay(true)?;
    let ((from_near, to_near), (from_far, to_far)) = (near.split(), far.split());
    tokio::try_join!(pump(from_near, to_far, &first, cuts.clone()), pump(from_far, to_near, &first, cuts)).map(drop)
}

async fn pump(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    first: &str,
    mut cuts: watch::Receiver<Cut>,
) -> Result<()> {
    let mut buffer = vec![0; 16 << 10];
    loop {
        let count = from.read(&mut buffer).await?;
        cuts.wait_for(|cut| cut.as_ref().is_none_or(|text| !first.contains(text))).await?;
        if count == 0 {
            return Ok(to.shutdown().await?);
        }
        to.write_all(&buffer[..count]).await?;
    }
}
