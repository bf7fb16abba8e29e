//! A finalizer stands for something outside the server. No restore skips one, or makes a second owner of that thing.

use super::*;

const FINALIZER: &str = "example.com/database";
const NAMESPACES: &str = "/api/v1/namespaces";

fn held(mut object: Value) -> Value {
    object.add_finalizer(FINALIZER);
    object
}

async fn let_go(client: &Client, path: &str) -> Result<()> {
    client.patch(path, MERGE_PATCH, &json!({"metadata": {"finalizers": null}})).await?.ok()?;
    until_gone(client, path).await
}

#[tokio::test]
async fn a_newer_object_with_a_finalizer_is_deleted_in_the_ordinary_way() -> Result<()> {
    let (mut server, files) = (warren().start().await?, Files::new());
    let (tenant, file) = (organization(&server.admin()).await?, files.save("archive", ""));
    run(&server, &format!("backup root:org:tenant -o {file}")).await?;
    let elsewhere = "/apis/example.com/v1/namespaces/newer/widgets";
    tenant.post(NAMESPACES, &json!({"metadata": {"name": "newer"}})).await?.ok()?;
    tenant.post(WIDGETS, &widget("plain", 1)).await?.ok()?;
    let newer = [(WIDGETS, widget("newer", 1)), (elsewhere, widget("newer", 1)), (CONFIG_MAPS, config_map("newer"))];
    for (collection, object) in &newer {
        tenant.post(collection, &held(object.clone())).await?.ok()?;
    }
    run(&server, &format!("restore {file} root:org:tenant --replace")).await?;
    server.restart().await?;

    let seen = served(&server.admin(), "root:org:provider").await?;
    let seen = Vec::from_iter(seen.items().iter().map(|widget| (widget.name(), widget.is_deleting())));
    assert_eq!(seen, [("first", false), ("newer", true), ("newer", true)]);
    let tenant = server.admin().workspace("root:org:tenant");
    for (collection, _) in newer {
        let_go(&tenant, &format!("{collection}/newer")).await?;
    }
    until_gone(&tenant, &format!("{NAMESPACES}/newer")).await
}

#[tokio::test]
async fn a_restore_that_has_no_place_for_an_object_with_a_finalizer_names_it() -> Result<()> {
    let (server, files) = (warren().start().await?, Files::new());
    let (tenant, file) = (organization(&server.admin()).await?, files.save("archive", ""));
    run(&server, &format!("backup root:org -o {file}")).await?;
    let org = server.admin().workspace("root:org");
    let child = workspace(&tenant, "child").await?;
    tenant.delete(&format!("{WIDGETS}/first")).await?.ok()?;
    for place in [&org, &child] {
        bind(place, "root:org:provider", "widgets").await?;
    }
    let cases = [
        (&tenant, "root:org:tenant", "has another object of that name"),
        (&child, "root:org:tenant:child", "lacks its workspace"),
        (&org, "root:org", "lacks its binding or CRD"),
    ];
    for (place, ..) in cases {
        place.post(WIDGETS, &held(widget("first", 2))).await?.ok()?;
    }
    let (restore, first) = (format!("restore {file} root:org --replace"), format!("{WIDGETS}/first"));
    let said = refusal(&server, &restore).await;
    for (place, path, why) in cases {
        let named = format!("default/first in {path} has the finalizer {FINALIZER}, and the archive {why}");
        assert!(said.contains(&named), "{said}");
        assert!(!place.get(&first).await?.ok()?.is_deleting());
        place.delete(&first).await?.ok()?;
        let_go(place, &first).await?;
    }
    run(&server, &restore).await?;
    assert_eq!(tenant.get(&first).await?.ok()?["spec"]["size"], 3);
    Ok(())
}

#[tokio::test]
async fn a_clone_starts_without_status_and_without_controllers_finalizers() -> Result<()> {
    let (server, files) = (warren().start().await?, Files::new());
    let (root, file) = (server.admin(), files.save("archive", ""));
    let bound = organization(&root).await?;
    let custom = workspace(&bound, "custom").await?;
    establish(&custom, &example_crd()).await?;
    let (path, status) = (format!("{WIDGETS}/db"), json!({"status": {"phase": "Ready"}}));
    for (place, endpoint) in [(&bound, path.clone()), (&custom, format!("{path}/status"))] {
        place.post(WIDGETS, &held(widget("db", 2))).await?.ok()?;
        place.patch(&endpoint, MERGE_PATCH, &status).await?.ok()?;
        place.post(CONFIG_MAPS, &held(config_map("claimed"))).await?.ok()?;
        place.post(WIDGETS, &held(widget("leaving", 2))).await?.ok()?;
        place.delete(&format!("{WIDGETS}/leaving")).await?.ok()?;
    }
    run(&server, &format!("backup root:org:tenant -o {file}")).await?;
    run(&server, &format!("restore {file} root:twin")).await?;

    for twin in ["root:twin", "root:twin:custom"].map(|path| root.workspace(path)) {
        let cloned = twin.get(&path).await?.ok()?;
        assert_eq!((&cloned["spec"]["size"], &cloned["status"]), (&json!(2), &Value::Null));
        assert!(!cloned.has_finalizer(FINALIZER));
        assert!(!twin.get(&format!("{CONFIG_MAPS}/claimed")).await?.ok()?.has_finalizer(FINALIZER));
        twin.get(&format!("{WIDGETS}/leaving")).await?.expect(404)?;
    }
    root.delete(&format!("{WORKSPACES}/twin")).await?.ok()?;
    until_gone(&root, &format!("{WORKSPACES}/twin")).await?;

    // In its own place, it is the same object.
    run(&server, &format!("restore {file} root:org:tenant --replace")).await?;
    let original = bound.get(&path).await?.ok()?;
    assert!(original.has_finalizer(FINALIZER) && original["status"] == status["status"], "{original}");
    Ok(())
}
