//! Reading and changing objects through Rust types, as controllers and admission do.
//!
//! A type names only the fields that Warren's code uses, so it is never written in place of an object. An [`Edit`]
//! carries onto the object's JSON just what has changed in the type: all other fields stay, and an object that was not
//! changed is not touched.
//!
//! Whatever a kind's schema accepts can be decoded, or a tenant could make its own objects unreadable. A missing field
//! is empty, and an enum keeps a text that it does not know in its variant `Other`. A field of another JSON type is an
//! error, and never reads as empty.

mod changes;
mod conditions;
mod metadata;
mod string_enum;
#[cfg(test)]
mod tests;

use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use warren_meta::{Result, Status};

pub use self::conditions::{Condition, ConditionStatus, ConditionType, Conditions, Problem, Reason, Severity};
pub use self::metadata::{ObjectMeta, OwnerReference, PartialObject};
pub(crate) use crate::string_enum;

/// The type of a whole object of one kind.
pub trait TypedObject: Serialize {
    /// The version in which the kind is stored.
    const API_VERSION: &str;
    const KIND: &str;

    /// Returns a reference to the object of this kind that has this metadata, for its dependents.
    fn owner_reference(owner: &ObjectMeta) -> OwnerReference {
        OwnerReference {
            api_version: Self::API_VERSION.into(),
            kind: Self::KIND.into(),
            name: owner.name.clone(),
            uid: owner.uid.clone(),
            ..OwnerReference::default()
        }
    }

    /// Returns the JSON of a new object. To change one that exists, use an [`Edit`].
    fn to_new_json(&self) -> Value {
        with_type_fields(encode(self), Self::API_VERSION, Self::KIND)
    }
}

macro_rules! typed_object {
    ($type:ty, $api_version:literal, $kind:literal) => {
        impl $crate::typed::TypedObject for $type {
            const API_VERSION: &str = $api_version;
            const KIND: &str = $kind;
        }
    };
}
pub(crate) use typed_object;

/// A new object has no empty `spec` or `status`.
fn with_type_fields(mut object: Value, api_version: &str, kind: &str) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, field| field.as_object().is_none_or(|part| !part.is_empty()));
        fields.insert("apiVersion".into(), api_version.into());
        fields.insert("kind".into(), kind.into());
    }
    object
}

/// Reads an object, or a part of one. For a stored object, `Record::parse` does the same without building a tree.
pub fn decode<T: DeserializeOwned>(json: &Value) -> Result<T> {
    T::deserialize(json).map_err(unexpected_shape)
}

fn unexpected_shape(error: serde_json::Error) -> Status {
    Status::bad_request(format_args!("the object has an unexpected shape: {error}"))
}

/// Returns the JSON of the fields that the type knows.
pub fn encode<T: Serialize + ?Sized>(typed: &T) -> Value {
    serde_json::to_value(typed).expect("the keys of all maps in an object are strings")
}

/// A decoded object that is being changed. It dereferences to the object.
#[derive(Debug, Clone)]
pub struct Edit<T> {
    decoded: T,
    current: T,
}

impl<T: Clone + PartialEq + Serialize> Edit<T> {
    pub fn new(decoded: T) -> Self {
        Self { current: decoded.clone(), decoded }
    }

    pub fn decode(json: &Value) -> Result<Self>
    where
        T: DeserializeOwned,
    {
        decode(json).map(Self::new)
    }

    pub fn is_changed(&self) -> bool {
        self.decoded != self.current
    }

    /// Makes the same changes to `json`, which must be what the object was decoded from.
    pub fn write_to(&self, json: &mut Value) {
        if self.is_changed() {
            changes::carry_over(json, &encode(&self.decoded), encode(&self.current));
        }
    }
}

impl<T> Deref for Edit<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.current
    }
}

impl<T> DerefMut for Edit<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.current
    }
}

/// Reads an integer field. A schema also accepts a whole number that is written as `1.0`.
pub fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    let number = Option::<serde_json::Number>::deserialize(deserializer)?;
    Ok(number.and_then(|number| number.as_i64().or(number.as_f64().map(|float| float as i64))))
}

/// Reads a text that admission fills in. An apply keeps the null that a template writes for an unset value.
pub(crate) fn null_as_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Option::<String>::deserialize(deserializer).map(Option::unwrap_or_default)
}
