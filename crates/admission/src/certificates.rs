//! Who asks for a certificate, and who may approve or sign the request.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use warren_apis::Subresource;
use warren_authz::{Action, as_seen_in, permits};
use warren_meta::well_known::groups::MASTERS;
use warren_meta::{Object, Resource, Result};
use x509_parser::prelude::{FromDer, Pem, X509CertificationRequest};

use crate::{Change, Operation};

static REQUESTS: Resource = Resource::from_static("certificatesigningrequests.certificates.k8s.io");
static SIGNERS: Resource = Resource::from_static("signers.certificates.k8s.io");
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";
const REQUESTER: [&str; 4] = ["username", "uid", "groups", "extra"];

pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) {
    if change.operation == Operation::Create && change.is(&REQUESTS) {
        let spec = new.map_at(&["spec"]);
        spec.retain(|field, _| !REQUESTER.contains(&field.as_str()));
        spec.append(json!(as_seen_in(&change.key.cluster, change.user)).map_at(&[]));
    }
}

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if !change.is(&REQUESTS) {
        return Ok(());
    }
    let differs = |field: &str| new["status"][field] != change.before()["status"][field];
    match change.subresource {
        Some(Subresource::Approval) => may(change, "approve"),
        Some(Subresource::Status) if differs("certificate") || differs("conditions") => may(change, "sign"),
        None if change.operation == Operation::Create => check_request(change, &new["spec"]),
        _ => Ok(()),
    }
}

fn check_request(change: &Change<'_>, spec: &Value) -> Result<()> {
    if spec["signerName"] == CLIENT_SIGNER && asks_for_masters(spec["request"].text()).unwrap_or(true) {
        return Err(change.forbidden(format_args!("use of {CLIENT_SIGNER} signer with {MASTERS} group is not allowed")));
    }
    Ok(())
}

/// `None` if the request cannot be read.
fn asks_for_masters(request: &str) -> Option<bool> {
    let block = Pem::iter_from_buffer(&BASE64_STANDARD.decode(request).ok()?).next()?.ok()?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    let mut groups = request.certification_request_info.subject.iter_organization();
    groups.try_fold(false, |found, group| Some(found || group.as_str().ok()? == MASTERS))
}

/// The right is on the signer's name, or on `<its domain>/*`.
fn may(change: &Change<'_>, verb: &str) -> Result<()> {
    let signer = change.before()["spec"]["signerName"].text();
    let domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
    let holds = |name| permits(change.state, &change.key.cluster, change.user, &Action::on(verb, &SIGNERS, name));
    if holds(signer) || holds(&domain) {
        return Ok(());
    }
    Err(change.forbidden(format_args!("user not permitted to {verb} requests with signerName {signer:?}")))
}
