//! CertificateSigningRequests.

use std::collections::HashSet;

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use serde_json::Value;
use warren_meta::{Object, names, now};
use x509_parser::prelude::{FromDer, Pem, X509CertificationRequest};

use super::rules::Rules;
use crate::Subresource::{self, Approval, Status};
use crate::check::{At, Change};
use crate::metadata::NameRule;
use crate::strategy::{default, items_mut};
use crate::table::{AGE, NAME, column, duration};
use crate::wire::canonical::decode_bytes;
use crate::wire::definitions::describe;

const MAX_CONDITIONS: usize = 64;
const DECISIONS: [&str; 2] = ["Approved", "Denied"];
const FINAL: [&str; 3] = ["Approved", "Denied", "Failed"];
const USAGES: &str = "any,cert sign,client auth,code signing,content commitment,crl sign,data encipherment,\
    decipher only,digital signature,email protection,encipher only,ipsec end system,ipsec tunnel,ipsec user,\
    key agreement,key encipherment,microsoft sgc,netscape sgc,ocsp signing,s/mime,server auth,signing,timestamping";

pub(super) static SIGNING_REQUEST: Rules = Rules {
    short_names: &["csr"],
    subresources: &[Approval, Status],
    name: NameRule::PathSegment,
    reset_fields: |subresource| match subresource {
        Some(Status) => &[&["spec"], &["status", "conditions"]],
        Some(Approval) => &[&["spec"], &["status", "certificate"]],
        _ => &[&["spec"], &["status"]],
    },
    prepare,
    validate,
    columns: &[
        NAME,
        AGE,
        column("SignerName", "Who is asked to sign.", |request| request["spec"]["signerName"].clone()),
        column("Requestor", "Who asked.", |request| request["spec"]["username"].text().into()),
        column("RequestedDuration", "How long the certificate is to last.", |request| {
            request["spec"]["expirationSeconds"].as_i64().map_or("<none>".into(), duration).into()
        }),
        column("Condition", "How far the request has come.", progress),
    ],
    selectable: &[("spec.signerName", &[])],
    ..Rules::new(
        "certificates.k8s.io",
        "CertificateSigningRequest",
        "certificatesigningrequests",
        describe::<CertificateSigningRequest>,
    )
};

fn of_type<'a>(request: &'a Value, ty: &str) -> Vec<&'a Value> {
    request["status"]["conditions"].items().iter().filter(|condition| condition["type"] == ty).collect()
}

fn progress(request: &Value) -> Value {
    let has = |ty: &&str| !of_type(request, ty).is_empty();
    let decision = ["Denied", "Approved"].into_iter().find(has).unwrap_or("Pending");
    let issued = request["status"].get("certificate").map(|_| "Issued");
    [Some(decision), Some("Failed").filter(has), issued].into_iter().flatten().collect::<Vec<_>>().join(",").into()
}

fn prepare(request: &mut Value, old: Option<&Value>, subresource: Option<Subresource>) {
    let (Some(old), Some(subresource)) = (old, subresource) else { return };
    // A signer cannot reword a decision.
    for ty in DECISIONS.into_iter().filter(|_| subresource == Status) {
        if let ([_], [before]) = (&of_type(request, ty)[..], &of_type(old, ty)[..]) {
            let conditions = items_mut(&mut request["status"], "conditions").iter_mut();
            conditions.filter(|sent| sent["type"] == ty).for_each(|sent| sent.clone_from(before));
        }
    }
    for condition in items_mut(&mut request["status"], "conditions").iter_mut().take(MAX_CONDITIONS) {
        let before =
            of_type(old, condition["type"].text()).into_iter().find(|old| old["status"] == condition["status"]);
        default(condition, "lastUpdateTime", now());
        default(
            condition,
            "lastTransitionTime",
            before.map_or_else(|| now().into(), |old| old["lastTransitionTime"].clone()),
        );
    }
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    let Some(old) = old else { return validate_spec(&new.at("spec")) };
    let status = new.at("status");
    let (conditions, certificate) = (status.at("conditions"), status.at("certificate"));
    validate_conditions(&conditions);
    let replaced = *certificate != old["status"]["certificate"];
    if let Some(Err(problem)) = (replaced && !certificate.is_blank()).then(|| check_chain(&decode_bytes(&certificate)))
    {
        certificate.invalid_as("<certificate data>", problem);
    }
    for ty in FINAL {
        let (now, before) = (of_type(new, ty).len(), of_type(old, ty).len());
        if now < before {
            conditions.forbidden(format_args!("updates may not remove a condition of type {ty:?}"));
        } else if now > before && DECISIONS.contains(&ty) && *subresource != Some(Approval) {
            conditions.forbidden(format_args!("updates may not add a condition of type {ty:?}"));
        }
    }
    if replaced && !old["status"]["certificate"].is_null() {
        certificate.forbidden("updates may not modify existing certificate content");
    }
}

fn validate_spec(spec: &At<'_>) {
    let (request, usages, seconds) = (spec.at("request"), spec.at("usages"), spec.at("expirationSeconds"));
    if let Err(problem) = check_request(&decode_bytes(&request)) {
        request.invalid_as(request.value.clone(), problem);
    }
    usages.require();
    let (known, mut seen) = (USAGES.split(',').collect::<Vec<_>>(), HashSet::new());
    for usage in usages.each() {
        usage.one_of(&known);
    }
    usages.each().filter(|usage| !seen.insert(usage.str())).for_each(|usage| usage.duplicate());
    validate_signer(&spec.at("signerName"));
    if seconds.as_i64().is_some_and(|seconds| seconds < 600) {
        seconds.invalid("may not specify a duration less than 600 seconds (10 minutes)");
    }
}

fn validate_signer(signer: &At<'_>) {
    if signer.str() == "kubernetes.io/legacy-unknown" {
        return signer.invalid("the legacy signerName is not allowed via this API version");
    } else if !signer.require() {
        return;
    }
    let Some((domain, path)) = signer.str().split_once('/').filter(|(_, path)| !path.contains('/')) else {
        return signer.invalid("must be a fully qualified domain and path of the form 'example.com/signer-name'");
    };
    let labels = |text: &str, rule: fn(&str) -> Vec<String>| {
        if let Some(label) = text.split('.').find(|label| !rule(label).is_empty()) {
            rule(label)
                .iter()
                .for_each(|problem| signer.invalid_as(text, format_args!("validating label {label:?}: {problem}")));
        }
    };
    if domain.len() > 253 {
        signer.too_long(253);
    }
    labels(domain, names::dns_label);
    if !domain.contains('.') {
        signer.invalid_as(domain, "should be a domain with at least two segments separated by dots");
    }
    labels(path, names::dns_subdomain);
    if signer.str().len() > 571 {
        signer.too_long(571);
    }
}

fn validate_conditions(conditions: &At<'_>) {
    if !conditions.at_most(MAX_CONDITIONS) {
        return;
    }
    let mut seen = HashSet::new();
    for condition in conditions.each() {
        let (ty, status) = (condition.at("type"), condition.at("status"));
        ty.require();
        if status.require() {
            status.one_of(if FINAL.contains(&ty.str()) { &["True"] } else { &["False", "True", "Unknown"] });
        }
        let repeated = !seen.insert(condition.value["type"].text());
        if DECISIONS.contains(&ty.str()) && DECISIONS.iter().all(|decision| seen.contains(decision)) {
            conditions.invalid_as(ty.str(), "Approved and Denied conditions are mutually exclusive");
        }
        if repeated {
            ty.duplicate();
        }
    }
}

fn check_request(pem: &[u8]) -> Result<(), String> {
    let block =
        Pem::iter_from_buffer(pem).next().and_then(Result::ok).filter(|block| block.label == "CERTIFICATE REQUEST");
    let block = block.ok_or("PEM block type must be CERTIFICATE REQUEST")?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).map_err(|error| error.to_string())?;
    request.verify_signature().map_err(|error| error.to_string())
}

fn check_chain(pem: &[u8]) -> Result<(), String> {
    let mut blocks = Pem::iter_from_buffer(pem).map_while(Result::ok).peekable();
    blocks.peek().ok_or("must contain at least one CERTIFICATE PEM block")?;
    blocks.try_for_each(|block| match block.label.as_str() {
        "CERTIFICATE" => block.parse_x509().map(drop).map_err(|error| error.to_string()),
        other => Err(format!("only CERTIFICATE PEM blocks are allowed, found {other:?}")),
    })
}
