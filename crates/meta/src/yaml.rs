//! YAML, read as Kubernetes reads it and under one budget wherever it comes from, and written one way.
//!
//! A library parses the syntax. What a scalar, a key or a merge means differs between all YAML libraries, and is
//! decided here, by the rules of go-yaml and of Kubernetes' conversion to JSON.

mod compose;
mod error;
mod input;
mod node;
mod scalar;
#[cfg(test)]
mod tests;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{SerializeError, ser_options};

use self::compose::{Duplicates, MAX_EVENTS};
pub use self::error::Error;
use self::node::Node;

/// Nesting of any document. JSON's parser stops at 128, and what is stored must parse again inside a list or a review.
pub const MAX_DEPTH: usize = 120;

/// About what it takes to keep a scalar, or the start or end of a collection.
const EVENT_BYTES: usize = 128;

/// Exactly one document that is not empty.
pub fn parse(bytes: &[u8]) -> Result<Value, Error> {
    parse_as(bytes)
}

/// Like [`parse`], and an error in the document's shape names its line.
pub fn parse_as<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    only(&compose::documents(&input::decode(bytes)?, Duplicates::Refuse, MAX_EVENTS)?)
}

/// Like [`parse`], but a repeated key reaches `T`, which can report it. The parsed text takes about `max_bytes` at
/// most. Returns `None` for a document that is too large for that.
pub fn parse_with_duplicates<T: DeserializeOwned>(bytes: &[u8], max_bytes: usize) -> Option<Result<T, Error>> {
    let max_events = MAX_EVENTS.min(max_bytes / EVENT_BYTES);
    match input::decode(bytes).and_then(|text| only(&compose::documents(&text, Duplicates::Keep, max_events)?)) {
        Err(error) if error.is_too_large => None,
        parsed => Some(parsed),
    }
}

fn only<T: DeserializeOwned>(documents: &[Node<'_>]) -> Result<T, Error> {
    match documents {
        [document] => document.read(),
        _ => Err(Error::new(format_args!("expected one YAML document, found {}", documents.len()))),
    }
}

/// Every document that is not empty.
pub fn parse_all(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    compose::documents(&input::decode(bytes)?, Duplicates::Refuse, MAX_EVENTS)?.iter().map(Node::read).collect()
}

/// Long values stay on the line of their key, where scripts that grep a kubeconfig look for them.
pub fn to_string(value: &Value) -> Result<String, SerializeError> {
    serde_saphyr::to_string_with_options(value, ser_options! { folded_wrap_chars: usize::MAX / 2 })
}
