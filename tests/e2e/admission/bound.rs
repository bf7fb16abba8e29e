//! Admission across workspaces: whose configurations count, and what they cannot do.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, eventually};
use warren_meta::Object;

use crate::support::hook::{Hook, configuration};
use crate::support::{
    ADMISSION, BINDINGS, CONFIG_MAPS, EXPORTS, LOGICAL_CLUSTER, SCHEMAS, SECRETS, WORKSPACES, config_map, establish,
    until, warren, widget, workspace, yaml,
};

const V1: &str = "/apis/example.com/v1/namespaces/default/widgets";
const V2: &str = "/apis/example.com/v2/namespaces/default/widgets";

async fn configure(client: &Client, resource: &str, object: &Value) -> Result<()> {
    client.post(&format!("{ADMISSION}/{resource}"), object).await?.ok().map(drop)
}

/// The spec of a CRD or an APIResourceSchema, which hold a version's schema in different places.
fn widgets_spec(hook: &Hook, wrap: impl Fn(Value) -> Value) -> Value {
    let schema = wrap(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let version = |name: &str| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema});
    let webhook = json!({"clientConfig": hook.client_config("convert"), "conversionReviewVersions": ["v1"]});
    json!({
        "group": "example.com", "scope": "Namespaced", "versions": [version("v1"), version("v2")],
        "names": {"plural": "widgets", "singular": "widget", "kind": "Widget", "listKind": "WidgetList"},
        "conversion": {"strategy": "Webhook", "webhook": webhook},
    })
}

/// A provider, and a consumer of its widgets.
async fn share(root: &Client, hook: &Hook) -> Result<(Client, Client)> {
    let (provider, consumer) = (workspace(root, "provider").await?, workspace(root, "consumer").await?);
    let schema = json!({
        "apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIResourceSchema",
        "metadata": {"name": "one.widgets.example.com"}, "spec": widgets_spec(hook, |schema| schema),
    });
    provider.post(SCHEMAS, &schema).await?.ok()?;
    let export = yaml(
        "{apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: widgets}, spec: {resources: [
          {name: widgets, group: example.com, schema: one.widgets.example.com, storage: {crd: {}}}]}}",
    );
    provider.post(EXPORTS, &export).await?.ok()?;
    let binding = yaml(
        "{apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: widgets},
          spec: {reference: {export: {path: 'root:provider', name: widgets}}}}",
    );
    consumer.post(BINDINGS, &binding).await?.ok()?;
    until(&consumer, &format!("{BINDINGS}/widgets"), |binding| binding["status"]["phase"] == "Bound").await?;
    Ok((provider, consumer))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bound_resource_is_judged_by_its_providers_webhooks_and_policies() -> Result<()> {
    let (hook, server) = (Hook::start().await?, warren().start().await?);
    let (provider, consumer) = share(&server.admin(), &hook).await?;
    let cluster = server.admin().get(&format!("{WORKSPACES}/consumer")).await?.ok()?["spec"]["cluster"].take();
    let refusing = configuration("own", "widgets", hook.client_config("deny/consumer"));
    configure(&consumer, "validatingwebhookconfigurations", &refusing).await?;
    let mut marking = configuration("mark", "*", hook.client_config("append/p"));
    marking["webhooks"][0]["namespaceSelector"] = json!({"matchLabels": {"tier": "gold"}});
    configure(&provider, "mutatingwebhookconfigurations", &marking).await?;

    let mut labelled = widget("a", 1);
    labelled.set_label("trail", "");
    assert_eq!(consumer.post(V1, &labelled).await?.ok()?.label("trail"), Some(""));
    let gold = json!({"metadata": {"labels": {"tier": "gold"}}});
    consumer.patch("/api/v1/namespaces/default", MERGE_PATCH, &gold).await?.ok()?;
    consumer.post(CONFIG_MAPS, &config_map("private")).await?.ok()?;
    assert!(hook.take_requests().is_empty());

    labelled["metadata"]["name"] = "b".into();
    assert_eq!(consumer.post(V1, &labelled).await?.ok()?.label("trail"), Some("p"));
    consumer.patch(&format!("{V1}/b"), MERGE_PATCH, &json!({"spec": {"size": 2}})).await?.ok()?;
    let requests = hook.take_requests();
    assert_eq!(requests.len(), 2);
    for object in [&requests[0]["object"], &requests[1]["object"], &requests[1]["oldObject"]] {
        assert_eq!(object.annotation("kcp.io/cluster"), cluster.as_str());
    }

    for (client, most) in [(&provider, "5"), (&consumer, "500")] {
        client.post(CONFIG_MAPS, &json!({"metadata": {"name": "limits"}, "data": {"most": most}})).await?.ok()?;
    }
    let policy = yaml(
        r#"{metadata: {name: size}, spec: {
          paramKind: {apiVersion: v1, kind: ConfigMap},
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v2], resources: [widgets]}]},
          validations: [{
            expression: "object.spec.length <= int(params.data.most)",
            messageExpression: "namespaceObject.metadata.labels.tier + ' in ' + object.metadata.annotations['kcp.io/cluster']"}]}}"#,
    );
    configure(&provider, "validatingadmissionpolicies", &policy).await?;
    let binding = yaml(
        "{metadata: {name: size}, spec: {policyName: size, validationActions: [Deny],
          paramRef: {name: limits, parameterNotFoundAction: Deny}}}",
    );
    configure(&provider, "validatingadmissionpolicybindings", &binding).await?;
    labelled["metadata"]["name"] = "c".into();
    labelled["spec"]["size"] = 6.into();
    let refusal = consumer.post(V1, &labelled).await?.expect(422)?.json()?;
    assert!(refusal["message"].text().ends_with(&format!("gold in {}", cluster.text())), "{refusal}");
    labelled["spec"]["size"] = 5.into();
    consumer.post(V1, &labelled).await?.expect(201)?;

    hook.take_requests();
    let list = consumer.get(V2).await?.ok()?;
    let lengths = Vec::from_iter(list["items"].items().iter().map(|item| item["spec"]["length"].clone()));
    assert_eq!(lengths, [1, 2, 5]);
    assert_eq!(hook.take_requests().len(), 1, "a list is converted in one call");

    drop(hook);
    eventually("the webhook to stop", async || consumer.get(V2).await?.expect(500)).await?;
    consumer.get(V1).await?.expect(200).map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_cannot_set_what_its_tenant_could_not() -> Result<()> {
    let (hook, server) = (Hook::start().await?, warren().start().await?);
    let tenant = workspace(&server.admin(), "tenant").await?;
    let mutating = "mutatingwebhookconfigurations";
    let forging = configuration("path", "secrets", hook.client_config("annotate/kcp.io/path"));
    configure(&tenant, mutating, &forging).await?;
    let secret = tenant.post(SECRETS, &json!({"metadata": {"name": "a"}})).await?.ok()?;
    assert_eq!(secret.annotation("kcp.io/path"), Some("root:tenant"));

    let forging = configuration("cluster", "configmaps", hook.client_config("annotate/kcp.io/cluster"));
    configure(&tenant, mutating, &forging).await?;
    let created = tenant.post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    assert_eq!(
        created.annotation("kcp.io/cluster"),
        tenant.get(LOGICAL_CLUSTER).await?.ok()?.annotation("kcp.io/cluster")
    );
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_cannot_borrow_an_operators_rights() -> Result<()> {
    let server = warren().user("operator", &["system:masters"]).start().await?;
    let tenant = workspace(&server.admin(), "tenant").await?;
    for (resource, path) in [
        ("logicalclusters", "/metadata/annotations/authorization.kcp.io~1required-groups"),
        ("apibindings", "/spec/reference/export/name"),
    ] {
        let rule = json!({"operations": ["CREATE", "UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]});
        let patch = json!({"expression": format!("[JSONPatch{{op: 'add', path: '{path}', value: 'other'}}]")});
        let spec = json!({
            "matchConstraints": {"resourceRules": [rule]}, "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": patch}],
        });
        configure(&tenant, "mutatingadmissionpolicies", &json!({"metadata": {"name": resource}, "spec": spec})).await?;
        let binding = json!({"metadata": {"name": resource}, "spec": {"policyName": resource}});
        configure(&tenant, "mutatingadmissionpolicybindings", &binding).await?;
    }
    let operator = server.user("operator")?.at(&tenant.url());
    let binding = yaml(
        "{apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: a},
          spec: {reference: {export: {path: root, name: wanted}}}}",
    );
    let before = operator.get(LOGICAL_CLUSTER).await?.ok()?;
    let labelled =
        operator.patch(LOGICAL_CLUSTER, MERGE_PATCH, &json!({"metadata": {"labels": {"a": "b"}}})).await?.ok()?;
    assert_eq!(labelled["metadata"]["annotations"], before["metadata"]["annotations"]);
    let refusal = operator.post(BINDINGS, &binding).await?.expect(403)?.text();
    assert!(refusal.contains("a webhook or policy may not change"), "{refusal}");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_across_clusters_calls_no_tenants_conversion_webhook() -> Result<()> {
    let (hook, server) = (Hook::start().await?, warren().user("operator", &["system:masters"]).start().await?);
    let spec = widgets_spec(&hook, |schema| json!({"openAPIV3Schema": schema}));
    for name in ["one", "two"] {
        let tenant = workspace(&server.admin(), name).await?;
        establish(&tenant, &json!({"metadata": {"name": "widgets.example.com"}, "spec": spec})).await?;
        tenant.post(V1, &widget(name, 1)).await?.ok()?;
    }
    let everywhere = server.user("operator")?.workspace("*");
    let request = everywhere.request(http::Method::GET, "/apis/example.com/v2/widgets");
    let request = request.header("accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
    assert_eq!(request.send().await?.ok()?["items"].items().len(), 2);
    assert_eq!(hook.connections(), 0);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_params_of_one_write_are_bounded() -> Result<()> {
    let server = warren().start().await?;
    let admin = server.admin();
    admin
        .post(CONFIG_MAPS, &json!({"metadata": {"name": "large"}, "data": {"k": "v".repeat(1_000_000)}}))
        .await?
        .ok()?;
    let policy = yaml(
        "{metadata: {name: p}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: 'true'}],
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [configmaps]}]}}}",
    );
    configure(&admin, "validatingadmissionpolicies", &policy).await?;
    let spec =
        yaml("{policyName: p, validationActions: [Deny], paramRef: {name: large, parameterNotFoundAction: Deny}}");
    let binding = json!({"metadata": {"generateName": "b-"}, "spec": spec});
    for _ in 0..8 {
        configure(&admin, "validatingadmissionpolicybindings", &binding).await?;
    }
    admin.post(CONFIG_MAPS, &config_map("a")).await?.expect(201)?;
    configure(&admin, "validatingadmissionpolicybindings", &binding).await?;
    let refusal = admin.post(CONFIG_MAPS, &config_map("b")).await?.expect(422)?.text();
    assert!(refusal.contains("params together exceed the limit of 8388608 bytes"), "{refusal}");
    Ok(())
}
