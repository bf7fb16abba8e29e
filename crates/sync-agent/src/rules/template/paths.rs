//! Functions of paths and URLs.

use anyhow::{Error, Result};
use warren_schema::url::{self, Url};

use super::functions::{Definition, of};
use super::value::Value;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("base osBase", 1, |a| of(base(&a[0].text()))),
    ("dir osDir", 1, |a| of(clean(a[0].text().trim_end_matches(|next| next != '/')))),
    ("clean osClean", 1, |a| of(clean(&a[0].text()))),
    ("ext osExt", 1, |a| of(extension(&a[0].text()))),
    ("isAbs osIsAbs", 1, |a| of(a[0].text().starts_with('/'))),
    ("urlParse", 1, |a| parse_url(&a[0].text())),
    ("urlJoin", 1, |a| of(join_url(&a[0]))),
];

fn base(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn extension(path: &str) -> &str {
    path.rfind(['.', '/']).map(|at| &path[at..]).filter(|end| end.starts_with('.')).unwrap_or_default()
}

fn clean(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if !root.is_empty() || names.last().is_some_and(|last| *last != "..") => _ = names.pop(),
            _ => names.push(name),
        }
    }
    if root.is_empty() && names.is_empty() { ".".into() } else { format!("{root}{}", names.join("/")) }
}

fn parse_url(text: &str) -> Result<Value> {
    let parts = Url::parse(text).map_err(Error::msg)?;
    Ok(Value::dict([
        ("scheme", parts.scheme.to_ascii_lowercase()),
        ("opaque", parts.opaque.into()),
        ("userinfo", parts.escaped_user().unwrap_or_default()),
        ("host", url::unescape(parts.host.unwrap_or_default())),
        ("hostname", parts.name_and_port().0),
        ("path", url::unescape(parts.path)),
        ("query", parts.query.unwrap_or_default().into()),
        ("fragment", url::unescape(parts.fragment)),
    ]))
}

fn join_url(parts: &Value) -> String {
    let [scheme, opaque, user, host, path, query, fragment] =
        ["scheme", "opaque", "userinfo", "host", "path", "query", "fragment"]
            .map(|name| parts.get(name).unwrap_or_default().text().into_owned());
    let slash = if !host.is_empty() && !path.is_empty() && !path.starts_with('/') { "/" } else { "" };
    let given = |part| Some(part).filter(|part: &&str| !part.is_empty());
    let fragment = url::escape_fragment(&fragment);
    let path = format!("{slash}{}", url::escape_path(&path));
    let mut url = Url { scheme: &scheme, opaque: &opaque, query: given(&query), fragment: &fragment, ..Url::default() };
    if opaque.is_empty() {
        let has_authority = [&scheme, &user, &host].iter().any(|part| !part.is_empty());
        url = Url { user: given(&user), host: has_authority.then_some(&host), path: &path, ..url };
    }
    url.to_string()
}
