//! The chart's keys last as long as its data.

use super::*;
use crate::support::{CONFIG_MAPS, WARREN, config_map};

const JOBS: &str = "/apis/batch/v1/namespaces/apps/jobs";

impl Cluster {
    /// Does what a tool does that only renders the chart, and then runs the Job with the rights of its account.
    async fn sync(&self, values: &Value) -> Result<()> {
        self.files.save("values.yaml", values);
        let rendered = self.run(&format!("helm template {RELEASE}")).await?;
        assert!(rendered == self.run(&format!("helm template {RELEASE}")).await?, "two renderings differ");
        self.files.save("rendered.yaml", rendered);
        self.run("kubectl apply --filename rendered.yaml").await?;
        let admin = self.server.admin();
        for job in admin.get(JOBS).await?.ok()?["items"].items() {
            let pod = &job["spec"]["template"]["spec"];
            let token = self
                .run(&format!("kubectl --namespace apps create token {}", pod["serviceAccountName"].text()))
                .await?;
            let kubeconfig = self.files.save("job.kubeconfig", self.server.kubeconfig_for(&admin.url(), token.trim())?);
            let container = &pod["containers"][0];
            let words = Vec::from_iter(container["command"].texts().skip(1).chain(container["args"].texts()));
            // As a kubelet would, this repeats it until the cluster has taken up the account's rights.
            eventually("the Job", async || {
                let output = Command::new(WARREN).args(&words).env("KUBECONFIG", &kubeconfig).output().await?;
                ensure!(output.status.success(), "{output:?}");
                Ok(())
            })
            .await?;
            admin.delete(&format!("{JOBS}/{}?propagationPolicy=Background", job.name())).await?.ok()?;
        }
        Ok(())
    }

    async fn notes(&self) -> Result<String> {
        let output = self.run(&format!("helm install --dry-run=client {RELEASE}")).await?;
        Ok(output.split_once("NOTES:").unwrap().1.into())
    }
}

/// Stores an object, and returns the token of an account.
async fn settle_in(admin: &Client) -> Result<String> {
    admin.post(CONFIG_MAPS, &config_map("kept")).await?.ok()?;
    robot(admin).await
}

/// `admin` still has the first authority and the first token.
async fn check_kept(admin: &Client, account: &str) -> Result<()> {
    let admin = admin.apart();
    admin.get(&format!("{CONFIG_MAPS}/kept")).await?.ok()?;
    admin.with_token(account)?.get("/api").await?.expect(200).map(drop)
}

#[tokio::test]
async fn an_uninstall_keeps_the_keys_and_so_does_a_move_to_a_tool_that_only_renders() -> Result<()> {
    let (cluster, mut node) = (Cluster::start().await?, Node::new());
    let admin = cluster.deploy(&mut node, &json!({})).await?;
    let account = settle_in(&admin).await?;
    cluster.run("helm uninstall demo --namespace apps").await?;
    cluster.deploy(&mut node, &json!({})).await?;
    check_kept(&admin, &account).await?;

    cluster.sync(&json!({})).await?;
    node.run_all(&cluster.server.admin()).await?;
    check_kept(&admin, &account).await
}

#[tokio::test]
async fn a_tool_that_only_renders_gets_the_same_objects_each_time_and_they_work() -> Result<()> {
    let (cluster, mut node) = (Cluster::start().await?, Node::new());
    cluster.sync(&json!({})).await?;
    let admin = cluster.start_pods(&mut node, &cluster.notes().await?).await?;
    let account = settle_in(&admin).await?;

    let metrics = "m".repeat(20);
    cluster.sync(&json!({"mode": "sharded", "authentication": {"tokens": {"metrics": metrics}}})).await?;
    node.run_all(&cluster.server.admin()).await?;
    check_kept(&admin, &account).await?;
    admin.with_token(&metrics)?.at("").get("/metrics").await?.expect(200).map(drop)
}
