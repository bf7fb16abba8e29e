//! Who asks for a certificate, and who may approve or sign the request.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_apis::Subresource;
use warren_apis::typed::{Edit, decode, encode};
use warren_authz::{Action, as_seen_in, permits};
use warren_meta::well_known::groups::MASTERS;
use warren_meta::{Resource, Result};
use x509_parser::prelude::{FromDer, Pem, X509CertificationRequest};

use crate::change::{Change, Operation};
use crate::spec::{WithSpec, spec_of};

static REQUESTS: Resource = Resource::from_static("certificatesigningrequests.certificates.k8s.io");
static SIGNERS: Resource = Resource::from_static("signers.certificates.k8s.io");
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

/// The fields of the spec that say who asks. What a client sends there is replaced, so any shape will do.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Requester {
    #[serde(skip_serializing_if = "Option::is_none")]
    username: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uid: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SigningRequestSpec {
    signer_name: String,
    /// The request is PEM in base64.
    request: Option<String>,
}

#[derive(PartialEq, Deserialize)]
struct WithVerdict {
    #[serde(default)]
    status: Verdict,
}

/// The fields of the status that only a signer may change.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Verdict {
    certificate: Option<String>,
    conditions: Option<Vec<Value>>,
}

pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) -> Result<()> {
    if change.operation != Operation::Create || !change.is(&REQUESTS) {
        return Ok(());
    }
    let mut request = Edit::<WithSpec<Requester>>::decode(new)?;
    request.spec = Some(decode(&encode(&as_seen_in(&change.key.cluster, change.user)))?);
    request.write_to(new);
    Ok(())
}

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if !change.is(&REQUESTS) {
        return Ok(());
    }
    match change.subresource {
        Some(Subresource::Approval) => check_right(change, "approve"),
        Some(Subresource::Status) if changes_verdict(change, new)? => check_right(change, "sign"),
        None if change.operation == Operation::Create => check_request(change, &spec_of(new)?),
        _ => Ok(()),
    }
}

fn changes_verdict(change: &Change<'_>, new: &Value) -> Result<bool> {
    Ok(decode::<WithVerdict>(change.before()).ok() != Some(decode(new)?))
}

fn check_request(change: &Change<'_>, spec: &SigningRequestSpec) -> Result<()> {
    if spec.signer_name == CLIENT_SIGNER && spec.request.as_deref().and_then(asks_for_masters).unwrap_or(true) {
        return Err(change.forbidden(format_args!("use of {CLIENT_SIGNER} signer with {MASTERS} group is not allowed")));
    }
    Ok(())
}

/// Returns `None` if the request cannot be read.
fn asks_for_masters(request: &str) -> Option<bool> {
    let block = Pem::iter_from_buffer(&BASE64_STANDARD.decode(request).ok()?).next()?.ok()?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    let mut groups = request.certification_request_info.subject.iter_organization();
    groups.try_fold(false, |found, group| Some(found || group.as_str().ok()? == MASTERS))
}

/// The right is on the signer's name, or on `<its domain>/*`.
fn check_right(change: &Change<'_>, verb: &str) -> Result<()> {
    let signer = spec_of::<SigningRequestSpec>(change.before())?.signer_name;
    let domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
    let holds = |name| permits(change.state, &change.key.cluster, change.user, &Action::on(verb, &SIGNERS, name));
    if holds(&signer)? || holds(&domain)? {
        return Ok(());
    }
    Err(change.forbidden(format_args!("user not permitted to {verb} requests with signerName {signer:?}")))
}
