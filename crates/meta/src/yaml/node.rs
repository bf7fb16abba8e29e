//! A parsed document, and how serde reads it.

use std::borrow::Cow;
use std::rc::Rc;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::error::{Error, Position};
use super::scalar::Meaning;

/// An alias shares the collection of its anchor.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub position: Position,
    pub content: Content<'a>,
}

#[derive(Clone)]
pub(super) enum Content<'a> {
    Scalar(Meaning, Cow<'a, str>),
    Sequence(Rc<Vec<Node<'a>>>),
    /// Each key is text, and merges are done.
    Mapping(Rc<Vec<(Node<'a>, Node<'a>)>>),
}

impl Node<'_> {
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(self).map_err(|error| error.at(self.position))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Meaning::Null, _))
    }

    /// Returns the empty text for a collection.
    pub fn text(&self) -> &str {
        if let Content::Scalar(_, text) = &self.content { text } else { "" }
    }
}

fn visit_sequence<'de, V: Visitor<'de>>(items: &[Node<'_>], visitor: V) -> Result<V::Value, Error> {
    SeqDeserializer::new(items.iter()).deserialize_any(visitor)
}

fn visit_mapping<'de, V: Visitor<'de>>(entries: &[(Node<'_>, Node<'_>)], visitor: V) -> Result<V::Value, Error> {
    MapDeserializer::new(entries.iter().map(|(key, value)| (key, value))).deserialize_any(visitor)
}

/// Kubernetes passes a number through JSON's text, so `1.0` and `1e3` become integers.
fn visit_float<'de, V: Visitor<'de>>(number: f64, visitor: V) -> Result<V::Value, Error> {
    match number.to_string().parse() {
        Ok(whole) => visitor.visit_i64(whole),
        Err(_) if number.is_finite() => visitor.visit_f64(number),
        Err(_) => Err(Error::new(format_args!("JSON has no number {number}"))),
    }
}

impl<'de> Deserializer<'de> for &Node<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            Content::Scalar(Meaning::Null, _) => visitor.visit_unit(),
            Content::Scalar(Meaning::Bool(value), _) => visitor.visit_bool(*value),
            Content::Scalar(Meaning::Int(value), _) => visitor.visit_i64(*value),
            Content::Scalar(Meaning::Uint(value), _) => visitor.visit_u64(*value),
            Content::Scalar(Meaning::Float(value), _) => visit_float(*value, visitor),
            Content::Scalar(Meaning::Text, text) => visitor.visit_str(text),
            Content::Sequence(items) => visit_sequence(items, visitor),
            Content::Mapping(entries) => visit_mapping(entries, visitor),
        }
        .map_err(|error| error.at(self.position))
    }

    /// Where a file's field is known to be text, `name: 1` needs no quotes.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            Content::Scalar(_, text) if !self.is_null() => {
                visitor.visit_str(text).map_err(|error: Error| error.at(self.position))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// A key with nothing after it is an empty list, map or structure.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() { visit_sequence(&[], visitor) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.is_null() {
            return self.deserialize_any(visitor);
        }
        visit_mapping(&[], visitor).map_err(|error| error.at(self.position))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        if let Content::Sequence(_) = self.content {
            return Err(Error::new("expected a mapping, found a list").at(self.position));
        }
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match &self.content {
            Content::Scalar(_, text) => visitor.visit_enum((**text).into_deserializer()),
            Content::Mapping(entries) if let [(key, value)] = &entries[..] => {
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new([(key, value)].into_iter())))
            }
            _ => Err(Error::new("expected a name, or a mapping with one key")),
        }
        .map_err(|error: Error| error.at(self.position))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
        ignored_any
    }
}

impl IntoDeserializer<'_, Error> for &Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
