//! Exports and bindings in v1alpha1, and the schemas that a consumer has bound.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{APPLY_PATCH, MERGE_PATCH};
use warren_meta::Object;

use super::{EXPORT, accept, bind, claim, provider, schema, until_applied};
use crate::support::{BINDINGS, CONFIG_MAPS, SCHEMAS, cluster_name, config_map, names, warren, workspace};

const OLDER: &str = "/apis/apis.kcp.io/v1alpha1";

#[tokio::test]
async fn nothing_is_lost_or_widened_on_the_way_through_v1alpha1() -> Result<()> {
    let server = warren().user("operator", &[]).start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    let selector = json!({"matchLabels": {"a": "b"}});
    claim(&provider, json!([{"resource": "secrets", "verbs": ["get"], "defaultSelector": selector}, {"resource": "configmaps", "verbs": ["*"]}])).await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    accept(&tenant, json!([{"resource": "secrets", "verbs": ["get"], "selector": selector}])).await?;
    until_applied(&tenant).await?;

    let (export, binding) = (format!("{OLDER}/apiexports/widgets"), format!("{OLDER}/apibindings/provider"));
    assert_eq!(provider.get(&export).await?.ok()?["spec"]["latestResourceSchemas"], json!(["v1.widgets.example.com"]));
    for (client, older, newer) in
        [(&provider, &export, EXPORT.into()), (&tenant, &binding, format!("{BINDINGS}/provider"))]
    {
        let before = client.get(&newer).await?.ok()?;
        client.put(older, &client.get(older).await?.ok()?).await?.ok()?;
        assert_eq!(client.get(&newer).await?.ok()?, before);
    }
    let forgetful = json!({"metadata": {"annotations": {"apis.v1alpha2.kcp.io/acceptable-permission-claims": null}}});
    tenant.patch(&binding, MERGE_PATCH, &forgetful).await?.expect(422)?;

    let narrow = json!([{"resource": "configmaps", "resourceSelector": [{"name": "one"}], "state": "Accepted"}]);
    let patched = tenant.patch(&binding, MERGE_PATCH, &json!({"spec": {"permissionClaims": narrow}})).await?.ok()?;
    assert_eq!(patched["spec"]["permissionClaims"][0]["resourceSelector"], narrow[0]["resourceSelector"]);
    tenant.post(CONFIG_MAPS, &config_map("one")).await?.ok()?;
    let all = server.user("operator")?.at(&format!("{base}/*"));
    assert_eq!(names(&all.get("/api/v1/configmaps").await?.ok()?), ["one"]);
    assert_eq!(
        all.get(&format!("{OLDER}/apibindings")).await?.ok()?["items"][0]["apiVersion"].text(),
        "apis.kcp.io/v1alpha1"
    );
    Ok(())
}

#[tokio::test]
async fn ownership_follows_an_exports_schemas_into_v1alpha1() -> Result<()> {
    let server = warren().start().await?;
    let admin = server.admin();
    let newer = crate::support::yaml(include_str!("../../../config/examples/widgets-export.yaml"));
    admin.patch(&format!("{EXPORT}?fieldManager=new"), APPLY_PATCH, &newer).await?.ok()?;
    let apply_older = async |spec: Value| {
        let older = json!({"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIExport", "metadata": {"name": "widgets"}, "spec": spec});
        admin.patch(&format!("{OLDER}/apiexports/widgets?fieldManager=old"), APPLY_PATCH, &older).await
    };
    apply_older(json!({"latestResourceSchemas": ["v1.widgets.example.com"]})).await?.ok()?;
    apply_older(json!({})).await?.ok()?;
    assert_eq!(admin.get(EXPORT).await?.ok()?["spec"]["resources"], newer["spec"]["resources"]);
    Ok(())
}

#[tokio::test]
async fn a_consumer_reads_the_schemas_that_it_has_bound_and_no_others() -> Result<()> {
    let server = warren().user("stranger", &[]).start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    provider.post(SCHEMAS, &schema("draft")).await?.ok()?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    let url = format!("/services/apiresourceschema/{}/clusters/*", bind(&tenant, "provider").await?);
    let schemas = tenant.at(&url);
    let list = schemas.get(SCHEMAS).await?.ok()?;
    assert_eq!(
        Vec::from_iter(names(&list).into_iter().filter(|name| !name.ends_with("kcp.io"))),
        ["v1.widgets.example.com"]
    );
    schemas.get(&format!("{SCHEMAS}/v1.widgets.example.com")).await?.ok()?;
    schemas.get(&format!("{SCHEMAS}/draft.widgets.example.com")).await?.expect(404)?;
    schemas.delete(&format!("{SCHEMAS}/v1.widgets.example.com")).await?.expect(405)?;
    server.user("stranger")?.at(&url).get(SCHEMAS).await?.expect(403)?;

    let mut watch =
        schemas.watch(&format!("{SCHEMAS}?resourceVersion={}", list["metadata"]["resourceVersion"].text())).await?;
    tenant.delete(&format!("{BINDINGS}/provider")).await?.ok()?;
    assert_eq!(watch.next().await?["object"]["code"], 410);
    Ok(())
}

#[tokio::test]
async fn an_older_claim_covers_only_the_names_that_its_export_asks_for() -> Result<()> {
    let server = warren().start().await?;
    let (provider, base) = provider(&server.admin(), "provider").await?;
    let ask_for = async |name: &str| {
        let claims = json!([{"resource": "configmaps", "resourceSelector": [{"name": name}]}]);
        let patch = json!({"spec": {"permissionClaims": claims}});
        provider.patch(&format!("{OLDER}/apiexports/widgets"), MERGE_PATCH, &patch).await?.ok()
    };
    ask_for("one").await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    bind(&tenant, "provider").await?;
    accept(&tenant, json!([{"resource": "configmaps", "verbs": ["*"], "selector": {"matchAll": true}}])).await?;
    until_applied(&tenant).await?;
    for name in ["one", "two"] {
        tenant.post(CONFIG_MAPS, &config_map(name)).await?.ok()?;
    }

    let consumer = server.admin().at(&format!("{base}/{}", cluster_name(&tenant).await?));
    assert_eq!(names(&consumer.get(CONFIG_MAPS).await?.ok()?), ["one"]);
    consumer.get(&format!("{CONFIG_MAPS}/two")).await?.expect(404)?;
    consumer.post(CONFIG_MAPS, &config_map("three")).await?.expect(403)?;
    ask_for("two").await?;
    assert_eq!(names(&consumer.get(CONFIG_MAPS).await?.ok()?), ["two"]);
    Ok(())
}
