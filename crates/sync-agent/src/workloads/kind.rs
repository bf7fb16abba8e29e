//! The kinds that the agent keeps in the cluster, and which way each one travels.

use std::sync::LazyLock;

use warren_apply::Referred;

use crate::client::Resource;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Pod,
    PersistentVolumeClaim,
    ReplicationController,
    Service,
    LimitRange,
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    ControllerRevision,
    Job,
    CronJob,
    HorizontalPodAutoscaler,
    PodDisruptionBudget,
    Ingress,
    NetworkPolicy,
    ConfigMap,
    Secret,
    ServiceAccount,
    /// Only the provider's is in the cluster. A tenant's own judges the mirrors, and no Pod starts without its mirror.
    ResourceQuota,
}

impl Kind {
    pub const ALL: [Self; 20] = [
        Self::Pod,
        Self::PersistentVolumeClaim,
        Self::ReplicationController,
        Self::Service,
        Self::LimitRange,
        Self::Deployment,
        Self::StatefulSet,
        Self::DaemonSet,
        Self::ReplicaSet,
        Self::ControllerRevision,
        Self::Job,
        Self::CronJob,
        Self::HorizontalPodAutoscaler,
        Self::PodDisruptionBudget,
        Self::Ingress,
        Self::NetworkPolicy,
        Self::ConfigMap,
        Self::Secret,
        Self::ServiceAccount,
        Self::ResourceQuota,
    ];

    /// Returns those that are watched in the workspaces.
    pub fn of_tenants() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|kind| *kind != Self::ResourceQuota)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.resource().kind == name)
    }

    pub fn resource(self) -> &'static Resource {
        static RESOURCES: LazyLock<[Resource; 20]> = LazyLock::new(|| Kind::ALL.map(Kind::look_up));
        &RESOURCES[self as usize]
    }

    /// The variants have their kinds' names.
    fn look_up(self) -> Resource {
        let name = format!("{self:?}");
        let mut known = warren_apis::workloads::kinds().iter().chain(warren_apis::builtins());
        let kind = known.find(|kind| kind.kind == name).expect("each variant is a built-in kind");
        Resource { kind: name, ..Resource::new(&kind.group, &kind.version, &kind.plural) }
    }

    /// Such a kind is copied only while an object in the cluster names it.
    pub fn referred(self) -> Option<Referred> {
        Referred::ALL.into_iter().find(|referred| Self::from(*referred) == self)
    }

    /// Whether the cluster's controllers make such objects, which then get mirrors.
    pub fn is_mirrored(self) -> bool {
        matches!(
            self,
            Self::Pod | Self::PersistentVolumeClaim | Self::ReplicaSet | Self::ControllerRevision | Self::Job
        )
    }

    pub fn has_status(self) -> bool {
        self.referred().is_none() && !matches!(self, Self::LimitRange | Self::ControllerRevision | Self::NetworkPolicy)
    }
}

impl From<Referred> for Kind {
    fn from(referred: Referred) -> Self {
        match referred {
            Referred::ConfigMap => Self::ConfigMap,
            Referred::Secret => Self::Secret,
            Referred::ServiceAccount => Self::ServiceAccount,
        }
    }
}

#[test]
fn each_kind_has_its_own_resource_and_a_claim_on_it() {
    let claims = warren_apis::workloads::agent::claims("identity");
    for kind in Kind::of_tenants() {
        let resource = kind.resource();
        assert_eq!(resource.kind, format!("{kind:?}"));
        assert!(claims.iter().any(|claim| claim["group"] == resource.group && claim["resource"] == resource.plural));
    }
}
