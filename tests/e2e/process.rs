//! `warren start` as a process: its files, flags, signals and operational URLs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tempfile::TempDir;
use warren_harness::{Client, Server, free_port};

use crate::support::{
    CONFIG_MAPS, establish, example_crd, master, refused_start, settled, until_logged, warren, workspace, yaml,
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

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Result<Authority> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    Ok(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?)
}

/// The certificate and its key, in PEM.
fn issue(authority: &Authority, name: &str, group: &str) -> Result<[String; 2]> {
    let (mut params, key) = (CertificateParams::new(["127.0.0.1".to_owned()])?, KeyPair::generate()?);
    params.distinguished_name.push(DnType::CommonName, name);
    params.distinguished_name.push(DnType::OrganizationName, group);
    Ok([params.signed_by(&key, authority)?.pem(), key.serialize_pem()])
}

async fn who_am_i(server: &Server, [certificate, key]: [String; 2]) -> Result<Value> {
    let mut config = yaml(&fs::read_to_string(server.kubeconfig())?);
    let user = json!({"client-certificate-data": BASE64_STANDARD.encode(certificate), "client-key-data": BASE64_STANDARD.encode(key)});
    config["users"] = json!([{"name": "kcp-admin", "user": user}]);
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, config.to_string())?;
    let client = Client::from_kubeconfig(file.path(), None).await?;
    client.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", &json!({})).await?.json()
}

#[tokio::test]
async fn serves_the_given_certificate_and_accepts_the_given_authority() -> Result<()> {
    let (directory, trusted) = (TempDir::new()?, authority()?);
    let [certificate, key] = issue(&trusted, "server", "")?;
    // As a Windows editor saves them.
    let save = |name: &str, pem: String| {
        let path = directory.path().join(name);
        fs::write(&path, format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap();
        format!("--{name}={}", path.display())
    };
    let flags = [
        save("tls-cert-file", certificate + &trusted.pem()),
        save("tls-private-key-file", key),
        save("client-ca-file", trusted.pem()),
    ];
    let server = warren().flags(flags).start().await?;
    assert!(!server.root_directory().join("apiserver.key").exists());

    let user = &who_am_i(&server, issue(&trusted, "ann", "dev")?).await?["status"]["userInfo"];
    assert_eq!((&user["username"], &user["groups"]), (&json!("ann"), &json!(["dev", "system:authenticated"])));
    assert_eq!(who_am_i(&server, issue(&authority()?, "ann", "system:masters")?).await?["code"], 401);
    Ok(())
}

#[tokio::test]
async fn reaches_etcd_over_mutual_tls() -> Result<()> {
    let (directory, trusted) = (TempDir::new()?, authority()?);
    let save = |name: &str, pem: &str| {
        fs::write(directory.path().join(name), pem).unwrap();
        directory.path().join(name).display().to_string()
    };
    let [certificate, key] = issue(&trusted, "both ends", "")?;
    let (ca, certificate, key) = (save("ca", &trusted.pem()), save("certificate", &certificate), save("key", &key));
    let (url, peer) = (format!("https://127.0.0.1:{}", free_port()?), format!("http://127.0.0.1:{}", free_port()?));
    let mut etcd = Command::new("etcd");
    etcd.current_dir(directory.path()).args([
        "--listen-client-urls",
        &url,
        "--advertise-client-urls",
        &url,
        "--listen-peer-urls",
        &peer,
    ]);
    etcd.args(["--client-cert-auth", "--trusted-ca-file", &ca, "--cert-file", &certificate, "--key-file", &key]);
    let mut etcd = warren_harness::Process::start(etcd, directory.path().join("etcd.log"))?;

    let flags = ["--etcd-servers", &url, "--etcd-cafile", &ca, "--etcd-certfile", &certificate, "--etcd-keyfile", &key];
    let server = etcd.ready(async || warren().flags(flags).start().await).await?;
    workspace(&server.admin(), "team").await?;
    let refusal = refused_start(&directory.path().join("other"), &flags[..4]).await?;
    assert!(refusal.contains("cannot open prefix /warren of etcd"), "{refusal}");
    Ok(())
}
