//! The values of a template. As in Go, a dictionary is shared, so `set` changes it for all that hold it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use serde_json::{Value as Json, json};
use warren_meta::go;

use super::gjson_result::GjsonResult;
use super::time::Time;
use super::version::Version;

/// The limit on the output, and on any string on the way.
pub(super) const MAX_BYTES: usize = 1 << 20;
/// The limits on a list or dictionary with all that it holds. Two of the largest objects fit.
const MAX_LEVELS: usize = 200;
const MAX_WEIGHT: usize = 8 << 20;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<str>),
    /// A string that is not UTF-8, such as a decoded key.
    Bytes(Rc<[u8]>),
    List(Rc<List>),
    Dict(Rc<Dict>),
    Gjson(Rc<GjsonResult>),
    Version(Rc<Version>),
    Time(Rc<Time>),
}

pub(super) struct List(Vec<Value>);

pub(super) struct Dict(RefCell<BTreeMap<String, Value>>);

impl Value {
    pub fn from_json(json: &Json) -> Self {
        Self::convert(json, |number| number.as_i64().map_or(number.as_f64().unwrap_or_default().into(), Self::Int))
    }

    /// As Go decodes JSON that has no type: every number is a float.
    pub fn from_untyped_json(json: &Json) -> Self {
        Self::convert(json, |number| number.as_f64().unwrap_or_default().into())
    }

    fn convert(json: &Json, number: fn(&serde_json::Number) -> Self) -> Self {
        match json {
            Json::Null => Self::Nil,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(value) => number(value),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items.iter().map(|item| Self::convert(item, number))),
            Json::Object(fields) => Self::dict(fields.iter().map(|(key, field)| (key, Self::convert(field, number)))),
        }
    }

    pub fn to_json(&self) -> Json {
        match self {
            Self::Nil => Json::Null,
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Float(value) => value.to_string().parse::<i64>().map_or((*value).into(), Json::from),
            Self::List(list) => list.0.iter().map(Self::to_json).collect(),
            Self::Dict(dict) => dict.entries().into_iter().map(|(key, value)| (key, value.to_json())).collect(),
            Self::Time(time) => json!(time.rfc3339()),
            Self::Gjson(result) => result.json(),
            Self::Text(_) | Self::Bytes(_) | Self::Version(_) => json!(self.text()),
        }
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(List(items.into_iter().map(Into::into).collect()).into())
    }

    pub fn dict(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Self>)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        Self::Dict(Dict(RefCell::new(entries.collect())).into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::Bytes(bytes.into()), Self::from)
    }

    /// As Go prints it, but a missing value is the empty string.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Nil => "".into(),
            Self::Text(text) => Cow::Borrowed(text),
            other => other.to_string().into(),
        }
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Bytes(bytes) => Cow::Borrowed(bytes),
            Self::Text(text) => text.as_bytes().into(),
            other => other.text().into_owned().into_bytes().into(),
        }
    }

    /// What is no number counts as 0.
    pub fn float(&self) -> f64 {
        match self {
            Self::Float(value) => *value,
            Self::Int(value) => *value as f64,
            Self::Bool(value) => f64::from(*value),
            Self::Text(_) | Self::Gjson(_) => go::parse_float(&self.text()).unwrap_or(0.0),
            _ => 0.0,
        }
    }

    /// A text may have a prefix such as `0x`, and a fraction, which is dropped.
    pub fn int(&self) -> i64 {
        match self {
            Self::Int(value) => *value,
            Self::Text(_) | Self::Gjson(_) => {
                let text = self.text();
                let fraction =
                    text.split_once('.').filter(|(_, digits)| digits.bytes().all(|byte| byte.is_ascii_digit()));
                let whole = go::parse_integer(fraction.map_or(&text, |(whole, _)| whole));
                whole.and_then(|whole| whole.try_into().ok()).unwrap_or(0)
            }
            other => other.float() as i64,
        }
    }

    /// A negative number counts as 0.
    pub fn count(&self) -> usize {
        usize::try_from(self.int()).unwrap_or(0)
    }

    /// What is no list has no items.
    pub fn items(&self) -> &[Value] {
        if let Self::List(list) = self { &list.0 } else { &[] }
    }

    pub fn as_dict(&self) -> Result<&Dict> {
        match self {
            Self::Dict(dict) => Ok(dict),
            other => bail!("expected a dictionary, not a value of the kind {}", other.kind()),
        }
    }

    /// What is no dictionary has no entries.
    pub fn entries(&self) -> Vec<(String, Value)> {
        if let Self::Dict(dict) = self { dict.entries() } else { Vec::new() }
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        if let Self::Dict(dict) = self { dict.get(key) } else { None }
    }

    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Text(_) | Self::Bytes(_) => Some(self.bytes().len()),
            Self::List(list) => Some(list.0.len()),
            Self::Dict(dict) => Some(dict.0.borrow().len()),
            _ => None,
        }
    }

    /// Whether `if` takes it as false.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Nil | Self::Bool(_) | Self::Int(_) | Self::Float(_) => self.float() == 0.0,
            other => other.len() == Some(0),
        }
    }

    pub fn kind(&self) -> &'static str {
        self.kind_and_type().0
    }

    /// Go's names for them.
    pub fn kind_and_type(&self) -> (&'static str, &'static str) {
        match self {
            Self::Nil => ("invalid", "<nil>"),
            Self::Bool(_) => ("bool", "bool"),
            Self::Int(_) => ("int64", "int64"),
            Self::Float(_) => ("float64", "float64"),
            Self::Text(_) | Self::Bytes(_) => ("string", "string"),
            Self::List(_) => ("slice", "[]interface {}"),
            Self::Dict(_) => ("map", "map[string]interface {}"),
            Self::Gjson(_) => ("struct", "gjson.Result"),
            Self::Version(_) => ("ptr", "*semver.Version"),
            Self::Time(_) => ("struct", "time.Time"),
        }
    }

    /// Refuses a value that is too deep or too large to print, compare or copy. Loops can build one from little.
    pub fn check_size(&self) -> Result<()> {
        self.weigh(MAX_LEVELS, &mut MAX_WEIGHT.clone(), None)
    }

    fn weigh(&self, levels: usize, room: &mut usize, holder: Option<&Dict>) -> Result<()> {
        let own = match self {
            Self::Text(_) | Self::Bytes(_) => self.bytes().len(),
            Self::Gjson(result) => result.raw().len(),
            Self::Dict(dict) => dict.0.borrow().keys().map(String::len).sum(),
            _ => 0,
        };
        ensure!(own < *room, "a value is larger than {MAX_WEIGHT} bytes");
        ensure!(levels > 0, "a value nests more than {MAX_LEVELS} levels");
        *room -= own + 1;
        if let Self::Dict(dict) = self {
            ensure!(!holder.is_some_and(|holder| std::ptr::eq(holder, &**dict)), "a dictionary cannot hold itself");
            dict.0.borrow().values().try_for_each(|value| value.weigh(levels - 1, room, holder))?;
        }
        self.items().iter().try_for_each(|item| item.weigh(levels - 1, room, holder))
    }
}

impl Dict {
    pub fn get(&self, key: &str) -> Option<Value> {
        self.0.borrow().get(key).cloned()
    }

    pub fn entries(&self) -> Vec<(String, Value)> {
        self.0.borrow().clone().into_iter().collect()
    }

    pub fn set(&self, key: &str, value: Value) -> Result<()> {
        value.weigh(MAX_LEVELS, &mut MAX_WEIGHT.clone(), Some(self))?;
        self.0.borrow_mut().insert(key.into(), value);
        Ok(())
    }

    pub fn unset(&self, key: &str) {
        self.0.borrow_mut().remove(key);
    }
}

/// Frees values without recursion, since a loop can nest them deeper than the stack allows.
fn release(mut pending: Vec<Value>) {
    while let Some(value) = pending.pop() {
        match value {
            Value::List(list) => pending.extend(Rc::into_inner(list).iter_mut().flat_map(|list| list.0.drain(..))),
            Value::Dict(dict) => {
                pending.extend(Rc::into_inner(dict).iter().flat_map(|dict| dict.0.take().into_values()))
            }
            _ => {}
        }
    }
}

impl Drop for List {
    fn drop(&mut self) {
        release(std::mem::take(&mut self.0));
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        release(self.0.take().into_values().collect());
    }
}

/// As Go's `reflect.DeepEqual`.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) => a.0 == b.0,
            (Self::Dict(a), Self::Dict(b)) => a.0 == b.0,
            _ => self.kind_and_type() == other.kind_and_type() && self.bytes() == other.bytes(),
        }
    }
}

/// As Go's `%v`.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("<nil>"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => f.write_str(&go::float(*value)),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => f.write_str(&go::lossy_text(bytes)),
            Self::List(list) => write!(f, "[{}]", list.0.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")),
            Self::Dict(dict) => {
                let entries: Vec<_> = dict.entries().iter().map(|(key, value)| format!("{key}:{value}")).collect();
                write!(f, "map[{}]", entries.join(" "))
            }
            Self::Gjson(result) => result.fmt(f),
            Self::Version(version) => version.fmt(f),
            Self::Time(time) => time.fmt(f),
        }
    }
}

macro_rules! from {
    ($($ty:ty => $variant:ident),+) => {
        $(impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        })+
    };
}

from!(bool => Bool, i64 => Int, f64 => Float, &str => Text, String => Text, Cow<'_, str> => Text);
from!(GjsonResult => Gjson, Version => Version, Time => Time);

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}
