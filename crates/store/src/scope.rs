//! Which objects a list or a watch covers.

use warren_meta::{ClusterName, Key, Resource, SmolStr};

/// The objects of one resource that a list or watch covers. `None` covers all.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub cluster: Option<ClusterName>,
    pub resource: Resource,
    pub namespace: Option<SmolStr>,
    pub name: Option<SmolStr>,
}

impl Scope {
    pub fn everywhere(resource: &Resource) -> Self {
        Self { cluster: None, resource: resource.clone(), namespace: None, name: None }
    }

    pub fn of(key: &Key) -> Self {
        let Key { cluster, resource, namespace, name } = key.clone();
        Self { cluster: Some(cluster), resource, namespace: Some(namespace), name: Some(name) }
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.resource.covers(&key.resource)
            && self.cluster.as_ref().is_none_or(|cluster| *cluster == key.cluster)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
            && self.name.as_ref().is_none_or(|name| *name == key.name)
    }
}
