//! Real, unmodified clients in a workspace. Their programs are in tests/interop.

mod flat;
mod helm;
mod kopf;
mod multicluster;
mod terraform;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;
use warren_harness::{Client, Server};

use crate::support::{CLUSTER_ROLE_BINDINGS, establish, warren, workspace, yaml};

const WIDGETS_CRD: &str = "chart/crds/widgets.yaml";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A workspace, and a home directory whose kubeconfig is that of a service account which is admin there.
struct Tenant {
    admin: Client,
    home: TempDir,
    server: Server,
}

impl Tenant {
    async fn start(crds: &[&str]) -> Result<Self> {
        let server = warren().start().await?;
        let admin = workspace(&server.admin(), "team").await?;
        for crd in crds {
            establish(&admin, &yaml(&fs::read_to_string(repository().join("tests/interop").join(crd))?)).await?;
        }
        let binding = json!({
            "metadata": {"name": "clients"}, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "kube-system", "name": "default"}],
        });
        admin.post(CLUSTER_ROLE_BINDINGS, &binding).await?.ok()?;
        let issued =
            admin.post("/api/v1/namespaces/kube-system/serviceaccounts/default/token", &json!({})).await?.ok()?;

        Self::at(server, &admin, issued["status"]["token"].as_str().unwrap())
    }

    /// The kubeconfig has the client's URL, and this token.
    fn at(server: Server, admin: &Client, token: &str) -> Result<Self> {
        let home = TempDir::with_prefix("clients-")?;
        fs::write(home.path().join("kubeconfig"), server.kubeconfig_for(&admin.url(), token)?)?;
        Ok(Self { admin: admin.clone(), home, server })
    }

    /// Runs in tests/interop, and sees none of the developer's configuration.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let tools = if line.starts_with("python ") { ".tools/python/bin" } else { ".tools/bin" };
        let mut command = Command::new(repository().join(tools).join(words.next().unwrap()));
        command.args(words).current_dir(repository().join("tests/interop")).env_clear();
        command.env("HOME", self.home.path()).env("TMPDIR", self.home.path());
        command.env("KUBECONFIG", self.home.path().join("kubeconfig"));
        command
    }

    /// The standard output of a command that succeeds.
    async fn run(&self, line: &str) -> Result<String> {
        let output = tokio::process::Command::from(self.command(line)).kill_on_drop(true).output().await;
        let output = output.with_context(|| format!("cannot run `{line}`; `make tools` installs it"))?;
        let (out, errors) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        ensure!(output.status.success(), "`{line}` failed:\n{out}{errors}{}", self.server.process.log_tail());
        Ok(out)
    }
}

async fn go_test(name: &str) -> Result<()> {
    let tenant = Tenant::start(&[WIDGETS_CRD]).await?;
    let output = tenant.run(&format!("go-clients.test -test.v -test.timeout=5m -test.run=^{name}$")).await?;
    assert!(output.contains(&format!("--- PASS: {name} ")), "{output}");
    Ok(())
}

#[tokio::test]
async fn controller_runtime_managers_elect_a_leader_and_reconcile() -> Result<()> {
    go_test("TestManager").await
}

#[tokio::test]
async fn random_built_ins_get_the_same_answer_as_protobuf_and_as_json() -> Result<()> {
    go_test("TestProtobufMeansWhatJSONDoes").await
}

#[tokio::test]
async fn the_python_client_works() -> Result<()> {
    Tenant::start(&[WIDGETS_CRD]).await?.run("python python/client_test.py").await.map(drop)
}

#[tokio::test]
async fn kubectl_explains_every_kind() -> Result<()> {
    let tenant = Tenant::start(&[WIDGETS_CRD]).await?;
    let resources = tenant.run("kubectl api-resources --no-headers").await?;
    for wanted in ["secrets", "widgets", "workspaces", "apibindings", "tokenreviews"] {
        assert!(resources.contains(wanted), "{resources}");
    }
    for row in resources.lines() {
        let [name, .., version, _, kind] = row.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{row}") };
        let text = tenant.run(&format!("kubectl explain {name} --api-version={version} --recursive")).await?;
        assert!(text.contains(&format!("KIND:       {kind}\n")) && text.contains("ownerReferences"), "{text}");
    }
    for output in ["plaintext", "plaintext-openapiv2"] {
        let text = tenant.run(&format!("kubectl explain widgets.spec.size --output={output}")).await?;
        assert!(text.contains("<integer>") && text.contains("How many parts it has."), "{text}");
    }
    Ok(())
}
