//! A URL as Go reads and writes it. A WHATWG parser would accept other texts, and rewrite hosts and paths.

use std::fmt::{self, Display};
use std::net::Ipv6Addr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use warren_meta::go::{self, quote};

const RESERVED: AsciiSet = NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_USER: AsciiSet = RESERVED.remove(b'$').remove(b'&').remove(b'+').remove(b',').remove(b';').remove(b'=');
const IN_PATH: AsciiSet = IN_USER.remove(b'/').remove(b':').remove(b'@');
const IN_FRAGMENT: AsciiSet = IN_PATH.remove(b'?').remove(b'!').remove(b'(').remove(b')').remove(b'*');

/// Its parts are as they were written, with their escapes.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Url<'a> {
    pub scheme: &'a str,
    /// What follows the scheme, if that starts with no slash, as in `mailto:a@b`.
    pub opaque: &'a str,
    pub user: Option<&'a str>,
    /// With its port. There is one if the URL has `//`.
    pub host: Option<&'a str>,
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    /// As the target of a request: an absolute URL or path, in which `#` has no meaning.
    pub fn parse_request(text: &'a str) -> Result<Self, String> {
        Self::split(text, true).map_err(|problem| format!("parse {}: {problem}", quote(text)))
    }

    /// As a reference, which may be relative.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Self::split(rest, false).and_then(|url| check_escapes(fragment).map(|()| Url { fragment, ..url }));
        url.map_err(|problem| format!("parse {}: {problem}", quote(text)))
    }

    fn split(text: &'a str, is_request: bool) -> Result<Self, String> {
        if text.bytes().any(|byte| byte.is_ascii_control()) {
            return Err("net/url: invalid control character in URL".into());
        }
        match text {
            "" if is_request => return Err("empty url".into()),
            "*" => return Ok(Url { path: text, ..Url::default() }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
            _ => {}
        }
        let is_scheme =
            |scheme: &str| scheme.starts_with(|first: char| first.is_ascii_alphabetic()) && has_only(scheme, b"+-.");
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (path, query) = rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query)));
        let mut url = Url { scheme, path, query, ..Url::default() };
        if !path.starts_with('/') {
            if !scheme.is_empty() {
                return Ok(Url { opaque: path, path: "", ..url });
            } else if is_request {
                return Err("invalid URI for request".into());
            } else if path.split('/').next().is_some_and(|first| first.contains(':')) {
                return Err("first path segment in URL cannot contain colon".into());
            }
        }
        let may_have_host = !scheme.is_empty() || !(is_request || path.starts_with("///"));
        if let Some(rest) = path.strip_prefix("//").filter(|_| may_have_host) {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
            check_host(host)?;
            if !has_only(user.unwrap_or_default(), b"-._:~!$&'()*+,;=%@") {
                return Err("net/url: invalid userinfo".into());
            }
            check_escapes(user.unwrap_or_default())?;
            url = Url { user, host: Some(host), path, ..url };
        }
        check_escapes(url.path).map(|()| url)
    }

    /// Returns the host's name, without brackets, and its port.
    pub fn name_and_port(&self) -> (String, &'a str) {
        let host = self.host.unwrap_or_default();
        let (name, port) = host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((host, ""));
        (unescape(name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name)), port)
    }

    pub fn escaped_path(&self) -> String {
        keep_or_escape(self.path, b"", &IN_PATH)
    }

    /// The name and perhaps the password, with no more escapes than they need.
    pub fn escaped_user(&self) -> Option<String> {
        let parts = self.user?.splitn(2, ':').map(|part| escape_anew(part, &IN_USER));
        Some(parts.collect::<Vec<_>>().join(":"))
    }

    /// The query's keys and values. A pair with a semicolon or a broken escape is left out.
    pub fn pairs(&self) -> impl Iterator<Item = (String, String)> {
        let pairs = self.query.unwrap_or_default().split('&');
        pairs.filter(|pair| !pair.is_empty() && !pair.contains(';') && check_escapes(pair).is_ok()).map(|pair| {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            (unescape(&key.replace('+', " ")), unescape(&value.replace('+', " ")))
        })
    }
}

impl Display for Url<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.scheme.is_empty() {
            write!(f, "{}:", self.scheme.to_ascii_lowercase())?;
        }
        f.write_str(self.opaque)?;
        if let Some(host) = self.host.filter(|host| !host.is_empty() || !self.path.is_empty() || self.user.is_some()) {
            write!(f, "//{}", self.escaped_user().map(|user| user + "@").unwrap_or_default())?;
            write!(f, "{}", percent_encode(host.as_bytes(), &AsciiSet::EMPTY))?;
        }
        f.write_str(&self.escaped_path())?;
        if let Some(query) = self.query {
            write!(f, "?{query}")?;
        }
        if !self.fragment.is_empty() {
            write!(f, "#{}", keep_or_escape(self.fragment, b"?", &IN_FRAGMENT))?;
        }
        Ok(())
    }
}

pub fn unescape(text: &str) -> String {
    go::lossy_text(&percent_decode_str(text).collect::<Vec<_>>())
}

pub fn escape_path(path: &str) -> String {
    percent_encode(path.as_bytes(), &IN_PATH).to_string()
}

pub fn escape_fragment(fragment: &str) -> String {
    percent_encode(fragment.as_bytes(), &IN_FRAGMENT).to_string()
}

fn escape_anew(text: &str, escaped: &'static AsciiSet) -> String {
    percent_encode(&percent_decode_str(text).collect::<Vec<_>>(), escaped).to_string()
}

/// A part that is valid as it was written keeps its escapes, so that `%2F` does not become a slash.
fn keep_or_escape(text: &str, also_valid: &[u8], escaped: &'static AsciiSet) -> String {
    let is_valid = has_only(text, &[b"-_.~!$&'()*+,;=:@[]%/", also_valid].concat());
    if is_valid { text.into() } else { escape_anew(text, escaped) }
}

/// Whether the text has nothing but ASCII letters, digits and these marks.
fn has_only(text: &str, marks: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn check_host(host: &str) -> Result<(), String> {
    let (name, port) = match host.strip_prefix('[') {
        Some(literal) => literal.rsplit_once(']').ok_or("missing ']' in host")?,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(is_port) {
        return Err(format!("invalid port {} after host", quote(port)));
    }
    if let Some(bad) = host.matches([' ', '#', '\\', '^', '`', '{', '|', '}']).next() {
        return Err(format!("invalid character {} in host name", quote(bad)));
    }
    check_escapes(host)?;
    if host.starts_with('[') {
        let address = name.split_once("%25").map_or(name, |(address, _zone)| address);
        return address.parse::<Ipv6Addr>().map(drop).map_err(|error| format!("invalid host: {error}"));
    }
    // In a name, only what is not ASCII may be escaped, and the percent sign.
    let mut escapes = name.match_indices('%').map(|(at, _)| &host[at..at + 3]);
    match escapes.find(|escape| escape.as_bytes()[1] < b'8' && *escape != "%25") {
        Some(escape) => Err(format!("invalid URL escape {}", quote(escape))),
        None => Ok(()),
    }
}

fn check_escapes(text: &str) -> Result<(), String> {
    for (at, _) in text.match_indices('%') {
        if !text.as_bytes().get(at + 1..at + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)) {
            return Err(format!("invalid URL escape {}", quote(&text[at..text.floor_char_boundary(at + 3)])));
        }
    }
    Ok(())
}
