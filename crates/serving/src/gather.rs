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

/// The most that waits, encrypted, for one system call.
const GATHERED_BYTES: usize = 192 * 1024;

/// Its writes stay in the TLS session until that is full, or until [`Gathering::sending`] finds the connection at rest.
#[derive(Clone)]
pub(crate) struct Gathering(Arc<Mutex<TlsStream<TcpStream>>>);

impl Gathering {
    pub fn new(mut stream: TlsStream<TcpStream>) -> Self {
        stream.get_mut().1.set_buffer_limit(Some(GATHERED_BYTES));
        Self(Arc::new(stream.into()))
    }

    /// Runs the future that writes to this stream. Requests that are ready to run may add their answers first.
    pub async fn sending<T>(&self, connection: impl Future<Output = T>) -> io::Result<T> {
        let (mut connection, mut has_yielded) = (pin!(connection), false);
        poll_fn(|context| {
            let outcome = connection.as_mut().poll(context);
            let mut stream = self.0.lock();
            if outcome.is_pending() && stream.get_ref().1.wants_write() {
                if !std::mem::replace(&mut has_yielded, true) {
                    context.waker().wake_by_ref();
                    return Poll::Pending;
                }
                ready!(Pin::new(&mut *stream).poll_flush(context))?;
            }
            has_yielded = false;
            outcome.map(Ok)
        })
        .await
    }
}

impl AsyncRead for Gathering {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_read(context, buffer)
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
        let mut stream = self.0.lock();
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
        Pin::new(&mut *self.0.lock()).poll_shutdown(context)
    }
}
