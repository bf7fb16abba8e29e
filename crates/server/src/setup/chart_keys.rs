//! `warren make-keys`: the Helm chart's Secrets, for a tool that only renders the chart.
//!
//! Such a tool cannot read the cluster, so whatever the chart made at random would be new at each rendering. The chart
//! has it run this in a Job instead, which makes the same Secrets and keeps the keys that exist.

use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::Args;
use serde_json::{Value, json};
use warren_client::{Api, Credentials};
use warren_meta::Object;
use warren_meta::digest::sha256_hex;
use warren_net::{Authority, KeyPair, Validity};

/// These keep the tools that once rendered a Secret from deleting it, now that they no longer do.
const KEEP: [(&str, &str); 3] = [
    ("helm.sh/resource-policy", "keep"),
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

#[derive(Debug, Args)]
pub struct KeyFlags {
    /// The cluster that the chart is installed in [default: the pod's own]
    #[arg(long, value_name = "FILE", env = "KUBECONFIG")]
    kubeconfig: Option<PathBuf>,
    /// The release's namespace
    #[arg(long)]
    namespace: String,
    /// What the names of the Secrets start with
    #[arg(long)]
    name: String,
    /// The names and addresses of the serving certificate; with none, only the tokens are made
    #[arg(long, value_name = "HOST,...", value_delimiter = ',')]
    hosts: Vec<String>,
    /// Also make the front-proxy's client certificate
    #[arg(long, requires = "hosts")]
    front_proxy: bool,
}

pub async fn make_keys(flags: KeyFlags) -> Result<()> {
    let KeyFlags { kubeconfig, namespace, name, hosts, front_proxy } = flags;
    let credentials = Credentials { user_agent: "warren", flag: "--kubeconfig", kubeconfig, ..Credentials::default() };
    let collection = format!("/api/v1/namespaces/{namespace}/secrets");
    let secrets = Secrets { api: credentials.connect()?, collection, prefix: name };
    secrets.make_tokens().await?;
    if hosts.is_empty() {
        return Ok(());
    }
    let authority = secrets.make_authority("ca").await?;
    // Only its key counts. The certificate is how the front-proxy is given the public half.
    secrets.make_authority("service-accounts").await?;
    secrets.find("serving").await?.save_pair(&authority.issue_lasting("warren", &hosts)?).await?;
    if front_proxy {
        secrets.find("front-proxy").await?.save_pair(&authority.issue_lasting("front-proxy", &[])?).await?;
    }
    Ok(())
}

struct Secrets {
    api: Api,
    collection: String,
    prefix: String,
}

impl Secrets {
    async fn find(&self, suffix: &str) -> Result<Secret<'_>> {
        let name = format!("{}-{suffix}", self.prefix);
        let stored = self.api.find(&format!("{}/{name}", self.collection)).await?;
        Ok(Secret { secrets: self, name, stored })
    }

    /// A token that the chart's values give comes before the stored one, and that before a new one.
    async fn make_tokens(&self) -> Result<()> {
        let given = self.find("given-tokens").await?;
        let secret = self.find("tokens").await?;
        let token = |user| {
            given.text(user).or_else(|| secret.text(user)).unwrap_or_else(|| sha256_hex(rand::random::<[u8; 32]>()))
        };
        let [admin, master, metrics] = ["admin", "master", "metrics"].map(token);
        let users = format!("{admin},kcp-admin,,system:kcp:admin\n{metrics},metrics-viewer,\n");
        let masters = format!("{master},shard-admin,,system:masters\n");
        let data = [
            ("admin", &admin),
            ("master", &master),
            ("metrics", &metrics),
            ("shards.csv", &format!("{users}{masters}")),
            ("front-proxy.csv", &users),
            ("cache.csv", &masters),
        ];
        secret.save("Opaque", &data).await
    }

    /// One that exists keeps its key.
    async fn make_authority(&self, suffix: &str) -> Result<Authority> {
        let secret = self.find(suffix).await?;
        let mut authority = match secret.stored {
            None => Authority::generate(&secret.name)?,
            Some(_) => {
                let part = |key| secret.text(key).with_context(|| format!("the Secret {} lacks {key}", secret.name));
                Authority(KeyPair { certificate: part("tls.crt")?, key: part("tls.key")? })
            }
        };
        if Validity::of_each(&authority.0.certificate).iter().any(Validity::is_due_for_renewal) {
            authority = authority.renewed()?;
        }
        secret.save_pair(&authority.0).await?;
        Ok(authority)
    }
}

/// A Secret as it was found.
struct Secret<'a> {
    secrets: &'a Secrets,
    name: String,
    stored: Option<Value>,
}

impl Secret<'_> {
    fn text(&self, key: &str) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(self.stored.as_ref()?["data"][key].text()).ok()?;
        String::from_utf8(bytes).ok().filter(|text| !text.is_empty())
    }

    async fn save_pair(&self, pair: &KeyPair) -> Result<()> {
        self.save("kubernetes.io/tls", &[("tls.crt", &pair.certificate), ("tls.key", &pair.key)]).await
    }

    /// Fails if the Secret has changed since it was found, so that two Jobs cannot replace each other's keys.
    async fn save(&self, kind: &str, data: &[(&str, &String)]) -> Result<()> {
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self.name}, "type": kind});
        for (annotation, value) in KEEP {
            secret.set_annotation(annotation, value);
        }
        for (key, text) in data {
            secret.set(&["data", key], BASE64_STANDARD.encode(text));
        }
        let Secrets { api, collection, .. } = self.secrets;
        let saved = match &self.stored {
            Some(stored) => api.patch_seen(&format!("{collection}/{}", self.name), stored, secret).await,
            None => api.create(collection, &secret).await,
        };
        saved.map(drop).with_context(|| format!("cannot write the Secret {}", self.name))
    }
}
