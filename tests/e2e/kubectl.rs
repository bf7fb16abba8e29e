//! The real kubectl, with Warren's plugins, in a shell.

mod plugins;
mod providers;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tokio::process::Command;
use warren_harness::{Client, PATIENCE, Server};

use crate::support::{WARREN, warren};

const README: &str = include_str!("../../README.md");

/// `kubectl wait` gives up at once on a new CRD, whose conditions are null.
const ESTABLISHED: &str = r#"established() { until kubectl wait --for condition=Established "$@"; do :; done; }"#;

/// Runs a script in a directory that looks like a checkout after `make run`. Returns both streams as one.
pub async fn shell(root_directory: &Path, script: &str) -> Result<String> {
    let home = TempDir::new()?;
    let plugins = home.path().join("target/release");
    fs::create_dir_all(&plugins)?;
    let names = ["warren", "kubectl-ws", "kubectl-kcp", "kubectl-create-workspace"];
    for name in names.into_iter().chain(["kubectl_complete-ws", "kubectl_complete-kcp"]) {
        symlink(WARREN, plugins.join(name))?;
    }
    symlink(root_directory, home.path().join(".kcp"))?;
    for folder in ["config", "tests"] {
        symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder), home.path().join(folder))?;
    }
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", &format!("exec 2>&1\n{ESTABLISHED}\n{script}")])
        .current_dir(home.path())
        .env("HOME", home.path());
    let output = tokio::time::timeout(2 * PATIENCE, bash.kill_on_drop(true).output()).await??;
    let text = String::from_utf8(output.stdout)?;
    ensure!(output.status.success(), "the script failed:\n{text}");
    Ok(text)
}

/// With runs of blanks as one.
fn lines(output: &str) -> Vec<String> {
    output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn walk_through() -> &'static str {
    README.split_once("```bash\n").unwrap().1.split_once("```").unwrap().0
}

async fn run_walk_through(server: Server) -> Result<()> {
    check_walk_through(server.root_directory(), &server.admin()).await
}

/// `root_directory` has an admin.kubeconfig.
pub async fn check_walk_through(root_directory: &Path, admin: &Client) -> Result<()> {
    let output = shell(root_directory, walk_through()).await?;
    let count = |wanted: &str| lines(&output).iter().filter(|line| *line == wanted).count();
    for tenant in ["alice", "bob"] {
        let found = admin.get(&format!("{}/{tenant}", crate::support::WORKSPACES)).await?.ok()?;
        assert_eq!(count(&format!("{} first", found["spec"]["cluster"].as_str().unwrap())), 1, "the watch:\n{output}");
        assert_eq!(count(&format!("{tenant} is kept out")), 1, "{output}");
    }
    assert_eq!(count("first 3 Ready"), 2, "{output}");
    assert_eq!(output.matches("Error from server (Forbidden)").count(), 2, "{output}");
    Ok(())
}

#[tokio::test]
async fn the_walk_through_works_on_the_embedded_store() -> Result<()> {
    run_walk_through(warren().start().await?).await
}

#[tokio::test]
async fn the_walk_through_works_on_etcd() -> Result<()> {
    run_walk_through(warren().own_etcd().start().await?).await
}

async fn expect_lines(script: &str, expected: &[&str]) -> Result<()> {
    expect_on(&warren().start().await?, script, expected).await.map(drop)
}

/// Runs a script as the admin, and checks that lines start with each of `expected`, in order.
pub async fn expect_on(server: &Server, script: &str, expected: &[&str]) -> Result<String> {
    let output =
        shell(server.root_directory(), &format!("{}\n{script}", walk_through().lines().next().unwrap())).await?;
    let mut rest = lines(&output).into_iter();
    for wanted in expected {
        ensure!(rest.any(|line| line.starts_with(wanted)), "{wanted:?} is missing, or out of order, in:\n{output}");
    }
    Ok(output)
}

#[tokio::test]
async fn everyday_commands_need_no_special_flag() -> Result<()> {
    let script = r#"
        kubectl create workspace team --enter
        kubectl create namespace app
        kubectl -n app create configmap settings --from-literal colour=red
        kubectl -n app create secret generic login --from-literal password=pw
        kubectl -n app create serviceaccount robot
        kubectl -n app create role reader --verb get --resource configmaps
        kubectl -n app create rolebinding reader --role reader --user ann
        KUBE_EDITOR='sed -i s/red/blue/' kubectl -n app edit configmap settings
        kubectl -n app get configmap settings -o 'jsonpath={.data.colour}{"\n"}'
        kubectl -n app describe secret login

        account() { printf '{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}, "secrets": [%s]}' "$1"; }
        account '{"name": "x"}, {"name": "y"}' | kubectl apply -f -
        kubectl patch serviceaccount a -p '{"secrets": [{"name": "theirs"}]}'
        account '{"name": "y"}' | kubectl apply -f -
        kubectl get serviceaccount a -o 'jsonpath=secrets: {.secrets[*].name}{"\n"}'
        kubectl -n app get configmaps,secrets -o yaml | kubectl apply -f -

        kubectl apply -f config/examples/widgets-crd.yaml
        established crd/widgets.example.com
        kubectl apply -f config/examples/widget.yaml
        sed 's/size: 3/size: 0/' config/examples/widget.yaml | kubectl apply -f - || true
        sed 's/size: 3/sighs: 3/' config/examples/widget.yaml | kubectl create -f - || true
        kubectl get widgets
        kubectl explain widgets.spec.size
        kubectl auth can-i delete widgets
        kubectl delete -f config/examples/widgets-crd.yaml
        kubectl delete namespace app
        kubectl get namespace app || true
    "#;
    let expected = [
        "configmap/settings edited",
        "blue",
        "password: 2 bytes",
        "serviceaccount/a configured",
        "secrets: theirs y",
        "secret/login configured",
        "widget.example.com/first created",
        r#"The Widget "first" is invalid: spec.size: Invalid value: 0: spec.size in body should be greater than or equal to 1"#,
        "Error from server (BadRequest)",
        "NAME SIZE PHASE",
        "first 3",
        "FIELD: size <integer>",
        "yes",
        r#"Error from server (NotFound): namespaces "app" not found"#,
    ];
    expect_lines(script, &expected).await
}

#[tokio::test]
async fn the_plugins_move_through_the_tree() -> Result<()> {
    let script = "
        kubectl create workspace org --enter
        kubectl create workspace team --type team
        kubectl create workspace team --type root:team --ignore-existing
        kubectl ws team
        kubectl ws current --short
        kubectl ws ..
        kubectl ws -
        kubectl ws :root:nowhere || echo refused
        kubectl ws .
        kubectl ws :root
        kubectl ws tree --full
        kubectl delete workspace org
        kubectl get workspaces
    ";
    let at = "Current workspace is 'root:org:team'";
    let tree = ["└── root", "└── root:org", "└── root:org:team"];
    let expected = [
        &[at, "root:org:team", "Current workspace is 'root:org'", at, "refused", at],
        &tree[..],
        &["No resources found"],
    ];
    expect_lines(script, &expected.concat()).await
}
