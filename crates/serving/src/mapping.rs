//! kcp's mapping file: which paths go to which backend, and how the caller's identity goes with them.

mod forward;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use forward::refuse_parent_segments;
use http::HeaderName;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use url::Url;
use warren_authn::RequestHeaders;
use warren_meta::yaml;
use warren_net::{KeyPair, Proxy, Reloading};

use crate::{IdentityHeaders, load, load_text};

const CLUSTER: &str = "{cluster}";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    path: String,
    backend: Option<String>,
    backend_server_ca: Option<PathBuf>,
    proxy_client_cert: Option<PathBuf>,
    proxy_client_key: Option<PathBuf>,
    user_header: Option<String>,
    group_header: Option<String>,
    extra_header_prefix: Option<String>,
}

/// The most specific first.
#[derive(Default)]
pub struct Mappings(Vec<Mapping>);

pub struct Mapping {
    segments: Vec<String>,
    /// Without a slash at the end.
    pub backend: String,
    /// Whether it has a client certificate, without which no backend would believe it.
    pub vouches: bool,
    proxy: Reloading<Proxy>,
    identity: IdentityHeaders,
    stopping: CancellationToken,
}

impl Mappings {
    /// `check` says what else an entry must be.
    pub fn load(
        flag: &str,
        file: &Path,
        inbound: &RequestHeaders,
        stopping: &CancellationToken,
        check: &dyn Fn(&Mapping) -> Result<()>,
    ) -> Result<Self> {
        load(flag, file, |text| {
            let document = yaml::parse(text.as_bytes())?;
            let Value::Array(entries) = document else { bail!("expected a list of mappings") };
            let mut mappings = Vec::<Mapping>::new();
            for (at, mut entry) in entries.into_iter().enumerate() {
                // kcp's own tools write the fields that are not set as empty strings.
                entry.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| value != ""));
                let read = || {
                    let mapping = Mapping::new(serde_path_to_error::deserialize(entry)?, inbound, stopping)?;
                    ensure!(
                        mappings.iter().all(|other| other.segments != mapping.segments),
                        "path: it is mapped twice"
                    );
                    check(&mapping).map(|()| mapping)
                };
                mappings.push(read().with_context(|| format!("entry {}", at + 1))?);
            }
            let rank =
                |mapping: &Mapping| (mapping.segments.len(), !mapping.segments.iter().any(|part| part == CLUSTER));
            mappings.sort_by_key(|mapping| std::cmp::Reverse(rank(mapping)));
            Ok(Self(mappings))
        })
    }

    /// With what stands for `{cluster}` in the path, if the mapping has that.
    pub fn find<'a>(&self, path: &'a str) -> Option<(&Mapping, Option<Cow<'a, str>>)> {
        self.0.iter().find_map(|mapping| {
            let (mut asked, mut cluster) = (segments(path), None);
            for wanted in &mapping.segments {
                match asked.next()? {
                    segment if wanted == CLUSTER => cluster = Some(segment),
                    segment if segment != **wanted => return None,
                    _ => {}
                }
            }
            Some((mapping, cluster))
        })
    }

    pub fn of_shards(&self) -> Option<&Mapping> {
        self.0.iter().find(|mapping| mapping.is_of_shards())
    }
}

/// Decoded, as a backend will read them.
pub fn segments(path: &str) -> impl Iterator<Item = Cow<'_, str>> {
    path.trim_start_matches('/').split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy())
}

impl Mapping {
    fn new(entry: Entry, inbound: &RequestHeaders, stopping: &CancellationToken) -> Result<Self> {
        let segments: Vec<String> = entry.path.split('/').filter(|part| !part.is_empty()).map(String::from).collect();
        ensure!(entry.path.starts_with('/'), "path: it must start with /");
        let placeholders: Vec<_> = segments.iter().filter(|part| part.contains(['{', '}'])).collect();
        ensure!(
            placeholders.is_empty() || placeholders == [CLUSTER],
            "path: only one {CLUSTER} may stand for a segment"
        );
        let backend = entry.backend.unwrap_or_default();
        let is_usable = |url: Url| url.scheme() == "https" && url.query().is_none() && url.fragment().is_none();
        ensure!(
            segments == ["clusters"] || Url::parse(&backend).is_ok_and(is_usable),
            "backend: expected a URL that starts with https://, without a query"
        );
        let header = |field: &'static str, given: Option<String>, usual: HeaderName| match given {
            Some(name) => HeaderName::try_from(name).context(field),
            None => Ok(usual),
        };
        let usual = IdentityHeaders::default();
        let (authority, certificate, key) = (entry.backend_server_ca, entry.proxy_client_cert, entry.proxy_client_key);
        ensure!(certificate.is_some() == key.is_some(), "proxy_client_cert and proxy_client_key go together");
        let files = [&authority, &certificate, &key].into_iter().flatten().cloned().collect();
        Ok(Self {
            segments,
            backend: backend.trim_end_matches('/').into(),
            vouches: certificate.is_some(),
            identity: IdentityHeaders {
                user: header("user_header", entry.user_header, usual.user)?,
                uid: Some(HeaderName::from_static("x-remote-uid")),
                group: header("group_header", entry.group_header, usual.group)?,
                extra_prefix: header("extra_header_prefix", entry.extra_header_prefix, usual.extra_prefix)?,
                inbound: inbound.clone(),
            },
            stopping: stopping.clone(),
            proxy: Reloading::new(files, move || proxy(&authority, &certificate, &key))?,
        })
    }

    /// `/clusters/`, whose backend is the shard of each workspace.
    pub fn is_of_shards(&self) -> bool {
        self.segments == ["clusters"]
    }

    /// `/`.
    pub fn is_fallback(&self) -> bool {
        self.segments.is_empty()
    }
}

fn proxy(authority: &Option<PathBuf>, certificate: &Option<PathBuf>, key: &Option<PathBuf>) -> Result<Proxy> {
    let certificates =
        |field, path: &Option<PathBuf>| path.as_deref().map(|path| crate::certificates(field, path)).transpose();
    let key = key.as_deref().map(|path| load_text("proxy_client_key", path)).transpose()?;
    let identity =
        certificates("proxy_client_cert", certificate)?.zip(key).map(|(certificate, key)| KeyPair { certificate, key });
    let authority = certificates("backend_server_ca", authority)?.unwrap_or_default();
    Proxy::new(authority.as_bytes(), identity.as_ref()).context("proxy_client_cert with proxy_client_key")
}
