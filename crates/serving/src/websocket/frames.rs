//! The frames of a WebSocket that carries a watch.
//!
//! No message is ever collected in memory. An event that arrives in pieces leaves in as many frames, and what a client
//! sends is dropped as it is read.

use std::io::{self, Cursor};
use std::pin::pin;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Buf;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::coop::consume_budget;
use tokio::time::timeout;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

use crate::gather::Gathering;
use crate::metered::{Metered, MeteredBytes};

/// A client has nothing to say in a watch, though some send a few words to keep it alive.
const MAX_CLIENT_FRAME_BYTES: u64 = 64 << 10;
const MAX_CONTROL_BYTES: u64 = 125;
/// Closing a socket with unread input resets it, and the client could lose the last events.
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

/// A frame that the client is owed.
enum Reply {
    Pong(Vec<u8>),
    Close(CloseCode),
}

/// Sends each line of `events` as a text message, until they end or the client goes.
pub(crate) async fn send_events(socket: Gathering, events: Metered) -> io::Result<()> {
    // A client that takes no pongs is not read any further.
    let (sender, replies) = mpsc::channel(1);
    let mut reading = pin!(read(socket.clone(), sender));
    let mut writing = pin!(write(socket, events, replies));
    tokio::select! {
        outcome = &mut writing => {
            outcome?;
            let _ = timeout(TIME_TO_CLOSE, reading).await;
            Ok(())
        }
        outcome = &mut reading => {
            outcome?;
            writing.await
        }
    }
}

/// Returns once the client has closed, or has broken the protocol.
async fn read(mut socket: Gathering, replies: mpsc::Sender<Reply>) -> io::Result<()> {
    let code = loop {
        // One read from the socket can hold thousands of frames.
        consume_budget().await;
        let Some((header, length)) = read_header(&mut socket).await? else { break CloseCode::Protocol };
        let Some(mask) = header.mask else { break CloseCode::Protocol };
        match header.opcode {
            _ if header.rsv1 || header.rsv2 || header.rsv3 => break CloseCode::Protocol,
            OpCode::Data(_) if length > MAX_CLIENT_FRAME_BYTES => break CloseCode::Size,
            OpCode::Data(_) => {
                tokio::io::copy(&mut (&mut socket).take(length), &mut tokio::io::sink()).await?;
            }
            OpCode::Control(_) if length > MAX_CONTROL_BYTES || !header.is_final => break CloseCode::Protocol,
            OpCode::Control(control) => {
                let mut payload = vec![0; length as usize];
                socket.read_exact(&mut payload).await?;
                if control == Control::Close {
                    break CloseCode::Normal;
                }
                if control == Control::Ping {
                    let unmasked = payload.iter().zip(mask.iter().cycle()).map(|(byte, key)| byte ^ key);
                    let _ = replies.send(Reply::Pong(unmasked.collect())).await;
                }
            }
        }
    };
    let _ = replies.send(Reply::Close(code)).await;
    Ok(())
}

/// Returns `None` for bytes that are no header.
async fn read_header(socket: &mut Gathering) -> io::Result<Option<(FrameHeader, u64)>> {
    let mut bytes = Vec::new();
    loop {
        bytes.push(socket.read_u8().await?);
        match FrameHeader::parse(&mut Cursor::new(&bytes)) {
            Ok(None) => {}
            parsed => return Ok(parsed.ok().flatten()),
        }
    }
}

async fn write(mut socket: Gathering, mut events: Metered, mut replies: mpsc::Receiver<Reply>) -> io::Result<()> {
    let mut next_frame = Data::Text;
    let code = loop {
        tokio::select! {
            Some(reply) = replies.recv() => match reply {
                Reply::Pong(payload) => write_control(&mut socket, Control::Pong, events.count(payload.into())).await?,
                Reply::Close(code) => break code,
            },
            chunk = events.frame() => match chunk {
                Some(Ok(chunk)) => {
                    if let Ok(lines) = chunk.into_data() {
                        next_frame = write_lines(&mut socket, lines, next_frame).await?;
                    }
                }
                Some(Err(_)) => break CloseCode::Error,
                None => break CloseCode::Normal,
            },
        }
    };
    let last = events.count(u16::from(code).to_be_bytes().to_vec().into());
    drop(events);
    write_control(&mut socket, Control::Close, last).await?;
    socket.shutdown().await
}

/// Returns the kind of the frame that comes next, which continues the message if `lines` ends within one.
async fn write_lines(socket: &mut Gathering, mut lines: MeteredBytes, mut kind: Data) -> io::Result<Data> {
    while lines.has_remaining() {
        let line_end = memchr::memchr(b'\n', lines.chunk());
        let length = line_end.map_or(lines.remaining(), |end| end + 1);
        let header = FrameHeader { is_final: line_end.is_some(), opcode: OpCode::Data(kind), ..FrameHeader::default() };
        write_frame(socket, &header, &mut lines, length).await?;
        kind = if header.is_final { Data::Text } else { Data::Continue };
    }
    Ok(kind)
}

async fn write_control(socket: &mut Gathering, control: Control, mut payload: MeteredBytes) -> io::Result<()> {
    let header = FrameHeader { is_final: true, opcode: OpCode::Control(control), ..FrameHeader::default() };
    let length = payload.remaining();
    write_frame(socket, &header, &mut payload, length).await
}

/// Takes the frame's `length` bytes from `payload` as they go out, which tells the connection that its client reads.
async fn write_frame(
    socket: &mut Gathering,
    header: &FrameHeader,
    payload: &mut MeteredBytes,
    length: usize,
) -> io::Result<()> {
    let mut start = Vec::new();
    header.format(length as u64, &mut start).map_err(io::Error::other)?;
    socket.write_all_buf(&mut Buf::chain(start.as_slice(), payload.take(length))).await
}
