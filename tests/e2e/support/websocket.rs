//! The client's side of a WebSocket, frame by frame, so that a test can also send wrong ones.

use std::collections::BTreeMap;
use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::time::timeout;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use tungstenite::protocol::frame::{Frame, FrameHeader};
use warren_harness::{Client, Method, PATIENCE};

/// The key is the example of RFC 6455.
pub const UPGRADE: &str = "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Version: 13\r\n\
                           Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

trait Socket: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Socket for T {}

pub struct WebSocket {
    pub status: u16,
    /// Their names are in lower case.
    pub headers: BTreeMap<String, String>,
    socket: BufReader<Box<dyn Socket>>,
}

impl WebSocket {
    /// Fails unless the server switches protocols.
    pub async fn open(client: &Client, path: &str) -> Result<Self> {
        let opened = Self::ask(client, path, &format!("{UPGRADE}Origin: http://localhost\r\n")).await?;
        ensure!(opened.status == 101, "the answer is {} {:?}", opened.status, opened.headers);
        Ok(opened)
    }

    /// Sends these lines as headers, and reads the head of any answer.
    pub async fn ask(client: &Client, path: &str, headers: &str) -> Result<Self> {
        let mut socket = BufReader::new(Box::new(client.begin(Method::GET, path, headers).await?) as Box<dyn Socket>);
        let mut lines = (&mut socket).lines();
        let start = timeout(PATIENCE, lines.next_line()).await??.context("no answer")?;
        let status = start.split(' ').nth(1).context("no status")?.parse()?;
        let mut headers = BTreeMap::new();
        while let Some((name, value)) = lines.next_line().await?.unwrap_or_default().split_once(": ") {
            headers.insert(name.to_lowercase(), value.into());
        }
        Ok(Self { status, headers, socket })
    }

    pub async fn send(&mut self, mut frame: Frame) -> Result<()> {
        frame.header_mut().mask = Some([1, 2, 3, 4]);
        let mut bytes = Vec::new();
        frame.format(&mut bytes)?;
        self.send_bytes(&bytes).await
    }

    pub async fn send_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.socket.write_all(bytes).await?;
        Ok(self.socket.flush().await?)
    }

    pub async fn frame(&mut self) -> Result<(FrameHeader, Vec<u8>)> {
        let mut start = Vec::new();
        loop {
            start.push(timeout(PATIENCE, self.socket.read_u8()).await??);
            if let Some((header, length)) = FrameHeader::parse(&mut Cursor::new(&start))? {
                let mut payload = vec![0; length as usize];
                self.socket.read_exact(&mut payload).await?;
                return Ok((header, payload));
            }
        }
    }

    /// The next message, which must be text, and one whole event.
    pub async fn event(&mut self) -> Result<Value> {
        let mut message = Vec::new();
        let mut expected = Data::Text;
        loop {
            let (header, payload) = self.frame().await?;
            ensure!(header.opcode == OpCode::Data(expected), "unexpected {header:?}");
            message.extend(payload);
            if header.is_final {
                return Ok(serde_json::from_slice(&message)?);
            }
            expected = Data::Continue;
        }
    }

    /// The code of the next frame, which must be the one that closes.
    pub async fn closing(&mut self) -> Result<u16> {
        match self.frame().await? {
            (header, payload) if header.opcode == OpCode::Control(Control::Close) => {
                Ok(u16::from_be_bytes(*payload.first_chunk().context("no code")?))
            }
            (header, payload) => bail!("unexpected {header:?}: {}", String::from_utf8_lossy(&payload)),
        }
    }
}
