//! The commands for providers of APIs.

use anyhow::Result;
use futures_util::future::try_join_all;
use warren_harness::Launch;

use super::{expect_lines, expect_on};
use crate::support::{WIDGETS, warren, widget};

/// Ends in the provider's workspace.
const SHARE: &str = "
    kubectl create workspace provider --enter
    kubectl kcp crd snapshot -f config/examples/widgets-crd.yaml --prefix v1 | kubectl apply -f -
    kubectl apply -f config/examples/widgets-export.yaml
    warren check-export -f config/examples/widgets-crd.yaml root:provider:widgets
    for tenant in alice bob; do
      kubectl create workspace $tenant -w :root
      kubectl kcp bind apiexport root:provider:widgets -w :root:$tenant
    done
";

#[tokio::test]
async fn apigen_renames_only_what_changed_and_keeps_what_users_added() -> Result<()> {
    let script = r#"
        mkdir -p in/deeper
        { printf '\xef\xbb\xbf---\n'; cat config/examples/widgets-crd.yaml; echo ---
          sed 's/idget/heel/g' config/examples/widgets-crd.yaml; } | sed 's/$/\r/' > in/deeper/both.yaml
        echo '# Copyright YEAR' > header
        generate() { warren apigen --input-dir in --output-dir out --header-file header "$@" > /dev/null; }
        listed() { echo "$1:" $(kubectl apply -f out/apiexport-example.com.yaml -o 'jsonpath={.spec.resources[*].name} {..local}'); }
        generate
        kubectl apply -f out
        grep -q "^# Copyright $(date -u +%Y)" out/apiexport-example.com.yaml

        sed -i 's/v[0-9]*-[0-9a-f]*\./old./' out/*
        sed -i 's/^spec:/&\n  maximalPermissionPolicy: {local: {}}/' out/apiexport-example.com.yaml
        sed -i '0,/minimum: 1/s//minimum: 0/' in/deeper/both.yaml
        generate
        echo kept $(grep -ho 'old\.[a-z]*' out/apiresourceschema-*) only

        cp config/examples/widgets-crd.yaml in/deeper/both.yaml
        generate --preserve-resources
        listed preserved
        generate
        listed replaced
        echo $(ls out)

        cp config/examples/widgets-crd.yaml in/again.yml
        generate || true
        sed 's/type: integer, min/type: whole, min/' config/examples/widgets-crd.yaml > in/again.yml
        generate || true
        rm in/again.yml
        generate --ignore-export-schemas widgets.example.com
        echo $(ls out) alone
    "#;
    let expected = [
        "apiexport.apis.kcp.io/example.com created",
        "kept old.wheels only",
        "preserved: wheels widgets {}",
        "replaced: widgets {}",
        "apiexport-example.com.yaml apiresourceschema-widgets.example.com.yaml",
        "error: in/deeper/both.yaml: widgets.example.com is defined twice",
        "error: in/again.yml: the schema of widgets.example.com is invalid",
        "apiresourceschema-widgets.example.com.yaml alone",
    ];
    expect_lines(script, &expected).await
}

#[tokio::test]
async fn check_export_finds_what_a_new_schema_would_break() -> Result<()> {
    let server = warren().start().await?;
    expect_on(&server, SHARE, &["Checked 0 object(s)"]).await?;
    // More than a page.
    let widgets = (0..510).map(|number| ("alice", format!("w{number}"), 2)).chain([("bob", "big".into(), 9)]);
    try_join_all(widgets.map(async |(tenant, name, size)| {
        let tenant = server.admin().workspace(&format!("root:{tenant}"));
        tenant.post(WIDGETS, &widget(&name, size)).await?.ok()
    }))
    .await?;

    let script = r#"
        check() {
          sed "$1" config/examples/widgets-crd.yaml > new.yaml
          warren check-export -f new.yaml root:provider:widgets && echo "exit 0" || echo "exit $?"
        }
        check 's/minimum: 1/maximum: 9/; s/$/\r/; 1s/^/\xef\xbb\xbf---\n/'
        check 's/minimum: 1/maximum: 5/'
        check 's/size: {/length: {/' | tail -3
        check 's/name: v1/name: v2/; s/Namespaced/Cluster/'
        check 's/type: integer, min/type: whole, min/'
        check 's/idget/heel/g'
        mkdir in && sed 's/minimum: 1/maximum: 8/' config/examples/widgets-crd.yaml > in/new.yaml
        warren apigen --input-dir in --output-dir out
        warren check-export -f out root:provider:widgets || true
        warren check-export -f out root:provider:absent || true
    "#;
    let big = "root:bob widgets.example.com default/big: in v1, would be invalid: spec.size: Invalid value: 9";
    let expected = [
        "Checked 511 object(s): none would become invalid or lose fields.",
        "exit 0",
        big,
        "error: found 1 problem(s); checked 511 object(s)",
        "exit 1",
        "widgets.example.com: version v1 is dropped, but objects are stored in it",
        "widgets.example.com: the scope changes from Namespaced to Cluster",
        "error: found 2 problem(s)",
        "error: new.yaml: the schema of widgets.example.com is invalid",
        "wheels.example.com: new to the export",
        "exit 0",
        big,
        r#"error: failed to get APIExport "absent" in root:provider"#,
    ];
    let output = expect_on(&server, script, &expected).await?;
    assert!(output.contains("in v1, would lose spec.size") && output.contains("found 511 problem(s)"), "{output}");
    Ok(())
}

#[tokio::test]
async fn the_kubeconfig_of_an_export_points_at_its_flat_view() -> Result<()> {
    let server = warren().flags(["--shard-virtual-workspace-url", "https://views.example"]).start().await?;
    let script = r#"
        kubectl create workspace provider --enter
        kubectl apply -f config/examples/widgets-export.yaml
        kubectl kcp crd snapshot -f config/examples/widgets-crd.yaml --prefix v1 | kubectl apply -f -
        cluster=$(kubectl get apiexport widgets -o 'jsonpath={.metadata.annotations.kcp\.io/cluster}')
        show() {
          warren kubeconfig --export root:provider:widgets > flat
          kubectl --kubeconfig flat config view --minify -o 'jsonpath={..server} {..namespace}{"\n"}' | sed s/$cluster/CLUSTER/
        }
        show
        cp flat local
        kubectl ws :root
        kubectl kcp bind apiexport root:provider:widgets
        kubectl apply -f config/examples/widget.yaml
        kubectl --kubeconfig local get widgets -A -o name
        kubectl ws -
        kubectl wait apiexportendpointslice widgets --for 'jsonpath={.status.endpoints[0].url}'
        show
    "#;
    let own = format!("https://127.0.0.1:{}/services/flat/CLUSTER/widgets default", server.port());
    expect_on(
        &server,
        script,
        &[&own, "widget.example.com/first", "https://views.example/services/flat/CLUSTER/widgets default"],
    )
    .await
    .map(drop)
}

#[tokio::test]
async fn every_kind_of_a_real_cluster_becomes_a_crd_and_a_schema() -> Result<()> {
    let (cluster, server) = tokio::try_join!(Launch::kube_apiserver().start(), warren().start())?;
    let script = r#"
        there() { KUBECONFIG=$SOURCE "$@"; }
        there kubectl create -f config/examples/widgets-crd.yaml
        there established crd/widgets.example.com
        until there kubectl get widgets; do :; done
        there warren crd-puller --output-dir all -r "$(there kubectl api-resources -o name | paste -sd ,)" > /dev/null
        test "$(ls all | wc -l)" = "$(there kubectl api-resources -o name | wc -l)"
        # This validates each. A server would refuse those that are named like its own kinds.
        warren apigen --input-dir all --output-dir schemas > /dev/null

        there warren crd-puller --output-dir lacking > /dev/null
        test -e lacking/jobs.batch.yaml -a ! -e lacking/secrets.yaml -a ! -e lacking/bindings.yaml
        kubectl create --dry-run=server -f lacking
        warren apigen --input-dir lacking --output-dir schemas > /dev/null
        kubectl create --dry-run=server -f schemas
        there warren crd-puller -r nothing || true

        there warren crd-puller -r po,deploy,widget
        kubectl create -f pods.yaml -f deployments.apps.yaml -f widgets.example.com.yaml
        established crd --all
        there kubectl create deployment web --image web --port 80 -o yaml | grep -v resourceVersion: | kubectl create -f -
        kubectl scale deployment web --replicas 3
        kubectl create -f - <<< '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers":
          [{"name": "c", "ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": 1, "memory": "1Gi"}}}]}}'
        kubectl patch pod p --subresource status --type merge -p '{"status": {"hostIPs": [{"ip": "10.0.0.1"}]}}'
        kubectl get pod p -o 'jsonpath={.status.hostIPs[0].ip} {.spec.containers[0].ports[0].protocol}{"\n"}'
        kubectl create -f config/examples/widget.yaml
        kubectl get widgets
    "#;
    let expected = [
        "customresourcedefinition.apiextensions.k8s.io/jobs.batch created",
        "apiexport.apis.kcp.io/apps created",
        r#"error: the server has no resource "nothing""#,
        "deployment.apps/web scaled",
        "10.0.0.1 TCP",
        "NAME SIZE PHASE",
    ];
    expect_on(&server, &format!("SOURCE={}\n{script}", cluster.kubeconfig().display()), &expected).await.map(drop)
}

#[tokio::test]
async fn a_snapshot_as_json_is_json_that_kubectl_applies() -> Result<()> {
    let script = r#"
        crd=config/examples/widgets-crd.yaml
        kubectl kcp crd snapshot -f $crd --prefix v1 -o json | python3 -m json.tool | grep '"kind": "APIResourceSchema"'
        { cat $crd; echo ---; sed 's/widget/gadget/; s/Widget/Gadget/' $crd; } | iconv -t UTF-16 > two.yaml
        kubectl kcp crd snapshot -f two.yaml --prefix v1 -o json | kubectl apply -f -
    "#;
    let created = |name: &str| format!("apiresourceschema.apis.kcp.io/v1.{name}.example.com created");
    expect_lines(script, &[r#""kind": "APIResourceSchema""#, &created("widgets"), &created("gadgets")]).await
}

#[tokio::test]
async fn a_tool_that_would_leave_a_part_out_fails_unless_that_is_allowed() -> Result<()> {
    let script = r#"
        mkdir in
        sed 's/^      served: true/&\n      selectableFields: [{jsonPath: .spec.size}]/' config/examples/widgets-crd.yaml > in/crd.yaml
        try() { "$@" > /dev/null || echo refused; "$@" --allow-partial > /dev/null; }
        try kubectl kcp crd snapshot -f in/crd.yaml --prefix v1
        try warren apigen --input-dir in --output-dir out

        kubectl kcp crd snapshot -f config/examples/widgets-crd.yaml --prefix v1 | kubectl apply -f -
        kubectl annotate --local -o yaml -f config/examples/widgets-export.yaml apiexports.apis.kcp.io/skip-endpointslice=true |
          kubectl apply -f -
        try warren check-export -f config/examples/widgets-crd.yaml root:widgets
    "#;
    let unselectable = "error: in/crd.yaml: widgets.example.com: an APIResourceSchema has no place for the selectable";
    let unsliced = "error: the APIExportEndpointSlice widgets is missing";
    expect_lines(script, &[unselectable, "refused", unselectable, "refused", unsliced, "refused"]).await
}
