//! An etcd that is wrong, or that was restored.

use std::fs;
use std::process::{Command, Output};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use tempfile::TempDir;
use warren_harness::{Etcd, EtcdCluster, free_port};

use crate::support::{CONFIG_MAPS, WARREN, config_map, names, refused_start, version_of, warren};

fn etcdctl(etcd: &Etcd, arguments: &[&str]) -> Result<String> {
    let output = Command::new("etcdctl").args(["--endpoints", &etcd.url()]).args(arguments).output()?;
    ensure!(output.status.success(), "{output:?}");
    Ok(String::from_utf8(output.stdout)?)
}

#[tokio::test]
async fn a_wrong_etcd_is_named_in_one_line_and_left_alone() -> Result<()> {
    let (mut secure, plain) = tokio::try_join!(EtcdCluster::start(), Etcd::start())?;
    secure.ready().await?;
    etcdctl(&plain, &["put", "/warren/theirs", "kept"])?;
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    fs::write(secure.file("other.crt"), stranger.cert.pem())?;
    fs::write(secure.file("other.key"), stranger.signing_key.serialize_pem())?;
    fs::write(secure.file("junk"), "junk")?;
    let with = |files: &[(&str, &str)]| {
        let files = files.iter().map(|(flag, name)| format!("--etcd-{flag}={}", secure.file(name).display()));
        secure.flags([secure.members[0].port]).into_iter().chain(files).collect::<Vec<_>>()
    };
    let nobody = [free_port()?, free_port()?];
    let cases = [
        (with(&[("cafile", "other.crt")]), "invalid peer certificate".into()),
        (with(&[("certfile", "other.crt"), ("keyfile", "other.key")]), "--etcd-certfile".into()),
        // With the authority, but no certificate of its own.
        (with(&[])[..2].to_vec(), "cannot open prefix /warren of etcd".into()),
        (with(&[("keyfile", "other.key")]), "--etcd-keyfile".into()),
        (with(&[("cafile", "junk")]), "--etcd-cafile".into()),
        (secure.flags(nobody), format!("https://127.0.0.1:{}: Connection refused", nobody[1])),
        (vec![format!("--etcd-servers={}", plain.url())], "it holds data that Warren did not write".to_owned()),
    ];
    try_join_all(cases.into_iter().map(async |(flags, cause)| {
        let directory = TempDir::new()?;
        let error = refused_start(directory.path(), &flags).await?;
        ensure!(error.contains(&cause), "{cause:?} is not in {error}");
        Ok(())
    }))
    .await?;
    assert_eq!(etcdctl(&plain, &["get", "--prefix", ""])?, "/warren/theirs\nkept\n");
    Ok(())
}

#[tokio::test]
async fn versions_rise_after_a_restore_even_of_the_same_snapshot() -> Result<()> {
    let (mut etcd, scratch) = (Etcd::start().await?, TempDir::new()?);
    let (servers, snapshot) = (format!("--etcd-servers={}", etcd.url()), scratch.path().join("snapshot"));
    let raise = || -> Result<Output> { Ok(Command::new(WARREN).args(["raise-versions", &servers]).output()?) };
    assert!(String::from_utf8(raise()?.stderr)?.contains("it holds no data of Warren's"));

    let mut server = warren().flags([&servers]).start().await?;
    server.admin().post(CONFIG_MAPS, &config_map("kept")).await?.ok()?;
    crate::support::settled(&server).await?;
    etcdctl(&etcd, &["snapshot", "save", snapshot.to_str().unwrap()])?;

    for round in ["first", "second"] {
        let mut newest = 0;
        for number in 0..5 {
            newest = version_of(&server.admin().post(CONFIG_MAPS, &config_map(&format!("lost-{number}"))).await?.ok()?);
        }
        let restored = scratch.path().join(round);
        etcdctl(&etcd, &["snapshot", "restore", snapshot.to_str().unwrap(), "--data-dir", restored.to_str().unwrap()])?;
        etcd.process.command.arg("--data-dir").arg(restored);
        etcd.restart().await?;
        // A server that was left running must not serve what etcd no longer has.
        assert!(!server.admin().get(CONFIG_MAPS).await.is_ok_and(|answer| answer.status == 200));
        assert!(!server.process.exited().await?.success());
        assert!(server.process.logs().contains("it was restored or replaced"));

        assert!(raise()?.status.success());
        server.restart().await?;
        let list = server.admin().get(CONFIG_MAPS).await?.ok()?;
        assert_eq!(names(&list), ["kept", "kube-root-ca.crt"]);
        assert!(version_of(&list) > newest);
        let mut watch = server.admin().watch(&format!("{CONFIG_MAPS}?resourceVersion={newest}")).await?;
        assert_eq!(watch.next().await?["object"]["code"], 410);
        server.admin().put(&format!("{CONFIG_MAPS}/kept"), &list["items"][0]).await?.ok()?;
    }

    assert!(raise()?.status.success());
    assert!(!server.process.exited().await?.success());
    assert!(server.process.logs().contains("its resourceVersions were raised while this server ran"));
    Ok(())
}
