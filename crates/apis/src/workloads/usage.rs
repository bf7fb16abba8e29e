//! What a Pod, a claim or a Service uses of a ResourceQuota, besides being one object.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use warren_meta::{Object, Resource};

use super::claim::class_of;
use super::fields::amount;
use super::pod::{pod_terms, qos_class};
use super::resources::{is_extended, is_huge_pages};
use crate::Quantity;

/// Amounts by the names that they have in a quota's `spec.hard`.
pub type Amounts = BTreeMap<String, Quantity>;

/// The kinds whose objects use different amounts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measured {
    Pod,
    Claim,
    Service,
}

const OF_PODS: &[&str] = &["cpu", "memory", "ephemeral-storage"];
const BY_CLASS: &str = ".storageclass.storage.k8s.io/";

/// An object's use, and what a quota's scopes select it by.
#[derive(Debug, Default)]
pub struct Usage {
    pub amounts: Amounts,
    /// Each scope that the object is in, with the value that a scope selector compares.
    pub scopes: BTreeSet<(&'static str, String)>,
    /// For each of a quota's names for CPU and memory, the containers that do not state their amount.
    pub unstated: BTreeMap<&'static str, Vec<String>>,
}

impl Measured {
    pub const ALL: [Self; 3] = [Self::Pod, Self::Claim, Self::Service];

    pub fn resource(self) -> Resource {
        Resource::from_static(match self {
            Self::Pod => "pods",
            Self::Claim => "persistentvolumeclaims",
            Self::Service => "services",
        })
    }

    pub fn of(resource: &Resource) -> Option<Self> {
        Self::ALL.into_iter().find(|measured| measured.resource().as_str() == resource.qualified())
    }

    /// Returns the kind whose objects use what has this name in a quota.
    pub fn using(name: &str) -> Option<Self> {
        let requested = name.strip_prefix("requests.");
        let plain = requested.or(name.strip_prefix("limits.")).unwrap_or(name);
        if matches!(name, "persistentvolumeclaims" | "requests.storage") || name.contains(BY_CLASS) {
            Some(Self::Claim)
        } else if matches!(name, "services" | "services.nodeports" | "services.loadbalancers") {
            Some(Self::Service)
        } else if name == "pods"
            || OF_PODS.contains(&plain)
            || is_huge_pages(plain)
            || requested.is_some_and(is_extended)
        {
            Some(Self::Pod)
        } else {
            None
        }
    }

    pub fn usage(self, object: &Value) -> Usage {
        let mut usage = match self {
            Self::Pod => of_pod(object),
            Self::Claim => of_claim(object),
            Self::Service => of_service(&object["spec"]),
        };
        usage.amounts.insert(format!("count/{}", self.resource().as_str()), 1.into());
        usage
    }
}

pub(super) fn entries(list: &Value) -> impl Iterator<Item = (&String, Quantity)> {
    list.as_object().into_iter().flatten().map(|(name, value)| (name, amount(value)))
}

pub fn add(sums: &mut Amounts, name: &str, more: Quantity) {
    let sum = sums.entry(name.into()).or_default();
    *sum = sum.plus(more);
}

fn raise(peaks: &mut Amounts, name: &str, amount: Quantity) {
    if peaks.get(name).is_none_or(|peak| amount.exceeds(*peak)) {
        peaks.insert(name.into(), amount);
    }
}

/// Returns the most that a Pod's containers have at one time. `list` is `requests` or `limits`.
///
/// Init containers run one after another, each beside the sidecars that were started before it.
pub(super) fn of_containers(spec: &Value, list: &str) -> Amounts {
    let (mut running, mut peaks) = (Amounts::new(), Amounts::new());
    for container in spec["initContainers"].items() {
        for (name, own) in entries(&container["resources"][list]) {
            if container["restartPolicy"] == "Always" {
                add(&mut running, name, own);
            } else {
                raise(&mut peaks, name, own.plus(running.get(name).copied().unwrap_or_default()));
            }
        }
    }
    for container in spec["containers"].items() {
        entries(&container["resources"][list]).for_each(|(name, own)| add(&mut running, name, own));
    }
    peaks.into_iter().for_each(|(name, peak)| raise(&mut running, &name, peak));
    running
}

fn of_pod(pod: &Value) -> Usage {
    let spec = &pod["spec"];
    let mut usage = Usage { scopes: pod_scopes(spec), ..Usage::default() };
    if matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed") {
        return usage;
    }
    usage.amounts.insert("pods".into(), 1.into());
    for list in ["requests", "limits"] {
        let mut all = of_containers(spec, list);
        all.extend(entries(&spec["resources"][list]).map(|(name, own)| (name.clone(), own)));
        for (name, overhead) in entries(&spec["overhead"]) {
            if list == "requests" || all.contains_key(name) {
                add(&mut all, name, overhead);
            }
        }
        for (name, used) in all {
            usage.amounts.insert(format!("{list}.{name}"), used);
            if list == "requests" && !is_extended(&name) {
                usage.amounts.insert(name, used);
            }
        }
    }
    if ["requests", "limits"].iter().all(|list| spec["resources"][list].is_null()) {
        usage.unstated = unstated(spec);
    }
    usage
}

fn unstated(spec: &Value) -> BTreeMap<&'static str, Vec<String>> {
    let mut unstated = BTreeMap::<_, Vec<_>>::new();
    for name in ["cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"] {
        let (list, resource) = name.split_once('.').unwrap_or(("requests", name));
        let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
        for container in containers.filter(|container| container["resources"][list][resource].is_null()) {
            unstated.entry(name).or_default().push(container["name"].text().into());
        }
    }
    unstated
}

fn pod_scopes(spec: &Value) -> BTreeSet<(&'static str, String)> {
    let ends = if spec["activeDeadlineSeconds"].is_null() { "NotTerminating" } else { "Terminating" };
    let effort = if qos_class(spec) == "BestEffort" { "BestEffort" } else { "NotBestEffort" };
    let mut scopes = BTreeSet::from([(ends, String::new()), (effort, String::new())]);
    scopes.extend(spec["priorityClassName"].as_str().map(|class| ("PriorityClass", class.into())));
    if pod_terms(spec).any(|term| !term["namespaces"].is_null() || !term["namespaceSelector"].is_null()) {
        scopes.insert(("CrossNamespacePodAffinity", String::new()));
    }
    scopes
}

fn of_claim(claim: &Value) -> Usage {
    let sizes = [&claim["spec"]["resources"]["requests"], &claim["status"]["allocatedResources"]];
    let mut amounts = Amounts::from([("persistentvolumeclaims".into(), 1.into())]);
    for size in sizes.into_iter().filter_map(|list| list.get("storage")).map(amount) {
        raise(&mut amounts, "requests.storage", if size.is_whole() { size } else { size.whole().into() });
    }
    let class = class_of(claim);
    if !class.is_empty() {
        let by_class = Vec::from_iter(amounts.iter().map(|(name, used)| (format!("{class}{BY_CLASS}{name}"), *used)));
        amounts.extend(by_class);
    }
    let status = &claim["status"];
    let classes = [
        &claim["spec"]["volumeAttributesClassName"],
        &status["currentVolumeAttributesClassName"],
        &status["modifyVolumeStatus"]["targetVolumeAttributesClassName"],
    ];
    let classes = classes.into_iter().map(Object::text).filter(|class| !class.is_empty());
    Usage {
        amounts,
        scopes: classes.map(|class| ("VolumeAttributesClass", class.into())).collect(),
        ..Usage::default()
    }
}

fn of_service(spec: &Value) -> Usage {
    let ports = spec["ports"].items().iter();
    let node_ports = match spec["type"].text() {
        "LoadBalancer" if spec["allocateLoadBalancerNodePorts"] == false => {
            ports.filter(|port| !port["nodePort"].is_null()).count()
        }
        "LoadBalancer" | "NodePort" => ports.count(),
        _ => 0,
    };
    let counts = [
        ("services", 1),
        ("services.loadbalancers", (spec["type"] == "LoadBalancer").into()),
        ("services.nodeports", node_ports as i64),
    ];
    Usage { amounts: counts.into_iter().map(|(name, count)| (name.into(), count.into())).collect(), ..Usage::default() }
}
