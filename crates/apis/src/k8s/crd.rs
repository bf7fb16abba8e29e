//! apiextensions.k8s.io: the names of a CustomResourceDefinition, and its conditions.

use std::collections::HashSet;
use std::slice;

use serde::{Deserialize, Serialize};
use warren_meta::wording::aggregate;

use crate::crd::{APPROVAL, is_protected_group};
use crate::kcp::schemas::Names;
use crate::typed::{Condition, ConditionType, Conditions, ObjectMeta, Problem, Reason};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CustomResourceDefinition {
    pub metadata: ObjectMeta,
    pub spec: CrdSpec,
    pub status: CrdStatus,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CrdSpec {
    pub group: String,
    pub names: Names,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CrdStatus {
    pub accepted_names: Names,
    #[serde(skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

impl CustomResourceDefinition {
    /// Sets the accepted names, and the conditions `NamesAccepted` and `Established`. A CRD stays established.
    /// `taken` has the accepted names of everything else in its group.
    pub fn accept_names(&mut self, taken: &[Names], time: &str) {
        let AcceptedNames { names, conflict } = accept_names(&self.spec.names, &self.status.accepted_names, taken);
        self.status.accepted_names = names;
        let is_established = self.status.conditions.is_true(ConditionType::Established);
        let mut set = |r#type, holds, reason, message: &str| {
            self.status.conditions.set(Condition::new(r#type, holds, reason, message), time);
        };
        let Some(Problem { reason, message }) = conflict else {
            set(ConditionType::NamesAccepted, true, Reason::NoConflicts, "no conflicts found");
            set(ConditionType::Established, true, Reason::InitialNamesAccepted, "the initial names have been accepted");
            return;
        };
        set(ConditionType::NamesAccepted, false, reason, &message);
        if !is_established {
            set(ConditionType::Established, false, Reason::NotAccepted, "not all names are accepted");
        }
    }

    /// Restates the approval of a valid CRD in a protected group as a condition.
    pub fn record_approval(&mut self, time: &str) {
        let approval = self.metadata.annotation(APPROVAL).filter(|_| is_protected_group(&self.spec.group));
        let Some(approval) = approval else { return };
        let r#type = ConditionType::KubernetesApiApprovalPolicyConformant;
        let condition = if approval.starts_with("unapproved") {
            Condition::new(r#type, false, Reason::UnapprovedAnnotation, format_args!("not approved: {approval:?}"))
        } else {
            Condition::new(r#type, true, Reason::ApprovedAnnotation, format_args!("approved in {approval}"))
        };
        self.status.conditions.set(condition, time);
    }
}

pub struct AcceptedNames {
    /// In place of a name that is in use, this has what was accepted before.
    pub names: Names,
    /// The last of the conflicts, if there are any.
    pub conflict: Option<Problem>,
}

/// Returns which of the `wanted` names a resource gets that has `held` so far, while others have `taken`.
pub fn accept_names(wanted: &Names, held: &Names, taken: &[Names]) -> AcceptedNames {
    let mut resources = HashSet::new();
    let mut kinds = HashSet::new();
    for other in taken {
        resources.extend([&other.plural].into_iter().chain(&other.singular).chain(&other.short_names));
        kinds.extend([&other.kind].into_iter().chain(&other.list_kind));
    }
    let mut conflict = None;
    let mut clashes = |wanted: &[String], held: &[String], used: &HashSet<&String>, reason: Reason| {
        let held: HashSet<&String> = held.iter().collect();
        let in_use = wanted.iter().filter(|name| !held.contains(name) && used.contains(name));
        let in_use = Vec::from_iter(in_use.map(|name| format!("{name:?} is already in use")));
        if !in_use.is_empty() {
            conflict = Some(Problem::new(reason, aggregate(&in_use)));
        }
        !in_use.is_empty()
    };
    let mut names = wanted.clone();
    if clashes(slice::from_ref(&wanted.plural), slice::from_ref(&held.plural), &resources, Reason::PluralConflict) {
        names.plural.clone_from(&held.plural);
    }
    if clashes(wanted.singular.as_slice(), held.singular.as_slice(), &resources, Reason::SingularConflict) {
        names.singular.clone_from(&held.singular);
    }
    if clashes(&wanted.short_names, &held.short_names, &resources, Reason::ShortNamesConflict) {
        names.short_names.clone_from(&held.short_names);
    }
    if clashes(slice::from_ref(&wanted.kind), slice::from_ref(&held.kind), &kinds, Reason::KindConflict) {
        names.kind.clone_from(&held.kind);
    }
    if clashes(wanted.list_kind.as_slice(), held.list_kind.as_slice(), &kinds, Reason::ListKindConflict) {
        names.list_kind.clone_from(&held.list_kind);
    }
    AcceptedNames { names, conflict }
}
