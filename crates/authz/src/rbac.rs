//! Roles and their bindings. Bindings are indexed by subject, so a check costs the same among ten or a thousand.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use warren_apis::workloads;
use warren_budget::{MemoryBudget, off_io_threads};
use warren_catalog::consumer_term;
use warren_meta::well_known::resources::{CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES};
use warren_meta::{ClusterName, SmolStr, User, names};
use warren_store::{Cluster, Loaded, Record, Snapshot, Term};

use crate::rule::Role;
use crate::scope::{FEW, groups_of, origin_group};
use crate::warrant::Identities;
use crate::{Action, Rule, effort, lifecycle_roles};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    kind: SmolStr,
    name: SmolStr,
    namespace: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Binding {
    role_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subjects {
    subjects: Vec<Reference>,
}

/// The namespace is empty for a ClusterRoleBinding.
fn subject_term(namespace: &str, kind: &str, name: &str) -> Term {
    Term::new(&["subject", namespace, kind, name])
}

pub fn index(record: &Record, terms: &mut Vec<Term>) {
    let key = record.key();
    if key.resource != ROLE_BINDINGS && key.resource != CLUSTER_ROLE_BINDINGS {
        return;
    }
    // A binding that cannot be read is found for nobody, and so grants nothing.
    let Ok(Subjects { subjects }) = record.parse() else { return };
    terms.extend(subjects.iter().map(|subject| match subject.kind.as_str() {
        "ServiceAccount" => {
            let namespace = if subject.namespace.is_empty() { &key.namespace } else { &subject.namespace };
            let user = User::service_account_name(namespace, &subject.name);
            subject_term(&key.namespace, "User", &user)
        }
        kind => subject_term(&key.namespace, kind, &subject.name),
    }));
}

/// A cluster may refer to the bootstrap roles as if they were its own.
fn stored_role<'a>(
    state: &'a Snapshot,
    cluster: Cluster<'a>,
    namespace: &str,
    kind: &str,
    name: &str,
) -> Option<&'a Record> {
    let (resource, namespace) = if kind == "Role" { (&ROLES, namespace) } else { (&CLUSTER_ROLES, "") };
    let bootstrap = || {
        let admin = state.system(&ClusterName::ADMIN);
        let wider = with_workloads(cluster, name).and_then(|name| admin.find(resource, namespace, name));
        wider.or_else(|| admin.find(resource, namespace, name))
    };
    cluster.find(resource, namespace, name).or_else(bootstrap).map(|record| &**record)
}

/// Returns the bootstrap role that stands for this one in a cluster that has bound the workload kinds. Elsewhere the
/// usual roles must not cover a CRD that only has the name of such a kind.
fn with_workloads(cluster: Cluster<'_>, role: &str) -> Option<&'static str> {
    let wider = match role {
        "view" => "system:warren:view-with-workloads",
        "edit" => "system:warren:edit-with-workloads",
        "admin" => "system:warren:admin-with-workloads",
        _ => return None,
    };
    cluster.lookup(consumer_term(&ClusterName::ROOT, workloads::EXPORT)).next().map(|_| wider)
}

pub(crate) fn role(
    state: &Snapshot,
    cluster: &ClusterName,
    namespace: &str,
    kind: &str,
    name: &str,
) -> Loaded<Option<Arc<Role>>> {
    Ok(stored_role(state, state.open(cluster)?, namespace, kind, name).and_then(Role::of))
}

/// A role that a user has. That of an initializer or terminator has no binding, and a binding may name a role that does not exist.
#[derive(Clone)]
pub(crate) struct Granted<'a> {
    pub binding: Option<&'a Arc<Record>>,
    role: Option<GrantedRole<'a>>,
}

/// A stored role is read only when it is needed, so that a check never holds all of a user's roles at once.
#[derive(Clone)]
enum GrantedRole<'a> {
    Stored(&'a Record),
    Made(Arc<Role>),
}

impl Granted<'_> {
    pub fn role(&self) -> Option<Arc<Role>> {
        match self.role.as_ref()? {
            GrantedRole::Stored(record) => {
                effort::note_role(record.size());
                Role::of(record)
            }
            GrantedRole::Made(role) => Some(Arc::clone(role)),
        }
    }

    /// No other role has this address while the grant lasts.
    fn role_id(&self) -> Option<usize> {
        Some(match self.role.as_ref()? {
            GrantedRole::Stored(record) => std::ptr::from_ref(*record).addr(),
            GrantedRole::Made(role) => Arc::as_ptr(role).addr(),
        })
    }
}

/// The clusters and namespaces whose bindings count. An access review may give any text as the namespace, which would
/// be hashed once for each group, so one that cannot exist is left out.
fn binding_locations<'a>(
    cluster: &'a ClusterName,
    namespace: &'a str,
) -> impl Iterator<Item = (&'a ClusterName, &'a str)> {
    static ADMIN: ClusterName = ClusterName::ADMIN;
    [(cluster, ""), (&ADMIN, "")].into_iter().chain(names::is_dns_label(namespace).then_some((cluster, namespace)))
}

/// What is bound to a user in a cluster, and in one of its namespaces unless that is empty.
pub(crate) fn grants_to<'a>(
    state: &'a Snapshot,
    cluster: &'a ClusterName,
    namespace: &'a str,
    user: &'a User,
) -> Loaded<impl Iterator<Item = Granted<'a>>> {
    let own = state.open(cluster)?;
    let bound = binding_locations(cluster, namespace).flat_map(move |(cluster, namespace)| {
        let open = if *cluster == ClusterName::ADMIN { state.system(cluster) } else { own };
        let term = move |kind: &str, name: &str| subject_term(namespace, kind, name);
        // A service account's plain name means it only in its own cluster's bindings.
        let name = user.home().is_none_or(|home| home == cluster.as_str()).then(|| term("User", &user.name));
        let global = user.home().map(|home| [term("User", &user.global_name()), term("Group", &origin_group(home))]);
        let groups = groups_of(user).map(move |group| term("Group", group));
        let bindings =
            name.into_iter().chain(global.into_iter().flatten()).chain(groups).flat_map(move |term| open.lookup(term));
        bindings.map(move |binding| {
            effort::note_binding();
            let parsed = binding.memo(|binding| binding.parse::<Binding>());
            let role_ref = Result::as_ref(&parsed).ok().map(|parsed| &parsed.role_ref);
            let role = role_ref.and_then(|named| stored_role(state, open, namespace, &named.kind, &named.name));
            Granted { binding: Some(binding), role: role.map(GrantedRole::Stored) }
        })
    });
    let of_hooks = lifecycle_roles::held_by(state, cluster, user)?.into_iter();
    Ok(bound.chain(of_hooks.map(|role| Granted { binding: None, role: Some(GrantedRole::Made(role)) })))
}

/// What is bound to a user and to its lenders.
pub(crate) fn grants_to_all<'a>(
    state: &'a Snapshot,
    cluster: &'a ClusterName,
    namespace: &'a str,
    users: &'a Identities<'_>,
) -> Loaded<Vec<Granted<'a>>> {
    let mut grants = Vec::new();
    for user in users.iter() {
        grants.extend(grants_to(state, cluster, namespace, user)?);
    }
    Ok(grants)
}

/// The first grant that allows the action, and the index of its rule. Any number of bindings may name one large role.
pub(crate) fn first_allowing<'a>(
    grants: impl Iterator<Item = Granted<'a>>,
    action: &Action<'_>,
) -> Option<(Granted<'a>, usize)> {
    // It keeps the grants, so that no other role can get the address of one.
    let mut tried = HashMap::new();
    let mut allowing = |(at, grant): (usize, Granted<'a>)| {
        if at >= FEW && tried.insert(grant.role_id(), grant.clone()).is_some() {
            return None;
        }
        let index = grant.role()?.rules.iter().position(|rule| rule.allows(action))?;
        Some((grant, index))
    };
    let (mut grants, start) = (grants.enumerate(), effort::so_far());
    while !effort::is_costly_since(start) {
        if let Some(found) = allowing(grants.next()?) {
            return Some(found);
        }
    }
    off_io_threads(|| grants.find_map(allowing))
}

pub(crate) fn allows(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Loaded<bool> {
    Ok(first_allowing(grants_to(state, cluster, action.namespace, user)?, action).is_some())
}

pub struct HeldRules {
    pub rules: Vec<Rule>,
    /// Whether roles were left out, since together they would take more than one object may.
    pub is_incomplete: bool,
    /// About what the rules take as a tree.
    pub bytes: u64,
}

/// Every rule that a user holds there.
pub fn rules_of(state: &Snapshot, cluster: &ClusterName, namespace: &str, user: &User) -> Loaded<HeldRules> {
    let users = Identities::of(cluster, user);
    let grants = grants_to_all(state, cluster, namespace, &users)?;
    let mut seen = HashSet::new();
    let mut held = HeldRules { rules: Vec::new(), is_incomplete: false, bytes: 0 };
    for grant in grants.iter().filter(|grant| seen.insert(grant.role_id())) {
        let room = MemoryBudget::current().parsed_object() - held.bytes;
        let bytes = match grant.role {
            // A tree is no smaller than its text, which is quicker to tell.
            Some(GrantedRole::Stored(record)) if record.size() as u64 > room => u64::MAX,
            Some(GrantedRole::Stored(record)) => record.tree_bytes(),
            _ => 0,
        };
        if bytes > room {
            held.is_incomplete = true;
            continue;
        }
        held.bytes += bytes;
        held.rules.extend(grant.role().iter().flat_map(|role| &role.rules).cloned());
    }
    Ok(held)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_group_is_not_looked_up_again() {
        let user = User::authenticated("ann", "", std::iter::repeat_n("dev", 1000).chain(["ops"]));
        assert!(groups_of(&user).count() < 2 * FEW);
        assert!(groups_of(&user).any(|group| group == "ops"));
    }

    #[test]
    fn a_namespace_that_cannot_exist_is_not_looked_up() {
        let root = ClusterName::ROOT;
        for (length, expected) in [(0, 2), (1, 3), (63, 3), (64, 2), (1 << 20, 2)] {
            assert_eq!(binding_locations(&root, &"n".repeat(length)).count(), expected, "{length}");
        }
    }

    #[test]
    fn a_role_that_many_bindings_name_is_not_searched_for_each() {
        let rule = |path: &str| Rule { verbs: vec!["get".into()], paths: vec![path.into()], ..Rule::default() };
        let grant =
            |rules: Vec<Rule>| Granted { binding: None, role: Some(GrantedRole::Made(Arc::new(Role { rules }))) };
        let repeated = std::iter::repeat_n(grant(vec![rule("/a"); 50_000]), 50_000);
        let grants = repeated.chain([grant(vec![rule("/a"), rule("/b")])]);
        assert_eq!(first_allowing(grants, &Action::on_path("get", "/b")).map(|(_, index)| index), Some(1));
    }
}
