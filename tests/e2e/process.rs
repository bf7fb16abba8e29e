//! `warren start` as a process: its files, flags, signals and operational URLs.

mod lost_files;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;
use warren_harness::free_port;

use crate::identity::who;
use crate::support::{
    CONFIG_MAPS, Ca, Files, certified, establish, example_crd, master, refused_start, settled, until_logged, warren,
    workspace,
};

#[tokio::test]
async fn a_bad_flag_is_named_in_one_line_and_nothing_is_stored() -> Result<()> {
    let directory = TempDir::new()?;
    let junk = directory.path().join("junk");
    fs::write(&junk, "junk\n")?;
    let (junk, no_etcd) = (junk.to_str().unwrap(), format!("http://127.0.0.1:{}", free_port()?));
    let cases: [(&[&str], &str); 10] = [
        (&["--enable-teleport"], "--enable-teleport"),
        (&["--secure-port", "99999"], "--secure-port"),
        (&["--event-ttl", "soon"], "expected a duration"),
        (&["--shard-base-url", "http://plain"], "https://"),
        (&["--etcd-prefix", "/x"], "--etcd-servers"),
        (&["--token-auth-file", "missing.csv"], "--token-auth-file missing.csv: No such file"),
        (&["--token-auth-file", junk], "line 1: expected token,user,uid"),
        (&["--client-ca-file", junk], "holds no certificate"),
        (&["--tls-cert-file", junk, "--tls-private-key-file", junk], "--tls-cert-file"),
        (&["--etcd-servers", &no_etcd], "cannot open prefix /warren of etcd"),
    ];
    for (flags, cause) in cases {
        let error = refused_start(directory.path(), flags).await?;
        assert!(error.contains(cause), "{flags:?}: {error}");
        assert!(!directory.path().join("warren.db").exists());
    }
    Ok(())
}

#[tokio::test]
async fn the_root_directory_is_private_and_has_one_server() -> Result<()> {
    let server = warren().start().await?;
    for entry in fs::read_dir(server.root_directory())? {
        let entry = entry?;
        assert_eq!(entry.metadata()?.permissions().mode() & 0o077, 0, "{:?}", entry.file_name());
    }
    let kubeconfig = fs::read(server.kubeconfig())?;
    assert!(refused_start(server.root_directory(), &[""; 0]).await?.contains("another server is using it"));
    assert_eq!(fs::read(server.kubeconfig())?, kubeconfig);
    until_logged(&server.process, &format!("export KUBECONFIG={}", server.kubeconfig().display()), 1).await
}

#[tokio::test]
async fn a_restart_drains_keeps_everything_and_writes_nothing() -> Result<()> {
    let mut server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    establish(&team, &example_crd()).await?;
    settled(&server).await?;
    let (discovery, before) = (team.get("/apis").await?.ok()?, team.get(CONFIG_MAPS).await?.ok()?);
    let shard_admin = master(&server).await?;
    let version = before["metadata"]["resourceVersion"].as_str().unwrap();
    let mut watch = team.watch(&format!("{CONFIG_MAPS}?resourceVersion={version}")).await?;

    let (status, end) = tokio::join!(server.process.terminate(), watch.next_line());
    assert!(status?.success() && end?.is_none(), "the watch must end cleanly");
    server.restart().await?;
    assert_eq!(team.get("/apis").await?.status, 401, "kcp-admin's token is new at each start");
    let team = shard_admin.workspace("root:team");
    settled(&server).await?;
    // The list's version is the whole store's.
    assert_eq!((team.get("/apis").await?.ok()?, team.get(CONFIG_MAPS).await?.ok()?), (discovery, before));
    Ok(())
}

#[tokio::test]
async fn the_default_address_is_every_one_of_both_families() -> Result<()> {
    let files = Files::new();
    let policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, nonResourceURLs: [/livez]}]}";
    let log = files.save("audit.log", "");
    // The harness has named loopback, so this names the default again.
    let flags =
        ["--bind-address=0.0.0.0".into(), files.flag("audit-policy-file", policy), format!("--audit-log-path={log}")];
    let server = warren().flags(flags).start().await?;
    let authority =
        warren_net::last_certificate(&std::fs::read_to_string(server.root_directory().join("apiserver.crt"))?)?;
    let has_ipv6 = std::net::TcpListener::bind("[::1]:0").is_ok();
    for host in ["127.0.0.1", "[::1]"].into_iter().take(if has_ipv6 { 2 } else { 1 }) {
        let url = format!("https://{host}:{}", server.port());
        crate::support::connect(&url, &authority, None).await?.get("/livez").await?.expect(200)?;
        let source = format!(r#""sourceIPs":["{}"]"#, host.trim_matches(['[', ']']));
        assert!(std::fs::read_to_string(&log)?.contains(&source), "{source}");
    }
    Ok(())
}

#[tokio::test]
async fn health_is_public_and_metrics_are_not() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let (admin, anonymous) = (server.admin().at(""), server.admin().at("").without_token());
    for path in ["/healthz", "/livez", "/readyz", "/clusters/root/readyz"] {
        assert_eq!(anonymous.get(path).await?.expect(200)?.text(), "ok");
    }
    assert!(anonymous.get("/version/").await?.ok()?["gitVersion"].as_str().unwrap().starts_with("v1.36.0+kcp-v0.32.3"));
    anonymous.get("/metrics").await?.expect(403)?;
    server.user("ann")?.at("").get("/metrics").await?.expect(403)?;
    admin.with_token("wrong")?.get("/metrics").await?.expect(401)?;
    admin.get("/clusters/root/metrics").await?.expect(501)?;
    let metrics = admin.get("/metrics").await?.expect(200)?.text();
    assert!(metrics.contains(r#"kcp_logicalcluster_count{phase="Ready",shard="root"} "#), "{metrics}");
    assert!(
        metrics.contains(r#"apiserver_request_total{code="200",group="",resource="namespaces",verb="LIST"}"#),
        "{metrics}"
    );
    Ok(())
}

#[tokio::test]
async fn serves_the_given_certificate_and_accepts_the_given_authority() -> Result<()> {
    let (files, trusted) = (Files::new(), Ca::new());
    let pair = trusted.issue("server", "");
    // As a Windows editor saves them.
    let save = |name: &str, pem: String| files.flag(name, format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    let flags = [
        save("tls-cert-file", pair.certificate),
        save("tls-private-key-file", pair.key),
        save("client-ca-file", trusted.pem()),
    ];
    let server = warren().flags(flags).start().await?;
    assert!(!server.root_directory().join("apiserver.key").exists());

    let user = who(&certified(&server, &trusted.issue("ann", "dev")).await?).await?;
    assert_eq!((&user["username"], &user["groups"]), (&json!("ann"), &json!(["dev", "system:authenticated"])));
    assert_eq!(who(&certified(&server, &Ca::new().issue("ann", "system:masters")).await?).await?, 401);
    Ok(())
}
