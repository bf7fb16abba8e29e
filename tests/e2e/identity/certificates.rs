use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{CertificateParams, DnType, KeyPair};
use warren_harness::MERGE_PATCH;

use super::*;
use crate::support::warren;

const GROUP: &str = "certificates.k8s.io";
const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

fn request(name: &str, signer: &str, organization: &str) -> Result<Value> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::OrganizationName, organization);
    let request = BASE64_STANDARD.encode(params.serialize_request(&KeyPair::generate()?)?.pem()?);
    let spec = json!({
        "request": request, "signerName": signer, "usages": ["client auth"],
        "username": "somebody-else", "groups": ["system:masters"], "extra": {"forged": ["yes"]},
    });
    Ok(json!({"metadata": {"name": name}, "spec": spec}))
}

#[tokio::test]
async fn a_request_names_its_caller_and_needs_rights_on_its_signer() -> Result<()> {
    let server = warren().user("ann", &["dev"]).start().await?;
    let (admin, ann) = (server.admin(), server.user("ann")?);
    let parts = ["", "/approval", "/status"].map(|part| format!("certificatesigningrequests{part}"));
    grant(&admin, "ann", user("ann"), json!([access(), {"verbs": ["*"], "apiGroups": [GROUP], "resources": parts}]))
        .await?;

    let masters = request("m", "kubernetes.io/kube-apiserver-client", "system:masters")?;
    assert!(ann.post(REQUESTS, &masters).await?.expect(403)?.text().contains("system:masters group is not allowed"));
    ann.post(REQUESTS, &request("d", "kubernetes.io/kube-apiserver-client", "dev")?).await?.expect(201)?;
    let spec = &ann.post(REQUESTS, &request("r", "example.com/ca", "system:masters")?).await?.ok()?["spec"];
    assert_eq!(
        json!([spec["username"], spec["uid"], spec["groups"], spec["extra"]]),
        json!(["ann", "ann", ["dev", "system:authenticated"], null])
    );

    let certificate = BASE64_STANDARD.encode(rcgen::generate_simple_self_signed([])?.cert.pem());
    for (verb, part, signer, status) in [
        ("approve", "approval", "example.com/*", json!({"conditions": [{"type": "Approved", "status": "True"}]})),
        ("sign", "status", "example.com/ca", json!({"certificate": certificate})),
    ] {
        let (path, patch) = (format!("{REQUESTS}/r/{part}"), json!({"status": status}));
        let on =
            |name| json!([{"verbs": [verb], "apiGroups": [GROUP], "resources": ["signers"], "resourceNames": [name]}]);
        grant(&admin, &format!("{verb}-other"), user("ann"), on("example.com/other")).await?;
        let refusal = ann.patch(&path, MERGE_PATCH, &patch).await?.expect(403)?.text();
        assert!(refusal.contains(&format!("user not permitted to {verb} requests")), "{refusal}");
        grant(&admin, verb, user("ann"), on(signer)).await?;
        ann.patch(&path, MERGE_PATCH, &patch).await?.expect(200)?;
    }
    assert_eq!(ann.get(&format!("{REQUESTS}/r")).await?.ok()?["status"]["certificate"], certificate);
    Ok(())
}
