//! Reads the files that a cluster and a user name, and settles by client-go's rules which credentials count.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::PAD;
use base64::{Engine, alphabet};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;
use warren_net::{ClientTls, ForwardProxy, KeyPair, ProxyChoice, basic_authorization};

use super::plugin::Plugin;
use crate::escaped;
use crate::target::{AuthProvider, Cluster, Target, User};

const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// All that a connection is made from. It names no file, so two are equal exactly if nothing has changed.
#[derive(PartialEq)]
pub(super) struct Access {
    pub server: Url,
    pub proxy: ProxyChoice,
    pub tls: ClientTls,
    /// The credentials and the impersonation that every request carries.
    pub headers: HeaderMap,
    pub plugin: Option<Plugin>,
}

impl Access {
    pub fn read(Target { cluster, user }: &Target) -> Result<Self> {
        let server = server_url(cluster.request_url())?;
        let proxy = match cluster.proxy_url.as_str() {
            "" => ProxyChoice::Environment,
            url => ProxyChoice::Given(ForwardProxy::parse(url).context("proxy-url")?),
        };
        let mut headers = impersonation(user)?;
        // Credentials never travel in plain text.
        if server.scheme() != "https" {
            return Ok(Self { server, proxy, tls: ClientTls::default(), headers, plugin: None });
        }
        let tls = ClientTls {
            authorities: authorities(cluster)?,
            identity: identity(user)?,
            server_name: Some(cluster.tls_server_name.clone()).filter(|name| !name.is_empty()),
            skips_verification: cluster.insecure_skip_tls_verify,
        };
        ensure!(user.exec.is_none() || user.auth_provider.is_none(), "exec and auth-provider are both set");
        let authorization = authorization(user)?;
        let plugin = user.exec.as_ref().map(|exec| Plugin::new(exec, cluster, &tls.authorities)).transpose()?;
        // A plugin is the last resort.
        let plugin = plugin.filter(|_| authorization.is_none() && tls.identity.is_none());
        headers.extend(authorization.map(|value| (AUTHORIZATION, value)));
        Ok(Self { server, proxy, tls, headers, plugin })
    }
}

pub(crate) fn server_url(server: &str) -> Result<Url> {
    ensure!(!server.is_empty(), "the cluster has no server");
    let url = if server.contains("://") { Url::parse(server) } else { Url::parse(&format!("http://{server}")) };
    let url = url.with_context(|| format!("invalid URL {server:?}"))?;
    ensure!(["http", "https"].contains(&url.scheme()), "the URL {server:?} must start with https:// or http://");
    Ok(url)
}

fn is_set(path: &Path) -> bool {
    !path.as_os_str().is_empty()
}

/// Reads a field that is either a file, or in base64 under its name and `-data`.
fn file_or_data(field: &str, file: &Path, data: &str) -> Result<Option<Vec<u8>>> {
    if data.is_empty() {
        return is_set(file).then(|| read(field, file)).transpose();
    }
    ensure!(!is_set(file), "{field} and {field}-data are both set");
    BASE64.decode(data.replace(['\r', '\n'], "")).map(Some).map_err(|_| anyhow!("{field}-data is not base64"))
}

/// An empty file is an error, or one that is being rewritten would make the system's authorities count for a moment.
fn read(field: &str, file: &Path) -> Result<Vec<u8>> {
    let content = fs::read(file).with_context(|| format!("{field} {}", file.display()))?;
    ensure!(!content.is_empty(), "{field} {} is empty", file.display());
    Ok(content)
}

fn authorities(cluster: &Cluster) -> Result<Vec<u8>> {
    let own =
        file_or_data("certificate-authority", &cluster.certificate_authority, &cluster.certificate_authority_data)?;
    let mut all = own.unwrap_or_default();
    if cluster.insecure_skip_tls_verify {
        ensure!(all.is_empty(), "a certificate authority and insecure-skip-tls-verify are both set");
    } else if let Some(file) = &cluster.more_authorities {
        // It comes first, where a byte-order mark is expected.
        all = [read("the file of authorities", file)?, all].join(&b'\n');
    }
    Ok(all)
}

fn identity(user: &User) -> Result<Option<KeyPair>> {
    let certificate = file_or_data("client-certificate", &user.client_certificate, &user.client_certificate_data)?;
    let Some(certificate) = certificate else { return Ok(None) };
    let key = file_or_data("client-key", &user.client_key, &user.client_key_data)?;
    let key = key.context("a client certificate needs client-key or client-key-data")?;
    let text = |pem: &[u8]| String::from_utf8_lossy(pem).into_owned();
    Ok(Some(KeyPair { certificate: text(&certificate), key: text(&key) }))
}

fn authorization(user: &User) -> Result<Option<HeaderValue>> {
    let has_password = !user.username.is_empty() || !user.password.is_empty();
    let provided = user.auth_provider.as_ref().map(provided_token).transpose()?;
    match token(user)? {
        Some(_) if has_password => bail!("a token and a username or password are both set"),
        Some(token) => bearer(&token).map(Some),
        None if !user.username.is_empty() => Ok(Some(basic_authorization(&user.username, &user.password))),
        None => provided.map(bearer).transpose(),
    }
}

/// The file wins, since it is what gets renewed. The field counts while the file cannot be read.
fn token(user: &User) -> Result<Option<String>> {
    let given = Some(user.token.clone()).filter(|token| !token.is_empty());
    if !is_set(&user.token_file) {
        return Ok(given);
    }
    let from_file = read("tokenFile", &user.token_file).and_then(|content| {
        let token = String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').trim().to_owned();
        ensure!(!token.is_empty(), "tokenFile {} is empty", user.token_file.display());
        Ok(token)
    });
    from_file.or_else(|error| given.ok_or(error)).map(Some)
}

fn provided_token(provider: &AuthProvider) -> Result<&str> {
    ensure!(provider.name == "oidc", "the auth-provider {:?} is not supported: use an exec plugin", provider.name);
    Ok(provider
        .config
        .get("id-token")
        .context("the auth-provider has no id-token, which any kubectl command fetches")?)
}

pub(super) fn bearer(token: &str) -> Result<HeaderValue> {
    let value = HeaderValue::from_bytes(format!("Bearer {token}").trim_end_matches([' ', '\t']).as_bytes());
    let mut value = value.ok().context("the token has a line break or another control character")?;
    value.set_sensitive(true);
    Ok(value)
}

fn impersonation(user: &User) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let mut add = |name: &str, value: &str| {
        let value =
            HeaderValue::from_bytes(value.as_bytes()).with_context(|| format!("cannot impersonate {value:?}"))?;
        headers.append(HeaderName::try_from(format!("impersonate-{name}"))?, value);
        anyhow::Ok(())
    };
    for (name, value) in [("user", &user.as_user), ("uid", &user.as_uid)] {
        if !value.is_empty() {
            add(name, value)?;
        }
    }
    for group in &user.as_groups {
        add("group", group)?;
    }
    for (key, values) in &user.as_user_extra {
        for value in values {
            add(&format!("extra-{}", escaped(key)), value)?;
        }
    }
    ensure!(headers.is_empty() || !user.as_user.is_empty(), "as-uid, as-groups and as-user-extra need a user in `as`");
    Ok(headers)
}
