//! The name of a WorkspaceType, with the path of its workspace.

use std::fmt::{self, Display};

use serde_json::Value;
use warren_apis::kcp::tenancy::{TypeReference, WorkspaceTypeSpec};
use warren_meta::{Object, SmolStr};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypeRef {
    pub path: SmolStr,
    pub name: SmolStr,
}

impl TypeRef {
    /// Reads `<path>:<name>`.
    pub fn parse(text: &str) -> Option<Self> {
        text.rsplit_once(':').map(|(path, name)| Self { path: path.into(), name: name.into() })
    }

    /// Returns the types that one with this spec extends directly.
    pub fn bases_in(spec: &WorkspaceTypeSpec) -> impl Iterator<Item = Self> {
        spec.extend.iter().flat_map(|extension| &extension.with).map(Self::from)
    }

    pub fn from_json(reference: &Value) -> Self {
        Self { path: reference["path"].text().into(), name: reference["name"].text().into() }
    }
}

impl From<&TypeReference> for TypeRef {
    fn from(reference: &TypeReference) -> Self {
        Self { path: reference.path.as_deref().unwrap_or_default().into(), name: reference.name.as_str().into() }
    }
}

impl Display for TypeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.name)
    }
}
