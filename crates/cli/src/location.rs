//! Workspace URLs, and paths as users type them.

use std::fmt::{self, Display};

use anyhow::{Context, Result, ensure};
use warren_client::server_root;
use warren_meta::WorkspacePath;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The URL up to `/clusters/`.
    pub base: String,
    pub path: WorkspacePath,
}

impl Location {
    pub fn parse(url: &str) -> Result<Self> {
        let parts = url.split_once("/clusters/").and_then(|(base, rest)| {
            Some(Self { base: base.into(), path: WorkspacePath::parse(rest.split('/').next()?)? })
        });
        parts.with_context(|| format!("current URL {url:?} does not point to a workspace"))
    }

    pub fn at(&self, path: WorkspacePath) -> Self {
        Self { base: self.base.clone(), path }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/clusters/{}", self.base, self.path)
    }
}

/// Where `target` leads from the kubeconfig's server URL. An absolute target also works if that names no workspace.
pub fn resolve(server: &str, target: &str) -> Result<Location> {
    let spelled = target.replace('/', ":");
    let (base, full) = match (spelled.strip_prefix(':'), Location::parse(server)) {
        (Some(""), current) => {
            let Location { base, path } = current?;
            (base, path.as_str().split(':').next().unwrap_or_default().to_owned())
        }
        (Some(absolute), _) => (server_root(server).to_owned(), absolute.to_owned()),
        (None, current) => current.map(|current| (current.base, format!("{}:{spelled}", current.path)))?,
    };
    let mut segments = Vec::new();
    for segment in full.strip_suffix(':').unwrap_or(&full).split(':') {
        match segment {
            "." => {}
            ".." => ensure!(segments.pop().is_some() && !segments.is_empty(), "cannot go up from root"),
            name => segments.push(name),
        }
    }
    let path =
        WorkspacePath::parse(&segments.join(":")).with_context(|| format!("invalid workspace path: {target}"))?;
    Ok(Location { base, path })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_resolve() {
        for (target, expected) in [
            ("c", "root:a:b:c"),
            ("c/d/", "root:a:b:c:d"),
            ("..", "root:a"),
            ("../x", "root:a:x"),
            ("..:..:.:y", "root:y"),
            (":", "root"),
            (":root:z", "root:z"),
            (":user:ann", "user:ann"),
        ] {
            let found = resolve("https://h/prefix/clusters/root:a:b/", target).unwrap();
            assert_eq!(found.to_string(), format!("https://h/prefix/clusters/{expected}"));
        }
        assert_eq!(resolve("https://h/", ":root").unwrap().to_string(), "https://h/clusters/root");
    }

    #[test]
    fn bad_targets_are_named() {
        for (server, target, message) in [
            ("https://h/clusters/root", "..", "cannot go up from root"),
            ("https://h/clusters/root", "a?b", "invalid workspace path: a?b"),
            ("https://h/clusters/root", "a::b", "invalid workspace path: a::b"),
            ("https://h", "a", r#"current URL "https://h" does not point to a workspace"#),
        ] {
            assert_eq!(resolve(server, target).unwrap_err().to_string(), message);
        }
    }
}
