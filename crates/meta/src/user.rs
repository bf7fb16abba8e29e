//! Who asks, and for what.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ClusterName;
use crate::well_known::{extras, groups};

const SERVICE_ACCOUNT: &str = "system:serviceaccount:";

/// An authenticated identity. Its JSON form is Kubernetes' `UserInfo`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    #[serde(rename = "username", skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    pub const ANONYMOUS: &str = "system:anonymous";

    /// A user who proved who it is, and so is in `system:authenticated`.
    pub fn authenticated(name: &str, uid: &str, groups: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let groups = groups.into_iter().map(Into::into).collect();
        let mut user = Self { name: name.into(), uid: uid.into(), groups, extra: BTreeMap::new() };
        if !user.is_in(groups::AUTHENTICATED) {
            user.groups.push(groups::AUTHENTICATED.into());
        }
        user
    }

    pub fn service_account_name(namespace: &str, name: &str) -> String {
        format!("{SERVICE_ACCOUNT}{namespace}:{name}")
    }

    pub fn service_account_groups(namespace: &str) -> Vec<String> {
        vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")]
    }

    pub fn service_account(cluster: &ClusterName, namespace: &str, name: &str, uid: &str) -> Self {
        let groups = Self::service_account_groups(namespace);
        let mut user = Self::authenticated(&Self::service_account_name(namespace, name), uid, groups);
        user.place_account_in(cluster);
        user
    }

    /// The namespace and name, if this is named like a service account.
    pub fn account(&self) -> Option<(&str, &str)> {
        self.name.strip_prefix(SERVICE_ACCOUNT)?.split_once(':')
    }

    /// The cluster that a service account belongs to.
    pub fn home(&self) -> Option<&str> {
        self.account().and_then(|_| self.origin())
    }

    /// Returns the cluster of a service account, or of a user of a workspace's own issuer.
    pub fn origin(&self) -> Option<&str> {
        self.extra.get(extras::CLUSTER_NAME)?.first().map(String::as_str)
    }

    /// Makes a service account that names no cluster one of `cluster`.
    pub fn place_account_in(&mut self, cluster: &ClusterName) {
        if self.account().is_some() && self.home().is_none() {
            self.extra.insert(extras::CLUSTER_NAME.into(), vec![cluster.to_string()]);
            self.extra.entry(extras::SCOPES.into()).or_default().push(format!("cluster:{cluster}"));
        }
    }

    /// The name that means this user in every cluster, which for a service account includes its own.
    pub fn global_name(&self) -> String {
        match self.home().zip(self.account()) {
            Some((home, (namespace, name))) => format!("system:kcp:serviceaccount:{home}:{namespace}:{name}"),
            None => self.name.clone(),
        }
    }

    /// The service account itself, if this user has an account's [global name](Self::global_name).
    pub fn at_home(self) -> Self {
        let parts = self.name.strip_prefix("system:kcp:serviceaccount:").map(|rest| Vec::from_iter(rest.split(':')));
        match parts.as_deref() {
            Some([home, namespace, name]) => match ClusterName::parse(home) {
                Some(home) => Self::service_account(&home, namespace, name, &self.uid),
                None => self,
            },
            _ => self,
        }
    }

    pub fn anonymous() -> Self {
        Self { name: Self::ANONYMOUS.into(), groups: vec![groups::UNAUTHENTICATED.into()], ..Self::default() }
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    pub fn is_master(&self) -> bool {
        self.is_in(groups::MASTERS)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
}

impl Verb {
    pub fn parse(text: &str) -> Option<Self> {
        use Verb::{Create, Delete, DeleteCollection, Get, List, Patch, Update, Watch};
        [Get, List, Watch, Create, Update, Patch, Delete, DeleteCollection].into_iter().find(|it| it.as_str() == text)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
            Self::DeleteCollection => "deletecollection",
        }
    }

    pub fn is_read(self) -> bool {
        matches!(self, Self::Get | Self::List | Self::Watch)
    }
}
