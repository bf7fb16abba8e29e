//! A PublishedResource's spec, compiled. It does no I/O. Each error names the field at fault.

mod locator;
mod mutation;
mod naming;
mod path;
mod related;
mod replacement;
mod template;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use warren_apis::kcp::syncagent::Spec;
use warren_meta::LabelSelector;

pub(crate) use self::locator::{Located, Locator, Primaries};
pub(crate) use self::mutation::Mutations;
pub(crate) use self::naming::{Naming, Workspace};
pub(crate) use self::related::Related;

pub(crate) struct Rules {
    pub spec: Spec,
    pub resource_filter: LabelSelector,
    pub namespace_filter: Option<LabelSelector>,
    pub naming: Naming,
    pub mutations: Mutations,
    pub related: Vec<Related>,
}

impl Rules {
    pub fn compile(spec: &Value) -> Result<Self> {
        let spec: Spec = serde_path_to_error::deserialize(spec).map_err(|error| anyhow::anyhow!("spec.{error}"))?;
        let filter = spec.filter.clone().unwrap_or_default();
        let selector = |json: &Value, field: &'static str| LabelSelector::from_json(json).context(field);
        let mut related: Vec<Related> = Vec::new();
        for (place, source) in spec.related.iter().flatten().enumerate() {
            let field = format!("spec.related[{place}]");
            let is_taken = related.iter().any(|other| other.identifier == source.identifier);
            ensure!(!is_taken, "{field}.identifier: {:?} is used twice", source.identifier);
            related.push(Related::compile(source, &field)?);
        }
        Ok(Self {
            resource_filter: selector(&filter.resource.unwrap_or_default(), "spec.filter.resource")?,
            namespace_filter: filter.namespace.map(|json| selector(&json, "spec.filter.namespace")).transpose()?,
            naming: Naming::compile(&spec.naming.clone().unwrap_or_default())?,
            mutations: Mutations::compile(spec.mutation.as_ref(), "spec.mutation")?,
            related,
            spec,
        })
    }

    pub fn syncs(&self) -> bool {
        self.spec.synchronization.as_ref().is_none_or(|synchronization| synchronization.enabled)
    }

    pub fn needs_paths(&self) -> bool {
        self.spec.enable_workspace_paths == Some(true)
    }
}

/// An empty string counts as none, as it does in Go.
pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_names_its_field() {
        let cases: Vec<(Value, String)> = warren_meta::yaml::parse_as(include_bytes!("rules/faults.yaml")).unwrap();
        for (mut spec, expected) in cases {
            spec["resource"] = serde_json::json!({"apiGroup": "example.com", "kind": "Widget"});
            let message = format!("{:#}", Rules::compile(&spec).err().unwrap_or_else(|| panic!("{spec} compiles")));
            assert!(message.starts_with(&expected), "{message}");
        }
    }
}
