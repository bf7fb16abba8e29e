//! The parameters in a URL.

use std::borrow::Cow;

use form_urlencoded::Parse;
use http::request::Parts;

fn pairs(head: &Parts) -> Parse<'_> {
    form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
}

pub(super) fn all(head: &Parts) -> Vec<(String, String)> {
    pairs(head).into_owned().collect()
}

/// The first parameter of that name.
pub(super) fn parameter<'a>(head: &'a Parts, name: &str) -> Option<Cow<'a, str>> {
    pairs(head).find(|(own, _)| own == name).map(|(_, value)| value)
}
