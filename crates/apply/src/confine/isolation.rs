//! The network policies that keep tenants apart.
//!
//! Policies only ever add to what is allowed. So each namespace has one that allows nothing, and one for each direction
//! that allows all that a tenant may have. A tenant's own policy is cut down to that. It could then restrict nothing, so
//! the Pods that it selects get a label which takes them out of the generous policy.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use serde_json::{Value, json};
use warren_meta::{LabelSelector, Object};

use super::{Confinement, Refusal};
use crate::fields::{try_visit, visit};
use crate::{Home, marks};

const DENY: &str = "warren-deny";
/// Each change of a Pod is checked against every selector of its namespace.
const MAX_SELECTOR_BYTES: usize = 4 << 10;

/// Clouds hand out the node's credentials at these addresses.
const METADATA_SERVICES: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)), IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254))];

pub struct Direction {
    policy_type: &'static str,
    rules: &'static str,
    peers: &'static str,
    generous_policy: &'static str,
    /// A Pod has this label while a policy of its tenant's selects it for this direction.
    pub label: &'static str,
}

const INGRESS: Direction = Direction {
    policy_type: "Ingress",
    rules: "ingress",
    peers: "from",
    generous_policy: "warren-ingress",
    label: "workloads.warren.io/restricted-ingress",
};
const EGRESS: Direction = Direction {
    policy_type: "Egress",
    rules: "egress",
    peers: "to",
    generous_policy: "warren-egress",
    label: "workloads.warren.io/restricted-egress",
};
pub const DIRECTIONS: [Direction; 2] = [INGRESS, EGRESS];

impl Direction {
    /// Whether a tenant's policy selects a Pod with these labels for this direction.
    pub fn is_restricted_by(&self, policy: &Value, labels: &Value) -> bool {
        let spec = &policy["spec"];
        // One that cannot be read restricts.
        let selector = LabelSelector::from_json(&spec["podSelector"]).unwrap_or_default();
        spec["policyTypes"].texts().any(|own| own == self.policy_type) && selector.matches(|key| labels[key].as_str())
    }

    /// Returns all whom a tenant's Pods may be connected to in this direction.
    fn widest_peers(&self, confinement: &Confinement, home: &Home) -> Vec<Value> {
        if self.policy_type == EGRESS.policy_type {
            // The Pod at the other end decides whom it lets in.
            let everywhere = ["0.0.0.0/0", "::/0"].map(|cidr| json!({"cidr": cidr}));
            let blocks = everywhere.into_iter().filter_map(|mut block| spare_metadata(&mut block).ok().map(|()| block));
            return blocks.map(|block| json!({"ipBlock": block})).chain([json!({"namespaceSelector": {}})]).collect();
        }
        let namespaces = [(marks::WORKSPACE, home.workspace.as_str()), (marks::TRUSTED, "true")];
        let namespaces = namespaces.map(|(key, value)| json!({"namespaceSelector": {"matchLabels": {key: value}}}));
        let networks =
            confinement.admitted_networks.iter().map(|network| json!({"ipBlock": {"cidr": network.to_string()}}));
        namespaces.into_iter().chain(networks).collect()
    }
}

pub fn is_own_policy(name: &str) -> bool {
    name == DENY || DIRECTIONS.iter().any(|direction| direction.generous_policy == name)
}

/// Returns the policies that every namespace has.
pub fn policies(confinement: &Confinement, home: &Home) -> Vec<Value> {
    let policy = |name: &str, spec: Value| json!({"metadata": {"name": name}, "spec": spec});
    let mut all = vec![policy(DENY, json!({"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}))];
    for direction in &DIRECTIONS {
        let unrestricted = json!({"matchExpressions": [{"key": direction.label, "operator": "DoesNotExist"}]});
        let mut rules = vec![json!({direction.peers: direction.widest_peers(confinement, home)})];
        if direction.policy_type == EGRESS.policy_type {
            // Some clouds answer DNS at the address of their metadata service.
            rules.push(json!({"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]}));
        }
        let spec = json!({"podSelector": unrestricted, "policyTypes": [direction.policy_type], direction.rules: rules});
        all.push(policy(direction.generous_policy, spec));
    }
    all
}

pub(super) fn confine_policy(confinement: &Confinement, policy: &mut Value, home: &Home) -> Result<(), Refusal> {
    if is_own_policy(policy.name()) {
        return Err(Refusal::new("metadata.name", "the provider's own policy has this name"));
    }
    if policy["spec"]["podSelector"].to_string().len() + policy.labels().to_string().len() > MAX_SELECTOR_BYTES {
        let why = format_args!("with the policy's labels, it may have {MAX_SELECTOR_BYTES} bytes at most");
        return Err(Refusal::new("spec.podSelector", why));
    }
    try_visit(policy, "spec.ingress.*", |rule| confine_rule(confinement, rule, &INGRESS, home))?;
    try_visit(policy, "spec.egress.*", |rule| confine_rule(confinement, rule, &EGRESS, home))
}

fn confine_rule(
    confinement: &Confinement,
    rule: &mut Value,
    direction: &Direction,
    home: &Home,
) -> Result<(), Refusal> {
    let asked = rule[direction.peers].items().to_vec();
    let mut peers = if asked.is_empty() { direction.widest_peers(confinement, home) } else { Vec::new() };
    for mut peer in asked {
        let selector = &peer["namespaceSelector"];
        if selector.is_object() {
            let selects_all = LabelSelector::from_json(selector).is_ok_and(|selector| selector.is_empty());
            // Beside its own namespaces, a tenant may mean the provider's: that of DNS, or of an ingress controller.
            let mut providers = peer.clone();
            if direction.policy_type == EGRESS.policy_type {
                require(
                    &mut providers["namespaceSelector"],
                    json!({"key": marks::WORKSPACE, "operator": "DoesNotExist"}),
                );
            } else {
                require(&mut providers["namespaceSelector"], equal_to(marks::TRUSTED, "true"));
            }
            peers.push(providers);
            if !selects_all {
                translate_labels(&mut peer["namespaceSelector"]);
            }
            require(&mut peer["namespaceSelector"], equal_to(marks::WORKSPACE, &home.workspace));
        }
        if let Some(block) = peer.get_mut("ipBlock").filter(|block| block.is_object()) {
            let field = format!("spec.{}[*].{}[*].ipBlock", direction.rules, direction.peers);
            let checked = match direction.policy_type == EGRESS.policy_type {
                true => spare_metadata(block),
                false => check_admitted(confinement, block),
            };
            checked.map_err(|why| Refusal::new(field, why))?;
        }
        peers.push(peer);
    }
    rule.set(&[direction.peers], peers);
    Ok(())
}

fn equal_to(key: &str, value: &str) -> Value {
    json!({"key": key, "operator": "In", "values": [value]})
}

fn require(selector: &mut Value, requirement: Value) {
    let all = [selector["matchExpressions"].items(), &[requirement]].concat();
    selector.set(&["matchExpressions"], all);
}

fn translate_labels(selector: &mut Value) {
    visit(selector, "matchExpressions.*.key", &mut |key| *key = marks::namespace_label(key.text()).into());
    visit(selector, "matchLabels", &mut |labels| {
        let own = std::mem::take(labels.map_at(&[]));
        *labels = own.into_iter().map(|(key, value)| (marks::namespace_label(&key), value)).collect();
    });
}

fn network_of(block: &Value) -> Result<IpNet, &'static str> {
    block["cidr"].text().parse().map_err(|_| "its cidr cannot be read")
}

/// Any other block could hold the addresses of other tenants' Pods.
fn check_admitted(confinement: &Confinement, block: &Value) -> Result<(), &'static str> {
    let network = network_of(block)?;
    let is_admitted = confinement.admitted_networks.iter().any(|admitted| admitted.contains(&network));
    if is_admitted { Ok(()) } else { Err("the provider does not admit these addresses") }
}

fn spare_metadata(block: &mut Value) -> Result<(), &'static str> {
    let network = network_of(block)?;
    for service in METADATA_SERVICES.into_iter().filter(|service| network.contains(service)).map(IpNet::from) {
        if service.prefix_len() == network.prefix_len() {
            return Err("the provider's metadata service is out of reach");
        }
        let all = [block["except"].items(), &[service.to_string().into()]].concat();
        block.set(&["except"], all);
    }
    Ok(())
}
