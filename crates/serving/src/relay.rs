//! Passes a backend's answer on to the client, and ends a watch that must not go on.

use std::future::pending;
use std::time::{Duration, Instant, SystemTime};

use axum::body::{Body, Bytes};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use http::Uri;
use http::request::Parts;
use tokio_util::sync::CancellationToken;
use warren_authn::{Peer, expiry_of};

/// A watch that has something to send authenticates its client again, if it last did so this long ago.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// Says whether the client's credential is still good.
pub type Reauthentication = Box<dyn Fn() -> BoxFuture<'static, bool> + Send + Sync>;

pub struct Relay {
    is_watch: bool,
    /// When the client's credential ends, if the backend does not get to see it.
    expires: Option<SystemTime>,
    stopping: Option<CancellationToken>,
    reauthentication: Option<Reauthentication>,
    authenticated_at: Instant,
    is_revoked: bool,
}

impl Relay {
    /// `vouches` says that the backend is told a user in place of the client's credential.
    pub fn new(head: &Parts, peer: &Peer, vouches: bool) -> Self {
        let is_watch = is_watch(&head.uri);
        let expires = if is_watch && vouches { expiry_of(peer, &head.headers) } else { None };
        let authenticated_at = Instant::now();
        Self { is_watch, expires, stopping: None, reauthentication: None, authenticated_at, is_revoked: false }
    }

    /// Also ends a watch once its client no longer passes what `make` returns. That is not called for other requests.
    pub fn reauthenticating(self, make: impl FnOnce() -> Option<Reauthentication>) -> Self {
        Self { reauthentication: self.is_watch.then(make).flatten(), ..self }
    }

    /// Also ends a watch when this server stops, so that its client resumes elsewhere.
    pub(crate) fn until(self, stopping: CancellationToken) -> Self {
        Self { stopping: Some(stopping), ..self }
    }

    /// A watch is ended between two events.
    pub fn pass_on(self, body: Body) -> Body {
        if !self.is_watch {
            return body;
        }
        let start = (body.into_data_stream(), self, true);
        Body::from_stream(stream::unfold(start, async |(mut chunks, mut relay, is_between)| {
            let mut chunk = tokio::select! {
                biased;
                () = relay.stopped(), if is_between => None,
                () = relay.revoked(), if is_between => None,
                chunk = chunks.next() => chunk,
            }?;
            if let Ok(bytes) = &mut chunk
                && !relay.is_still_authenticated().await
            {
                // Only the event that is under way is finished.
                let end = if is_between { return None } else { bytes.iter().position(|byte| *byte == b'\n') };
                bytes.truncate(end.map_or(bytes.len(), |end| end + 1));
            }
            let ends_line = |bytes: &Bytes| bytes.last().map_or(is_between, |last| *last == b'\n');
            let is_between = chunk.as_ref().is_ok_and(ends_line);
            Some((chunk, (chunks, relay, is_between)))
        }))
    }

    async fn stopped(&self) {
        match &self.stopping {
            Some(stopping) => stopping.cancelled().await,
            None => pending().await,
        }
    }

    async fn revoked(&self) {
        match self.expires {
            _ if self.is_revoked => {}
            Some(expires) => tokio::time::sleep(expires.duration_since(SystemTime::now()).unwrap_or_default()).await,
            None => pending().await,
        }
    }

    async fn is_still_authenticated(&mut self) -> bool {
        self.is_revoked |= self.expires.is_some_and(|expires| expires <= SystemTime::now());
        if let Some(reauthenticate) = &self.reauthentication
            && !self.is_revoked
            && self.authenticated_at.elapsed() >= TRUSTED_FOR
        {
            self.authenticated_at = Instant::now();
            self.is_revoked = !reauthenticate().await;
        }
        !self.is_revoked
    }
}

/// In every spelling that an API server takes.
pub(crate) fn is_watch(uri: &Uri) -> bool {
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let flag = query.find(|(name, _)| name == "watch");
    flag.is_some_and(|(_, value)| value != "0" && !value.eq_ignore_ascii_case("false"))
        || crate::segments(uri.path()).any(|segment| segment == "watch")
}
