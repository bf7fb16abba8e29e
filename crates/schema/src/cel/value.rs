//! Values at run time. Those that come from JSON borrow it, and are typed by their schema as they are read.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

use ipnet::IpNet;
use serde_json::{Map, Value};

use super::library::authorizer::{Decision, PendingCheck};
use super::library::formats::NamedFormat;
use super::library::quantity::Quantity;
use crate::fuel::{Fuel, OutOfFuel};
use crate::pattern::Pattern;
use crate::{Schema, limits};

/// The first timestamp, in seconds since the epoch.
pub(super) const YEAR_ONE: i64 = -62_135_596_800;
/// The fuel for one element of a list or map that an expression builds.
pub(super) const ELEMENT: usize = 10;
/// The memory for one, in a list that grows by doubling.
pub(super) const ELEMENT_BYTES: usize = 2 * size_of::<Val>();
/// An entry of a map, in a node that is half full.
const ENTRY_BYTES: usize = 2 * size_of::<(Key, Val, Val)>();
/// The smallest map has room for eleven entries.
pub(super) const MAP_BYTES: usize = 6 * ENTRY_BYTES;

#[derive(Clone, Default)]
pub(crate) enum Val<'a> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text<'a>),
    Bytes(Rc<[u8]>),
    /// Seconds since the epoch, nanoseconds after that, and the seconds east of UTC with which it is written.
    Timestamp(i64, u32, i32),
    /// Nanoseconds.
    Duration(i64),
    List(List<'a>),
    Map(Dict<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    Pattern(&'a Pattern),
    Url(Text<'a>),
    Semver(Text<'a>),
    Ip(IpAddr),
    Cidr(IpNet),
    Quantity(Rc<Quantity>),
    Format(&'static NamedFormat),
    Check(Rc<PendingCheck<'a>>),
    Decision(Rc<Decision>),
}

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// Nothing absorbs this, unlike an error beside a deciding `||`.
    OutOfFuel,
    Error(Rc<str>),
}

pub(super) type Outcome<'a> = Result<Val<'a>, Fault>;

impl From<OutOfFuel> for Fault {
    fn from(_: OutOfFuel) -> Self {
        Self::OutOfFuel
    }
}

pub(super) fn fault(message: impl Display) -> Fault {
    let message = message.to_string();
    Fault::Error(message[..message.floor_char_boundary(1024)].into())
}

pub(super) fn no_overload<T>() -> Result<T, Fault> {
    Err(fault("no such overload"))
}

#[derive(Clone)]
pub(crate) enum Text<'a> {
    Borrowed(&'a str),
    Owned(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Owned(text) => text,
        }
    }
}

/// The schema, if any, is the list's own: it says whether order matters.
#[derive(Clone)]
pub(crate) enum List<'a> {
    Json(&'a [Value], Option<&'a Schema>),
    Built(Rc<Built<Vec<Val<'a>>>>, Option<&'a Schema>),
}

#[derive(Clone)]
pub(crate) enum Dict<'a> {
    Json(&'a Map<String, Value>, Option<&'a Schema>),
    Built(Rc<Built<Entries<'a>>>),
}

pub(crate) struct Built<T> {
    pub content: T,
    depth: usize,
}

pub(super) type Entries<'a> = BTreeMap<Key, (Val<'a>, Val<'a>)>;

/// A map's key. Equal numbers of different types are one key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    Bool(bool),
    Number(i128),
    String(warren_meta::SmolStr),
}

impl<'a> Val<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::String(Text::Borrowed(text))
    }

    pub fn owned(text: impl AsRef<str>) -> Self {
        Self::String(Text::Owned(text.as_ref().into()))
    }

    pub fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    /// Years 1 to 9999, in UTC.
    pub fn timestamp(nanos: i128, offset: i32) -> Outcome<'a> {
        let seconds = nanos.div_euclid(1_000_000_000);
        if !(YEAR_ONE.into()..=253_402_300_799).contains(&seconds) {
            return Err(fault("timestamp overflow"));
        }
        Ok(Self::Timestamp(seconds as i64, nanos.rem_euclid(1_000_000_000) as u32, offset))
    }

    pub fn list(items: Vec<Val<'a>>) -> Outcome<'a> {
        Self::typed_list(items, None)
    }

    pub fn typed_list(items: Vec<Val<'a>>, schema: Option<&'a Schema>) -> Outcome<'a> {
        let depth = depth_around(items.iter())?;
        Ok(Self::List(List::Built(Rc::new(Built { content: items, depth }), schema)))
    }

    pub fn map(entries: Entries<'a>) -> Outcome<'a> {
        let depth = depth_around(entries.values().map(|(_, value)| value))?;
        Ok(Self::Map(Dict::Built(Rc::new(Built { content: entries, depth }))))
    }

    pub fn optional(value: Option<Val<'a>>) -> Outcome<'a> {
        depth_around(value.iter())?;
        Ok(Self::Optional(value.map(Rc::new)))
    }

    /// Returns what a function's result takes, apart from lists and maps, which are paid for as they grow.
    pub fn own_bytes(&self) -> usize {
        match self {
            Self::String(Text::Owned(text)) | Self::Url(Text::Owned(text)) | Self::Semver(Text::Owned(text)) => {
                ELEMENT_BYTES + text.len()
            }
            Self::Bytes(bytes) => ELEMENT_BYTES + bytes.len(),
            Self::Check(_) | Self::Map(Dict::Built(_)) => MAP_BYTES,
            Self::List(List::Built(..)) | Self::Optional(Some(_)) | Self::Quantity(_) => ELEMENT_BYTES,
            _ => 0,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(List::Built(list, _)) => list.depth,
            Self::Map(Dict::Built(map)) => map.depth,
            Self::Optional(Some(inner)) => 1 + inner.depth(),
            _ => 0,
        }
    }

    pub fn key(&self, fuel: &mut Fuel) -> Result<Option<Key>, OutOfFuel> {
        Ok(match self {
            Self::Bool(value) => Some(Key::Bool(*value)),
            Self::Int(value) => Some(Key::Number((*value).into())),
            Self::Uint(value) => Some(Key::Number((*value).into())),
            Self::Double(value) if value.fract() == 0.0 => Some(Key::Number(*value as i128)),
            Self::String(text) => fuel.build(text.len(), text.len()).map(|()| Some(Key::String((**text).into())))?,
            _ => None,
        })
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) | Self::Pattern(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Timestamp(..) => "google.protobuf.Timestamp",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Url(_) => "kubernetes.URL",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Check(_) => "kubernetes.authorization.Authorizer",
            Self::Decision(_) => "kubernetes.authorization.Decision",
        }
    }
}

/// Values are compared and dropped by recursion, so their depth is limited.
fn depth_around<'v, 'a: 'v>(values: impl Iterator<Item = &'v Val<'a>>) -> Result<usize, Fault> {
    match values.map(Val::depth).max().unwrap_or(0) {
        depth if depth < limits::VALUE_DEPTH => Ok(depth + 1),
        _ => Err(fault(format_args!("exceeds the value depth limit of {} levels", limits::VALUE_DEPTH))),
    }
}

/// Adds an entry, and says whether its key is new.
pub(super) fn insert<'a>(map: &mut Entries<'a>, key: Val<'a>, value: Val<'a>, fuel: &mut Fuel) -> Result<bool, Fault> {
    fuel.build(3 * ELEMENT, ENTRY_BYTES)?;
    let sorted_by = key.key(fuel)?.ok_or_else(|| fault(format_args!("unsupported key type: {}", key.type_name())))?;
    Ok(map.insert(sorted_by, (key, value)).is_none())
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(items, _) => items.len(),
            Self::Built(list, _) => list.content.len(),
        }
    }

    pub fn schema(&self) -> Option<&'a Schema> {
        let (Self::Json(_, schema) | Self::Built(_, schema)) = self;
        *schema
    }

    /// `at` must be below the length.
    pub fn get(&self, at: usize, fuel: &mut Fuel) -> Outcome<'a> {
        fuel.burn(2)?;
        match self {
            Self::Json(items, schema) => {
                Val::from_json(&items[at], schema.and_then(|list| list.items.as_deref()), fuel)
            }
            Self::Built(list, _) => Ok(list.content[at].clone()),
        }
    }

    pub fn to_vec(&self, fuel: &mut Fuel) -> Result<Vec<Val<'a>>, Fault> {
        fuel.build(ELEMENT * self.len(), ELEMENT_BYTES * self.len())?;
        (0..self.len()).map(|at| self.get(at, fuel)).collect()
    }
}

impl<'a> Dict<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(fields, _) => fields.len(),
            Self::Built(map) => map.content.len(),
        }
    }

    /// An object with declared properties, whose names are escaped and whose nulls count as absent.
    pub fn is_struct(&self) -> bool {
        matches!(self, Self::Json(_, Some(schema)) if !schema.properties.is_empty())
    }

    pub fn field(&self, name: &str, fuel: &mut Fuel) -> Result<Option<Val<'a>>, Fault> {
        fuel.skim(name.len())?;
        match self {
            Self::Json(fields, schema) => {
                let schema = schema.and_then(|schema| schema.field(name)).map(|child| &**child);
                let value = fields.get(name).filter(|value| !(value.is_null() && self.is_struct()));
                value.map(|value| Val::from_json(value, schema, fuel)).transpose()
            }
            Self::Built(map) => Ok(map.content.get(&Key::String(name.into())).map(|(_, value)| value.clone())),
        }
    }

    pub fn get(&self, key: &Val, fuel: &mut Fuel) -> Result<Option<Val<'a>>, Fault> {
        match (self, key) {
            (_, Val::String(name)) => self.field(name, fuel),
            (Self::Built(map), _) => Ok(key.key(fuel)?.and_then(|key| Some(map.content.get(&key)?.1.clone()))),
            (Self::Json(..), _) => Ok(None),
        }
    }

    /// Visits the entries in order, for as long as `visit` returns true. The result says whether it always did.
    pub fn each(&self, mut visit: impl FnMut(Val<'a>, Unread<'a, '_>) -> Result<bool, Fault>) -> Result<bool, Fault> {
        match self {
            Self::Json(fields, schema) => {
                for (name, value) in *fields {
                    let schema = schema.and_then(|schema| schema.field(name)).map(|child| &**child);
                    if !visit(Val::text(name), Unread::Json(value, schema))? {
                        return Ok(false);
                    }
                }
            }
            Self::Built(map) => {
                for (key, value) in map.content.values() {
                    if !visit(key.clone(), Unread::Built(value))? {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }
}

/// A map's value, which a loop over keys never pays to decode.
pub(crate) enum Unread<'a, 'v> {
    Json(&'a Value, Option<&'a Schema>),
    Built(&'v Val<'a>),
}

impl<'a> Unread<'a, '_> {
    pub fn read(self, fuel: &mut Fuel) -> Outcome<'a> {
        match self {
            Self::Json(value, schema) => Val::from_json(value, schema, fuel),
            Self::Built(value) => Ok(value.clone()),
        }
    }
}
