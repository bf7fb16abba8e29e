//! The headers in which a trusted proxy names a user.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use warren_meta::well_known::extras::{CLUSTER_NAME, SCOPES};
use warren_meta::{Result, Status, User};

/// Nothing has a default: a header that the proxy does not know of is one that it lets its clients set.
#[derive(Debug, Clone, Default)]
pub struct RequestHeaders {
    pub username: Vec<HeaderName>,
    pub uid: Vec<HeaderName>,
    pub groups: Vec<HeaderName>,
    pub extra_prefixes: Vec<HeaderName>,
}

impl RequestHeaders {
    pub(crate) fn user(&self, headers: &HeaderMap) -> Result<Option<User>> {
        let values = |names: &[HeaderName]| {
            let all = names.iter().flat_map(|name| headers.get_all(name).iter().map(move |value| text(name, value)));
            all.filter(|value| !matches!(value, Ok("")))
                .map(|value| value.map(String::from))
                .collect::<Result<Vec<_>>>()
        };
        let Some(name) = values(&self.username)?.into_iter().next() else { return Ok(None) };
        let uid = values(&self.uid)?.into_iter().next().unwrap_or_default();
        let mut user = User { name, uid, groups: values(&self.groups)?, extra: BTreeMap::new() };
        for prefix in &self.extra_prefixes {
            prefixed_extras(headers, prefix.as_str(), &mut user)?;
        }
        if self.loses_confinement(headers) || (user.account().is_some() && user.home().is_none()) {
            let why = "the proxy's headers do not say which workspace the user belongs to: the proxy must pass on the \
                       user's extras, and --requestheader-extra-headers-prefix must name their prefix";
            return Err(Status::new(401, "Unauthorized", why));
        }
        Ok(Some(crate::vouched_for(user)))
    }

    /// Whether the proxy confines the user to a workspace with an extra whose prefix is not read here. Without that
    /// extra, the user would be taken for its namesake in every workspace.
    fn loses_confinement(&self, headers: &HeaderMap) -> bool {
        headers.keys().any(|name| {
            let name = percent_decode_str(name.as_str()).decode_utf8_lossy();
            let prefix = [CLUSTER_NAME, SCOPES].into_iter().find_map(|key| name.strip_suffix(key));
            prefix.is_some_and(|prefix| {
                prefix != "impersonate-extra-" && !self.extra_prefixes.iter().any(|read| read == prefix)
            })
        })
    }

    /// Whether a header of this name carries identity.
    pub fn covers(&self, name: &HeaderName) -> bool {
        [&self.username, &self.uid, &self.groups].iter().any(|names| names.contains(name))
            || self.extra_prefixes.iter().any(|prefix| name.as_str().starts_with(prefix.as_str()))
    }
}

/// Adds the extras whose percent-encoded keys follow `prefix` in a header's name.
pub fn prefixed_extras(headers: &HeaderMap, prefix: &str, user: &mut User) -> Result<()> {
    for (name, value) in headers {
        if let Some(key) = name.as_str().strip_prefix(prefix) {
            let values = user.extra.entry(percent_decode_str(key).decode_utf8_lossy().into()).or_default();
            values.push(text(name, value)?.into());
        }
    }
    Ok(())
}

fn text<'a>(name: &HeaderName, value: &'a HeaderValue) -> Result<&'a str> {
    str::from_utf8(value.as_bytes()).map_err(|_| Status::bad_request(format_args!("the header {name} is not UTF-8")))
}
