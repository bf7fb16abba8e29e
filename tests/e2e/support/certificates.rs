//! Certificate authorities, and clients that trust or show their certificates.

use std::fs;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa};
use serde_json::{Value, json};
use warren_harness::{Client, Server, single_context};
use warren_net::KeyPair;

use super::{file, yaml};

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
    single_context(json!({"server": url, "certificate-authority-data": encode(authority)}), user)
}

pub async fn connect(url: &str, authority: &str, identity: Option<&KeyPair>) -> Result<Client> {
    let config = file(kubeconfig(url, authority, identity).to_string())?;
    Client::from_kubeconfig(config.path(), None).await
}

/// A client for the root workspace that shows this certificate.
pub async fn certified(server: &Server, identity: &KeyPair) -> Result<Client> {
    let config = yaml(&fs::read_to_string(server.kubeconfig())?);
    let authority =
        BASE64_STANDARD.decode(config["clusters"][0]["cluster"]["certificate-authority-data"].as_str().unwrap())?;
    connect(&server.admin().url(), &String::from_utf8(authority)?, Some(identity)).await
}
