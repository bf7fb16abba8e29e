//! Runs a kubeconfig's credential plugin.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;
use warren_meta::{drop_null_fields, yaml};
use warren_net::KeyPair;

use crate::target::{Cluster, Exec, decode};

const V1: &str = "client.authentication.k8s.io/v1";
const V1BETA1: &str = "client.authentication.k8s.io/v1beta1";
/// The extension of a cluster that holds settings for the plugin.
const SETTINGS: &str = "client.authentication.k8s.io/exec";

#[derive(PartialEq)]
pub(super) struct Plugin {
    exec: Exec,
    /// What the plugin is told of the cluster, if it asks.
    cluster: Option<Value>,
}

/// What a plugin has given.
pub(super) struct Issued {
    pub token: Option<String>,
    pub identity: Option<KeyPair>,
    pub expires: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExecCredential {
    api_version: Option<String>,
    status: CredentialStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CredentialStatus {
    token: String,
    client_certificate_data: String,
    client_key_data: String,
    expiration_timestamp: Option<String>,
}

impl Plugin {
    pub fn new(exec: &Exec, cluster: &Cluster, authorities: &[u8]) -> Result<Self> {
        ensure!(!exec.command.is_empty(), "exec.command is not set");
        ensure!([V1, V1BETA1].contains(&&*exec.api_version), "exec.apiVersion must be {V1} or {V1BETA1}");
        ensure!(exec.env.iter().all(|variable| !variable.name.is_empty()), "exec.env has a variable without a name");
        match exec.interactive_mode.as_str() {
            "Never" | "IfAvailable" | "Always" => {}
            "" if exec.api_version == V1BETA1 => {}
            _ => bail!("exec.interactiveMode must be Never, IfAvailable or Always"),
        }
        Ok(Self { exec: exec.clone(), cluster: exec.provide_cluster_info.then(|| describe(cluster, authorities)) })
    }

    pub async fn run(&self) -> Result<Issued> {
        let output = self.output().await.and_then(|output| self.read(&output));
        output.with_context(|| format!("the credential plugin {}", self.exec.command))
    }

    async fn output(&self) -> Result<Vec<u8>> {
        let Exec { api_version, command, args, env, install_hint, interactive_mode, .. } = &self.exec;
        let is_interactive = interactive_mode != "Never" && io::stdin().is_terminal();
        ensure!(is_interactive || interactive_mode != "Always", "it needs a terminal on standard input");
        let spec = json!({"interactive": is_interactive, "cluster": self.cluster});
        let mut request = json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": spec});
        drop_null_fields(&mut request);

        let mut command = Command::new(command);
        command.args(args).envs(env.iter().map(|variable| (&variable.name, &variable.value)));
        command.env("KUBERNETES_EXEC_INFO", request.to_string()).kill_on_drop(true);
        command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
        let child = command.spawn().map_err(|error| anyhow!(format!("{error} {install_hint}").trim().to_owned()))?;
        let output = child.wait_with_output().await?;
        ensure!(output.status.success(), "it ended with {}", output.status);
        Ok(output.stdout)
    }

    /// No error quotes the output, which holds credentials.
    fn read(&self, output: &[u8]) -> Result<Issued> {
        let document = yaml::parse(output).ok().context("it printed no ExecCredential")?;
        let ExecCredential { api_version, status } = decode("its output", document)?;
        let expected = &self.exec.api_version;
        ensure!(api_version.is_none_or(|version| version == *expected), "it did not answer in {expected}");
        let token = Some(status.token).filter(|token| !token.is_empty());
        let pair = KeyPair { certificate: status.client_certificate_data, key: status.client_key_data };
        ensure!(pair.certificate.is_empty() == pair.key.is_empty(), "it gave only one of a certificate and its key");
        let identity = Some(pair).filter(|pair| !pair.key.is_empty());
        ensure!(token.is_some() || identity.is_some(), "it gave neither a token nor a certificate");
        let expires = status.expiration_timestamp.map(|time| time.parse()).transpose();
        Ok(Issued { token, identity, expires: expires.ok().context("its expirationTimestamp is no time")? })
    }
}

fn describe(cluster: &Cluster, authorities: &[u8]) -> Value {
    let set = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let settings = cluster.extensions.iter().find(|extension| extension.name == SETTINGS);
    json!({
        "server": cluster.server,
        "tls-server-name": set(&cluster.tls_server_name),
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify.then_some(true),
        "certificate-authority-data": set(&BASE64_STANDARD.encode(authorities)),
        "proxy-url": set(&cluster.proxy_url),
        "config": settings.map(|settings| &settings.extension),
    })
}
