//! Where a new copy goes.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use warren_apis::kcp::syncagent;

use super::given;
use super::template::Template;
use crate::client::Resource;

const FIELDS: &[&str] = &["Object", "ClusterName", "ClusterPath"];
const NAMESPACE: &str = "{{ .ClusterName }}";
const NAME: &str = "{{ .Object.metadata.namespace | sha3short }}-{{ .Object.metadata.name | sha3short }}";
/// What a pattern without braces may use. A longer name comes before the one that it starts with.
const VARIABLES: [(&str, &str); 5] = [
    ("$remoteClusterName", NAMESPACE),
    ("$remoteNamespaceHash", "{{ .Object.metadata.namespace | shortHash }}"),
    ("$remoteNamespace", r#"{{ .Object.metadata.namespace | default "" }}"#),
    ("$remoteNameHash", "{{ .Object.metadata.name | shortHash }}"),
    ("$remoteName", "{{ .Object.metadata.name }}"),
];

/// The workspace of an original.
pub(crate) struct Workspace<'a> {
    pub cluster: &'a str,
    /// Empty unless the publication asks for paths.
    pub path: String,
}

impl Workspace<'_> {
    /// Adds itself to what a template sees.
    pub(super) fn with(&self, mut data: Value) -> Value {
        (data["ClusterName"], data["ClusterPath"]) = (self.cluster.into(), self.path.as_str().into());
        data
    }
}

pub(crate) struct Naming {
    namespace: Template,
    name: Template,
    is_default_name: bool,
}

impl Naming {
    pub(super) fn compile(source: &syncagent::Naming) -> Result<Self> {
        Ok(Self {
            namespace: pattern(given(&source.namespace).unwrap_or(NAMESPACE)).context("spec.naming.namespace")?,
            name: pattern(given(&source.name).unwrap_or(NAME)).context("spec.naming.name")?,
            is_default_name: given(&source.name).is_none(),
        })
    }

    /// The namespace and the name.
    pub fn place(&self, original: &Value, workspace: &Workspace<'_>, copies: &Resource) -> Result<(String, String)> {
        let data = workspace.with(json!({"Object": original}));
        let mut name = self.name.render(&data).context("spec.naming.name")?;
        if self.is_default_name && !copies.namespaced {
            // No namespace keeps the tenants apart.
            name = format!("{}-{name}", workspace.cluster);
        } else if self.is_default_name && copies.name() == "services" {
            // Theirs must start with a letter.
            name = format!("s{name}");
        }
        Ok((self.namespace.render(&data).context("spec.naming.namespace")?, name))
    }
}

fn pattern(text: &str) -> Result<Template> {
    if text.contains("{{") {
        return Template::new(text, FIELDS);
    }
    let template = VARIABLES.iter().fold(text.to_owned(), |text, (variable, action)| text.replace(variable, action));
    if let Some(place) = template.find('$') {
        bail!("{} is not a variable", &template[place..]);
    }
    Template::new(&template, FIELDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_api_syncagents_but_cannot_collide() {
        let place = |name: &str, copies: Resource| {
            let naming = Naming::compile(&syncagent::Naming { name: Some(name.into()), namespace: None }).unwrap();
            let original = json!({"metadata": {"namespace": "", "name": "abc"}});
            naming.place(&original, &Workspace { cluster: "c1", path: "root:a".into() }, &copies).unwrap()
        };
        let (pods, hashes) = (|| Resource::new("", "v1", "pods"), "a7ffc6f8bf1ed76651c1-3a985da74fe225b2045c");
        assert_eq!(place("", pods()), ("c1".into(), hashes.into()));
        assert_eq!(place("", Resource::namespaces()).1, format!("c1-{hashes}"));
        assert_eq!(place("", Resource::new("", "v1", "services")).1, format!("s{hashes}"));
        assert_eq!(place("$remoteClusterName-$remoteName-$remoteNameHash", pods()).1, "c1-abc-a9993e364706816aba3e");
        assert_eq!(place(r#"{{ .ClusterPath | replace ":" "-" }}"#, pods()).1, "root-a");
    }
}
