//! An absolute URL or path as Go reads it. A WHATWG parser would accept other texts, and rewrite hosts and paths.

use super::quote;

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) struct Url<'a> {
    pub scheme: &'a str,
    /// With its port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    /// As the target of a request, in which `#` has no meaning.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        Self::split(text).map_err(|problem| format!("parse {}: {problem}", quote(text)))
    }

    fn split(text: &'a str) -> Result<Self, String> {
        if text.bytes().any(|byte| byte.is_ascii_control()) {
            return Err("net/url: invalid control character in URL".into());
        }
        match text {
            "" => return Err("empty url".into()),
            "*" => return Ok(Url { path: text, ..Url::default() }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
            _ => {}
        }
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        };
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Url { scheme, host: "", path: rest, query };
        if !rest.starts_with('/') {
            return if scheme.is_empty() { Err("invalid URI for request".into()) } else { Ok(Url { path: "", ..url }) };
        }
        if let Some(rest) = rest.strip_prefix("//").filter(|_| !scheme.is_empty()) {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            check_host(host)?;
            if !user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&byte)) {
                return Err("net/url: invalid userinfo".into());
            }
            check_escapes(user)?;
            (url.host, url.path) = (host, path);
        }
        check_escapes(url.path).map(|()| url)
    }
}

fn check_host(host: &str) -> Result<(), String> {
    let port = match host.strip_prefix('[') {
        Some(literal) => literal.rsplit_once(']').ok_or("missing ']' in host")?.1,
        None => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(format!("invalid port {} after host", quote(port)));
    }
    match host.matches([' ', '#', '\\', '^', '`', '{', '|', '}']).next() {
        Some(bad) => Err(format!("invalid character {} in host name", quote(bad))),
        None => check_escapes(host),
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
