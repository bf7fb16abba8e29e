//! A command that would do a part of its work fails, unless the user has asked for the part.

use warren_harness::eventually;

use super::*;
use crate::shards::pair::Pair;

#[tokio::test]
async fn a_backup_that_would_lack_another_shards_workspace_fails() -> Result<()> {
    let (pair, files) = (Pair::start().await?, Files::new());
    let org = pair.workspace(&pair.top(), "org", "root").await?;
    pair.workspace(&org.client, "far", "other").await?;
    let file = files.save("archive", "yesterday's");
    for path in ["root", "root:org"] {
        let said = refusal(&pair.root, &format!("backup {path} -o {file}")).await;
        assert!(said.contains("root:org:far") && said.contains("--allow-partial"), "{said}");
    }
    assert_eq!(std::fs::read_to_string(&file)?, "yesterday's");
    org.client.get("/archive").await?.expect(409)?;
    let said = run(&pair.root, &format!("backup root:org -o {file} --allow-partial")).await?;
    assert!(said.contains("Skipped root:org:far"), "{said}");

    // It may fill a free place, but what it lacks would be lost from a tree that it replaces.
    let single = warren().start().await?;
    run(&single, &format!("restore {file} root:org")).await?;
    workspace(&single.admin().workspace("root:org"), "far").await?;
    assert!(refusal(&single, &format!("restore {file} root:org --replace")).await.contains("would lack root:org:far"));
    run(&single, &format!("restore {file} root:org --replace --allow-partial")).await.map(drop)
}

#[tokio::test]
async fn an_archive_whose_original_may_be_on_another_shard_becomes_a_clone() -> Result<()> {
    let (pair, files) = (Pair::start().await?, Files::new());
    let far = pair.workspace(&pair.top(), "far", "other").await?;
    let (team, file) = (pair.workspace(&far.client, "team", "other").await?, files.save("archive", ""));
    std::fs::write(&file, team.client.get("/archive").await?.expect(200)?.body)?;
    assert!(run(&pair.root, &format!("restore {file} root:twin")).await?.contains("as a clone"));
    assert_ne!(cluster_name(&pair.top().workspace("root:twin")).await?, team.cluster);

    far.client.delete(&format!("{WORKSPACES}/team")).await?.ok()?;
    until_gone(&far.client, &format!("{WORKSPACES}/team")).await?;
    eventually("the same cluster at a new path", async || {
        run(&pair.root, &format!("restore {file} root:heir --original-is-gone --replace")).await?;
        ensure!(cluster_name(&pair.top().workspace("root:heir")).await? == team.cluster);
        Ok(())
    })
    .await
}

/// Warren stands in for kcp. Its admin may not list the home workspaces.
#[tokio::test]
async fn an_import_that_would_skip_something_fails() -> Result<()> {
    let (source, target, files) = (warren().start().await?, warren().start().await?, Files::new());
    workspace(&source.admin(), "team").await?;
    let (import, file) = (format!("import --into {}", target.kubeconfig().display()), files.save("archive", ""));
    for arguments in [&import, &format!("import -o {file}")] {
        let said = refusal(&source, arguments).await;
        assert!(said.contains("Cannot import home workspaces") && said.contains("--allow-partial"), "{said}");
    }
    assert_eq!(std::fs::read(&file)?, b"");
    target.admin().get(&format!("{WORKSPACES}/team")).await?.expect(404)?;
    assert!(run(&source, &format!("{import} --allow-partial")).await?.contains("Skipped home workspaces"));
    target.admin().get(&format!("{WORKSPACES}/team")).await?.ok().map(drop)
}

#[tokio::test]
async fn a_restore_that_may_not_write_all_of_an_archive_fails() -> Result<()> {
    let (source, target, files) = (warren().start().await?, warren().start().await?, Files::new());
    let (role, file) = (role_binding("own", "cluster-admin", "ann"), files.save("archive", ""));
    master(&source).await?.workspace("system:admin").post(CLUSTER_ROLE_BINDINGS, &role).await?.ok()?;
    run(&source, &format!("backup root -o {file}")).await?;
    assert!(refusal(&target, &format!("restore {file} root")).await.contains("only system:masters may write there"));
    run(&target, &format!("restore {file} root --context shard-base")).await?;
    master(&target).await?.workspace("system:admin").get(&format!("{CLUSTER_ROLE_BINDINGS}/own")).await?.ok().map(drop)
}

#[tokio::test]
async fn crd_puller_fails_if_it_cannot_read_all_that_it_was_asked_for() -> Result<()> {
    let cluster = Mock::start(|_, path, _| match path {
        "/apis" => json!({"groups": [{"name": "down.example.com", "versions": [{"version": "v1"}]}]}),
        "/api/v1" => json!({"resources": []}),
        _ => Value::Null,
    });
    let (cluster, files) = (cluster.await?, Files::new());
    let access = json!({"server": cluster.url, "certificate-authority": files.save("ca.crt", &cluster.authority)});
    let pull =
        format!("target/release/warren crd-puller {}", files.flag("kubeconfig", single_context(access, json!({}))));
    let said = format!("{:#}", shell(files.0.path(), &pull).await.expect_err("a group is missing"));
    assert!(said.contains("down.example.com") && said.contains("--resources"), "{said}");
    Ok(())
}
