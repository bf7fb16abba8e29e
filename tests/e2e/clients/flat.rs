//! Operators that were written for a plain cluster serve a hundred tenants through the flat view.

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use serde_json::json;
use warren_harness::{Client, Process};
use warren_meta::Object;

use super::Tenant;
use crate::sharing::flat::flat_url;
use crate::sharing::{accept, bind, claim, provider};
use crate::support::{
    BINDINGS, WIDGETS, establish, example_widget, grant, until, until_gone, until_logged, warren, workspace, yaml,
};

const TENANTS: usize = 100;
const CHILD: &str = "/api/v1/namespaces/default/secrets/first";

fn claims() -> serde_json::Value {
    ["secrets", "configmaps", "events"].map(|resource| json!({"resource": resource, "verbs": ["*"]})).into()
}

async fn join(root: &Client, name: String) -> Result<Client> {
    let tenant = workspace(root, &name).await?;
    bind(&tenant, "provider").await?;
    accept(&tenant, claims()).await?;
    tenant.post(WIDGETS, &example_widget()).await?.ok()?;
    Ok(tenant)
}

async fn is_served(tenant: &Client) -> Result<()> {
    let widget = until(tenant, &format!("{WIDGETS}/first"), |found| found["status"]["phase"] == "Ready").await?;
    assert_eq!(widget["metadata"]["finalizers"].items().len(), 1);
    assert_eq!(tenant.get(CHILD).await?.ok()?["metadata"]["ownerReferences"][0]["uid"], widget.uid());
    let events =
        until(tenant, "/api/v1/events?fieldSelector=reason%3DProvided", |list| list["items"][0].is_object()).await?;
    let about = &events["items"][0]["involvedObject"];
    assert_eq!([&about["namespace"], &about["uid"]], ["default", widget.uid()]);
    Ok(())
}

/// `start` runs an instance of the operator with this rank. The first must lead, and the second wait for it.
async fn serve(start: impl Fn(&Tenant, u32) -> Result<Process>, waiting: &str) -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let root = server.admin();
    let (provider, base) = provider(&root, "provider").await?;
    claim(&provider, claims()).await?;

    let own = json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["leases", "events", "clusterkopfpeerings"]});
    grant(&provider, "operator", own).await?;
    let mut peerings = yaml(&include_str!("../../interop/python/peering.yaml").replace("kopfpeer", "clusterkopfpeer"));
    (peerings["spec"]["scope"], peerings["spec"]["names"]["kind"]) = ("Cluster".into(), "ClusterKopfPeering".into());
    establish(&provider, &peerings).await?;
    let peering = json!({"apiVersion": "kopf.dev/v1", "kind": "ClusterKopfPeering", "metadata": {"name": "default"}});
    provider.post("/apis/kopf.dev/v1/clusterkopfpeerings", &peering).await?.ok()?;
    let tenants = try_join_all((0..TENANTS).map(|number| join(&root, format!("t{number}")))).await?;
    let token = server.token("operator")?.to_owned();
    let flat = Tenant::at(server, &root.at(&flat_url(&base)), &token)?;

    let mut leader = start(&flat, 2)?;
    for tenant in &tenants {
        is_served(tenant).await.with_context(|| leader.log_tail())?;
    }
    let standby = start(&flat, 1)?;
    until_logged(&standby, waiting, 1).await?;
    let binding = format!("{BINDINGS}/provider");
    tenants[0].delete(&binding).await?.ok()?;
    is_served(&join(&root, "late".into()).await?).await.with_context(|| leader.log_tail())?;
    until_gone(&tenants[0], &binding).await.with_context(|| leader.log_tail())?;
    until_gone(&tenants[0], CHILD).await?;

    assert!(leader.terminate().await?.success(), "{}", leader.log_tail());
    is_served(&join(&root, "later".into()).await?).await.with_context(|| standby.log_tail())?;
    tenants[1].delete(&format!("{WIDGETS}/first")).await?.ok()?;
    until_gone(&tenants[1], CHILD).await.with_context(|| standby.log_tail())?;
    is_served(&tenants[2]).await
}

#[tokio::test]
async fn a_kopf_operator_serves_every_tenant() -> Result<()> {
    let start = |flat: &Tenant, rank| {
        let line = format!(
            "python -B -m kopf run ../../config/examples/widget_operator.py --all-namespaces --priority={rank}"
        );
        Process::start(flat.command(&line), flat.home.path().join(format!("{rank}.log")))
    };
    serve(start, "Pausing operations in favour of").await
}

#[tokio::test]
async fn a_controller_runtime_operator_serves_every_tenant() -> Result<()> {
    let start = |flat: &Tenant, rank| {
        let mut command = flat.command("go-clients.test");
        command.env("INSTANCE", format!("rank{rank}"));
        Process::start(command, flat.home.path().join(format!("{rank}.log")))
    };
    serve(start, "ttempting to acquire leader lease").await
}
