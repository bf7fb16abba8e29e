//! An answer whose bytes count on its connection until they are on the wire.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes};
use http::HeaderMap;
use hyper::body::{Buf, Frame, SizeHint};
use warren_net::ReadAhead;

use crate::Response;
use crate::connections::{Exchange, UnsentFrame};

/// A tenant's share counts the larger frames of what it has asked for, so its connection need not count them again.
const MAX_COUNTED_FOR_TENANTS: u64 = 16 << 10;
/// A map of headers takes about this much for each entry, beside its text.
const BYTES_PER_HEADER: usize = 128;

pub(crate) fn header_bytes(headers: &HeaderMap) -> u64 {
    headers.iter().map(|(name, value)| BYTES_PER_HEADER + name.as_str().len() + value.len()).sum::<usize>() as u64
}

pub(crate) struct Metered {
    body: Body,
    exchange: Exchange,
    max_counted: u64,
}

impl Metered {
    pub fn answer(response: Response, exchange: Exchange) -> http::Response<Self> {
        let read_ahead = response.extensions().get::<ReadAhead>().map(|ahead| ahead.0.into());
        exchange.answer(header_bytes(response.headers()), read_ahead.unwrap_or(0));
        let has_share = response.status().is_success() && read_ahead.is_none() && exchange.connection.is_logged_in();
        let max_counted = if has_share { MAX_COUNTED_FOR_TENANTS } else { u64::MAX };
        response.map(|body| Self { body, exchange, max_counted })
    }

    /// Counts bytes that are sent as part of this answer.
    pub fn count(&self, bytes: Bytes) -> MeteredBytes {
        let unsent = self.exchange.frame(self.max_counted.min(bytes.len() as u64));
        MeteredBytes { bytes, unsent }
    }
}

impl hyper::body::Body for Metered {
    type Data = MeteredBytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<MeteredBytes>, axum::Error>>> {
        let next = ready!(Pin::new(&mut self.body).poll_frame(context));
        Poll::Ready(next.map(|frame| frame.map(|frame| frame.map_data(|bytes| self.count(bytes)))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub(crate) struct MeteredBytes {
    bytes: Bytes,
    unsent: UnsentFrame,
}

impl Buf for MeteredBytes {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        // The last part counts as progress when the frame is dropped.
        if count > 0 && !self.bytes.is_empty() {
            self.unsent.note_progress();
        }
    }
}
