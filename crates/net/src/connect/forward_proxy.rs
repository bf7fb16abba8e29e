//! The HTTP and SOCKS proxies through which the operator's servers are reached.

use std::sync::LazyLock;
use std::{env, fmt};

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderValue, Uri};
use percent_encoding::percent_decode_str;
use url::Url;

use super::no_proxy::is_exempt;
use super::{host_of, is_https, port_of};

const SOCKS_PORT: u16 = 1080;

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(Environment::read);

#[derive(Clone, PartialEq)]
pub enum ProxyChoice {
    None,
    /// What `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say.
    Environment,
    Given(ForwardProxy),
}

impl ProxyChoice {
    pub(super) fn proxy_for(&self, url: &Uri) -> Option<&ForwardProxy> {
        match self {
            Self::None => None,
            Self::Environment => of_environment(url),
            Self::Given(proxy) => Some(proxy),
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct ForwardProxy {
    /// Its scheme only says whether the proxy itself speaks TLS.
    pub(super) address: Uri,
    pub(super) protocol: Protocol,
}

#[derive(Clone, PartialEq)]
pub(super) enum Protocol {
    Http { authorization: Option<HeaderValue> },
    Socks { login: Option<(String, String)> },
}

impl ForwardProxy {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(url: &str) -> Result<Self> {
        let url = Url::parse(url)?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = has_login.then(|| (decoded(url.username()), decoded(url.password().unwrap_or_default())));
        let (scheme, protocol) = match url.scheme() {
            scheme @ ("http" | "https") => {
                let authorization = login.map(|(user, password)| basic_authorization(&user, &password));
                (scheme, Protocol::Http { authorization })
            }
            // With either, the proxy resolves the server's name.
            "socks5" | "socks5h" => ("http", Protocol::Socks { login }),
            _ => bail!("the scheme must be http, https or socks5"),
        };
        let host = url.host_str().context("it names no host")?;
        let port = url.port_or_known_default().unwrap_or(SOCKS_PORT);
        Ok(Self { address: format!("{scheme}://{host}:{port}").parse()?, protocol })
    }

    /// What a request in plain HTTP has to carry. Any other goes through a tunnel, where the server would get it.
    pub(crate) fn authorization_for(&self, url: &Uri) -> Option<&HeaderValue> {
        match &self.protocol {
            Protocol::Http { authorization } if !is_https(url) => authorization.as_ref(),
            _ => None,
        }
    }
}

impl fmt::Display for ForwardProxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.address.authority().map_or("", |authority| authority.as_str()))
    }
}

pub fn basic_authorization(user: &str, password: &str) -> HeaderValue {
    let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
    let mut value = HeaderValue::try_from(format!("Basic {encoded}")).expect("base64 is fit for a header");
    value.set_sensitive(true);
    value
}

struct Environment {
    https: Option<ForwardProxy>,
    http: Option<ForwardProxy>,
    exempt: String,
}

impl Environment {
    fn read() -> Self {
        let variable = |name: &str| {
            let values = [name.to_owned(), name.to_lowercase()].map(|name| env::var(name).unwrap_or_default());
            values.into_iter().find(|value| !value.is_empty())
        };
        let proxy = |name: &str| {
            let url = variable(name).map(|url| if url.contains("://") { url } else { format!("http://{url}") })?;
            ForwardProxy::parse(&url).inspect_err(|error| tracing::warn!("{name} is ignored: {error}")).ok()
        };
        Self {
            https: proxy("HTTPS_PROXY"),
            http: proxy("HTTP_PROXY"),
            exempt: variable("NO_PROXY").unwrap_or_default(),
        }
    }
}

pub(super) fn of_environment(url: &Uri) -> Option<&'static ForwardProxy> {
    let proxy = if is_https(url) { &ENVIRONMENT.https } else { &ENVIRONMENT.http };
    proxy.as_ref().filter(|_| !is_exempt(&ENVIRONMENT.exempt, host_of(url), port_of(url)))
}
