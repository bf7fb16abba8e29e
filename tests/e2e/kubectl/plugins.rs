//! The commands for tenants and admins.

use anyhow::Result;
use warren_harness::Launch;

use super::{expect_lines, expect_on};
use crate::support::warren;

#[tokio::test]
async fn the_quickstart_sets_up_repeats_and_cleans_up() -> Result<()> {
    let script = "
        kubectl kcp quickstart
        kubectl kcp quickstart --with-samples --enter
        kubectl get cowboys
        kubectl kcp quickstart --cleanup
        kubectl get workspaces

        kubectl create workspace mine-org
        kubectl kcp quickstart --name-prefix mine --cleanup || kubectl get workspace mine-org
        kubectl kcp quickstart --name-prefix Bad || true
        kubectl kcp quickstart --name-prefix late --timeout 0s || true

        for prefix in a b; do
          kubectl kcp quickstart --scenario workspaces --name-prefix $prefix --tree-count 7 --tree-depth 2 --tree-seed 5 --enter
          kubectl ws tree --full | sed s/$prefix-//g > $prefix.txt
        done
        cmp a.txt b.txt
        echo count $(grep -c :ws- a.txt), too deep $(grep -c :ws-.*:ws-.*:ws- a.txt)
        grep -q :ws-.*:ws- a.txt
    ";
    let expected = [
        r#"APIBinding "cowboys" in root:quickstart-org:quickstart-consumer created"#,
        r#"APIExport "cowboys" in root:quickstart-org:quickstart-provider already exists"#,
        "Current workspace is 'root:quickstart-org:quickstart-consumer'",
        "sample",
        "Current workspace is 'root'",
        "No resources found",
        r#"error: workspace "mine-org" is not from a quickstart"#,
        "mine-org",
        r#"error: --name-prefix "Bad" gives the invalid workspace name"#,
        "error: not done after",
        "count 7, too deep 0",
    ];
    expect_lines(script, &expected).await
}

#[tokio::test]
async fn the_interactive_tree_goes_where_it_is_told() -> Result<()> {
    let script = r#"
        kubectl create workspace a
        kubectl create workspace b --enter
        kubectl create workspace inner
        kubectl ws ../a
        python3 tests/interop/python/terminal.py Bindings jq kubectl ws -i
        kubectl ws . --short
        python3 tests/interop/python/terminal.py root:tenancy.kcp.io $'jlj\r' kubectl ws tree -i
        kubectl ws . --short
        kubectl ws -i < /dev/null || true
    "#;
    expect_lines(script, &["root:a", "root:b:inner", "error: --interactive needs a terminal"]).await
}

#[tokio::test]
async fn commands_flags_and_workspaces_complete() -> Result<()> {
    let script = r#"
        kubectl create workspace team
        kubectl create workspace dev -w team
        offer() { echo "$*:" $(kubectl __complete "$@" 2> /dev/null | cut -f 1); }
        offer ws t
        offer ws use :root:team:
        offer kcp claims ''
        offer kcp quickstart --scenario w
        offer kcp bind apiexport --ti
        offer kcp crd snapshot -f ''
        KUBECONFIG=absent warren ws __complete --kubeconfig .kcp/admin.kubeconfig use team/

        source <(warren completion bash)
        COMP_WORDS=(warren start --etcd-ser) COMP_CWORD=2
        _warren warren --etcd-ser start
        echo "bash: ${COMPREPLY[*]}"
        warren start options
    "#;
    let expected = [
        "ws t: tree team :4",
        "ws use :root:team:: :root:team:dev :4",
        "kcp claims : get accept reject help :4",
        "kcp quickstart --scenario w: workspaces :4",
        "kcp bind apiexport --ti: --timeout :4",
        "kcp crd snapshot -f : :0",
        "team/dev",
        "bash: --etcd-servers",
        "Serving:",
        "--secure-port",
        "Storage:",
    ];
    expect_lines(script, &expected).await
}

const WHY: &str = r#"
    kubectl create role reader --verb get --resource configmaps,configmaps/status --resource-name settings
    kubectl create rolebinding readers --role reader --group dev --group system:serviceaccounts:app
    why() { warren why "$@" && echo "exit 0" || echo "exit $?"; }
    why get cm/settings --as ann --as-group dev
    why get ConfigMap/settings --as ann
    why get cm/settings --as ann --as-group dev -n kube-system
    why get cm/settings --subresource status --as system:serviceaccount:app:robot
    why delete clusterroles -n ignored
    why get /metrics --as ann
    why impersonate users/bob --as ann
"#;

#[tokio::test]
async fn why_gives_the_verdict_and_exits_by_it() -> Result<()> {
    let expected = [
        "pass",
        "Allowed: ann may get configmaps settings in namespace default in root.",
        "exit 0",
        "FAIL",
        "Denied: ann may not get configmaps settings in namespace default in root.",
        "exit 1",
        "Denied: ann may not get configmaps settings in namespace kube-system in root.",
        "Allowed: system:serviceaccount:app:robot may get configmaps/status settings",
        "Allowed: you may delete clusterroles.rbac.authorization.k8s.io in root.",
        "Denied: ann may not get /metrics",
        r#"Warning: there is no resource "users" in root"#,
        "Denied: ann may not impersonate users bob",
    ];
    expect_on(&warren().start().await?, WHY, &expected).await.map(drop)
}

#[tokio::test]
async fn why_says_so_when_a_server_gives_no_explanation() -> Result<()> {
    let (cluster, server) = tokio::try_join!(Launch::kube_apiserver().start(), warren().start())?;
    let script =
        format!("warren why get pods --as ann --kubeconfig {} || echo exit $?", cluster.kubeconfig().display());
    let expected = ["This server does not explain", "Denied: ann may not get pods in namespace default.", "exit 1"];
    expect_on(&server, &script, &expected).await.map(drop)
}

#[tokio::test]
async fn claims_are_answered_at_binding_and_later() -> Result<()> {
    let script = r#"
        kubectl create workspace provider --enter
        kubectl apply -f - <<< '{"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": "tools"},
          "spec": {"permissionClaims": [{"resource": "secrets", "verbs": ["get", "list"]},
            {"resource": "configmaps", "verbs": ["*"], "defaultSelector": {"matchLabels": {"for": "tools"}}},
            {"resource": "leases", "group": "coordination.k8s.io", "verbs": ["create"]}]}}'
        kubectl create workspace all -w :root
        kubectl kcp bind apiexport root:provider:tools -w :root:all --accept-all-permission-claims
        echo accepted $(kubectl kcp claims get apibinding -w :root:all | grep -c '^tools.*Accepted')

        kubectl create workspace some -w :root --enter
        kubectl kcp bind apiexport root:provider:tools --accept-permission-claim secrets.core \
          --reject-permission-claim leases.coordination.k8s.io
        kubectl kcp claims get apibinding tools
        kubectl kcp claims accept tools --resource configmaps
        kubectl kcp claims reject tools --resource secrets.core
        kubectl kcp claims accept tools --resource pods || true
        kubectl kcp claims accept tools --identity-hash '' || true
        kubectl kcp claims get apibinding
        kubectl get apibinding tools -o 'jsonpath={.spec.permissionClaims[2].selector}{"\n"}'
    "#;
    let expected = [
        "accepted 3",
        "APIBINDING GROUP-RESOURCE VERBS STATUS",
        "tools secrets get,list Accepted",
        "tools leases.coordination.k8s.io create Rejected",
        "tools configmaps * Pending",
        r#"claim "configmaps" on APIBinding "tools" is accepted"#,
        r#"error: APIBinding "tools" has no such claim"#,
        "error: several claims",
        "tools secrets get,list Rejected",
        "tools configmaps * Accepted",
        r#"{"matchLabels":{"for":"tools"}}"#,
    ];
    expect_lines(script, &expected).await
}
