//! Services and Ingresses, which could take traffic that is meant for others.

use serde_json::Value;
use warren_meta::Object;

use super::{Confinement, Privilege, Refusal};
use crate::fields::is_set;
use crate::hosts::hosts_of;

/// The tools that install an object note these on it, and no controller in a cluster needs them.
const INSTALLERS_ANNOTATIONS: [&str; 7] = [
    "meta.helm.sh/",
    "helm.sh/",
    "kubectl.kubernetes.io/",
    "argocd.argoproj.io/",
    "kustomize.toolkit.fluxcd.io/",
    "config.k8s.io/",
    "kubernetes.io/change-cause",
];

impl Confinement {
    pub(super) fn confine_service(&self, service: &mut Value) -> Result<(), Refusal> {
        match service["spec"]["type"].text() {
            "NodePort" => self.require(Privilege::NodePorts, "spec.type")?,
            // Through an Ingress, such a name leads to any Service of the cluster.
            "ExternalName" => self.require(Privilege::ExternalNames, "spec.type")?,
            "LoadBalancer" => {
                self.require(Privilege::LoadBalancers, "spec.type")?;
                self.check_settings(service)?;
            }
            _ => {}
        }
        self.keep_allowed_annotations(service);
        let spec = &mut service["spec"];
        for field in ["externalIPs", "loadBalancerIP"].into_iter().filter(|field| is_set(&spec[field])) {
            self.require(Privilege::ExternalIps, format_args!("spec.{field}"))?;
        }
        // The cluster chooses the address.
        if spec["clusterIP"] != "None" {
            spec.unset(&["clusterIP"]);
            spec.unset(&["clusterIPs"]);
        }
        Ok(())
    }

    pub(super) fn confine_ingress(&self, ingress: &mut Value) -> Result<(), Refusal> {
        self.check_settings(ingress)?;
        self.keep_allowed_annotations(ingress);
        let spec = &ingress["spec"];
        if is_set(&spec["defaultBackend"]) {
            self.require(Privilege::WildcardHosts, "spec.defaultBackend")?;
        }
        let lacks_host = spec["rules"].items().iter().any(|rule| !is_set(&rule["host"]));
        if lacks_host || hosts_of(ingress).iter().any(|host| host.starts_with('*')) {
            self.require(Privilege::WildcardHosts, "spec.rules[*].host")?;
        }
        Ok(())
    }

    /// Annotations configure the provider's proxy or load balancer, and some run code there. Leaving one out in silence
    /// could publish what its tenant meant to protect, so it is refused.
    fn check_settings(&self, object: &Value) -> Result<(), Refusal> {
        self.check_annotations(object, |key| !INSTALLERS_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)))
    }
}
