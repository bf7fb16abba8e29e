//! The real kubectl, with Warren's plugins, in a shell.

mod claims;
mod plugins;
mod providers;
mod tree;

use anyhow::Result;
use warren_harness::Server;

use crate::support::{check_walk_through, expect_on, warren};

async fn run_walk_through(server: Server) -> Result<()> {
    check_walk_through(server.root_directory(), &server.admin()).await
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
