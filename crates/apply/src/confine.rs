//! What a tenant's copy may ask of a cluster that others use too. Nothing here does I/O.

mod claim;
pub mod isolation;
mod pod;
mod traffic;

use std::fmt::Display;
use std::str::FromStr;

use ipnet::IpNet;
use serde_json::{Value, json};
use warren_meta::Object;

use crate::copy::{pod_template, pod_template_path};
use crate::fields::try_visit;
use crate::{Home, marks};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
/// The cluster stores each Pod with all of its template, and so does every watcher of Pods.
const MAX_WORKLOAD_BYTES: usize = 128 << 10;

/// Why a copy may not be applied. Only a change of its original can mend that.
#[derive(Debug, thiserror::Error)]
#[error("{field}: {why}")]
pub struct Refusal {
    field: String,
    why: String,
}

impl Refusal {
    pub fn new(field: impl Display, why: impl Display) -> Self {
        Self { field: field.to_string(), why: why.to_string() }
    }
}

/// What is refused unless the provider allows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Privilege {
    NodePorts,
    LoadBalancers,
    ExternalIps,
    ExternalNames,
    NodeChoice,
    PriorityClasses,
    SystemPriorityClasses,
    HostVolumes,
    WildcardHosts,
    SharedHosts,
}

impl Privilege {
    const NAMES: [(Self, &str); 10] = [
        (Self::NodePorts, "node-ports"),
        (Self::LoadBalancers, "load-balancers"),
        (Self::ExternalIps, "external-ips"),
        (Self::ExternalNames, "external-names"),
        (Self::NodeChoice, "node-choice"),
        (Self::PriorityClasses, "priority-classes"),
        (Self::SystemPriorityClasses, "system-priority-classes"),
        (Self::HostVolumes, "host-volumes"),
        (Self::WildcardHosts, "wildcard-hosts"),
        (Self::SharedHosts, "shared-hosts"),
    ];

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::NAMES.into_iter().map(|(_, name)| name)
    }

    fn name(self) -> &'static str {
        Self::NAMES.into_iter().find(|(own, _)| *own == self).map_or("", |(_, name)| name)
    }
}

impl FromStr for Privilege {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::NAMES.into_iter().find(|(_, name)| *name == text);
        found.map(|(privilege, _)| privilege).ok_or_else(|| format!("there is no privilege {text:?}"))
    }
}

/// The provider's choices.
#[derive(Debug, Clone)]
pub struct Confinement {
    /// The level of Pod Security that new namespaces enforce.
    pub pod_security: String,
    pub allowed: Vec<Privilege>,
    /// An annotation that the cluster's own controllers act on is copied only if it starts with one of these.
    pub allowed_annotations: Vec<String>,
    /// Who else may connect to tenants' Pods, such as the clients of load balancers.
    pub admitted_networks: Vec<IpNet>,
    /// While a workspace's objects in the cluster take more, none of its copies is made or changed.
    pub max_workspace_bytes: u64,
}

impl Default for Confinement {
    fn default() -> Self {
        let (allowed, allowed_annotations, admitted_networks) = Default::default();
        Self {
            pod_security: "baseline".into(),
            allowed,
            allowed_annotations,
            admitted_networks,
            max_workspace_bytes: 64 << 20,
        }
    }
}

impl Confinement {
    /// Makes a [bare copy](crate::bare_copy) safe to apply, or says why it cannot be. `existing` is the copy so far.
    pub fn confine(&self, copy: &mut Value, home: &Home, existing: Option<&Value>) -> Result<(), Refusal> {
        let kind = copy.kind().to_owned();
        if !matches!(&*kind, "ConfigMap" | "Secret") && copy.to_string().len() > MAX_WORKLOAD_BYTES {
            return Err(Refusal::new("spec", format_args!("a {kind} may have {MAX_WORKLOAD_BYTES} bytes at most")));
        }
        if let (Some(path), Some(template)) = (pod_template_path(&kind), pod_template(copy)) {
            let place: String = path.iter().map(|step| format!("{step}.")).collect();
            let confined = self.confine_pod(template, home);
            confined.map_err(|refusal| Refusal { field: place + &refusal.field, ..refusal })?;
        }
        match &*kind {
            "StatefulSet" => try_visit(copy, "spec.volumeClaimTemplates.*", |claim| {
                self.confine_claim(claim, "spec.volumeClaimTemplates[*].", None)
            }),
            "PersistentVolumeClaim" => self.confine_claim(copy, "", existing),
            "Service" => self.confine_service(copy),
            "Ingress" => self.confine_ingress(copy),
            "NetworkPolicy" => isolation::confine_policy(self, copy, home),
            "Secret" if copy["type"] == warren_meta::well_known::TOKEN_SECRET_TYPE => {
                Err(Refusal::new("type", "a service account's token Secret is never copied to a cluster"))
            }
            "ConfigMap" | "Secret" => {
                self.keep_allowed_annotations(copy);
                Ok(())
            }
            "ServiceAccount" => {
                // An annotation could have a cloud's webhook give its Pods an identity of the provider's.
                self.keep_allowed_annotations(copy);
                copy.unset(&["secrets"]);
                copy["automountServiceAccountToken"] = false.into();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Returns the namespace that stands for a tenant's. One that exists keeps its level of Pod Security, so that the
    /// provider can change that for a single tenant.
    pub fn namespace(&self, home: &Home, original: &Value, existing: Option<&Value>) -> Value {
        let level = existing.and_then(|existing| existing.label(ENFORCE)).unwrap_or(&self.pod_security);
        let labels = json!({marks::WORKSPACE: home.workspace, marks::NAMESPACE: home.namespace, ENFORCE: level});
        let mut namespace = json!({"metadata": {"labels": labels}});
        for (key, value) in original.labels().as_object().into_iter().flatten() {
            if !marks::is_reserved(key) {
                namespace.set_label(&marks::namespace_label(key), value.text());
            }
        }
        namespace
    }

    fn require(&self, privilege: Privilege, field: impl Display) -> Result<(), Refusal> {
        if self.allowed.contains(&privilege) {
            return Ok(());
        }
        Err(Refusal::new(field, format_args!("the provider does not allow {}", privilege.name())))
    }

    fn allows_annotation(&self, key: &str) -> bool {
        self.allowed_annotations.iter().any(|prefix| key.starts_with(prefix))
    }

    /// The others stay in the workspace.
    pub fn keep_allowed_annotations(&self, object: &mut Value) {
        let keys = Vec::from_iter(object.annotations().as_object().into_iter().flat_map(|all| all.keys().cloned()));
        for key in keys.iter().filter(|key| !self.allows_annotation(key)) {
            object.remove_annotation(key);
        }
    }

    /// Refuses the first annotation that `needs_consent`, and that the provider does not allow.
    fn check_annotations(&self, object: &Value, needs_consent: impl Fn(&str) -> bool) -> Result<(), Refusal> {
        let mut keys = object.annotations().as_object().into_iter().flat_map(|all| all.keys());
        match keys.find(|key| needs_consent(key) && !self.allows_annotation(key)) {
            Some(key) => Err(Refusal::new(
                format_args!("metadata.annotations[{key}]"),
                "the provider does not allow this annotation",
            )),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests;
