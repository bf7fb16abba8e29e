//! Sends a connection's answers together. hyper flushes after each frame, and that system call costs more than a get.

use std::future::poll_fn;
use std::io::{self, IoSlice, Write};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;

use crate::connections::Connection;

/// The most that waits, encrypted, for one system call.
const GATHERED_BYTES: usize = 192 * 1024;

/// Its writes stay in the TLS session until that is full, or until [`Gathering::sending`] finds the connection at rest.
#[derive(Clone)]
pub(crate) struct Gathering {
    stream: Arc<Mutex<TlsStream<TcpStream>>>,
    connection: Arc<Connection>,
}

impl Gathering {
    pub fn new(mut stream: TlsStream<TcpStream>, connection: Arc<Connection>) -> Self {
        stream.get_mut().1.set_buffer_limit(Some(GATHERED_BYTES));
        Self { stream: Arc::new(stream.into()), connection }
    }

    /// Runs the future that writes to this stream. Requests that are ready to run may add their answers first.
    pub async fn sending<T>(&self, connection: impl Future<Output = T>) -> io::Result<T> {
        let mut connection = pin!(connection);
        let mut has_yielded = false;
        let mut is_blocked = false;
        poll_fn(|context| {
            let outcome = connection.as_mut().poll(context);
            let mut stream = self.stream.lock();
            if outcome.is_pending() && stream.get_ref().1.wants_write() {
                if !std::mem::replace(&mut has_yielded, true) {
                    context.waker().wake_by_ref();
                    return Poll::Pending;
                }
                if Pin::new(&mut *stream).poll_flush(context)?.is_pending() {
                    is_blocked = true;
                    self.connection.set_unflushed(GATHERED_BYTES);
                    return Poll::Pending;
                }
            }
            if std::mem::take(&mut is_blocked) {
                self.connection.set_unflushed(0);
            }
            has_yielded = false;
            outcome.map(Ok)
        })
        .await
    }
}

impl AsyncRead for Gathering {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut *self.stream.lock()).poll_read(context, buffer))?;
        self.connection.note_received(buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Gathering {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut stream = self.stream.lock();
        match stream.get_mut().1.writer().write_vectored(parts)? {
            0 => ready!(Pin::new(&mut *stream).poll_flush(context))?,
            taken => return Poll::Ready(Ok(taken)),
        }
        Poll::Ready(stream.get_mut().1.writer().write_vectored(parts))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream.lock()).poll_shutdown(context)
    }
}
