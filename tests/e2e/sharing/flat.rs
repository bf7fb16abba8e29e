//! The flat view, request by request. Real operators use it in `clients/flat.rs`.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{APPLY_PATCH, JSON_PATCH, MERGE_PATCH};
use warren_meta::Object;

use super::{accept, bind, claim, provider};
use crate::support::{ALL_WIDGETS, BINDINGS, WIDGETS, example_widget, grant, names, until_gone, warren, workspace};

/// From the base of an export's virtual workspace.
pub fn flat_url(base: &str) -> String {
    base.replace("/apiexport/", "/flat/").replace("/clusters", "")
}

#[tokio::test]
async fn names_are_translated_both_ways_and_never_reach_another_tenant() -> Result<()> {
    let server = warren().user("operator", &[]).user("stranger", &[]).start().await?;
    let root = server.admin();
    let (provider, base) = provider(&root, "provider").await?;
    let claims = json!([{"resource": "events", "verbs": ["*"]}, {"group": "rbac.authorization.k8s.io", "resource": "clusterroles", "verbs": ["*"]}]);
    claim(&provider, claims.clone()).await?;
    let (a, b) = (workspace(&root, "a").await?, workspace(&root, "b").await?);
    let (in_a, in_b) = (bind(&a, "provider").await?, bind(&b, "provider").await?);
    accept(&a, claims).await?;
    let flat = server.user("operator")?.at(&flat_url(&base));
    let listed = flat.get("/api/v1/namespaces").await?.ok()?;
    assert!(names(&listed).is_empty(), "namespaces that hold no Widget are not the provider's business");

    let long = "n".repeat(63);
    a.post("/api/v1/namespaces", &json!({"metadata": {"name": long}})).await?.ok()?;
    let mut widgets = flat.watch(ALL_WIDGETS).await?;
    for (tenant, path) in [(&a, WIDGETS.into()), (&b, WIDGETS.into()), (&a, WIDGETS.replace("default", &long))] {
        tenant.post(&path, &example_widget()).await?.ok()?;
    }
    let mut namespaces = flat
        .watch(&format!("/api/v1/namespaces?resourceVersion={}", listed["metadata"]["resourceVersion"].text()))
        .await?;
    let mut announced = Vec::new();
    for _ in 0..3 {
        announced.push(namespaces.next().await?["object"].name().to_owned());
    }
    for start in [format!("{in_a}-default"), format!("{in_b}-default"), format!("{in_a}-nnn")] {
        let seen = widgets.next().await?["object"].take();
        assert!(seen.namespace().starts_with(&start) && seen.namespace().len() <= 63, "{seen}");
        assert!(announced.iter().any(|name| name == seen.namespace()), "{announced:?}");
        flat.get(&format!("/api/v1/namespaces/{}", seen.namespace())).await?.ok()?;
        flat.put(&format!("{}/first/status", WIDGETS.replace("default", seen.namespace())), &seen).await?.ok()?;
    }

    let (ours, theirs) = (format!("{in_a}-default"), format!("{in_b}-default"));
    let first = format!("{}/first", WIDGETS.replace("default", &ours));
    let test = json!([{"op": "test", "path": "/metadata/namespace", "value": ours}, {"op": "add", "path": "/spec/size", "value": 4}]);
    assert_eq!(flat.patch(&first, JSON_PATCH, &test).await?.ok()?.namespace(), ours);
    let mut applied = example_widget();
    applied["metadata"]["namespace"] = theirs.clone().into();
    flat.patch(&format!("{first}?fieldManager=x&force=true"), APPLY_PATCH, &applied).await?.expect(400)?;
    flat.patch(&first, MERGE_PATCH, &json!({"metadata": {"namespace": theirs}})).await?.expect(400)?;
    assert_eq!(a.get(&format!("{WIDGETS}/first")).await?.ok()?["spec"]["size"], 4);
    assert_eq!(b.get(&format!("{WIDGETS}/first")).await?.ok()?["spec"]["size"], 3);
    assert_eq!(
        names(&flat.get(&format!("{ALL_WIDGETS}?fieldSelector=metadata.namespace%3D{theirs}")).await?.ok()?),
        ["first"]
    );

    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let role = flat.post(roles, &json!({"metadata": {"name": format!("{in_a}-reader")}})).await?.ok()?;
    flat.post(roles, &json!({"metadata": {"name": format!("{in_b}-reader")}})).await?.expect(403)?;
    assert_eq!(a.get(&format!("{roles}/reader")).await?.ok()?.uid(), role.uid());
    assert_eq!(
        names(&flat.get(&format!("{roles}?fieldSelector=metadata.name%3D{}", role.name())).await?.ok()?),
        [role.name()]
    );
    let owner =
        json!({"apiVersion": role["apiVersion"], "kind": "ClusterRole", "name": role.name(), "uid": role.uid()});
    let event = |namespace: &str, owners: Value| json!({"metadata": {"name": "e", "ownerReferences": owners}, "involvedObject": {"namespace": namespace, "name": "first"}});
    flat.post(&format!("/api/v1/namespaces/{ours}/events"), &event(&ours, json!([owner]))).await?.ok()?;
    flat.post(&format!("/api/v1/namespaces/{theirs}/events"), &event(&theirs, json!([]))).await?.expect(403)?;
    let stored = a.get("/api/v1/namespaces/default/events/e").await?.ok()?;
    assert_eq!(
        [&stored["involvedObject"]["namespace"], &stored["metadata"]["ownerReferences"][0]["name"]],
        ["default", "reader"]
    );
    assert_eq!(
        names(&flat.get(&format!("/api/v1/events?fieldSelector=involvedObject.namespace%3D{ours}")).await?.ok()?),
        ["e"]
    );
    flat.get(&format!("/api/v1/namespaces/{ours}/secrets/any")).await?.expect(404)?;

    // Its own workspace is open to the operator as far as RBAC there says.
    let leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    flat.get(leases).await?.expect(403)?;

    grant(
        &provider,
        "operator",
        json!({"verbs": ["*"], "apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}),
    )
    .await?;
    flat.post(leases, &json!({"metadata": {"name": "leader"}})).await?.ok()?;
    provider.get(&format!("{leases}/leader")).await?.ok()?;

    b.delete(&format!("{BINDINGS}/provider")).await?.ok()?;
    assert_eq!(namespaces.until(|event| event["type"] == "DELETED").await?["object"].name(), theirs);
    until_gone(&b, &format!("{BINDINGS}/provider")).await?;
    let gone = WIDGETS.replace("default", &theirs);
    assert!(names(&flat.get(&gone).await?.ok()?).is_empty());
    flat.post(&gone, &example_widget()).await?.expect(404)?;
    for path in [first, format!("{gone}/first"), leases.into()] {
        let refusal = server.user("stranger")?.at(&flat_url(&base)).get(&path).await?.expect(403)?.text();
        assert!(refusal.contains("cannot get resource") || refusal.contains("cannot list resource"), "{refusal}");
    }
    Ok(())
}
