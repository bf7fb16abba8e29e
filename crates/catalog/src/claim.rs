//! Permission claims: what else a provider may reach in a consumer's workspace.
//!
//! Access is decided at each request, from the export and the binding. Claimed objects also carry labels, whose changes
//! tell open watches what entered or left a claim. A label grants nothing.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::kcp::{claim_key, claims_by_key, common, older_claims};
use warren_apis::typed::decode;
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::resources::EVENTS;
use warren_meta::{Key, LabelSelector, Object, Resource, SmolStr};
use warren_store::{Record, Term};

/// Each claimed object has a label that is this and the export's hash.
pub(crate) const CLAIMED: &str = "claimed.internal.apis.kcp.io/";
/// It has a second one where the claim does not allow a watch.
pub(crate) const UNWATCHED: &str = "unwatched.internal.warren.io/";

/// A claim as an export asks for it, or as a binding accepts it.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    /// The resource as it is stored: with its export's identity, and for either kind of Event the core one.
    pub resource: Resource,
    verbs: Box<[SmolStr]>,
    /// `None` if it cannot be read, and so selects nothing.
    selector: Option<LabelSelector>,
    /// The selector's `matchLabels`, which a provider's writes are given.
    pub labels: Box<[(SmolStr, SmolStr)]>,
    /// v1alpha1's `resourceSelector`, of each side that has one. An object must match an item of each.
    resource_selectors: Vec<Arc<[ResourceSelector]>>,
}

/// An empty namespace or name is any.
#[derive(Debug, PartialEq)]
struct ResourceSelector {
    namespace: SmolStr,
    name: SmolStr,
}

impl ResourceSelector {
    fn read(selector: &Value) -> Self {
        Self { namespace: selector["namespace"].text().into(), name: selector["name"].text().into() }
    }

    fn has(&self, key: &Key) -> bool {
        let fits = |wanted: &SmolStr, actual: &SmolStr| wanted.is_empty() || wanted == actual;
        fits(&self.namespace, &key.namespace) && fits(&self.name, &key.name)
    }
}

/// Returns `None` if the selector cannot be read. A missing one selects everything.
fn read_selector(selector: &Value) -> Option<LabelSelector> {
    decode::<Option<common::LabelSelector>>(selector).ok()?.unwrap_or_default().compile().ok()
}

fn as_stored(resource: &Resource) -> &Resource {
    if resource.as_str() == "events.events.k8s.io" { &EVENTS } else { resource }
}

impl Claim {
    /// Reads claims of the export or binding in `record`.
    pub(crate) fn read_all(record: &Record, claims: &[&Value]) -> Vec<Arc<Self>> {
        let older = if claims.is_empty() { Value::Null } else { older_claims(&record.metadata()) };
        let older = claims_by_key(older.items());
        let read = |claim: &Value| Self::read(claim, older.get(&claim_key(claim)).copied().unwrap_or(&Value::Null));
        claims.iter().map(|claim| Arc::new(read(claim))).collect()
    }

    /// `older` is the same claim in v1alpha1, or null.
    fn read(claim: &Value, older: &Value) -> Self {
        let resource = Resource::new(claim["group"].text(), claim["resource"].text());
        let labels = claim["selector"]["matchLabels"].as_object().into_iter().flatten();
        let resource_selectors: Arc<[ResourceSelector]> =
            older["resourceSelector"].items().iter().map(ResourceSelector::read).collect();
        Self {
            resource: match claim["identityHash"].text() {
                "" => as_stored(&resource).clone(),
                identity => resource.with_identity(identity),
            },
            verbs: claim["verbs"].texts().map(SmolStr::from).collect(),
            selector: read_selector(&claim["selector"]),
            labels: labels.map(|(key, value)| (key.into(), value.text().into())).collect(),
            resource_selectors: if resource_selectors.is_empty() { Vec::new() } else { vec![resource_selectors] },
        }
    }

    /// An accepted claim covers no name that the export has not asked for.
    pub(crate) fn within(self: &Arc<Self>, asked: &Self) -> Arc<Self> {
        if asked.resource_selectors.is_empty() {
            return self.clone();
        }
        Arc::new(Self {
            resource_selectors: [self.resource_selectors.as_slice(), &asked.resource_selectors].concat(),
            ..Self::clone(self)
        })
    }

    pub(crate) fn is_on(&self, resource: &Resource) -> bool {
        self.resource.qualified() == as_stored(resource).qualified()
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        self.lists(verb) || self.lists("*")
    }

    pub(crate) fn lists(&self, verb: &str) -> bool {
        self.verbs.iter().any(|own| own == verb)
    }

    /// Both must list the verb, or both `*`.
    pub(crate) fn agrees_with(&self, other: &Self, verb: &str) -> bool {
        self.resource == other.resource && [verb, "*"].iter().any(|verb| self.lists(verb) && other.lists(verb))
    }

    pub fn selects_all(&self) -> bool {
        self.resource_selectors.is_empty() && self.selector.as_ref().is_some_and(LabelSelector::is_empty)
    }

    pub fn selects<'a>(&self, key: &Key, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(label))
            && self
                .resource_selectors
                .iter()
                .all(|resource_selectors| resource_selectors.iter().any(|selector| selector.has(key)))
    }

    /// kcp's hash of the claim, which its clients compute too.
    pub(crate) fn label_value(&self) -> String {
        let field =
            |name: &str, value: &str| if value.is_empty() { String::new() } else { format!(r#""{name}":"{value}","#) };
        let fields = field("group", self.resource.group())
            + &field("resource", self.resource.plural())
            + r#""verbs":null,"#
            + &field("identityHash", self.resource.identity().unwrap_or_default());
        sha224_base62(&format!("{{{}}}", fields.trim_end_matches(',')))
    }

    pub fn is_label(key: &str) -> bool {
        key.starts_with(CLAIMED) || key.starts_with(UNWATCHED)
    }
}

pub(crate) fn term(resource: &Resource) -> Term {
    Term::new(&["claimed", resource.as_str()])
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use warren_meta::ClusterName;

    use super::*;

    #[test]
    fn a_selector_that_cannot_be_read_selects_nothing() {
        let key = Key::new(&ClusterName::ROOT, &EVENTS, "default", "a");
        let selects = |selector: Value| {
            let claim = Claim::read(&json!({"resource": "events", "selector": selector}), &Value::Null);
            claim.selects_all() || claim.selects(&key, |_| Some("web"))
        };
        assert!(selects(json!({"matchLabels": {"app": "web"}})));
        assert!(selects(json!({"matchAll": true})));
        assert!(!selects(json!({"matchLabels": ["app"]})));
        assert!(!selects(json!({"matchExpressions": "app"})));
    }
}
