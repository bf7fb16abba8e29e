//! Labels and annotations, for the rules that hold for both.

use std::fmt::{self, Display};

use serde_json::Value;
use warren_meta::Object;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MetadataMap {
    Labels,
    Annotations,
}

impl MetadataMap {
    /// Returns the whole map, or null.
    pub fn of(self, object: &Value) -> &Value {
        match self {
            Self::Labels => object.labels(),
            Self::Annotations => object.annotations(),
        }
    }

    pub fn keys(self, object: &Value) -> impl Iterator<Item = &String> {
        self.of(object).as_object().into_iter().flat_map(|entries| entries.keys())
    }

    pub fn get<'a>(self, object: &'a Value, key: &str) -> Option<&'a str> {
        self.of(object)[key].as_str()
    }

    pub fn set(self, object: &mut Value, key: &str, value: &str) {
        match self {
            Self::Labels => object.set_label(key, value),
            Self::Annotations => object.set_annotation(key, value),
        }
    }

    pub fn remove(self, object: &mut Value, key: &str) {
        match self {
            Self::Labels => object.remove_label(key),
            Self::Annotations => object.remove_annotation(key),
        }
    }
}

/// Writes the map's path, as a message has it.
impl Display for MetadataMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Labels => "metadata.labels",
            Self::Annotations => "metadata.annotations",
        })
    }
}
