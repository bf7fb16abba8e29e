//! The rules for kinds that have no script: Kubernetes' own, FlinkDeployment and Volcano's Job.

mod aggregate;
mod dependencies;
mod flink;
mod health;
mod job;
mod kind;
mod manifest;
mod reflect;
mod replicas;
mod requirements;
mod status;
mod volcano;

pub(crate) use self::aggregate::aggregate_status;
pub use self::dependencies::References;
pub(crate) use self::dependencies::{dependencies, pod_dependencies};
pub(crate) use self::health::is_healthy;
pub(crate) use self::kind::Kind;
pub use self::manifest::manifest_of;
pub(crate) use self::manifest::retain;
pub use self::reflect::TEMPLATE_GENERATION;
pub(crate) use self::reflect::reflect_status;
pub use self::replicas::job_completions;
pub(crate) use self::replicas::{components, replicas, revise_completions, revise_replicas};
pub(crate) use self::requirements::pod_requirements;
