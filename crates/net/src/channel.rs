//! Connections that have left HTTP behind after a `101 Switching Protocols`.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONNECTION, UPGRADE};
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::Empty;
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use crate::root_cause;

/// Once one side has closed, the other may go on for this long. Closing a socket with unread input resets it, and its
/// reader could lose the last bytes.
const TIME_TO_CLOSE: Duration = Duration::from_secs(5);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Bytes in both directions.
pub type Channel = Box<dyn Duplex>;

/// Marks a 101 whose client is to be joined to a channel.
#[derive(Clone)]
pub struct Switch(Arc<Mutex<Option<Switched>>>);

pub struct Switched {
    pub channel: Channel,
    /// What has to last as long as the channel, such as the share that pays for it.
    pub held: Box<dyn Send>,
}

impl Switch {
    pub fn to(channel: Channel, held: impl Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Some(Switched { channel, held: Box::new(held) }))))
    }

    pub fn take(&self) -> Option<Switched> {
        self.0.lock().take()
    }
}

/// Sets the headers with which a request asks for a protocol, and a 101 agrees to it.
pub fn name_protocol(headers: &mut HeaderMap, protocol: HeaderValue) {
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, protocol);
}

/// Returns the connection of a request or an answer, once the 101 has passed.
pub async fn switched(upgrade: OnUpgrade) -> Result<Channel, String> {
    Ok(Box::new(TokioIo::new(upgrade.await.map_err(|error| root_cause(&error))?)))
}

/// Sends one request to whoever serves HTTP/1.1 at the other end. The channel closes when the answer is dropped.
pub async fn send_over(channel: Channel, request: Request<()>) -> Result<Response<Incoming>, String> {
    let handshake = hyper::client::conn::http1::Builder::new().max_buf_size(64 << 10).handshake(TokioIo::new(channel));
    let (mut sender, connection) = handshake.await.map_err(|error| root_cause(&error))?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request.map(|()| Empty::<Bytes>::new())).await.map_err(|error| root_cause(&error))
}

/// Passes the bytes of each to the other, until one of them closes.
pub async fn splice(one: impl Duplex, other: impl Duplex) {
    let (from_one, to_one) = tokio::io::split(one);
    let (from_other, to_other) = tokio::io::split(other);
    let mut forth = pin!(pass(from_one, to_other));
    let mut back = pin!(pass(from_other, to_one));
    tokio::select! {
        _ = &mut forth => drop(tokio::time::timeout(TIME_TO_CLOSE, back).await),
        _ = &mut back => drop(tokio::time::timeout(TIME_TO_CLOSE, forth).await),
    }
}

async fn pass(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    let copied = tokio::io::copy(&mut from, &mut to).await;
    to.shutdown().await.and(copied.map(drop))
}
