//! Every route and verb, tried by those who should get nowhere, against the checked-in outcomes in `grid.txt`.
//!
//! Routes come from each view's discovery, so a new one changes the grid. `UPDATE_GRID=1` rewrites it for review.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;
use warren_harness::{Client, JSON, Method};

use crate::sharing::cached::catalog;
use crate::sharing::flat::flat_url;
use crate::sharing::{accept, bind, claim, provider};
use crate::support::{TYPES, WORKSPACES, api_resources, grant, master, settled, tenancy, until, warren, workspace};

const CACHE: &str = "/services/cache";
const PATHS: [&str; 11] = [
    "/api",
    "/api/v1",
    "/apis",
    "/explain",
    "/openapi/v2",
    "/openapi/v3",
    "/metrics",
    "/version",
    "/readyz",
    "/usage",
    "/unknown",
];

/// A verb, its method and its URL.
type Probe = (&'static str, Method, String);

async fn routes(master: &Client) -> Result<BTreeMap<String, Vec<Probe>>> {
    let on_path = |path: &str| vec![("get", Method::GET, path.into()), ("post", Method::POST, path.into())];
    let mut routes: BTreeMap<_, _> = PATHS.iter().map(|path| (path.to_string(), on_path(path))).collect();
    for (prefix, resource) in api_resources(master).await? {
        let name = resource["name"].as_str().unwrap();
        let namespace = if resource["namespaced"] == true { "/namespaces/default" } else { "" };
        let (plural, subresource) = name.split_at(name.find('/').unwrap_or(name.len()));
        let (all, one) =
            (format!("{prefix}{namespace}/{plural}"), format!("{prefix}{namespace}/{plural}/x{subresource}"));
        let mut probes = vec![
            ("get", Method::GET, one.clone()),
            ("create", Method::POST, if subresource.is_empty() { all.clone() } else { one.clone() }),
            ("update", Method::PUT, one.clone()),
            ("patch", Method::PATCH, one.clone()),
            ("delete", Method::DELETE, one),
        ];
        if subresource.is_empty() {
            // The options are invalid, so that an allowed watch ends at once.
            let watch = format!("{prefix}/{plural}?watch=true&limit=x");
            probes.extend([
                ("list", Method::GET, all.clone()),
                ("watch", Method::GET, watch),
                ("deletecollection", Method::DELETE, all),
            ]);
        }
        let group = prefix.split('/').nth(2).filter(|_| prefix.starts_with("/apis/"));
        routes.insert(group.map_or(name.into(), |group| format!("{group}/{name}")), probes);
    }
    Ok(routes)
}

/// The verbs that get past authorization. The body is not JSON, so nothing is written.
async fn passed(client: &Client, probes: &[Probe]) -> Result<String> {
    let answers =
        try_join_all(probes.iter().map(|(_, method, url)| client.request(method.clone(), url).body(JSON, "{").send()))
            .await?;
    let verbs: Vec<&str> =
        probes.iter().zip(answers).filter(|(_, answer)| answer.status != 403).map(|(probe, _)| probe.0).collect();
    Ok(if verbs.is_empty() { "-".into() } else { verbs.join(",") })
}

#[tokio::test]
async fn outsiders_get_what_the_grid_says() -> Result<()> {
    let server =
        warren().user("stranger", &[]).user("rival", &[]).flags(["--feature-gates=CacheAPIs=true"]).start().await?;
    let root = server.admin();
    let (offering, export) = provider(&root, "provider").await?;
    let victim = bind(&workspace(&root, "victim").await?, "provider").await?;
    let claims = json!([{"resource": "secrets", "verbs": ["*"]}]);
    claim(&offering, claims.clone()).await?;
    accept(&root.workspace(&victim), claims).await?;
    let (_, replicas) = catalog(&root, "catalog").await?;
    let reader = bind(&workspace(&root, "reader").await?, "catalog").await?;
    root.post(TYPES, &tenancy("WorkspaceType", "new", json!({"initializer": true}))).await?.ok()?;
    root.post(WORKSPACES, &tenancy("Workspace", "new", json!({"type": {"name": "new"}}))).await?.ok()?;
    let new = until(&root, &format!("{WORKSPACES}/new"), |found| found["spec"]["cluster"].is_string()).await?;

    // Both have every right at home, and the account has a namesake in the victim's workspace.
    let theirs = workspace(&root, "rival").await?;
    for (place, user) in [
        (&theirs, "rival"),
        (&theirs, "system:serviceaccount:default:default"),
        (&root.workspace(&victim), "system:serviceaccount:default:default"),
    ] {
        grant(place, user, json!({"verbs": ["*"], "nonResourceURLs": ["*"]})).await?;
        grant(place, user, json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]})).await?;
    }
    let token = theirs.post("/api/v1/namespaces/default/serviceaccounts/default/token", &json!({})).await?.ok()?;
    let account = root.with_token(token["status"]["token"].as_str().unwrap())?;
    let actors = [root.without_token(), server.user("stranger")?, server.user("rival")?, account];
    settled(&server).await?;

    let master = master(&server).await?;
    let views = [
        ("the rival's own workspace, as a control", "/clusters/root:rival".to_owned()),
        ("another tenant's workspace", "/clusters/root:victim".into()),
        ("the same, by its name", format!("/clusters/{victim}")),
        ("root", "/clusters/root".into()),
        ("system:admin", "/clusters/system:admin".into()),
        ("all clusters", "/clusters/*".into()),
        ("an export, all consumers", format!("{export}/*")),
        ("an export, one consumer", format!("{export}/{victim}")),
        ("an export, flat", flat_url(&export)),
        ("a consumer's schemas", format!("/services/apiresourceschema/{victim}/clusters/*")),
        ("a provider's cached objects", format!("{replicas}/{reader}")),
        ("the cache server", format!("{CACHE}/shards/*/clusters/*")),
        ("an initializer, all clusters", "/services/initializingworkspaces/root:new/clusters/*".into()),
        (
            "an initializer, one cluster",
            format!("/services/initializingworkspaces/root:new/clusters/{}", new["spec"]["cluster"].as_str().unwrap()),
        ),
        ("a terminator, all clusters", "/services/terminatingworkspaces/root:new/clusters/*".into()),
    ];
    let mut grid =
        "# The verbs that pass for: anonymous | a stranger | another tenant's admin | that tenant's service account\n"
            .to_owned();
    for (title, prefix) in views {
        let mut by_outcome: BTreeMap<String, Vec<String>> = BTreeMap::new();
        // The cache has a workspace's URLs, but no discovery.
        let discovered = if prefix.starts_with(CACHE) { master.workspace("root") } else { master.at(&prefix) };
        for (route, probes) in routes(&discovered).await? {
            let clients = actors.each_ref().map(|actor| actor.at(&prefix));
            by_outcome
                .entry(try_join_all(clients.iter().map(|client| passed(client, &probes))).await?.join(" | "))
                .or_default()
                .push(route);
        }
        writeln!(grid, "\n## {title}")?;
        for (outcome, routes) in by_outcome {
            writeln!(grid, "{outcome}")?;
            routes.chunks(3).try_for_each(|line| writeln!(grid, "    {}", line.join("  ")))?;
        }
    }
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/e2e/grid.txt");
    if std::env::var_os("UPDATE_GRID").is_some() {
        std::fs::write(file, &grid)?;
    }
    assert!(
        grid == std::fs::read_to_string(file)?,
        "the outcomes changed; run with UPDATE_GRID=1 and review the difference"
    );
    Ok(())
}
