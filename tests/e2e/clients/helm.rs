use anyhow::Result;
use serde_json::{Value, json};

use super::Tenant;
use crate::support::CRDS;

const WIDGET: &str = "/apis/example.com/v1/namespaces/shop/widgets/demo";
const PASSWORD: &str = "/api/v1/namespaces/shop/secrets/password";

#[tokio::test]
async fn a_release_is_installed_upgraded_rolled_back_and_uninstalled() -> Result<()> {
    let tenant = Tenant::start(&[]).await?;
    let helm = async |line: &str| tenant.run(&format!("helm --namespace=shop {line}")).await;
    let change = async |line: &str| helm(&format!("{line} --wait --timeout=90s")).await;
    let get = async |path: &str| tenant.admin.get(path).await?.ok();
    let names = async |resource: &str| {
        let list = get(&format!("/api/v1/namespaces/shop/{resource}")).await?;
        let names = list["items"].as_array().unwrap().iter().map(|item| item["metadata"]["name"].as_str().unwrap());
        anyhow::Ok(names.filter(|name| *name != "kube-root-ca.crt").collect::<Vec<_>>().join(" "))
    };

    change("install demo ./chart --create-namespace").await?;
    assert_eq!(get(WIDGET).await?["spec"], json!({"size": 1, "color": "grey"}));
    assert_eq!(names("configmaps").await?, "banner pre-install");
    assert_eq!(get("/api/v1/namespaces/shop/configmaps/banner").await?["data"]["servesWidgets"], "true");
    let password = get(PASSWORD).await?;

    change("upgrade demo ./chart --set=size=2,banner=false").await?;
    assert_eq!(get(WIDGET).await?["spec"]["size"], 2);
    assert_eq!(names("configmaps").await?, "pre-install pre-upgrade");
    assert_eq!(get(PASSWORD).await?["data"], password["data"]);

    let refusal = change("upgrade demo ./chart --set=size=0").await.unwrap_err().to_string();
    assert!(refusal.contains("spec.size in body should be greater than or equal to 1"), "{refusal}");

    change("rollback demo 1").await?;
    assert_eq!(get(WIDGET).await?["spec"]["size"], 1);
    assert_eq!(names("configmaps").await?, "banner post-rollback pre-install pre-upgrade");
    let history: Vec<Value> = serde_json::from_str(&helm("history demo --output=json").await?)?;
    let statuses: Vec<&Value> = history.iter().map(|revision| &revision["status"]).collect();
    assert_eq!(statuses, ["superseded", "superseded", "failed", "deployed"]);

    change("uninstall demo").await?;
    tenant.admin.get(WIDGET).await?.expect(404)?;
    assert_eq!(names("configmaps").await?, "post-delete post-rollback pre-install pre-upgrade");
    assert_eq!(names("secrets").await?, "");
    get(&format!("{CRDS}/widgets.example.com")).await.map(drop)
}
