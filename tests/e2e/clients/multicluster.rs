//! A controller that is built on kcp's SDK and its multicluster provider.

use anyhow::{Context, Result};
use serde_json::json;
use warren_harness::Process;

use super::Tenant;
use crate::sharing::{bind, claim, provider};
use crate::support::{WIDGETS, example_widget, grant, until, warren, workspace};

#[tokio::test]
async fn it_reconciles_three_tenants_of_which_one_joins_later() -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let (root, token) = (server.admin(), server.token("operator")?.to_owned());
    let (provider, _) = provider(&root, "provider").await?;
    claim(&provider, json!([])).await?;
    let slices = json!({"verbs": ["get", "list", "watch"], "apiGroups": ["apis.kcp.io"], "resources": ["apiexportendpointslices"]});
    grant(&provider, "operator", slices).await?;
    let join = async |name| {
        let tenant = workspace(&root, name).await?;
        let cluster = bind(&tenant, "provider").await?;
        tenant.post(WIDGETS, &example_widget()).await?.ok().map(|_| (tenant, cluster))
    };
    let mut tenants = vec![join("one").await?, join("two").await?];

    let home = Tenant::at(server, &provider, &token)?;
    let command = home.command("go-clients.test -test.run=TestMulticlusterController");
    let controller = Process::start(command, home.home.path().join("controller.log"))?;
    for next in 0..3 {
        if next == 2 {
            tenants.push(join("three").await?);
        }
        let ((tenant, cluster), path) = (&tenants[next], format!("{WIDGETS}/first"));
        until(tenant, &path, |widget| widget["status"]["phase"] == *cluster)
            .await
            .with_context(|| controller.log_tail())?;
    }
    Ok(())
}
