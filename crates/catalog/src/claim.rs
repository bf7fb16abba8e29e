//! Permission claims: what else a provider may reach in a consumer's workspace.
//!
//! Access is decided at each request, from the export and the binding. Claimed objects also carry labels, whose changes
//! tell open watches what entered or left a claim. A label grants nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use warren_apis::kcp::{claim_key, claims_by_key, older_claims};
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::resources::EVENTS;
use warren_meta::{ClusterName, Key, LabelSelector, Object, Resource, SmolStr};
use warren_store::{Record, Snapshot, Term};

use crate::{Binding, Export};

/// Before the export's hash, on each claimed object.
const CLAIMED: &str = "claimed.internal.apis.kcp.io/";
/// The same, where the claim does not allow a watch.
const UNWATCHED: &str = "unwatched.internal.warren.io/";

/// As an export asks for it, or as a binding accepts it.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    /// As it is stored: with its export's identity, and for either kind of Event the core one.
    pub resource: Resource,
    verbs: Box<[SmolStr]>,
    /// `None` if it cannot be read, and so selects nothing.
    selector: Option<LabelSelector>,
    /// The selector's `matchLabels`, which a provider's writes are given.
    pub labels: Box<[(SmolStr, SmolStr)]>,
    /// v1alpha1's `resourceSelector`, of each side that has one. An object must be in a place of each.
    places: Vec<Arc<[Place]>>,
}

/// An empty namespace or name is any.
#[derive(Debug, PartialEq)]
struct Place {
    namespace: SmolStr,
    name: SmolStr,
}

impl Place {
    fn read(place: &Value) -> Self {
        Self { namespace: place["namespace"].text().into(), name: place["name"].text().into() }
    }

    fn has(&self, key: &Key) -> bool {
        let fits = |wanted: &SmolStr, actual: &SmolStr| wanted.is_empty() || wanted == actual;
        fits(&self.namespace, &key.namespace) && fits(&self.name, &key.name)
    }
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
        let places: Arc<[Place]> = older["resourceSelector"].items().iter().map(Place::read).collect();
        Self {
            resource: match claim["identityHash"].text() {
                "" => as_stored(&resource).clone(),
                identity => resource.with_identity(identity),
            },
            verbs: claim["verbs"].texts().map(SmolStr::from).collect(),
            selector: LabelSelector::from_json(&claim["selector"]).ok(),
            labels: labels.map(|(key, value)| (key.into(), value.text().into())).collect(),
            places: if places.is_empty() { Vec::new() } else { vec![places] },
        }
    }

    /// An accepted claim covers no name that the export has not asked for.
    pub(crate) fn within(self: &Arc<Self>, asked: &Self) -> Arc<Self> {
        if asked.places.is_empty() {
            return self.clone();
        }
        Arc::new(Self { places: [self.places.as_slice(), &asked.places].concat(), ..Self::clone(self) })
    }

    pub(crate) fn is_on(&self, resource: &Resource) -> bool {
        self.resource.qualified() == as_stored(resource).qualified()
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        self.lists(verb) || self.lists("*")
    }

    fn lists(&self, verb: &str) -> bool {
        self.verbs.iter().any(|own| own == verb)
    }

    /// Both must list the verb, or both `*`.
    pub(crate) fn agrees_with(&self, other: &Self, verb: &str) -> bool {
        self.resource == other.resource && [verb, "*"].iter().any(|verb| self.lists(verb) && other.lists(verb))
    }

    pub fn selects_all(&self) -> bool {
        self.places.is_empty() && self.selector.as_ref().is_some_and(LabelSelector::is_empty)
    }

    pub fn selects<'a>(&self, key: &Key, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(label))
            && self.places.iter().all(|places| places.iter().any(|place| place.has(key)))
    }

    /// kcp's hash of the claim, which its clients compute too.
    fn label_value(&self) -> String {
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

pub(crate) fn term(cluster: &ClusterName, resource: &Resource) -> Term {
    Term::new(&["claimed", cluster.as_str(), resource.as_str()])
}

/// The bindings that accept a claim on an object's resource.
fn accepting(state: &Snapshot, key: &Key) -> impl Iterator<Item = Arc<Binding>> {
    let bindings = state.lookup(term(&key.cluster, &key.resource));
    bindings.map(|record| Binding::of(record))
}

/// The claim labels that an object with these other labels is to have.
pub fn claim_labels<'a>(
    state: &Snapshot,
    key: &Key,
    label: impl Fn(&str) -> Option<&'a str>,
) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    for binding in accepting(state, key) {
        let Some(export) = binding.export(state) else { continue };
        let Some(asked) = export.claims.iter().find(|asked| asked.resource == key.resource) else { continue };
        let mut accepted = binding.claims.iter().filter(|accepted| accepted.resource == key.resource);
        if accepted.any(|accepted| accepted.within(asked).selects(key, &label)) {
            labels.insert(format!("{CLAIMED}{}", export.hash), asked.label_value());
            if binding.granted(asked, "watch").is_none() {
                labels.insert(format!("{UNWATCHED}{}", export.hash), "true".into());
            }
        }
    }
    labels
}

impl Export {
    /// Whether the object's consumer lets this export's provider do `verb` to it now.
    pub(crate) fn reaches(&self, state: &Snapshot, record: &Record, verb: &str) -> bool {
        let key = record.key();
        let Some(asked) = self.claims.iter().find(|asked| asked.resource == key.resource) else { return false };
        accepting(state, key).filter(|binding| binding.is_to(self)).any(|binding| {
            binding.granted(asked, verb).is_some_and(|accepted| accepted.selects(key, |label| record.label(label)))
        })
    }

    /// Whether this state of the object was written while the provider could watch it.
    pub(crate) fn has_marked(&self, record: &Record) -> bool {
        let has = |prefix: &str| record.label(&format!("{prefix}{}", self.hash)).is_some();
        has(CLAIMED) && !has(UNWATCHED)
    }
}
