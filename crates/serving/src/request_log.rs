//! A request's line in the log. A 5xx gets one with its cause and its user, at a rate that no tenant can raise.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use http::Method;
use parking_lot::Mutex;
use warren_meta::User;

use crate::Response;

const WINDOW: Duration = Duration::from_secs(10);
const LINES_PER_WINDOW: usize = 100;
/// One user's failures with one code leave room for those of others.
const LINES_PER_SOURCE: usize = 10;
/// A path, a name and a cause are a tenant's text, and can be very long.
const MAX_FIELD_BYTES: usize = 1024;

static ALLOWANCE: LazyLock<Mutex<Allowance>> = LazyLock::new(|| Allowance::new(Instant::now()).into());

/// Says why an answer is a 5xx. It goes with the answer as an extension, which no client sees.
#[derive(Clone)]
pub(crate) struct Cause(Box<str>);

impl Cause {
    pub fn new(text: &str) -> Self {
        Self(clipped(text).into())
    }
}

/// `user` is `None` if the request failed before its login, or if a backend was left to judge that.
pub fn log_request(method: &Method, path: &str, user: Option<&User>, response: &Response) {
    let code = response.status().as_u16();
    if !response.status().is_server_error() {
        return tracing::debug!(%method, path, code, "request");
    }
    // Accounts of two workspaces can have the same short name.
    let name = user.map(User::global_name).unwrap_or_default();
    let user = clipped(&name);
    let path = clipped(path);
    let cause = response.extensions().get::<Cause>().map_or("the backend gave this answer", |cause| &cause.0);
    let admitted = ALLOWANCE.lock().admit(user, code, Instant::now());
    match admitted {
        Some(0) => tracing::warn!(%method, path, code, user, cause, "request"),
        Some(left_out) => tracing::warn!(%method, path, code, user, cause, left_out, "request"),
        None => tracing::debug!(%method, path, code, user, cause, "request"),
    }
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_FIELD_BYTES)]
}

struct Allowance {
    window_start: Instant,
    /// The hash of the user and the code of each line in this window.
    logged: Vec<u64>,
    hasher: RandomState,
    left_out: u64,
}

impl Allowance {
    fn new(now: Instant) -> Self {
        Self { window_start: now, logged: Vec::new(), hasher: RandomState::new(), left_out: 0 }
    }

    /// If the line may be logged, returns how many were left out since the last one.
    fn admit(&mut self, user: &str, code: u16, now: Instant) -> Option<u64> {
        if now.duration_since(self.window_start) >= WINDOW {
            self.window_start = now;
            self.logged.clear();
        }
        let source = self.hasher.hash_one((user, code));
        let own_lines = self.logged.iter().filter(|logged| **logged == source).count();
        if self.logged.len() >= LINES_PER_WINDOW || own_lines >= LINES_PER_SOURCE {
            self.left_out += 1;
            return None;
        }
        self.logged.push(source);
        Some(std::mem::take(&mut self.left_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_users_failures_leave_room_for_anothers_and_are_counted() {
        let now = Instant::now();
        let mut allowance = Allowance::new(now);
        assert_eq!((0..25).filter_map(|_| allowance.admit("loud", 500, now)).count(), 10);
        assert_eq!(allowance.admit("quiet", 500, now), Some(15));
        assert_eq!(allowance.admit("loud", 503, now), Some(0));
    }

    #[test]
    fn many_users_together_are_bounded_until_the_next_window() {
        let now = Instant::now();
        let mut allowance = Allowance::new(now);
        assert_eq!((0..500).filter_map(|user| allowance.admit(&user.to_string(), 500, now)).count(), 100);
        assert_eq!(allowance.admit("0", 500, now + WINDOW), Some(400));
    }
}
