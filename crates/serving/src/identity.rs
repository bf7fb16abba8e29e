//! The headers in which a request that is passed on names its user.

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use warren_authn::RequestHeaders;
use warren_meta::{Result, Status, User};

/// Of an extra's key, in a header's name.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct IdentityHeaders {
    pub(crate) user: HeaderName,
    pub(crate) uid: Option<HeaderName>,
    pub(crate) group: HeaderName,
    pub(crate) extra_prefix: HeaderName,
    /// Those in which another proxy names a user to this one.
    pub(crate) inbound: RequestHeaders,
}

impl Default for IdentityHeaders {
    fn default() -> Self {
        Self {
            user: HeaderName::from_static("x-remote-user"),
            uid: None,
            group: HeaderName::from_static("x-remote-group"),
            extra_prefix: HeaderName::from_static("x-remote-extra-"),
            inbound: RequestHeaders::default(),
        }
    }
}

impl IdentityHeaders {
    /// Whom the client names is removed whether there is a user or not. A user takes the place of its token too.
    pub fn set(&self, headers: &mut HeaderMap, user: Option<&User>) -> Result<()> {
        let Self { user: name, uid, group, extra_prefix: extra, inbound } = self;
        let is_forged = |header: &&HeaderName| {
            let is_own = [name, group].contains(header) || header.as_str().starts_with(extra.as_str());
            is_own || header.as_str().starts_with("x-remote-") || inbound.covers(header)
        };
        for forged in headers.keys().filter(is_forged).cloned().collect::<Vec<_>>() {
            headers.remove(forged);
        }
        let Some(user) = user else { return Ok(()) };
        headers.remove(AUTHORIZATION);
        let unfit = || Status::bad_request("the user's name, groups or extras cannot be passed on in headers");
        let mut add = |header: &HeaderName, text: &str| {
            // The space around a value is lost on the way, which would make it another.
            let is_whole = text.trim_ascii() == text;
            let value = HeaderValue::from_bytes(text.as_bytes()).ok().filter(|_| is_whole).ok_or_else(unfit)?;
            headers.try_append(header, value).map(drop).map_err(|_| unfit())
        };
        add(name, &user.name)?;
        if let Some(uid) = uid.as_ref().filter(|_| !user.uid.is_empty()) {
            add(uid, &user.uid)?;
        }
        user.groups.iter().try_for_each(|one| add(group, one))?;
        for (key, values) in &user.extra {
            let header =
                HeaderName::try_from(format!("{extra}{}", utf8_percent_encode(key, ESCAPED))).map_err(|_| unfit())?;
            values.iter().try_for_each(|value| add(&header, value))?;
        }
        Ok(())
    }
}
