//! What is parsed and compiled from a tenant's objects stays within `--memory-limit`.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use warren_harness::{Client, JSON, JSON_PATCH, MERGE_PATCH, Method, Response, Server};
use warren_meta::Object;

use super::{LIMIT_MIB, check_peak};
use crate::support::*;

const THINGS: &str = "/apis/example.com/v1/things";
const YAML: &str = "application/yaml";

/// Returns the server, and the client of a workspace's admin.
async fn start() -> Result<(Server, Client)> {
    let server =
        capped(warren().user("ann", &[]).user("bob", &[]).flags([format!("--memory-limit={LIMIT_MIB}Mi")])).await?;
    let tenant = hand_over(&server, &workspace(&server.admin(), "tenant").await?, "ann").await?;
    Ok((server, tenant))
}

fn crd(plural: &str, spec: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let names = json!({"plural": plural, "kind": plural.to_uppercase()});
    let spec = json!({"group": "example.com", "scope": "Cluster", "names": names, "versions": versions});
    json!({"metadata": {"name": format!("{plural}.example.com")}, "spec": spec})
}

fn object(plural: &str, spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": plural.to_uppercase(), "metadata": {"generateName": "o"}, "spec": spec})
}

fn with_patterns(patterns: impl Iterator<Item = String>) -> Value {
    let field = |(at, pattern)| (format!("f{at}"), json!({"type": "string", "pattern": pattern}));
    json!({"type": "object", "properties": Map::from_iter(patterns.enumerate().map(field))})
}

/// Returns four patterns with a repeated Unicode class. Field `f0` must end in `-{tag}-0`.
fn unicode_patterns(tag: usize) -> Value {
    with_patterns((0..4).map(|at| format!(r"^[\p{{L}}\p{{N}}]{{1,253}}-{tag}-{at}$")))
}

/// Checks that the kind is validated by its patterns, which compiles them.
async fn check_patterns(tenant: &Client, plural: &str, tag: usize) -> Result<()> {
    let path = format!("/apis/example.com/v1/{plural}");
    tenant.post(&path, &object(plural, json!({"f0": format!("漢é٣-{tag}-0")}))).await?.expect(201)?;
    tenant.post(&path, &object(plural, json!({"f0": format!("😀-{tag}-0")}))).await?.expect(422).map(drop)
}

fn refused(response: Response, code: u16) -> Result<()> {
    let response = response.expect(code)?;
    if response.text().contains("--memory-limit") { Ok(()) } else { Err(response.unexpected()) }
}

#[tokio::test]
async fn kinds_with_unicode_patterns_take_little_before_and_after_a_restart() -> Result<()> {
    let (mut server, tenant) = start().await?;
    let plurals = Vec::from_iter((0..6).map(|at| format!("kind{at}s")));
    for (tag, plural) in plurals.iter().enumerate() {
        establish(&tenant, &crd(plural, unicode_patterns(tag))).await?;
    }
    // The garbage collector looks through the group for this kind.
    let mut orphan = config_map("orphan");
    orphan["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Unknown", "name": "a", "uid": "1"}]);
    tenant.post(CONFIG_MAPS, &orphan).await?.ok()?;
    for _ in 0..2 {
        settled(&server).await?;
        for (tag, plural) in plurals.iter().enumerate() {
            check_patterns(&tenant, plural, tag).await?;
        }
        check_peak(&server)?;
        server.restart().await?;
    }
    Ok(())
}

#[tokio::test]
async fn the_history_pins_nothing_that_was_compiled() -> Result<()> {
    let (server, tenant) = start().await?;
    // Each edit compiles to about a third of the cache.
    let heavy = |tag: usize| with_patterns((0..3).map(|at| format!("{tag}-{at}|{}", "[ab]{1000}".repeat(30))));
    establish(&tenant, &crd("things", heavy(0))).await?;
    for tag in 1..=32 {
        let edited = crd("things", if tag <= 8 { unicode_patterns(tag) } else { heavy(tag) });
        tenant.patch(&format!("{CRDS}/things.example.com"), MERGE_PATCH, &edited).await?.ok()?;
        tenant.post(THINGS, &object("things", json!({"f0": format!("é-{tag}-0")}))).await?.expect(201)?;
    }
    check_peak(&server)
}

#[tokio::test]
async fn what_compiles_to_too_much_is_refused() -> Result<()> {
    let (server, tenant) = start().await?;
    establish(&tenant, &crd("names", with_patterns([r"^\p{L}{1,512}$".to_owned()].into_iter()))).await?;
    for (length, code) in [(512, 201), (513, 422)] {
        let named = object("names", json!({"f0": "ß".repeat(length)}));
        tenant.post("/apis/example.com/v1/names", &named).await?.expect(code)?;
    }

    let heavy = |at: usize| format!("{at}{}", "[ab]{1000}".repeat(30));
    refused(tenant.post(CRDS, &crd("things", with_patterns((0..100).map(heavy)))).await?, 422)?;
    let mut versioned = crd("things", json!({}));
    let version = |at: usize| {
        let schema = &crd("things", with_patterns([heavy(at)].into_iter()))["spec"]["versions"][0]["schema"];
        json!({"name": format!("v{}", at + 1), "served": true, "storage": at == 0, "schema": schema})
    };
    versioned["spec"]["versions"] = (0..64).map(version).collect();
    refused(tenant.post(CRDS, &versioned).await?, 422)?;

    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}]);
    let check = |at| json!({"expression": format!("[{}].size() > {at}", "-object.a,".repeat(9000))});
    let spec =
        json!({"matchConstraints": {"resourceRules": rules}, "validations": Value::from_iter((0..5).map(check))});
    let policy = json!({"metadata": {"name": "heavy"}, "spec": spec});
    refused(tenant.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy).await?, 422)?;
    check_peak(&server)
}

#[tokio::test]
async fn a_schema_that_no_longer_compiles_refuses_only_writes() -> Result<()> {
    let mut server = warren().start().await?;
    // Each counts as 12 MiB for its classes that ignore case, though it compiles quickly.
    let pattern = |at| format!("(?i){at}{}", "[\u{4e00}-\u{4eff}]".repeat(96));
    establish(&server.admin(), &crd("things", with_patterns((0..2).map(pattern)))).await?;
    let stored = server.admin().post(THINGS, &object("things", json!({}))).await?.ok()?;

    server.process.command.arg("--memory-limit=128Mi");
    server.restart().await?;
    let (client, path) = (server.admin(), format!("{THINGS}/{}", stored.name()));
    let refusal = client.post(THINGS, &object("things", json!({}))).await?.expect(422)?.text();
    assert!(refusal.contains("cannot be compiled") && refusal.contains("pattern size limit"), "{refusal}");
    assert_eq!(client.get(&path).await?.ok()?, stored);
    client.delete(&path).await?.ok().map(drop)
}

#[tokio::test]
async fn no_object_becomes_too_large_a_tree() -> Result<()> {
    let (server, tenant) = start().await?;
    let list = |items: Value| json!({"type": "array", "items": items});
    let open = json!({"x-kubernetes-preserve-unknown-fields": true});
    let defaulted = json!({"type": "object", "properties": {"a": {"type": "integer", "default": 0}}});
    let set = json!({"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "integer"}});
    let properties = json!({"open": open, "defaulted": list(defaulted), "set": set});
    establish(&tenant, &crd("things", json!({"type": "object", "properties": properties}))).await?;
    let send =
        async |path: &str, media: &str, body: String| tenant.request(Method::POST, path).body(media, body).send().await;
    let thing = |spec: Value| object("things", spec).to_string();
    let maps = |count: usize| json!(vec![json!({"": 0}); count]);
    let yaml = |spec: &str| format!("apiVersion: example.com/v1\nkind: THINGS\nmetadata: {{name: y}}\nspec:\n  {spec}");

    for (media, body) in [
        (JSON, thing(json!({"open": maps(200_000)}))),
        (YAML, thing(json!({"open": maps(200_000)}))),
        (YAML, yaml(&format!("open: {}", maps(200_000)))),
        (YAML, yaml(&format!("open: [&a {}, {}]", maps(1000), "*a,".repeat(90)))),
        (YAML, yaml(&format!("<<: {{open: {}}}", json!(vec![0; 1_000_000])))),
        (JSON, thing(json!({"defaulted": vec![json!({}); 100_000]}))),
        (JSON, thing(json!({"set": Vec::from_iter(0..100_000)}))),
    ] {
        let what = format!("{media} {body:.120}");
        refused(send(THINGS, media, body).await?, 413).context(what)?;
    }
    let owners = json!({"metadata": {"name": "a", "ownerReferences": vec![json!({}); 100_000]}});
    refused(send(CONFIG_MAPS, JSON, owners.to_string()).await?, 413)?;
    // A ConfigMap whose metadata has an owner with an empty kind, many times over.
    let field = |tag: u8, content: Vec<u8>| {
        let length = [content.len() as u8 | 0x80, (content.len() >> 7) as u8 | 0x80, (content.len() >> 14) as u8];
        [&[tag << 3 | 2][..], &length, &content].concat()
    };
    let protobuf = [b"k8s\0".to_vec(), field(2, field(1, [13 << 3 | 2, 2, 1 << 3 | 2, 0].repeat(400_000)))].concat();
    let request = tenant.request(Method::POST, CONFIG_MAPS).body("application/vnd.kubernetes.protobuf", protobuf);
    refused(request.send().await?, 413)?;

    let path =
        format!("{THINGS}/{}", send(THINGS, JSON, thing(json!({"open": {"a": maps(5000)}}))).await?.ok()?.name());
    let copy = |at| json!({"op": "copy", "from": "/spec/open/a", "path": format!("/spec/open/b{at}")});
    refused(tenant.patch(&path, JSON_PATCH, &(0..70).map(copy).collect()).await?, 413)?;
    refused(tenant.patch(&path, MERGE_PATCH, &json!({"spec": {"open": {"b": maps(5000)}}})).await?, 413)?;

    // Text that looks like many maps is one string.
    let text = json!({"metadata": {"name": "text"}, "data": {"a": maps(100_000).to_string()}});
    tenant.post(CONFIG_MAPS, &text).await?.ok()?;
    check_peak(&server)
}

#[tokio::test]
async fn the_values_of_a_rule_are_bounded() -> Result<()> {
    let (server, tenant) = start().await?;
    let ruled = |rule: &str| json!({"type": "integer", "x-kubernetes-validations": [{"rule": rule}]});
    let properties = json!({
        "kept": ruled("lists.range(self).map(x, [x, x, x, x, x, x, x, x]).size() > 0"),
        "dropped": ruled("lists.range(self).all(x, [x, x, x, x, x, x, x, x].size() > 0)"),
    });
    establish(&tenant, &crd("things", json!({"type": "object", "properties": properties}))).await?;
    tenant.post(THINGS, &object("things", json!({"kept": 1000, "dropped": 30_000}))).await?.ok()?;
    refused(tenant.post(THINGS, &object("things", json!({"kept": 30_000}))).await?, 422)?;
    check_peak(&server)
}

#[tokio::test]
async fn a_document_is_refused_only_once_its_text_is_too_large() -> Result<()> {
    let (server, tenant) = start().await?;
    let version = |at: usize, description: &str| {
        let fields = Map::from_iter((0..40).map(|at| (format!("f{at}"), json!({"type": "string"}))));
        let schema = json!({"type": "object", "description": description, "properties": fields});
        json!({"name": format!("v{}", at + 1), "served": true, "storage": at == 0, "schema": {"openAPIV3Schema": schema}})
    };
    let define = async |plural: String, description: &str| {
        let mut versioned = crd(&plural, json!({}));
        versioned["spec"]["versions"] = (0..64).map(|at| version(at, description)).collect();
        establish(&tenant, &versioned).await
    };
    for at in 0..3 {
        define(format!("small{at}s"), "").await?;
    }
    assert!(tenant.get("/openapi/v2").await?.ok()?["definitions"]["com.example.v64.SMALL2S"].is_object());
    for at in 0..7 {
        define(format!("large{at}s"), &"a".repeat(20_000)).await?;
    }
    refused(tenant.get("/openapi/v2").await?, 413)?;
    tenant.get("/openapi/v3/apis/example.com/v1").await?.ok()?;
    check_peak(&server)
}

#[tokio::test]
async fn policies_that_outgrow_the_cache_refuse_only_their_own_workspace() -> Result<()> {
    let (server, tenant) = start().await?;
    let policies = format!("{ADMISSION}/validatingadmissionpolicies");
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}]);
    let add = async |client: &Client, name: &str, expression: String| {
        let spec = json!({"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": expression}]});
        client.post(&policies, &json!({"metadata": {"name": name}, "spec": spec})).await?.ok()?;
        let binding = json!({"metadata": {"name": name}, "spec": {"policyName": name, "validationActions": ["Deny"]}});
        client.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &binding).await?.ok()
    };
    add(&server.admin(), "small", "true".into()).await?;
    for at in 0..12 {
        add(&tenant, &format!("p{at}"), format!("[{}].size() > {at}", "-object.a,".repeat(9000))).await?;
    }
    refused(tenant.post(CONFIG_MAPS, &config_map("a")).await?, 429)?;
    server.admin().post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    for at in 2..12 {
        tenant.delete(&format!("{policies}/p{at}")).await?.ok()?;
    }
    tenant.post(CONFIG_MAPS, &config_map("a")).await?.ok()?;
    check_peak(&server)
}

#[tokio::test]
async fn large_roles_grant_their_rights_and_are_never_all_held_at_once() -> Result<()> {
    let (server, tenant) = start().await?;
    for name in ["a", "b", "c", "d"] {
        let rule =
            json!({"verbs": ["get"], "apiGroups": [""], "resources": ["secrets"], "resourceNames": vec![name; 30_000]});
        let role = json!({"metadata": {"name": name}, "rules": [rule, rule]});
        tenant.post("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role).await?.ok()?;
        tenant.post(CLUSTER_ROLE_BINDINGS, &role_binding(name, name, "bob")).await?.ok()?;
    }
    let_in(&tenant, "bob").await?;
    let bob = tenant.with_token(server.token("bob")?)?;
    bob.get(&format!("{SECRETS}/d")).await?.expect(404)?;
    bob.get(&format!("{SECRETS}/e")).await?.expect(403)?;
    let review = json!({"spec": {"namespace": "default"}});
    let answer = bob.post("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", &review).await?.ok()?;
    assert_eq!(answer["status"]["incomplete"], true);
    assert!(answer["status"]["evaluationError"].text().contains("--memory-limit"));
    check_peak(&server)
}
