//! From a CustomResourceDefinition to an APIResourceSchema.

use serde_json::{Value, json};
use warren_meta::Object;

use crate::crd::APPROVAL;

pub fn resource_schema(crd: &Value, name: &str) -> Result<Value, String> {
    let source = &crd["spec"];
    let mut spec = pick(source, &["group", "names", "scope"]);
    let kind = source["names"]["kind"].text();
    for (field, default) in [("singular", kind.to_lowercase()), ("listKind", format!("{kind}List"))] {
        if source["names"][field].text().is_empty() {
            spec.set(&["names", field], default);
        }
    }
    spec["conversion"] = conversion(&source["conversion"])?;
    spec["versions"] = source["versions"].items().iter().map(version).collect();
    let mut schema = json!({"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIResourceSchema", "spec": spec});
    schema.set(&["metadata", "name"], name);
    // A schema in one of Kubernetes' own groups is refused without it.
    if let Some(approval) = crd.annotation(APPROVAL) {
        schema.set_annotation(APPROVAL, approval);
    }
    Ok(schema)
}

fn version(source: &Value) -> Value {
    let mut version = pick(source, &["name", "deprecated", "deprecationWarning", "additionalPrinterColumns"]);
    version["served"] = (source["served"] == true).into();
    version["storage"] = (source["storage"] == true).into();
    version["schema"] = source["schema"]["openAPIV3Schema"].clone();
    version["subresources"] = pick(&source["subresources"], &["status", "scale"]);
    version
}

fn conversion(source: &Value) -> Result<Value, String> {
    if source["strategy"] != "Webhook" {
        return Ok(json!({"strategy": source["strategy"].as_str().unwrap_or("None")}));
    }
    let client = &source["webhook"]["clientConfig"];
    if !client["url"].is_string() || !client["service"].is_null() {
        return Err("a conversion webhook needs a URL, not a service".into());
    }
    Ok(pick(source, &["strategy", "webhook"]))
}

fn pick(source: &Value, fields: &[&str]) -> Value {
    fields.iter().filter(|field| !source[field].is_null()).map(|field| (*field, source[field].clone())).collect()
}
