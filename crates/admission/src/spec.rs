//! Reads an object's `spec` through a type, and leaves the rest of the object unread.
//!
//! A step that mutates sees an object before it is validated. If the part that it needs cannot be read, it changes
//! nothing, and the kind's validation answers. A step that validates refuses such an object, so none slips past a check.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_apis::typed::decode;
use warren_meta::Result;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WithSpec<T> {
    /// An apply can make it null.
    pub spec: Option<T>,
}

/// A missing spec is an empty one. One of another shape is a 400.
pub(crate) fn spec_of<T: DeserializeOwned + Default>(object: &Value) -> Result<T> {
    Ok(decode::<WithSpec<T>>(object)?.spec.unwrap_or_default())
}
