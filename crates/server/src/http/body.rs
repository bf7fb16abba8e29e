//! Reads a request's body, up to the limit.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use warren_fairness::Share;
use warren_meta::{Result, Status};

const MAX_BODY_BYTES: usize = 3 << 20;

/// The bytes count against the share as they arrive, and until they are dropped. What is only announced costs nothing.
pub(super) async fn read(body: Incoming, share: Option<&Share>) -> Result<Bytes> {
    read_at_most(body, MAX_BODY_BYTES, share).await
}

pub(super) async fn read_at_most(mut body: Incoming, max_bytes: usize, share: Option<&Share>) -> Result<Bytes> {
    let too_large = || Status::too_large(format_args!("limit is {max_bytes}"));
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let mut held = None;
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|error| Status::bad_request(format_args!("cannot read the request's body: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        if bytes.len() + data.len() > max_bytes {
            return Err(too_large());
        }
        // A frame is copied, since it would pin the whole buffer that it arrived in.
        bytes.extend_from_slice(&data);
        held.take();
        held = share.map(|share| share.hold(bytes.capacity())).transpose()?;
    }
    Ok(held.unwrap_or_default().with(bytes.into()))
}
