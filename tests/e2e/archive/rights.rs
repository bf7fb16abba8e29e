//! Who may take and restore archives, and what a forged one can do.

use warren_archive_format::{Encoder, Origin};
use warren_harness::Method;
use warren_meta::Key;

use super::*;

fn forge(objects: &BTreeMap<String, Value>, top: &str) -> Vec<u8> {
    let mut encoder =
        Encoder::new(Origin { path: "root:ann:app".into(), cluster: top.into(), created: "".into(), workspace: None });
    objects.iter().for_each(|(key, object)| encoder.object(&Key::decode(key).unwrap(), object.to_string().as_bytes()));
    encoder.finish()
}

/// The last line of the answer.
pub(super) async fn restore(parent: &Client, name: &str, archive: Vec<u8>) -> Result<String> {
    let answer = parent.request(Method::POST, &format!("/archive?name={name}")).body("", archive).send().await?;
    Ok(answer.text().lines().last().unwrap_or_default().into())
}

#[tokio::test]
async fn a_tenant_needs_the_right_and_gains_nothing_by_forging() -> Result<()> {
    let (server, files) = (warren().user("ann", &[]).flags(["--memory-limit=256Mi"]).start().await?, Files::new());
    let root = server.admin();
    let victim = organization(&root).await?;
    let ann = hand_over(&server, &workspace(&root, "ann").await?, "ann").await?;
    let app = workspace(&ann, "app").await?;
    app.get("/archive").await?.expect(403)?;
    let rule = |verb| json!({"verbs": [verb], "apiGroups": ["warren.io"], "resources": ["archives"], "resourceNames": ["root:ann"]});
    let_in(&root, "ann").await?;
    grant(&root, "ann", rule("backup")).await?;
    ann.workspace("root:org").get("/archive").await?.expect(403)?;
    let file = files.save("app", "");
    std::fs::write(&file, app.get("/archive").await?.expect(200)?.body)?;
    let own = objects(&file)?;
    let top = cluster_name(&app).await?;
    assert!(restore(&ann, "copy", forge(&own, &top)).await?.contains("has not been granted"));
    grant(&root, "ann", rule("restore")).await?;
    assert!(restore(&ann.workspace("root:org"), "copy", forge(&own, &top)).await?.contains("Forbidden"));

    let binding = victim.get(&format!("{BINDINGS}/widgets")).await?.ok()?;
    let (theirs, identity) =
        (cluster_of(&binding), binding["status"]["boundResources"][0]["schema"]["identityHash"].text());
    let widget = victim.get(&format!("{WIDGETS}/first")).await?.ok()?;
    let workspaces =
        own.keys().find_map(|key| key.contains("apibindings.apis.kcp.io//tenancy").then(|| &own[key])).unwrap();
    let tenancy = workspaces["status"]["boundResources"][0]["schema"]["identityHash"].text();
    let grabbing = root.workspace("root:org").get(&format!("{WORKSPACES}/tenant")).await?.ok()?;
    let role = root.get("/apis/rbac.authorization.k8s.io/v1/clusterroles").await?.ok()?["items"][0].take();
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": role["metadata"]});
    let bushy = json!({"data": vec![json!({"": 0}); 20_000]});
    for (key, object, cause) in [
        (format!("{top}/configmaps/default/bushy"), &bushy, "a line of the archive takes more than"),
        (format!("{theirs}/widgets.example.com:{identity}/default/first"), &widget, "outside the archive's tree"),
        (
            format!("system:admin/clusterroles.rbac.authorization.k8s.io//{}", role.name()),
            &role,
            "outside the archive's tree",
        ),
        (format!("{top}/workspaces.tenancy.kcp.io:{tenancy}//tenant"), &grabbing, "its cluster is not in the archive"),
        (format!("{top}/apibindings.apis.kcp.io//widgets"), &binding, "no permission to bind"),
        (format!("{top}/widgets.example.com:{identity}/default/first"), &widget, "does not bind its resource"),
    ] {
        let mut forged = own.clone();
        forged.insert(key, object.clone());
        let answer = restore(&ann, "copy", forge(&forged, &top)).await?;
        assert!(answer.contains(cause), "{cause}: {answer}");
        ann.get(&format!("{WORKSPACES}/copy")).await?.expect(404)?;
    }

    // An export with another's identity gets one of its own, and a limit that the archive lifts stays.
    let mut forged = own.clone();
    let export = root.workspace("root:org:provider").get(&format!("{EXPORTS}/widgets")).await?.ok()?;
    forged.insert(format!("{top}/apiexports.apis.kcp.io//widgets"), export);
    forged.values_mut().for_each(|object| object.set_annotation("warren.io/max-bytes", "0"));
    let answer = restore(&ann, "copy", forge(&forged, &top)).await?;
    assert!(answer.contains("restored"), "{answer}");
    let copy = ann.workspace("root:ann:copy");
    assert_ne!(copy.get(&format!("{EXPORTS}/widgets")).await?.ok()?["status"]["identityHash"], identity);
    assert_eq!(copy.get(LOGICAL_CLUSTER).await?.ok()?.annotation("warren.io/max-bytes"), None);
    assert_eq!(served(&root, "root:org:provider").await?, json!([widget]));
    Ok(())
}
