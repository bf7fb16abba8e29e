//! Reads a request's body, up to the limit.

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use warren_meta::{Result, Status};

const MAX_BODY_BYTES: usize = 3 << 20;

/// The most that [`read`] may come to hold.
pub(super) fn announced_bytes(body: &Incoming) -> usize {
    body.size_hint().upper().unwrap_or(u64::MAX).min(MAX_BODY_BYTES as u64) as usize
}

pub(super) async fn read(body: Incoming) -> Result<Bytes> {
    let too_large = || Status::too_large(format_args!("limit is {MAX_BODY_BYTES}"));
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(Status::bad_request(format_args!("cannot read the request's body: {error}"))),
    }
}
