//! Requests and limits of compute resources.

use std::collections::HashSet;

use warren_meta::{Object, names};

use super::fields::amount;
use crate::Quantity;
use crate::builtin::quota::{COUNTED, is_standard};
use crate::check::At;

const HUGE_PAGES: &str = "hugepages-";

pub(super) fn is_huge_pages(name: &str) -> bool {
    name.starts_with(HUGE_PAGES)
}

fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Whether a device plugin or an operator of the cluster provides the resource.
pub(super) fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && names::qualified_name(&format!("requests.{name}")).is_empty()
}

/// Whether a request may be less than its limit.
pub(super) fn may_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

pub(super) fn is_of_whole_pod(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

pub(super) fn any_name(at: &At<'_>, name: &str) {
    at.text_satisfies(name, names::qualified_name);
    if !name.contains('/') && name != "storage" && !is_standard(name) {
        at.invalid_as(name, "must be a standard resource type or fully qualified");
    }
}

pub(super) fn container_name(at: &At<'_>, name: &str) {
    at.text_satisfies(name, names::qualified_name);
    if !name.contains('/') && name != "ephemeral-storage" && !is_of_whole_pod(name) {
        at.invalid_as(name, "must be a standard resource for containers, or fully qualified");
    } else if !is_native(name) && !is_extended(name) {
        at.invalid_as(name, "is not a valid name of an extended resource");
    }
}

pub(super) fn whole_pod_name(at: &At<'_>, name: &str) {
    let errors = at.errors().len();
    any_name(at, name);
    if at.errors().len() == errors && !is_of_whole_pod(name) {
        at.holding(&name.into()).one_of(&["cpu", "hugepages-", "memory"]);
    }
}

pub(super) fn quantity(at: &At<'_>, name: &str) {
    if at.amount().is_negative() {
        at.invalid("must be greater than or equal to 0");
    }
    if (COUNTED.contains(&name) || is_extended(name)) && !at.amount().is_whole() {
        at.invalid("must be an integer");
    }
}

pub(super) fn positive_quantity(at: &At<'_>) {
    if at.amount().thousandths() <= 0 {
        at.invalid("must be greater than zero");
    }
}

pub(super) fn requirements(resources: &At<'_>, check_name: fn(&At<'_>, &str), pod_claims: &HashSet<&str>) {
    let (limits, requests) = (resources.at("limits"), resources.at("requests"));
    for list in [&limits, &requests] {
        for (name, _) in list.entries() {
            let entry = list.key(name);
            check_name(&entry, name);
            quantity(&entry, name);
            whole_pages(&entry, name);
        }
    }
    for (name, request) in requests.entries() {
        let (asked, limit) = (amount(request), &limits[name]);
        if limit.is_null() {
            if !may_overcommit(name) {
                limits.required(format_args!("{name} cannot be overcommitted, so its request needs a limit"));
            }
        } else if !may_overcommit(name) && asked.thousandths() != amount(limit).thousandths() {
            requests.holding(request).invalid(format_args!("must be equal to {name} limit of {}", amount(limit)));
        } else if asked.exceeds(amount(limit)) {
            let why = format_args!("must be less than or equal to {name} limit of {}", amount(limit));
            requests.holding(request).invalid(why);
        }
    }
    let names = || limits.entries().chain(requests.entries()).map(|(name, _)| name);
    if names().any(is_huge_pages) && !names().any(|name| name == "cpu" || name == "memory") {
        resources.forbidden("huge pages need cpu or memory too");
    }
    claims(&resources.at("claims"), pod_claims);
}

fn whole_pages(entry: &At<'_>, name: &str) {
    let Some(size) = name.strip_prefix(HUGE_PAGES) else { return };
    let size = Quantity::parse(size).ok().filter(|size| size.thousandths() > 0 && size.is_whole());
    if size.is_none_or(|size| entry.amount().whole() % size.whole() != 0) {
        entry.invalid(format_args!("is not a whole number of pages of {name}"));
    }
}

fn claims(claims: &At<'_>, pod_claims: &HashSet<&str>) {
    // A claim is used either as a whole, which is the empty request, or by some of its requests.
    let (mut used, mut names_used) = (HashSet::new(), HashSet::new());
    for claim in claims.each() {
        let (name, request) = (claim.value["name"].text(), claim.value["request"].text());
        if name.is_empty() {
            claim.required("a claim needs a name");
            continue;
        }
        claim.at("request").valid_if_set(names::dns_label);
        let is_first = names_used.insert(name);
        if used.contains(&(name, "")) || !used.insert((name, request)) || (request.is_empty() && !is_first) {
            claim.duplicate();
        }
        if !pod_claims.contains(name) {
            claim.holding(&name.into()).not_found("must be one of the names in the Pod's resourceClaims");
        }
    }
}
