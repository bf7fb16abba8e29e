//! Terraform's Kubernetes provider, run by OpenTofu on the file that the manual shows.

use std::fs;

use anyhow::Result;

use super::{Tenant, repository};

const MANUAL: &str = include_str!("../../../docs/terraform.md");
const SETTINGS: &str = "/api/v1/namespaces/shop/configmaps/settings";

#[tokio::test]
async fn terraform_plans_no_change_once_it_ignores_the_clusters_annotation() -> Result<()> {
    let tenant = Tenant::start(&[]).await?;
    let home = tenant.home.path();
    let tofu = async |line: &str| tenant.run(&format!("tofu -chdir={} {line} -no-color", home.display())).await;
    let configuration = MANUAL.split_once("```hcl\n").unwrap().1.split_once("```").unwrap().0;
    fs::write(home.join("main.tf"), configuration)?;
    // With a directory of providers, it asks no registry.
    tofu(&format!("init -plugin-dir={}", repository().join(".tools/tofu/plugins").display())).await?;

    tofu("apply -auto-approve").await?;
    assert_eq!(tenant.admin.get(SETTINGS).await?.ok()?["data"]["color"], "green");
    let plan = tofu("plan").await?;
    assert!(plan.contains("No changes."), "{plan}");

    fs::write(home.join("main.tf"), configuration.replace("ignore_annotations", "# ignore_annotations"))?;
    let plan = tofu("plan").await?;
    assert!(plan.contains("- \"kcp.io/cluster\"") && plan.contains("2 to change"), "{plan}");
    Ok(())
}
