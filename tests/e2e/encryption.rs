//! Encryption at rest.

mod kms;
mod reload;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use warren_harness::{Launch, MERGE_PATCH, Server};

use crate::support::{CONFIG_MAPS, SECRETS, legible, warren};

const PASSWORD: &str = "correct-horse-battery-staple";

fn provider(algorithm: &str, keys: &[u8]) -> Value {
    let keys: Vec<Value> = keys
        .iter()
        .map(|key| json!({"name": format!("key{key}"), "secret": BASE64_STANDARD.encode([*key; 32])}))
        .collect();
    json!({algorithm: {"keys": keys}})
}

struct Config(TempDir);

impl Config {
    fn new(providers: &[Value]) -> Result<Self> {
        let config = Self(TempDir::new()?);
        config.write(providers).map(|()| config)
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("encryption.yaml")
    }

    fn write(&self, providers: &[Value]) -> Result<()> {
        let rule = json!({"resources": ["secrets", "*.example.com"], "providers": providers});
        let file =
            json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [rule]});
        Ok(fs::write(self.path(), warren_meta::yaml::to_string(&file)?)?)
    }

    fn launch(&self, launch: Launch) -> Launch {
        launch.flags([Path::new("--encryption-provider-config"), &self.path()]).flags(["--v=4"])
    }
}

/// Whether any file of the server or of its etcd, logs included, holds `text`.
fn is_on_disk(server: &Server, text: &str) -> bool {
    fn search(path: &Path, text: &[u8]) -> bool {
        match fs::read_dir(path) {
            Ok(entries) => entries.flatten().any(|entry| search(&entry.path(), text)),
            Err(_) => memchr::memmem::find(&legible(&fs::read(path).unwrap_or_default()), text).is_some(),
        }
    }
    let etcd = server.etcd.iter().filter_map(|etcd| etcd.process.command.get_args().nth(1)).map(Path::new);
    etcd.chain([server.root_directory()]).any(|data| search(data.parent().unwrap(), text.as_bytes()))
}

fn leaks(server: &Server) -> bool {
    is_on_disk(server, PASSWORD) || is_on_disk(server, &BASE64_STANDARD.encode(PASSWORD))
}

async fn create_secret(server: &Server) -> Result<Value> {
    server
        .admin()
        .post(SECRETS, &json!({"metadata": {"name": "login"}, "stringData": {"password": PASSWORD}}))
        .await?
        .ok()
}

async fn rewrite_secrets(server: &Server) -> Result<()> {
    for secret in server.admin().get("/api/v1/secrets").await?.ok()?["items"].as_array().unwrap() {
        let [namespace, name] = ["namespace", "name"].map(|field| secret["metadata"][field].as_str().unwrap());
        server
            .admin()
            .patch(&format!("/api/v1/namespaces/{namespace}/secrets/{name}"), MERGE_PATCH, &json!({}))
            .await?
            .ok()?;
    }
    Ok(())
}

async fn keeps_a_secret(launch: Launch, provider: Value) -> Result<()> {
    let config = Config::new(&[provider])?;
    let mut server = config.launch(launch).start().await?;
    let secret = create_secret(&server).await?;
    server
        .admin()
        .post(CONFIG_MAPS, &json!({"metadata": {"name": "open"}, "data": {"k": "in-plain-sight"}}))
        .await?
        .ok()?;
    server.restart().await?;
    let path = format!("{SECRETS}/login");
    assert_eq!(server.admin().get(&path).await?.ok()?, secret);
    assert_eq!(
        server.admin().patch(&path, MERGE_PATCH, &json!({})).await?.ok()?,
        secret,
        "its key is still the current one"
    );
    assert!(is_on_disk(&server, "in-plain-sight"), "the search must reach the data");
    assert!(!leaks(&server));
    Ok(())
}

#[tokio::test]
async fn a_secrets_value_is_nowhere_on_disk() -> Result<()> {
    for algorithm in ["aesgcm", "aescbc", "secretbox"] {
        keeps_a_secret(warren(), provider(algorithm, &[1])).await?;
    }
    keeps_a_secret(warren().own_etcd(), provider("aesgcm", &[1])).await
}

#[tokio::test]
async fn keys_rotate_and_a_missing_one_stops_the_start() -> Result<()> {
    let identity = json!({"identity": {}});
    for launch in [warren(), warren().own_etcd()] {
        let config = Config::new(std::slice::from_ref(&identity))?;
        let mut server = config.launch(launch).start().await?;
        let data = create_secret(&server).await?["data"].take();
        assert!(leaks(&server));
        let steps = [
            (vec![provider("aesgcm", &[1])], Some("the identity provider is not listed")),
            (vec![provider("aesgcm", &[1]), identity.clone()], None),
            (vec![provider("aesgcm", &[2])], Some(r#"the key "aesgcm:key1" is not in the encryption configuration"#)),
            (vec![provider("aesgcm", &[2, 1])], None),
            (vec![provider("aescbc", &[3]), provider("aesgcm", &[2])], None),
            (
                vec![json!({"aescbc": {"keys": [{"name": "key3", "secret": "c2hvcnQ="}]}})],
                Some("resources[0].providers[0].aescbc.keys[0].secret"),
            ),
            (vec![provider("aescbc", &[3])], None),
        ];
        for (providers, refusal) in steps {
            server.process.terminate().await?;
            let before = fs::read(server.root_directory().join("warren.db")).ok();
            config.write(&providers)?;
            match (server.restart().await, refusal) {
                (started, None) => started.and(rewrite_secrets(&server).await)?,
                (started, Some(cause)) => {
                    assert!(
                        started.is_err() && server.process.logs().lines().last().unwrap().contains(cause),
                        "{}",
                        server.process.logs()
                    );
                    assert!(
                        fs::read(server.root_directory().join("warren.db")).ok() == before,
                        "a refused start changed the data"
                    );
                }
            }
        }
        assert_eq!(server.admin().get(&format!("{SECRETS}/login")).await?.ok()?["data"], data);
        // etcd keeps old revisions until it is compacted and defragmented.
        assert!(server.etcd.is_some() || !leaks(&server));
    }
    Ok(())
}
