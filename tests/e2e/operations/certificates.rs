//! Certificates that expire, or are replaced, while the server runs.

use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair};
use serde_json::json;
use warren_harness::{Server, eventually};
use warren_meta::Object;
use warren_net::Validity;

use super::metric;
use crate::support::{CONFIG_MAPS, Ca, Files, SECRETS, connect, until, warren};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Puts an authority into the root directory that is valid from `start` to `end`, and returns its certificate.
fn plant_authority(server: &Server, start: SystemTime, end: SystemTime) -> Result<String> {
    let key = KeyPair::generate()?;
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, "Warren serving CA");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.not_before = start.into();
    params.not_after = end.into();
    let certificate = params.self_signed(&key)?.pem();
    fs::write(server.root_directory().join("serving-ca.pem"), key.serialize_pem() + &certificate)?;
    Ok(certificate)
}

/// Go, unlike this test's own client, also checks the dates of the authority.
fn kubectl_connects(server: &Server, authority: Option<&str>) -> Result<()> {
    let files = Files::new();
    let mut kubectl = Command::new("kubectl");
    kubectl.arg("--kubeconfig").arg(server.kubeconfig()).args(["get", "--raw", "/readyz"]);
    kubectl.args(authority.map(|pem| files.flag("certificate-authority", pem)));
    let output = kubectl.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn lasts_a_year(not_after: f64) -> bool {
    UNIX_EPOCH + Duration::from_secs_f64(not_after) > SystemTime::now() + 365 * DAY
}

async fn published_authority(server: &Server) -> Result<String> {
    let long_lived = |map: &serde_json::Value| {
        Validity::of_each(map["data"]["ca.crt"].text()).iter().all(|valid| lasts_a_year(valid.not_after as f64))
    };
    let map = until(&server.admin(), &format!("{CONFIG_MAPS}/kube-root-ca.crt"), long_lived).await?;
    Ok(map["data"]["ca.crt"].text().into())
}

#[tokio::test]
async fn an_authority_that_has_expired_is_renewed_at_the_start() -> Result<()> {
    let mut server = warren().start().await?;
    plant_authority(&server, SystemTime::now() - 3 * DAY, SystemTime::now() - DAY)?;
    server.restart().await?;
    kubectl_connects(&server, None)
}

#[tokio::test]
async fn the_authority_is_renewed_while_the_server_runs_and_old_kubeconfigs_go_on_working() -> Result<()> {
    let mut server = warren().start().await?;
    // Half of its time is over soon after the start.
    let halfway = SystemTime::now() + Duration::from_secs(15);
    let old = plant_authority(&server, halfway - DAY, halfway + DAY)?;
    server.restart().await?;
    let metadata = json!({"name": "token", "annotations": {"kubernetes.io/service-account.name": "default"}});
    let secret = json!({"metadata": metadata, "type": "kubernetes.io/service-account-token"});
    server.admin().post(SECRETS, &secret).await?.ok()?;

    let path = format!("{CONFIG_MAPS}/kube-root-ca.crt");
    eventually("the renewal", async || {
        ensure!(lasts_a_year(metric(&server, r#"subject="CN=Warren serving CA""#).await?));
        let published = server.admin().get(&path).await?.ok()?;
        ensure!(
            fs::read_to_string(server.root_directory().join("serving-ca.pem"))?
                .ends_with(published["data"]["ca.crt"].text())
        );
        Ok(())
    })
    .await?;
    let new = published_authority(&server).await?;
    kubectl_connects(&server, Some(&old))?;
    kubectl_connects(&server, Some(&new))?;
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &new);
    until(&server.admin(), &format!("{SECRETS}/token"), |secret| secret["data"]["ca.crt"] == encoded).await?;
    let kubeconfig = crate::support::yaml(&fs::read_to_string(server.kubeconfig())?);
    assert_eq!(kubeconfig["clusters"][1]["cluster"]["certificate-authority-data"], encoded);
    kubectl_connects(&server, None)
}

#[tokio::test]
async fn the_serving_certificate_is_renewed_while_the_server_runs() -> Result<()> {
    let server = warren().start().await?;
    let file = |name: &str| server.root_directory().join(name);
    let authority = published_authority(&server).await?;
    let issuer =
        Issuer::from_ca_cert_pem(&authority, KeyPair::from_pem(&fs::read_to_string(file("serving-ca.pem"))?)?)?;
    let key = KeyPair::from_pem(&fs::read_to_string(file("apiserver.key"))?)?;
    let mut params = CertificateParams::new(["127.0.0.1".into()])?;
    params.not_before = (SystemTime::now() - 700 * DAY).into();
    params.not_after = (SystemTime::now() - DAY).into();
    let expired = params.signed_by(&key, &issuer)?.pem() + &authority;
    let first_expiry = metric(&server, r#"subject="CN=warren""#).await?;
    fs::write(file("apiserver.crt"), &expired)?;

    eventually("a new certificate", async || {
        ensure!(metric(&server, r#"subject="CN=warren""#).await? > first_expiry);
        Ok(())
    })
    .await?;
    kubectl_connects(&server, None)
}

#[tokio::test]
async fn given_certificates_show_their_expiry_and_a_new_root_ca_is_published() -> Result<()> {
    let (files, first, second) = (Files::new(), Ca::new(), Ca::new());
    let pair = first.issue("server", "");
    let flags = [
        files.flag("tls-cert-file", pair.certificate),
        files.flag("tls-private-key-file", pair.key),
        files.flag("client-ca-file", first.pem()),
        files.flag("root-ca-file", first.pem()),
    ];
    let server = warren().flags(flags).start().await?;
    for series in [r#"tls-cert-file",subject="CN=server""#, "client-ca-file", "root-ca-file"] {
        assert!(lasts_a_year(metric(&server, series).await?), "{series}");
    }
    files.save("root-ca-file", second.pem());
    let admin = connect(&server.admin().url(), &first.pem(), Some(&first.issue("ann", "system:kcp:admin"))).await?;
    until(&admin, &format!("{CONFIG_MAPS}/kube-root-ca.crt"), |map| map["data"]["ca.crt"] == second.pem()).await?;
    assert_eq!(super::scrape(&server).await?.matches("root-ca-file").count(), 1);
    Ok(())
}
