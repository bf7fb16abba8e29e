//! Those of webhooks and policies. `admission/egress.rs` and `admission/bound.rs` have the size of answers and params.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::*;
use crate::admission::hook::{Hook, configuration};

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

#[tokio::test]
async fn of_policies() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    // The name of the role that is created says how much work there is.
    let costly = |at: usize| format!("lists.range(int(object.metadata.name)).all(a, a >= -{at})");
    let judged = async |policy: Value, binding: Value, size: usize| {
        let rules = yaml("[{operations: [CREATE], apiGroups: ['*'], apiVersions: [v1], resources: [clusterroles]}]");
        let mut specs = [
            json!({"matchConstraints": {"resourceRules": rules}}),
            json!({"policyName": "p", "validationActions": ["Deny"]}),
        ];
        for ((spec, more), kind) in specs.iter_mut().zip([policy, binding]).zip(["policies", "policybindings"]) {
            json_patch::merge(spec, &more);
            client.delete(&format!("{ADMISSION}/validatingadmission{kind}/p")).await?;
            client
                .post(
                    &format!("{ADMISSION}/validatingadmission{kind}"),
                    &json!({"metadata": {"name": "p"}, "spec": spec}),
                )
                .await?
                .ok()?;
        }
        create(client, ROLES, json!({"metadata": {"name": size.to_string()}})).await
    };
    let validations = |count| json!({"validations": many(count, |at| json!({"expression": costly(at)}))});
    check("cost limit", [100_000, 1_000_000_000], async |size| judged(validations(1), json!({}), size).await).await?;
    check("cost budget", [10, 1000], async |count| judged(validations(count), json!({}), 100_000).await).await?;
    let conditions = |count| {
        let conditions = many(count, |at| json!({"name": format!("c{at}"), "expression": costly(at)}));
        json!({"matchConditions": conditions, "validations": [{"expression": "true"}]})
    };
    check("cost budget", [2, 64], async |count| judged(conditions(count), json!({}), 100_000).await).await?;

    let with_params = async |count: usize| {
        let param = async |at| {
            client
                .post(CONFIG_MAPS, &json!({"metadata": {"name": format!("p{at}"), "labels": {"a": "b"}}}))
                .await
                .map(drop)
        };
        stream::iter(0..count).map(param).buffer_unordered(32).try_collect::<()>().await?;
        let policy = yaml("{paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: 'true'}]}");
        let binding =
            yaml("paramRef: {namespace: default, selector: {matchLabels: {a: b}}, parameterNotFoundAction: Deny}");
        judged(policy, binding, 1).await
    };
    check("limit of 1000 objects", [1000, 3000], with_params).await
}

#[tokio::test(flavor = "multi_thread")]
async fn of_webhooks() -> Result<()> {
    let (hook, server) = (Hook::start().await?, capped(warren()).await?);
    let (client, hooks) = (&server.admin(), format!("{ADMISSION}/mutatingwebhookconfigurations"));
    let configure = async |config: Value| {
        client.delete(&format!("{hooks}/h")).await?;
        client.post(&hooks, &configuration("h", "configmaps", config)).await?.ok()
    };
    let bundled = async |bytes: usize| {
        let (mut config, mut bundle) = (hook.client_config("allow"), BASE64_STANDARD.decode(&hook.ca_bundle)?);
        bundle.resize(bytes, b'\n');
        config["caBundle"] = BASE64_STANDARD.encode(bundle).into();
        configure(config).await?;
        create(client, CONFIG_MAPS, config_map("a")).await
    };
    check("524288 bytes", [512 << 10, 1 << 20], bundled).await?;

    configure(hook.client_config("scripted")).await?;
    let patched = async |operations: Value| {
        let data = json!({"answer": json!({"patch": operations}).to_string(), "a": "x".repeat(100_000)});
        create(client, CONFIG_MAPS, json!({"metadata": {"name": "a"}, "data": data})).await
    };
    let copy = |at: usize| json!({"op": "copy", "from": "/data/a", "path": format!("/data/k{}", at % 2)});
    check("3145728", [31, 5000], async |count| patched(many(count, copy)).await).await
}
