//! A start on a used root directory that has lost a file.

use std::fs;

use anyhow::Result;
use warren_harness::{Etcd, Server};

use crate::identity::{robot, who};
use crate::support::{CONFIG_MAPS, config_map, warren};

async fn refusal(server: &mut Server) -> String {
    format!("{:#}", server.restart().await.expect_err("it must not start"))
}

#[tokio::test]
async fn a_data_file_that_is_empty_or_gone_stops_the_start() -> Result<()> {
    // Either file shows that the directory has been used. A server without an admin writes only the first.
    for absent in [".storage", ".admin-token-store"] {
        let mut server = warren().user("ann", &["system:masters"]).start().await?;
        let ann = server.user("ann")?;
        ann.post(CONFIG_MAPS, &config_map("kept")).await?.ok()?;
        server.process.terminate().await?;
        let _ = fs::remove_file(server.root_directory().join(absent));
        let file = server.root_directory().join("warren.db");
        let data = fs::read(&file)?;

        fs::write(&file, "")?;
        let error = refusal(&mut server).await;
        assert!(
            error.contains(&format!("{}: it is empty", file.display())) && error.contains("from a copy"),
            "{error}"
        );
        assert_eq!(fs::metadata(&file)?.len(), 0);
        fs::remove_file(&file)?;
        assert!(refusal(&mut server).await.contains(&format!("{}: it is missing", file.display())));
        assert!(!file.exists());

        fs::write(&file, data)?;
        server.restart().await?;
        ann.get(&format!("{CONFIG_MAPS}/kept")).await?.ok()?;
    }
    Ok(())
}

#[tokio::test]
async fn an_etcd_that_has_lost_its_data_stops_the_start() -> Result<()> {
    let (mut server, empty) = tokio::try_join!(warren().own_etcd().start(), Etcd::start())?;
    server.process.command.arg(format!("--etcd-servers={}", empty.url()));
    // Of the two lists of servers, only the empty one answers.
    server.process.kill();
    server.etcd = None;
    let error = refusal(&mut server).await;
    assert!(error.contains("it has no data") && error.contains("used with the prefix /warren of etcd"), "{error}");
    Ok(())
}

#[tokio::test]
async fn a_signing_key_that_is_gone_stops_the_start_and_the_other_files_are_made_anew() -> Result<()> {
    let mut server = warren().start().await?;
    let token = robot(&server.admin()).await?;
    server.process.kill();
    let root = server.root_directory().to_owned();
    let key = fs::read(root.join("sa.key"))?;
    fs::remove_file(root.join("sa.key"))?;
    let error = refusal(&mut server).await;
    assert!(error.contains("sa.key is missing") && error.contains("openssl genpkey"), "{error}");

    fs::write(root.join("sa.key"), key)?;
    for lost in
        [&["apiserver.crt"][..], &["serving-ca.pem"], &["apiserver.key"], &["admin.kubeconfig", ".admin-token-store"]]
    {
        lost.iter().try_for_each(|name| fs::remove_file(root.join(name)))?;
        server.restart().await?;
        assert_eq!(who(&server.admin().with_token(&token)?).await?["username"], "system:serviceaccount:default:robot");
    }
    Ok(())
}
