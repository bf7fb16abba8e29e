//! Files, certificates and small HTTPS servers.

use std::convert::Infallible;
use std::fs;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::request::Parts;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use warren_harness::{Client, Server};
use warren_net::KeyPair;

use crate::support::yaml;

pub struct Files(pub TempDir);

impl Files {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Returns the path.
    pub fn save(&self, name: &str, content: impl ToString) -> String {
        let path = self.0.path().join(name);
        fs::write(&path, content.to_string()).unwrap();
        path.display().to_string()
    }

    /// `--<name>=<a file with this content>`.
    pub fn flag(&self, name: &str, content: impl ToString) -> String {
        format!("--{name}={}", self.save(name, content))
    }
}

pub struct Ca(CertifiedIssuer<'static, rcgen::KeyPair>);

impl Ca {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, format!("authority {}", rand::random::<u32>()));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// For a client, or a server on loopback. The chain includes the authority.
    pub fn issue(&self, name: &str, group: &str) -> KeyPair {
        let mut params = CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, name);
        if !group.is_empty() {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        let key = rcgen::KeyPair::generate().unwrap();
        KeyPair { certificate: params.signed_by(&key, &self.0).unwrap().pem() + &self.pem(), key: key.serialize_pem() }
    }
}

pub fn kubeconfig(url: &str, authority: &str, identity: Option<&KeyPair>) -> Value {
    let encode = |pem: &str| BASE64_STANDARD.encode(pem);
    let user = identity.map_or(
        json!({}),
        |pair| json!({"client-certificate-data": encode(&pair.certificate), "client-key-data": encode(&pair.key)}),
    );
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": url, "certificate-authority-data": encode(authority)}}],
        "users": [{"name": "only", "user": user}],
    })
}

pub async fn connect(url: &str, authority: &str, identity: Option<&KeyPair>) -> Result<Client> {
    let file = NamedTempFile::new()?;
    fs::write(&file, kubeconfig(url, authority, identity).to_string())?;
    Client::from_kubeconfig(file.path(), None).await
}

/// A client for the root workspace that shows this certificate.
pub async fn certified(server: &Server, identity: &KeyPair) -> Result<Client> {
    let config = yaml(&fs::read_to_string(server.kubeconfig())?);
    let authority =
        BASE64_STANDARD.decode(config["clusters"][0]["cluster"]["certificate-authority-data"].as_str().unwrap())?;
    connect(&server.admin().url(), &String::from_utf8(authority)?, Some(identity)).await
}

/// Answers with JSON, or with 500 for a null.
pub struct Mock {
    pub url: String,
    pub authority: String,
    /// The head and the JSON body of each.
    pub requests: Arc<Mutex<Vec<(Parts, Value)>>>,
    _server: JoinSet<()>,
}

impl Mock {
    /// `answer` gets the mock's URL, the path and the body.
    pub async fn start(answer: impl Fn(&str, &str, &Value) -> Value + Send + Sync + 'static) -> Result<Self> {
        let (ca, listener) = (Ca::new(), TcpListener::bind("127.0.0.1:0").await?);
        let acceptor = warren_net::acceptor(&ca.issue("mock", ""), false, false)?;
        let (url, requests) = (format!("https://{}", listener.local_addr()?), Arc::<Mutex<Vec<_>>>::default());
        let shared = Arc::new((answer, url.clone(), Arc::clone(&requests)));
        let service = service_fn(move |request: http::Request<Incoming>| {
            let shared = Arc::clone(&shared);
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
                let answer = shared.0(&shared.1, head.uri.path(), &body);
                shared.2.lock().unwrap().push((head, body));
                let response = http::Response::builder().status(if answer.is_null() { 500 } else { 200 });
                Ok::<_, Infallible>(response.body(Full::<Bytes>::from(answer.to_string())).unwrap())
            }
        });
        let mut server = JoinSet::new();
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (handshake, service) = (acceptor.accept(stream), service.clone());
                connections.spawn(async move {
                    let Ok(stream) = handshake.await else { return };
                    let _ = Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await;
                });
            }
        });
        Ok(Self { url, authority: ca.pem(), requests, _server: server })
    }

    pub fn calls(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

/// An OpenID Connect issuer with one key. Like that of a Kubernetes cluster, it has no login.
pub struct Issuer {
    pub mock: Mock,
    pub key: Arc<Mutex<rcgen::KeyPair>>,
}

impl Issuer {
    pub fn new_key() -> rcgen::KeyPair {
        rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
    }

    pub async fn start() -> Result<Self> {
        let key = Arc::new(Mutex::new(Self::new_key()));
        let published = Arc::clone(&key);
        let mock = Mock::start(move |url, path, _| {
            let key = published.lock().unwrap();
            let [x, y] = [1..33, 33..65].map(|part| BASE64_URL_SAFE_NO_PAD.encode(&key.public_key_raw()[part]));
            match path {
                "/.well-known/openid-configuration" => json!({"issuer": url, "jwks_uri": format!("{url}/keys")}),
                "/elsewhere" => json!({"issuer": "https://issuer.invalid", "jwks_uri": format!("{url}/keys")}),
                "/keys" => json!({"keys": [{"kty": "new"}, {"kty": "EC", "crv": "P-256", "x": x, "y": y}]}),
                _ => Value::Null,
            }
        });
        Ok(Self { mock: mock.await?, key })
    }

    /// For a configuration: tokens for `warren`, named by `sub` and `groups`.
    pub fn entry(&self, prefix: &str) -> Value {
        json!({
            "issuer": {"url": self.mock.url, "audiences": ["warren"], "certificateAuthority": self.mock.authority},
            "claimMappings": {"username": {"claim": "sub", "prefix": prefix}, "groups": {"claim": "groups", "prefix": prefix}},
        })
    }

    /// Valid ones, changed by `changes` as by a merge patch.
    pub fn claims(&self, changes: Value) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let mut claims = json!({"iss": self.mock.url, "aud": "warren", "exp": expiry, "sub": "ann"});
        json_patch::merge(&mut claims, &changes);
        claims
    }

    pub fn token(&self, changes: Value) -> String {
        let key = EncodingKey::from_ec_der(self.key.lock().unwrap().serialized_der());
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &self.claims(changes), &key).unwrap()
    }
}

pub fn authentication_config(entries: &[Value]) -> Value {
    json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration", "jwt": entries})
}
