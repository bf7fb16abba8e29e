//! What kcp's kinds demand beyond their schemas, as far as the object alone can tell.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::{Object, names};

use super::claim_key;
use crate::check::{At, Change};
use crate::crd::{self, validate, version};
use crate::path::Path;
use crate::selector::label_selector;
use crate::wire::canonical;
use crate::wire::layout::SCHEMA_PROPS;
use crate::{Subresource, webhook, workloads};

/// An export's resources, and likewise its claims. Each request to its virtual workspace looks through them.
const MAX_EXPORTED: usize = 1000;

pub(super) fn resource_schema(Change { new, old, .. }: &Change<'_>) {
    let spec = new.at("spec");
    workloads::check_mark(new, *old);
    if let Some(old) = old {
        if old["spec"] != *spec {
            spec.invalid("is immutable");
        }
        return validate::approval(new, Some(old));
    }
    let (metadata, versions) = (new.at("metadata"), spec.at("versions"));
    let (name, suffix) = (metadata.at("name"), format!(".{}", crd::name_of(&spec)));
    match name.str().strip_suffix(&suffix) {
        None => name.invalid(format_args!("must end in {suffix}")),
        Some(prefix) if prefix.contains('.') || !prefix.starts_with(|first: char| first.is_ascii_lowercase()) => {
            name.invalid(format_args!("must match ^[a-z]([-a-z0-9]*[a-z0-9])?$ in front of {suffix}"));
        }
        Some(_) => {}
    }
    validate::approval(new, None);
    match spec.at("group") {
        group if group.str() == "core" => group.invalid("must be empty string for the core group"),
        group => validate::group(&group),
    }
    if validate::within_limit(&versions) {
        let mut compiled_bytes = 0;
        versions.each().for_each(|one| schema_version(&one, &mut compiled_bytes));
        validate::version_list(&versions);
    }
    validate::required_names(&spec.at("names"));
    let conversion = spec.at("conversion");
    let hook = conversion.at("webhook");
    if !hook.is_null() {
        webhook::client_config(&hook.at("clientConfig"));
        webhook::review_versions(&hook.at("conversionReviewVersions"));
    }
}

fn schema_version(one: &At<'_>, compiled_bytes: &mut u64) {
    one.at("name").satisfies_all(names::dns1035_label);
    version::deprecation(one);
    let schema = one.at("schema");
    if schema.require() {
        // Nothing has read it as a schema yet.
        let mut source = schema.value.clone();
        match canonical::part(&mut source, *SCHEMA_PROPS, &Path::ROOT, &mut canonical::Notes::default()) {
            Ok(()) => version::schema(
                &schema.named("openAPIV3Schema", &source),
                one["subresources"]["status"].is_object(),
                compiled_bytes,
            ),
            Err(problem) => schema.invalid(format_args!("invalid JSON: {problem}")),
        }
    }
    version::subresources(&one.at("subresources"));
    version::columns(&one.at("additionalPrinterColumns"));
}

pub(super) fn export(Change { new, subresource, .. }: &Change<'_>) {
    if *subresource == Some(Subresource::Status) {
        return;
    }
    let spec = new.at("spec");
    if !(spec.at("resources").at_most(MAX_EXPORTED) & spec.at("permissionClaims").at_most(MAX_EXPORTED)) {
        return;
    }
    let claimed = HashSet::<_>::from_iter(spec["permissionClaims"].items().iter().map(claim_key));
    for claim in spec.at("permissionClaims").each() {
        if let Some((parent, subresource)) = claim["resource"].text().split_once('/') {
            if Subresource::comes_with_claim(subresource) {
                claim.at("resource").invalid(format_args!("a claim on {parent} covers {subresource} already"));
            } else if !claimed.contains(&[claim["group"].text(), parent, claim["identityHash"].text()].map(Into::into))
            {
                claim.at("resource").invalid(format_args!("{parent} must be claimed too, with the same identityHash"));
            }
            selects_like_parent(&claim.at("defaultSelector"));
            continue;
        }
        if claim["identityHash"].text().is_empty() && !is_claimable_without_identity(&claim) {
            claim.at("identityHash").invalid("identityHash is required for API types that are not built-in");
        }
        if !claim["defaultSelector"].is_null() {
            selector(&claim.at("defaultSelector"));
        }
    }
    for resource in spec.at("resources").each() {
        let suffix = format!(".{}", crd::name(resource["name"].text(), resource["group"].text()));
        if !resource["schema"].text().ends_with(&suffix) {
            resource.at("schema").invalid(format_args!("must end in {suffix}"));
        }
    }
}

/// Whether a permission claim names a resource that no export provides.
pub fn is_claimable_without_identity(claim: &Value) -> bool {
    let (group, resource) = (claim["group"].text(), claim["resource"].text());
    let resource = resource.split_once('/').map_or(resource, |(parent, _)| parent);
    let builtin = crate::builtins().iter().any(|kind| kind.group == group && kind.plural == resource);
    (builtin && resource != "tokenreviews" && !resource.starts_with("self"))
        || group == "apis.kcp.io"
        || (group, resource) == ("core.kcp.io", "logicalclusters")
}

pub(super) fn binding(Change { new, old, .. }: &Change<'_>) {
    let spec = new.at("spec");
    let reference = spec.at("reference");
    let export = reference.at("export");
    if export.is_null() {
        export.required("");
    } else {
        export.at("name").require();
    }
    for claim in spec.at("permissionClaims").each() {
        selector(&claim.at("selector"));
        if claim["resource"].text().contains('/') {
            selects_like_parent(&claim.at("selector"));
        }
    }
    let before = old.map_or("", |old| old["status"]["phase"].text());
    if !before.is_empty() && new["status"]["phase"].text().is_empty() {
        new.at("status").at("phase").forbidden(format_args!("cannot transition from {before:?} to \"\""));
    }
}

fn selects_like_parent(selector: &At<'_>) {
    if !selector.is_null() && selector["matchAll"] != true {
        selector.forbidden("must be matchAll for a subresource, whose objects the claim on its resource selects");
    }
}

fn selector(selector: &At<'_>) {
    let given: Vec<_> =
        ["matchLabels", "matchExpressions"].into_iter().filter(|field| !selector.at(field).is_blank()).collect();
    if selector["matchAll"] == true {
        for field in given {
            selector.named(field, selector).invalid(format_args!("{field} cannot be used with matchAll"));
        }
    } else if given.is_empty() {
        selector.required("either one of matchAll, matchLabels, or matchExpressions must be set");
    }
    label_selector(selector);
}
