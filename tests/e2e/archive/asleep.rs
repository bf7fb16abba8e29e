//! Backups and restores of workspaces that sleep.

use super::*;

async fn backup(server: &Server, path: &str) -> Result<BTreeMap<String, Value>> {
    let files = Files::new();
    let file = files.save("archive", "");
    run(server, &format!("backup {path} -o {file}")).await?;
    objects(&file)
}

#[tokio::test]
async fn a_backup_of_sleeping_workspaces_is_whole_and_wakes_none() -> Result<()> {
    for launch in [warren(), warren().own_etcd()] {
        let mut server = launch.flags(["--workspace-idle-time=1h"]).start().await?;
        let tenant = organization(&server.admin()).await?;
        workspace(&tenant, "child").await?.post(CONFIG_MAPS, &config_map("deep")).await?.ok()?;
        settled(&server).await?;
        let awake = backup(&server, "root:org").await?;
        assert!(awake.keys().any(|key| key.ends_with("/configmaps/default/deep")));
        assert!(awake.keys().any(|key| key.starts_with("system:bound-crds/")));

        server.process.command.arg(SLEEPY);
        server.restart().await?;
        let before = asleep(&server).await?;
        assert_eq!(backup(&server, "root:org").await?, awake);
        let everything = backup(&server, "root").await?;
        assert!(awake.iter().all(|(key, object)| everything.get(key) == Some(object)));
        assert_eq!(loads(&server).await?, before);
    }
    Ok(())
}

#[tokio::test]
async fn a_backup_fails_by_name_on_a_damaged_workspace() -> Result<()> {
    let (mut server, files) = (warren().flags([SLEEPY]).start().await?, Files::new());
    let cluster = cluster_name(&organization(&server.admin()).await?).await?;
    asleep(&server).await?;
    toggle_damage(&mut server, &cluster).await?;
    server.restart().await?;

    let file = files.save("archive", "");
    let said = refusal(&server, &format!("backup root:org -o {file} --allow-partial")).await;
    assert!(said.contains("the backup has failed") && said.contains("root:org:tenant"), "{said}");
    assert_eq!(std::fs::read(&file)?, b"");
    backup(&server, "root:org:provider").await.map(drop)
}

#[tokio::test]
async fn a_restore_replaces_a_sleeping_tree_and_knows_a_sleeping_original() -> Result<()> {
    let (server, files) = (warren().flags([SLEEPY]).start().await?, Files::new());
    let (root, file) = (server.admin(), files.save("org.archive", ""));
    let tenant = organization(&root).await?;
    run(&server, &format!("backup root:org -o {file}")).await?;
    tenant.post(CONFIG_MAPS, &config_map("later")).await?.ok()?;
    let later = cluster_name(&workspace(&tenant, "later").await?).await?;
    tenant.delete(&format!("{WIDGETS}/first")).await?.ok()?;

    asleep(&server).await?;
    run(&server, &format!("restore {file} root:org --replace")).await?;
    assert_eq!(names(&tenant.get(CONFIG_MAPS).await?.ok()?), ["kube-root-ca.crt"]);
    assert_eq!(names(&tenant.get(WIDGETS).await?.ok()?), ["first"]);
    assert!(!backup(&server, "root").await?.keys().any(|key| key.starts_with(&later)));

    asleep(&server).await?;
    assert!(run(&server, &format!("restore {file} root:twin")).await?.contains("as a clone"));
    Ok(())
}

#[tokio::test]
async fn an_object_of_6_mib_of_escapes_is_backed_up_and_restored() -> Result<()> {
    let (server, files) = (warren().flags([SLEEPY]).start().await?, Files::new());
    let (team, file) = (workspace(&server.admin(), "team").await?, files.save("archive", ""));
    let data = create_escaped(&team).await?;
    run(&server, &format!("backup root:team -o {file}")).await?;
    run(&server, &format!("restore {file} root:twin")).await?;
    let restored = server.admin().workspace("root:twin").get(&format!("{CONFIG_MAPS}/escaped")).await?.ok()?;
    assert!(restored["data"] == data);
    Ok(())
}
