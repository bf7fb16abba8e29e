//! A workspace's webhooks and mutating policies never see the resources that it binds from another workspace. Whoever
//! stores one that names such a resource, or binds a resource that one names, is told so.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;
use warren_apis::kcp::apis::ApiBindingSpec;
use warren_apis::typed::{ObjectMeta, decode};
use warren_catalog::{Binding, Export, off_io_threads};
use warren_meta::well_known::resources::{API_BINDINGS, MUTATING_POLICIES, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};
use warren_meta::{Resource, SmolStr};
use warren_store::Loaded;

use super::configuration::{PolicySpec, WebhookSpec};
use crate::change::Change;
use crate::spec::spec_of;

static UNAPPLIED: [&Resource; 3] = [&MUTATING_POLICIES, &MUTATING_WEBHOOKS, &VALIDATING_WEBHOOKS];
/// The most resources that one warning names, and the most configurations that one answer does.
const MAX_NAMED: usize = 10;
/// The most pairs of a rule and a resource that are looked at for one write.
const MAX_COMPARISONS: usize = 1_000_000;

/// A webhook configuration, which has `webhooks`, or a policy, which has a `spec`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct AnyConfiguration {
    kind: SmolStr,
    metadata: ObjectMeta,
    webhooks: Vec<WebhookSpec>,
    spec: PolicySpec,
}

pub(crate) fn warn_of_unapplied(change: &Change<'_>, new: &Value, warnings: &mut Vec<String>) -> Loaded<()> {
    let state = change.state;
    let cluster = &change.key.cluster;
    let mut fuel = MAX_COMPARISONS;
    if UNAPPLIED.iter().any(|kind| change.is(kind)) {
        let bindings = state.list(cluster, &API_BINDINGS, None)?.map(|record| Binding::of(record));
        let foreign = Vec::from_iter(bindings.filter(|binding| binding.export_cluster.as_ref() != Some(cluster)));
        let bound = Vec::from_iter(foreign.iter().flat_map(|binding| &binding.resources).map(|it| &it.stored_as));
        warnings.extend(off_io_threads(|| warning(&decode(new).ok()?, &bound, &mut fuel)));
    } else if change.is(&API_BINDINGS) && change.old.is_none() {
        let reference = spec_of::<ApiBindingSpec>(new).ok().and_then(|spec| spec.reference.export);
        let Some(reference) = reference else { return Ok(()) };
        let export = Export::named_by(state, cluster, &reference)?;
        let Some(export) = export.filter(|export| export.cluster != *cluster) else { return Ok(()) };
        let own = state.open(cluster)?;
        let bound = Vec::from_iter(export.resources.iter().map(|(resource, _)| resource));
        for configuration in UNAPPLIED.iter().flat_map(|kind| own.list(kind, None)) {
            if warnings.len() >= MAX_NAMED || fuel == 0 {
                break;
            }
            warnings.extend(off_io_threads(|| warning(&configuration.parse().ok()?, &bound, &mut fuel)));
        }
    }
    Ok(())
}

fn warning(configuration: &AnyConfiguration, bound: &[&Resource], fuel: &mut usize) -> Option<String> {
    let of_webhooks = configuration.webhooks.iter().flat_map(|webhook| &webhook.rules);
    let mut named: Vec<&str> = Vec::new();
    for rule in of_webhooks.chain(&configuration.spec.match_constraints.resource_rules) {
        let groups: HashSet<&str> = rule.api_groups.iter().map(SmolStr::as_str).collect();
        let plurals: HashSet<&str> = rule.resources.iter().filter_map(|name| name.split('/').next()).collect();
        for resource in bound.iter().take(*fuel) {
            let has_group = groups.contains(resource.group());
            let has_plural = plurals.contains(resource.plural());
            // A rule for everything is not about this resource in particular.
            let is_named = (has_group && (has_plural || plurals.contains("*"))) || (has_plural && groups.contains("*"));
            if is_named && named.len() < MAX_NAMED && !named.contains(&resource.qualified()) {
                named.push(resource.qualified());
            }
        }
        *fuel = fuel.saturating_sub(bound.len());
    }
    (!named.is_empty()).then(|| {
        format!(
            "{} {:?} never applies to {}: for a resource that is bound from another workspace, only that workspace's \
             webhooks and mutating policies run. A ValidatingAdmissionPolicy does apply here",
            configuration.kind,
            configuration.metadata.name,
            named.join(", ")
        )
    })
}
