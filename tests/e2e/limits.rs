//! The limits of docs/limits.md, each from just under it and from far over it, on a server whose memory is capped.

mod admission;
mod durations;
mod identity;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;
use warren_harness::{Client, JSON, JSON_PATCH, MERGE_PATCH, Method, Response, Server};
use warren_meta::Object;

use crate::support::*;

const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
const THINGS: &str = "/apis/example.com/v1/things";

/// The request of size `under` succeeds. That of size `over` is refused with these words.
async fn check(words: &str, [under, over]: [usize; 2], ask: impl AsyncFn(usize) -> Result<Response>) -> Result<()> {
    ask(under).await.and_then(Response::ok).with_context(|| format!("{words:?} at {under}"))?;
    let refusal = ask(over).await.with_context(|| format!("{words:?} at {over}"))?;
    let is_named = refusal.status >= 400 && refusal.json()?["kind"] == "Status" && refusal.text().contains(words);
    if is_named { Ok(()) } else { Err(refusal.unexpected().context(format!("{words:?} at {over}"))) }
}

/// With the time capped too.
async fn try_out(client: &Client, method: Method, path: &str, media: &str, body: impl ToString) -> Result<Response> {
    client.request(method, &format!("{path}?dryRun=All&timeout=50s")).body(media, body.to_string()).send().await
}

async fn create(client: &Client, path: &str, object: Value) -> Result<Response> {
    try_out(client, Method::POST, path, JSON, object).await
}

fn many(count: usize, each: impl Fn(usize) -> Value) -> Value {
    (0..count).map(each).collect()
}

fn crd(schema: Value) -> Value {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let names = json!({"plural": "things", "kind": "Thing"});
    json!({"metadata": {"name": "things.example.com"}, "spec": {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]}})
}

fn with_spec(spec: Value) -> Value {
    crd(json!({"type": "object", "properties": {"spec": spec}}))
}

fn with_rules(rules: impl IntoIterator<Item = String>) -> Value {
    json!({"type": "string", "x-kubernetes-validations": Value::from_iter(rules.into_iter().map(|rule| json!({"rule": rule})))})
}

fn thing(spec: impl std::fmt::Display) -> String {
    format!(r#"{{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {{"name": "t"}}, "spec": {spec}}}"#)
}

#[tokio::test]
async fn of_requests() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    establish(client, &crd(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}))).await?;
    let post = async |path, media, body: String| try_out(client, Method::POST, path, media, body).await;

    let padded = async |bytes| post(THINGS, JSON, thing(" ".repeat(bytes) + "1")).await;
    check("limit is 3145728", [(3 << 20) - 100, 30 << 20], padded).await?;
    for media in [JSON, "application/yaml"] {
        let nested = async |levels| post(THINGS, media, thing("[".repeat(levels) + &"]".repeat(levels))).await;
        check("120", [118, 100_000], nested).await?;
    }
    let stored = async |bytes| post(THINGS, JSON, thing(json!("x".repeat(bytes)))).await;
    check("1540096", [1_539_000, 3_000_000], stored).await?;
    let named = async |bytes| create(client, ROLES, json!({"metadata": {"name": "r".repeat(bytes)}})).await;
    check("1024 bytes", [1024, 100_000], named).await?;
    let annotated = |bytes| json!({"metadata": {"name": "r", "annotations": {"a": "x".repeat(bytes)}}});
    check("262144", [262_000, 1_400_000], async |bytes| create(client, ROLES, annotated(bytes)).await).await?;
    let selected = async |terms| client.get(&format!("{ROLES}?labelSelector={}", vec!["a"; terms].join(","))).await;
    check("256", [256, 30_000], selected).await?;

    client.request(Method::POST, THINGS).body(JSON, thing(json!({"a": "x".repeat(100_000)}))).send().await?.ok()?;
    let patch = async |operations| try_out(client, Method::PATCH, &format!("{THINGS}/t"), JSON_PATCH, operations).await;
    let (test, copy) = (
        json!({"op": "test", "path": "/kind", "value": "Thing"}),
        json!({"op": "copy", "from": "/spec/a", "path": "/spec/b"}),
    );
    check("10000", [10_000, 60_000], async |count| patch(many(count, |_| test.clone())).await).await?;
    check("3145728", [31, 10_000], async |count| patch(many(count, |_| copy.clone())).await).await?;

    let long = json!({"op": "add", "path": "/spec/list", "value": vec![0; 100_000]});
    let shift = |at| if at == 0 { long.clone() } else { json!({"op": "remove", "path": "/spec/list/0"}) };
    check("5000000 steps", [40, 10_000], async |count| patch(many(count, shift)).await).await?;
    // A ServiceAccount with a name, and this many empty references to Secrets.
    let packed = async |count: usize| {
        let mut body = b"k8s\0\x12".to_vec();
        prost::encode_length_delimiter(5 + 2 * count, &mut body)?;
        body.extend([b"\x0a\x03\x0a\x01a".to_vec(), b"\x12\0".repeat(count)].concat());
        let request = client.request(Method::POST, "/api/v1/namespaces/default/serviceaccounts?dryRun=All");
        request.body("application/vnd.kubernetes.protobuf", body).send().await
    };
    check("500000 messages", [499_000, 1_500_000], packed).await?;
    let unknown = Map::from_iter((0..5000).map(|at| (format!("{at:0500}"), json!(1))));
    let warned =
        create(client, ROLES, json!({"metadata": {"name": "r"}, "rules": [], "aggregationRule": unknown})).await?;
    assert!((1..=32 << 10).contains(&warned.headers.get_all("warning").iter().map(|text| text.len()).sum::<usize>()));

    let token = async |bytes| client.with_token(&"t".repeat(bytes))?.get(ROLES).await?.expect(401);
    assert!(!token(65_536).await?.text().contains("65536") && token(200_000).await?.text().contains("65536 bytes"));
    let headed = async |bytes| {
        let (header, mut start) = (format!("X-Long: {}\r\n", "x".repeat(bytes)), [0; 12]);
        client.begin(Method::GET, ROLES, &header).await?.read_exact(&mut start).await?;
        anyhow::Ok(start)
    };
    assert_eq!(&headed(250_000).await?, b"HTTP/1.1 200");
    // The server may hang up before the client has sent it all.
    assert!(headed(2 << 20).await.ok().is_none_or(|start| &start == b"HTTP/1.1 431"));

    for number in 0..64 {
        client.post(CONFIG_MAPS, &sized(&format!("m{number:02}"), 1_000_000)).await?.ok()?;
    }
    check("33554432", [32, 64], async |count| client.get(&format!("{CONFIG_MAPS}?pretty=true&limit={count}")).await)
        .await
}

/// HTTP/2 tells the client the limit, and further requests wait there.
#[tokio::test]
async fn of_streams_on_a_connection() -> Result<()> {
    let server = capped(warren()).await?;
    let client = server.admin().on_one_connection();
    let mut watches = Vec::new();
    for _ in 0..1000 {
        watches.push(client.watch(&format!("{CONFIG_MAPS}?fieldSelector=metadata.name%3Da")).await?);
    }
    let mut further = std::pin::pin!(client.get(CONFIG_MAPS));
    let elsewhere = async {
        for _ in 0..20 {
            server.admin().get(CONFIG_MAPS).await?.ok()?;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        biased;
        answer = &mut further => anyhow::bail!("a further request got {}", answer?.status),
        served = elsewhere => served?,
    }
    drop(watches);
    further.await?.ok().map(drop)
}

#[tokio::test]
async fn of_schemas() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    let define = async |spec| create(client, CRDS, with_spec(spec)).await;

    let versions = async |count| {
        let mut crd = crd(json!({"type": "object"}));
        let schema = crd["spec"]["versions"][0]["schema"].take();
        let version =
            |at| json!({"name": format!("v{}", at + 1), "served": true, "storage": at == 0, "schema": schema});
        crd["spec"]["versions"] = many(count, version);
        create(client, CRDS, crd).await
    };
    check("at most 64", [64, 5000], versions).await?;
    let columns = async |count| {
        let mut crd = crd(json!({"type": "object"}));
        let column = |at| json!({"name": format!("c{at}"), "type": "string", "jsonPath": ".spec"});
        crd["spec"]["versions"][0]["additionalPrinterColumns"] = many(count, column);
        create(client, CRDS, crd).await
    };
    check("at most 100", [100, 10_000], columns).await?;
    let column_path = async |bytes: usize| {
        let mut crd = crd(json!({"type": "object"}));
        let column = json!({"name": "c", "type": "string", "jsonPath": format!(".{}", "a".repeat(bytes - 1))});
        crd["spec"]["versions"][0]["additionalPrinterColumns"] = json!([column]);
        create(client, CRDS, crd).await
    };
    check("1024 bytes", [1024, 1_000_000], column_path).await?;
    let short_names = async |count| {
        let mut crd = crd(json!({"type": "object"}));
        crd["spec"]["names"]["shortNames"] = many(count, |at| format!("s{at}").into());
        create(client, CRDS, crd).await
    };
    check("at most 100", [100, 100_000], short_names).await?;
    let nested =
        |levels| (0..levels).fold(json!({"type": "string"}), |inner, _| json!({"type": "array", "items": inner}));
    check("schema depth limit", [62, 110], async |levels| define(nested(levels)).await).await?;
    let wide = |nodes| json!({"type": "string", "allOf": many(nodes, |_| json!({}))});
    check("schema size limit", [99_000, 400_000], async |nodes| define(wide(nodes)).await).await?;
    let pattern = async |text: String| define(json!({"type": "string", "pattern": text})).await;
    check("pattern size limit", [16 << 10, 1 << 20], async |bytes| pattern("a".repeat(bytes)).await).await?;
    check("compiled pattern size limit", [10, 2000], async |count| pattern("a{1000}".repeat(count)).await).await?;
    check("invalid repeat count", [1, 3], async |levels| {
        pattern("(".repeat(levels) + "a" + &"){1000}".repeat(levels)).await
    })
    .await?;

    let long = |at: usize, bytes: usize| format!("self != '{at}{}'", "a".repeat(bytes - 11));
    check("expression size limit", [100_000, 500_000], async |bytes| define(with_rules([long(0, bytes)])).await)
        .await?;
    let together = async |count| define(with_rules((0..count).map(|at| long(at % 10, 52_000 + at)))).await;
    check("for all expressions", [10, 25], together).await?;
    let deep = async |levels| define(with_rules(["!(".repeat(levels) + "self == ''" + &")".repeat(levels)])).await;
    check("expression depth limit", [120, 20_000], deep).await?;
    let estimated = async |items: usize| {
        let rules = json!([{"rule": "self.all(a, self.all(b, a != b))"}]);
        define(json!({"type": "array", "maxItems": items, "items": {"type": "integer"}, "x-kubernetes-validations": rules})).await
    };
    check("exceeds budget", [1000, 1_000_000], estimated).await?;
    let all_estimated = async |count: usize| {
        let rules = many(count, |at| json!({"rule": format!("self.all(a, self.all(b, a != {at}))")}));
        define(
            json!({"type": "array", "maxItems": 1000, "items": {"type": "integer"}, "x-kubernetes-validations": rules}),
        )
        .await
    };
    check("entire OpenAPIv3 schema exceeds budget", [10, 100], all_estimated).await
}

#[tokio::test]
async fn of_all_the_patterns_of_a_schema() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    // Each counts as 12 MiB for its classes that ignore case, though it compiles quickly.
    let pattern = |at: usize| json!({"pattern": format!("(?i){at}{}", "[\u{4e00}-\u{4eff}]".repeat(96))});
    let define = async |count: usize| {
        create(client, CRDS, with_spec(json!({"type": "string", "allOf": many(count, pattern)}))).await
    };
    check("67108864 bytes for all compiled patterns", [5, 50], define).await
}

#[tokio::test]
async fn of_the_work_on_an_object() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    let costly = json!({"type": "integer", "x-kubernetes-validations": [{"rule": "lists.range(self).all(a, a >= 0)"}]});
    let defaulted = json!({"type": "object", "properties": {"a": {"type": "string", "default": "a".repeat(100_000)}}});
    let list = |items: Value| json!({"type": "array", "maxItems": 100_000, "items": items});
    let properties = json!({"costs": list(costly), "defaults": list(defaulted)});
    establish(client, &with_spec(json!({"type": "object", "properties": properties}))).await?;
    let post = async |spec: Value| try_out(client, Method::POST, THINGS, JSON, thing(spec)).await;

    check("cost limit exceeded", [100_000, 1_000_000_000], async |size| post(json!({"costs": [size]})).await).await?;
    check("cost budget", [10, 10_000], async |rules| post(json!({"costs": vec![100_000; rules]})).await).await?;
    check("added by defaults", [15, 100_000], async |count| post(json!({"defaults": vec![Map::new(); count]})).await)
        .await?;
    let causes = post(json!({"costs": vec!["x"; 50_000]})).await?.expect(422)?.json()?;
    assert!(causes["details"]["causes"].as_array().unwrap().len() <= 200);
    Ok(())
}

#[tokio::test]
async fn of_workspaces() -> Result<()> {
    let server = capped(warren().flags(["--feature-gates=WorkspaceAuthentication=true"])).await?;
    let client = &server.admin();
    let mut deepest = client.clone();
    for _ in 1..64 {
        deepest = workspace(&deepest, "w").await?;
    }
    let refusal = deepest.post(WORKSPACES, &tenancy("Workspace", "w", json!({}))).await?;
    assert!(refusal.status >= 400 && refusal.text().contains("64"), "{}", refusal.text());

    let issuers = async |count| {
        let issuer = |at| json!({"issuer": {"url": format!("https://{at}.invalid"), "audiences": ["a"]}, "claimMappings": {"username": {"claim": "sub", "prefix": ""}}});
        let configuration = tenancy("WorkspaceAuthenticationConfiguration", "c", json!({"jwt": many(count, issuer)}));
        create(client, "/apis/tenancy.kcp.io/v1alpha1/workspaceauthenticationconfigurations", configuration).await
    };
    check("64", [64, 5000], issuers).await?;
    let configurations =
        |count| json!({"authenticationConfigurations": many(count, |at| json!({"name": format!("c{at}")}))});
    check("16", [16, 5000], async |count| {
        create(client, TYPES, tenancy("WorkspaceType", "t", configurations(count))).await
    })
    .await?;

    let export = async |field: &str, entries: Value| {
        let export = json!({"apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIExport", "metadata": {"name": "e"}, "spec": {field: entries}});
        create(client, EXPORTS, export).await
    };
    let resource = |at| json!({"group": "a.io", "name": format!("r{at}"), "schema": format!("v1.r{at}.a.io"), "storage": {"crd": {}}});
    check("at most 1000", [1000, 10_000], async |count| export("resources", many(count, resource)).await).await?;
    let claim = |at| json!({"group": "ab.io", "resource": format!("r{at}"), "identityHash": "a", "verbs": ["get"]});
    check("at most 1000", [1000, 10_000], async |count| export("permissionClaims", many(count, claim)).await).await?;
    let aggregate = async |count| {
        let selectors = many(count, |at| json!({"matchLabels": {"part": format!("p{at}")}}));
        create(
            client,
            ROLES,
            json!({"metadata": {"name": "all"}, "aggregationRule": {"clusterRoleSelectors": selectors}}),
        )
        .await
    };
    check("at most 100", [100, 10_000], aggregate).await?;

    for at in 0..200 {
        client.post(TYPES, &tenancy("WorkspaceType", &format!("b{at}"), json!({}))).await?.ok()?;
    }
    client.post(TYPES, &tenancy("WorkspaceType", "derived", json!({}))).await?.ok()?;
    let derived = async |bases| {
        let with = many(bases, |at| json!({"path": "root", "name": format!("b{at}")}));
        client
            .patch(&format!("{TYPES}/derived"), MERGE_PATCH, &json!({"spec": {"extend": {"with": with}}}))
            .await?
            .ok()?;
        create(client, WORKSPACES, tenancy("Workspace", "typed", json!({"type": {"name": "derived"}}))).await
    };
    check("63", [63, 200], derived).await?;
    let binding = async |count| {
        let exports = many(count, |at| json!({"path": "root", "export": format!("e{at}")}));
        let spec = json!({"spec": {"extend": null, "defaultAPIBindings": exports}});
        client.patch(&format!("{TYPES}/derived"), MERGE_PATCH, &spec).await?.ok()?;
        let name = format!("binds-{count}");
        client.post(WORKSPACES, &tenancy("Workspace", &name, json!({"type": {"name": "derived"}}))).await?.ok()?;
        until(client, &format!("{WORKSPACES}/{name}"), |found| found["status"]["conditions"].is_array()).await
    };
    assert!(binding(100).await?["spec"]["cluster"].is_string());
    assert!(binding(1000).await?.to_string().contains("100 default bindings at most"));
    for (path, entry) in [
        (&["defaultAPIBindings"][..], json!({"path": "root", "export": "e"})),
        (&["extend", "with"], json!({"path": "root", "name": "b0"})),
        (&["limitAllowedChildren", "types"], json!({"path": "root", "name": "b0"})),
        (&["limitAllowedParents", "types"], json!({"path": "root", "name": "b0"})),
    ] {
        let listing = async |count| {
            let mut spec = json!({});
            spec.set(path, many(count, |_| entry.clone()));
            create(client, TYPES, tenancy("WorkspaceType", "long", spec)).await
        };
        check("at most 1000", [1000, 1001], listing).await?;
    }
    Ok(())
}

#[tokio::test]
async fn of_the_objects_in_which_the_system_keeps_its_marks() -> Result<()> {
    let server = warren().start().await?;
    let root = server.admin();
    let tenant = workspace(&root, "tenant").await?;
    let paths = [
        (&tenant, LOGICAL_CLUSTER.to_owned()),
        (&root, format!("{WORKSPACES}/tenant")),
        (&root, format!("{BINDINGS}/tenancy.kcp.io")),
    ];
    for (client, path) in &paths {
        check("may have 1048576", [2000, 11_000], async |count| {
            let labels = Value::from_iter((0..count).map(|number| (format!("label-{number}"), "x".repeat(63))));
            let padding = json!({"metadata": {"labels": labels, "annotations": {"padding": "x".repeat(250_000)}}});
            try_out(client, Method::PATCH, path, MERGE_PATCH, padding).await
        })
        .await?;
    }
    Ok(())
}
