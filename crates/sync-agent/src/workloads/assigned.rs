//! Brings back the parts of a spec that a cluster fills in: a Pod's node, a claim's volume, a Service's address and ports.

use anyhow::Result;
use serde_json::{Value, json};
use warren_apply::Refusal;
use warren_meta::Object;

use super::Kind;
use super::tenant::Tenant;

impl Tenant<'_> {
    pub(super) async fn copy_assigned(&self, kind: Kind, own: &Value, real: &Value) -> Result<()> {
        let fields: &[&str] = match kind {
            Kind::Pod => return self.copy_node(own, real).await,
            Kind::PersistentVolumeClaim => &["volumeName", "storageClassName"],
            Kind::Service => &["clusterIP", "clusterIPs", "healthCheckNodePort"],
            _ => return Ok(()),
        };
        let (asked, actual) = (&own["spec"], &real["spec"]);
        // While a change of its type is refused, the copy's ports are not the original's.
        if asked["type"] != actual["type"] {
            return Ok(());
        }
        let mut patch = json!({});
        for field in fields.iter().filter(|field| asked[field].is_null() && !actual[field].is_null()) {
            patch.set(&["spec", field], actual[field].clone());
        }
        if let Some(ports) = with_node_ports(asked, actual) {
            patch.set(&["spec", "ports"], ports);
        }
        if patch != json!({}) {
            self.workspace.patch_seen(&self.path(kind, own.name())?, own, patch).await?;
        }
        match asked["clusterIP"].as_str().zip(actual["clusterIP"].as_str()) {
            Some((asked, actual)) if asked != actual => {
                Err(Refusal::new("spec.clusterIP", format_args!("the cluster chooses the address, which is {actual}"))
                    .into())
            }
            _ => Ok(()),
        }
    }

    async fn copy_node(&self, own: &Value, real: &Value) -> Result<()> {
        let node = &real["spec"]["nodeName"];
        if node.is_null() || !own["spec"]["nodeName"].is_null() || own.is_deleting() {
            return Ok(());
        }
        let metadata = json!({"name": own.name(), "uid": own.uid()});
        let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": node}});
        self.workspace.create(&format!("{}/binding", self.path(Kind::Pod, own.name())?), &binding).await.map(drop)
    }
}

/// Returns the Service's ports, if the cluster has given any of them a node port that it lacks.
fn with_node_ports(asked: &Value, actual: &Value) -> Option<Vec<Value>> {
    let mut ports = asked["ports"].items().to_vec();
    for (port, given) in ports.iter_mut().zip(actual["ports"].items()) {
        if port["nodePort"].is_null() && port["port"] == given["port"] && !given["nodePort"].is_null() {
            port["nodePort"] = given["nodePort"].clone();
        }
    }
    (ports != asked["ports"].items()).then_some(ports)
}
