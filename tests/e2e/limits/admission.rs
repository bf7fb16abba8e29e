//! Those of webhooks and policies. `admission/egress.rs` and `admission/bound.rs` have the size of answers and params.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::*;
use crate::support::hook::{Hook, configuration};

pub(super) const THINGS_V2: &str = "/apis/example.com/v2/things";

/// A configuration, named after the resource, with `count` equal webhooks. `settings` are merged into each.
pub(super) fn webhooks(resource: &str, client_config: Value, count: usize, settings: Value) -> Value {
    let mut all = configuration(resource, resource, client_config);
    let mut one = all["webhooks"][0].take();
    json_patch::merge(&mut one, &settings);
    all["webhooks"] = many(count, |at| {
        let mut named = one.clone();
        named["name"] = format!("h{at}.example.com").into();
        named
    });
    all
}

/// Things are stored as v1, and this webhook makes them v2.
pub(super) fn converted_by(client_config: Value) -> Value {
    let mut crd = crd(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let first = crd["spec"]["versions"][0].take();
    let second = json!({"name": "v2", "served": true, "storage": false, "schema": first["schema"]});
    crd["spec"]["versions"] = json!([first, second]);
    let webhook = json!({"clientConfig": client_config, "conversionReviewVersions": ["v1"]});
    crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    crd
}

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
    check("3145728", [31, 5000], async |count| patched(many(count, copy)).await).await?;

    // The object has thrice these bytes after the copies, which are within their own limit.
    let tripled = async |bytes: usize| {
        let data = json!({"answer": json!({"patch": many(2, copy)}).to_string(), "a": "x".repeat(bytes)});
        create(client, CONFIG_MAPS, json!({"metadata": {"name": "a"}, "data": data})).await
    };
    check("3145728", [340_000, 1_500_000], tripled).await
}

#[tokio::test]
async fn of_the_cost_of_a_phase() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    // A check of rights costs 350,000 and takes no time, so each binding spends 7 million.
    let asking = |at: usize| json!({"expression": format!("authorizer.path('/p{at}').check('get').reason() != 'x'")});
    let rules = yaml("[{operations: [CREATE], apiGroups: ['*'], apiVersions: [v1], resources: [clusterroles]}]");
    let spec = json!({"matchConstraints": {"resourceRules": rules}, "validations": many(20, asking)});
    let policy = json!({"metadata": {"name": "p"}, "spec": spec});
    client.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy).await?.ok()?;
    let with_more_bindings = async |count: usize| {
        let binding =
            json!({"metadata": {"generateName": "b-"}, "spec": {"policyName": "p", "validationActions": ["Deny"]}});
        for _ in 0..count {
            client.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &binding).await?.ok()?;
        }
        create(client, ROLES, json!({"metadata": {"name": "r"}})).await
    };
    check("cost limit of 50000000", [7, 50], with_more_bindings).await
}

#[tokio::test]
async fn of_the_cost_of_a_mutation() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    let binding = json!({"metadata": {"name": "p"}, "spec": {"policyName": "p"}});
    client.post(&format!("{ADMISSION}/mutatingadmissionpolicybindings"), &binding).await?.ok()?;
    // Each variable costs 350,000, as above.
    let mutated = async |count: usize| {
        let asking = |at| json!({"name": format!("v{at}"), "expression": format!("authorizer.path('/p{at}').check('get').reason()")});
        let all = Vec::from_iter((0..count).map(|at| format!("variables.v{at}"))).join(", ");
        let expression =
            format!("[JSONPatch{{op: 'test', path: '/kind', value: [{all}].size() > 0 ? object.kind : ''}}]");
        let rules = yaml("[{operations: [CREATE], apiGroups: ['*'], apiVersions: [v1], resources: [clusterroles]}]");
        let spec = json!({
            "matchConstraints": {"resourceRules": rules}, "reinvocationPolicy": "Never", "variables": many(count, asking),
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
        });
        let policies = format!("{ADMISSION}/mutatingadmissionpolicies");
        client.delete(&format!("{policies}/p")).await?;
        client.post(&policies, &json!({"metadata": {"name": "p"}, "spec": spec})).await?.ok()?;
        create(client, ROLES, json!({"metadata": {"name": "r"}})).await
    };
    check("cost budget", [28, 100], mutated).await
}

/// The warnings about a new policy whose validations all name a field that no kind has.
async fn type_warnings(client: &Client, resources: &[&str], validations: usize) -> Result<Vec<Value>> {
    let groups = ["", "rbac.authorization.k8s.io", "coordination.k8s.io", "admissionregistration.k8s.io"];
    let rule = json!({"operations": ["CREATE"], "apiGroups": groups, "apiVersions": ["v1"], "resources": resources});
    let wrong = many(validations, |at| json!({"expression": format!("object.absent == {at}")}));
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": wrong});
    let (policies, name) =
        (format!("{ADMISSION}/validatingadmissionpolicies"), format!("p{}-{validations}", resources.len()));
    client.post(&policies, &json!({"metadata": {"name": name}, "spec": spec})).await?.ok()?;
    let checked =
        until(client, &format!("{policies}/{name}"), |policy| policy["status"]["observedGeneration"] == 1).await?;
    checked["status"]["typeChecking"]["expressionWarnings"].as_array().cloned().context("no warnings")
}

#[tokio::test]
async fn of_type_checking() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    for validations in [32, 300] {
        assert_eq!(type_warnings(client, &["configmaps"], validations).await?.len(), 32, "{validations}");
    }
    let resources = "configmaps secrets serviceaccounts namespaces roles rolebindings clusterroles clusterrolebindings \
        leases validatingwebhookconfigurations mutatingwebhookconfigurations events resourcequotas \
        validatingadmissionpolicies validatingadmissionpolicybindings";
    let resources = Vec::from_iter(resources.split(' '));
    for named in [&resources[..10], &resources[..]] {
        let warnings = type_warnings(client, named, 1).await?;
        let text = warnings[0]["warning"].as_str().unwrap_or_default();
        assert_eq!(text.matches("Kind=").count(), 10, "{text}");
    }
    Ok(())
}

/// `durations.rs` shows that more than these wait for a turn.
#[tokio::test(flavor = "multi_thread")]
async fn of_webhooks_in_flight() -> Result<()> {
    let (hook, server) = (Hook::start().await?, capped(warren()).await?);
    let client = &server.admin();
    // None answers before 32 have been called.
    let crowd = webhooks("configmaps", hook.client_config("crowd"), 32, json!({"timeoutSeconds": 30}));
    client.post(&format!("{ADMISSION}/validatingwebhookconfigurations"), &crowd).await?.ok()?;
    create(client, CONFIG_MAPS, config_map("a")).await?.ok()?;
    assert_eq!(hook.take_requests().len(), 32);
    Ok(())
}

/// How many objects each call carries, when `count` things with this much text are listed in another version.
async fn conversion_calls(count: usize, bytes: usize) -> Result<Vec<usize>> {
    let (hook, server) = (Hook::start().await?, capped(warren()).await?);
    let client = &server.admin();
    establish(client, &converted_by(hook.client_config("convert"))).await?;
    let store = async |at: usize| {
        let (metadata, spec) = (json!({"name": format!("t{at}")}), json!({"text": "x".repeat(bytes)}));
        let object = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": metadata, "spec": spec});
        client.post(THINGS, &object).await?.ok().map(drop)
    };
    stream::iter(0..count).map(store).buffer_unordered(16).try_collect::<()>().await?;
    hook.take_requests();
    assert_eq!(client.get(THINGS_V2).await?.ok()?["items"].as_array().map(Vec::len), Some(count));
    Ok(hook.take_requests().iter().map(|call| call["objects"].as_array().map_or(0, Vec::len)).collect())
}

#[tokio::test(flavor = "multi_thread")]
async fn of_the_objects_in_a_conversion_call() -> Result<()> {
    assert_eq!(conversion_calls(1100, 1).await?, [500, 500, 100]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn of_the_bytes_in_a_conversion_call() -> Result<()> {
    assert_eq!(conversion_calls(10, 260_000).await?, [4, 4, 2]);
    Ok(())
}
