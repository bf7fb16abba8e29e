//! A resource of one side, and its URLs. Tenants choose names, so each is checked and escaped here.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use warren_apis::pulled::{Discovered, root_of};
use warren_client::{Api, escaped, is_absence, refusal};
use warren_meta::{Object, names};

use crate::Id;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub plural: String,
    /// Empty until it is discovered.
    pub kind: String,
    pub namespaced: bool,
}

impl Resource {
    pub fn new(group: &str, version: &str, plural: &str) -> Self {
        Self {
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
            kind: String::new(),
            namespaced: true,
        }
    }

    pub fn namespaces() -> Self {
        Self { kind: "Namespace".into(), ..Self::cluster_scoped("", "v1", "namespaces") }
    }

    pub fn secrets() -> Self {
        Self { kind: "Secret".into(), ..Self::new("", "v1", "secrets") }
    }

    pub fn cluster_scoped(group: &str, version: &str, plural: &str) -> Self {
        Self { namespaced: false, ..Self::new(group, version, plural) }
    }

    /// One version of what a CRD defines.
    pub fn defined_by(crd: &Value, version: &str) -> Self {
        let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
        let named = Self::new(spec["group"].text(), version, names["plural"].text());
        Self { kind: names["kind"].text().into(), namespaced: spec["scope"] == "Namespaced", ..named }
    }

    /// The resources of a group version, which are none if it is not served.
    pub async fn list(api: &Api, group: &str, version: &str) -> Result<Vec<Discovered>> {
        match api.get(&format!("/{}", root_of(&escaped(group), &escaped(version)))).await {
            Err(error) if refusal(&error) == Some(404) => Ok(Vec::new()),
            list => Ok(Discovered::listed(group, version, &list?)),
        }
    }

    /// With the kind and the scope that a server gives it.
    pub async fn discovered(&self, api: &Api) -> Result<Self> {
        let all = Self::list(api, &self.group, &self.version).await?;
        let found = all.iter().find(|found| found.plural() == self.plural);
        let entry = &found.with_context(|| format!("{} is not served in version {}", self.name(), self.version))?.entry;
        Ok(Self { kind: entry["kind"].text().into(), namespaced: entry["namespaced"] == true, ..self.clone() })
    }

    /// Makes the object's namespace too, if that is missing, with `namespace` as its content.
    pub async fn create(&self, api: &Api, object: &Value, namespace: &Value) -> Result<Value> {
        let path = self.collection(object.namespace())?;
        match api.create(&path, object).await {
            Err(error) if self.namespaced && is_absence(&error, |name| name == object.namespace()) => {
                let namespace = Self::namespaces().stamp(namespace.clone(), "", object.namespace());
                match api.create(&Self::namespaces().all(), &namespace).await {
                    Err(error) if refusal(&error) != Some(409) => Err(error),
                    _ => api.create(&path, object).await,
                }
            }
            other => other,
        }
    }

    /// Such as `widgets.example.com`.
    pub fn name(&self) -> String {
        warren_meta::Resource::new(&self.group, &self.plural).qualified().into()
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Makes `content` an object of this resource.
    pub fn stamp(&self, mut content: Value, namespace: &str, name: &str) -> Value {
        content.set(&["apiVersion"], self.api_version());
        content.set(&["kind"], self.kind.as_str());
        content.set(&["metadata", "name"], name);
        content.unset(&["metadata", "namespace"]);
        if self.namespaced {
            content.set(&["metadata", "namespace"], namespace);
        }
        content
    }

    /// Where an object would be. The namespace is empty for a resource that has none.
    pub fn id(&self, cluster: &str, namespace: &str, name: &str) -> Id {
        Id::new(cluster, if self.namespaced { namespace } else { "" }, name)
    }

    /// Across all namespaces.
    pub fn all(&self) -> String {
        format!("/{}/{}", root_of(&self.group, &self.version), self.plural)
    }

    pub fn collection(&self, namespace: &str) -> Result<String> {
        if !self.namespaced {
            return Ok(self.all());
        }
        ensure!(names::is_dns_label(namespace), "{namespace:?} is not a valid name for a namespace");
        Ok(format!("/{}/namespaces/{namespace}/{}", root_of(&self.group, &self.version), self.plural))
    }

    pub fn object(&self, namespace: &str, name: &str) -> Result<String> {
        if name.is_empty() || name.len() > 253 || !names::path_segment(name).is_empty() {
            bail!("{name:.300?} is not a valid name for a {}", self.kind);
        }
        Ok(format!("{}/{}", self.collection(namespace)?, escaped(name)))
    }

    pub fn path_of(&self, object: &Value) -> Result<String> {
        self.object(object.namespace(), object.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_segment() {
        let secrets = Resource::new("", "v1", "secrets");
        assert_eq!(secrets.object("a", "b?c#d").unwrap(), "/api/v1/namespaces/a/secrets/b%3Fc%23d");
        for (namespace, name) in [("a", ""), ("a", ".."), ("a", "../../b/secrets/c"), ("", "b"), ("a/secrets/b", "c")] {
            assert!(secrets.object(namespace, name).is_err(), "{namespace} {name}");
        }
    }
}
