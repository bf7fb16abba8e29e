//! `kcp crd snapshot`: from a CustomResourceDefinition to an APIResourceSchema.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use serde_json::Value;
use warren_apis::{pulled, system_kinds};
use warren_meta::{Object, names};

use crate::manifests;

#[derive(Debug, Args)]
pub struct Snapshot {
    /// The file of CustomResourceDefinitions, or `-` for standard input
    #[arg(short, long)]
    filename: PathBuf,
    /// What the schema's name starts with, before `.<resource>.<group>`
    #[arg(long)]
    prefix: String,
    #[arg(short, long, default_value = "yaml")]
    output: Format,
    /// Leave out selectableFields, for which a schema has no place, in place of failing
    #[arg(long)]
    allow_partial: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Format {
    Json,
    Yaml,
}

impl Snapshot {
    pub fn run(self) -> Result<()> {
        let bytes = manifests::read(&self.filename)?;
        let schemas = convert_all(&bytes, &self.prefix, self.allow_partial);
        for schema in schemas.with_context(|| self.filename.display().to_string())? {
            match self.output {
                // Several make a stream of JSON values, which kubectl and jq read.
                Format::Json => say!("{schema}")?,
                Format::Yaml => say!("{}\n---", warren_meta::yaml::to_string(&schema)?)?,
            }
        }
        Ok(())
    }
}

fn convert_all(bytes: &[u8], prefix: &str, allow_partial: bool) -> Result<Vec<Value>> {
    let schemas: Vec<Value> =
        manifests::parse(bytes)?.iter().map(|crd| convert(crd, prefix, allow_partial)).collect::<Result<_>>()?;
    ensure!(!schemas.is_empty(), "found no CustomResourceDefinition");
    Ok(schemas)
}

pub fn convert(crd: &Value, prefix: &str, allow_partial: bool) -> Result<Value> {
    let found = (crd["apiVersion"].text(), crd["kind"].text());
    ensure!(
        found == ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
        "expected an apiextensions.k8s.io/v1 CustomResourceDefinition, found {found:?}"
    );
    let name = format!("{prefix}.{}", crd.name());
    if let Some(problem) = names::dns_subdomain(&name).first() {
        bail!("invalid schema name {name:?}: {problem}");
    }
    for version in crd["spec"]["versions"].items().iter().filter(|own| !own["selectableFields"].items().is_empty()) {
        let loss = format!("an APIResourceSchema has no place for the selectableFields of {}", version["name"]);
        ensure!(allow_partial, "{}: {loss}; --allow-partial leaves them out", crd.name());
        eprintln!("Warning: {}: {loss}", crd.name());
    }
    pulled::resource_schema(crd, &name).map_err(anyhow::Error::msg).with_context(|| crd.name().to_owned())
}

/// Refuses a schema that a server would.
pub fn check(schema: &Value) -> Result<()> {
    let kind = system_kinds().iter().find(|kind| kind.kind == "APIResourceSchema").expect("a system kind");
    let mut schema = schema.clone();
    kind.normalize(&mut schema).map_err(anyhow::Error::msg)?;
    let errors: Vec<String> =
        kind.validate(&schema, None, None, &mut Vec::new()).iter().map(ToString::to_string).collect();
    ensure!(errors.is_empty(), "the schema of {} is invalid: {}", manifests::defined_by(&schema), errors.join("; "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.ex.io}
spec:
  group: ex.io
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        description: |
          Two
          lines
";

    #[test]
    fn a_file_converts_however_it_was_saved() {
        let expected = json!({
            "apiVersion": "apis.kcp.io/v1alpha1",
            "kind": "APIResourceSchema",
            "metadata": {"name": "v7.widgets.ex.io"},
            "spec": {
                "group": "ex.io",
                "scope": "Cluster",
                "names": {"plural": "widgets", "singular": "widget", "kind": "Widget", "listKind": "WidgetList"},
                "conversion": {"strategy": "None"},
                "versions": [{
                    "name": "v1", "served": true, "storage": false, "subresources": {}, "schema": {"description": "Two\nlines\n"},
                }],
            },
        });
        let messy = format!("\u{feff}# comment\n---\n{CRD}---\n\n---\n{CRD}---\n").replace('\n', "\r\n");
        assert_eq!(convert_all(messy.as_bytes(), "v7", false).unwrap(), [expected.clone(), expected]);
    }

    #[test]
    fn faults_are_named() {
        let service = format!("{CRD}  conversion: {{strategy: Webhook, webhook: {{clientConfig: {{service: {{}}}}}}}}");
        for (text, prefix, message) in [
            ("", "v1", "found no"),
            ("kind: Secret", "v1", "Secret"),
            (CRD, "V_1", "invalid schema name"),
            (&service, "v1", "needs a URL"),
        ] {
            let error = format!("{:#}", convert_all(text.as_bytes(), prefix, false).unwrap_err());
            assert!(error.contains(message), "{error}");
        }
    }
}
