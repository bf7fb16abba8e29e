//! `Accept` and `Content-Type`.

use http::HeaderMap;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE};
use warren_apis::Kind;
use warren_meta::{Result, Status};
use warren_registry::{Format, PatchKind};

pub(super) const JSON: &str = "application/json";
pub(super) const YAML: &str = "application/yaml";

const FORMATS: [(&str, Format); 3] =
    [(JSON, Format::Json), (YAML, Format::Yaml), ("application/vnd.kubernetes.protobuf", Format::Protobuf)];
const PATCHES: [(&str, PatchKind); 4] = [
    ("application/json-patch+json", PatchKind::Json),
    ("application/merge-patch+json", PatchKind::Merge),
    ("application/apply-patch+yaml", PatchKind::Apply),
    ("application/strategic-merge-patch+json", PatchKind::Strategic),
];

/// One entry of an `Accept` header. It is split by hand, since a type that kubectl asks for is not valid MIME.
#[derive(Clone, Copy)]
pub(super) struct Accepted<'a> {
    pub media: &'a str,
    parameters: &'a str,
}

impl<'a> Accepted<'a> {
    pub fn parameter(&self, name: &str) -> &'a str {
        let mut all = self.parameters.split(';').filter_map(|parameter| parameter.split_once('='));
        all.find(|(key, _)| key.trim() == name).map_or("", |(_, value)| value.trim())
    }

    pub fn takes_json(&self) -> bool {
        [JSON, "application/*", "*/*"].contains(&self.media)
    }
}

/// The client's first choice that `offer` takes.
pub(super) fn negotiate<'a, T>(headers: &'a HeaderMap, offer: impl Fn(Accepted<'a>) -> Option<T>) -> Result<T> {
    let header = headers.get(ACCEPT).and_then(|value| value.to_str().ok()).filter(|value| !value.is_empty());
    let entries = header.unwrap_or(JSON).split(',').map(|entry| entry.split_once(';').unwrap_or((entry, "")));
    let offers = entries.filter_map(|(media, parameters)| {
        let accepted = Accepted { media: media.trim(), parameters };
        Some((accepted.parameter("q").parse().unwrap_or(1.0f32), offer(accepted)?))
    });
    let best = offers.reduce(|best, other| if other.0 > best.0 { other } else { best });
    let why = "only the following media types are accepted: application/json, application/yaml";
    best.map(|(_, offer)| offer).ok_or_else(|| Status::new(406, "NotAcceptable", why))
}

pub(super) fn prefers_yaml(headers: &HeaderMap) -> bool {
    let offer =
        |accepted: Accepted<'_>| (accepted.media == YAML || accepted.takes_json()).then_some(accepted.media == YAML);
    negotiate(headers, offer).unwrap_or(false)
}

pub(super) fn accepts_gzip(headers: &HeaderMap) -> bool {
    let encodings = headers.get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    encodings.split(',').any(|encoding| encoding.trim() == "gzip")
}

pub(super) fn body_format(headers: &HeaderMap, kind: &Kind) -> Result<Format> {
    if headers.get(CONTENT_TYPE).is_none_or(|value| value.is_empty()) {
        return Ok(Format::Json);
    }
    content_type(headers, &FORMATS, kind.is_builtin())
}

pub(super) fn patch_kind(headers: &HeaderMap, kind: &Kind) -> Result<PatchKind> {
    content_type(headers, &PATCHES, kind.takes_strategic_merge())
}

fn content_type<T: Copy>(headers: &HeaderMap, known: &[(&str, T)], takes_last: bool) -> Result<T> {
    let known = &known[..known.len() - usize::from(!takes_last)];
    let sent = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let sent = sent.split(';').next().unwrap_or_default().trim();
    let found = known.iter().find(|(media, _)| media.eq_ignore_ascii_case(sent)).map(|(_, found)| *found);
    found.ok_or_else(|| Status::unsupported_media_type(&known.iter().map(|(media, _)| *media).collect::<Vec<_>>()))
}
