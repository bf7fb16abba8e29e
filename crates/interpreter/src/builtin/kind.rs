//! The kinds that have a rule.

use serde_json::Value;
use warren_meta::{Object, group_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Pod,
    Service,
    Secret,
    ServiceAccount,
    PersistentVolumeClaim,
    PersistentVolume,
    Deployment,
    ReplicaSet,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    Ingress,
    PodDisruptionBudget,
    HorizontalPodAutoscaler,
    FlinkDeployment,
    VolcanoJob,
    Other,
}

impl Kind {
    /// The group counts too, since custom resources reuse names such as Job, Service and StatefulSet.
    pub fn of(object: &Value) -> Self {
        match (group_of(object.api_version()), object.kind()) {
            ("", "Pod") => Self::Pod,
            ("", "Service") => Self::Service,
            ("", "Secret") => Self::Secret,
            ("", "ServiceAccount") => Self::ServiceAccount,
            ("", "PersistentVolumeClaim") => Self::PersistentVolumeClaim,
            ("", "PersistentVolume") => Self::PersistentVolume,
            ("apps", "Deployment") => Self::Deployment,
            ("apps", "ReplicaSet") => Self::ReplicaSet,
            ("apps", "StatefulSet") => Self::StatefulSet,
            ("apps", "DaemonSet") => Self::DaemonSet,
            ("batch", "Job") => Self::Job,
            ("batch", "CronJob") => Self::CronJob,
            ("networking.k8s.io", "Ingress") => Self::Ingress,
            ("policy", "PodDisruptionBudget") => Self::PodDisruptionBudget,
            ("autoscaling", "HorizontalPodAutoscaler") => Self::HorizontalPodAutoscaler,
            ("flink.apache.org", "FlinkDeployment") => Self::FlinkDeployment,
            ("batch.volcano.sh", "Job") => Self::VolcanoJob,
            _ => Self::Other,
        }
    }

    /// Returns a JSON pointer to the spec of the kind's Pods.
    pub fn pod_spec_pointer(self) -> Option<&'static str> {
        match self {
            Self::Pod => Some("/spec"),
            Self::Deployment | Self::ReplicaSet | Self::StatefulSet | Self::DaemonSet | Self::Job => {
                Some("/spec/template/spec")
            }
            Self::CronJob => Some("/spec/jobTemplate/spec/template/spec"),
            _ => None,
        }
    }

    pub fn pod_spec(self, object: &Value) -> Option<&Value> {
        object.pointer(self.pod_spec_pointer()?)
    }
}
