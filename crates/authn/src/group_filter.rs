//! The groups that a front-proxy lets through.
//!
//! The proxy removes the others from a user that it knows. A token that only a shard can judge goes on with the filter
//! in a header, and the shard refuses it if its user has another group. The header can only cause a refusal, so the
//! shard need not know who set it.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use warren_meta::well_known::groups::AUTHENTICATED;
use warren_meta::{Result, Status, User};

/// In each list, a `*` at the end of a name stands for anything.
#[derive(Serialize, Deserialize)]
pub struct GroupFilter {
    pub dropped: Vec<String>,
    /// If empty, all that are not dropped.
    pub passed: Vec<String>,
}

impl GroupFilter {
    pub const HEADER: HeaderName = HeaderName::from_static("x-warren-group-filter");

    pub fn passes(&self, group: &str) -> bool {
        let fits =
            |pattern: &String| pattern.strip_suffix('*').map_or(pattern == group, |start| group.starts_with(start));
        !self.dropped.iter().any(fits) && (self.passed.is_empty() || self.passed.iter().any(fits))
    }

    pub fn to_header(&self) -> anyhow::Result<HeaderValue> {
        Ok(serde_json::to_vec(self)?.try_into()?)
    }

    /// Refuses the user of a token if one of the proxies that the request came through drops one of its groups.
    pub fn enforce(headers: &HeaderMap, user: &User) -> Result<()> {
        for header in headers.get_all(Self::HEADER) {
            let filter: Self = serde_json::from_slice(header.as_bytes())
                .map_err(|error| Status::bad_request(format_args!("the header {}: {error}", Self::HEADER)))?;
            if let Some(group) = user.groups.iter().find(|group| *group != AUTHENTICATED && !filter.passes(group)) {
                let why =
                    format!("the front-proxy does not pass on the group {group}: use this token at the shard itself");
                return Err(Status::new(401, "Unauthorized", why));
            }
        }
        Ok(())
    }
}
