//! Finds the old value that a new one replaces, for ratcheting and transition rules.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use serde_json::Value;
use warren_meta::{Object, SmolStr};

use crate::defaults::json_size;
use crate::fuel::{Fuel, OutOfFuel, UNIT};
use crate::{ListType, Schema};

/// Up to this many items, a scan beats a hash table and allocates nothing.
pub(crate) const SHORT_LIST: usize = 16;

/// What makes a list's item the same item: its keys in a map list, and all of it in a set.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'a> {
    pub item: &'a Value,
    pub keys: Option<&'a [SmolStr]>,
}

impl Identity<'_> {
    /// The fuel to hash or compare it.
    pub fn ticks(&self) -> usize {
        let size = |key: &SmolStr| UNIT + (key.len() + json_size(&self.item[key.as_str()])) / 4;
        self.keys.map_or_else(|| UNIT + json_size(self.item) / 2, |keys| keys.iter().map(size).sum())
    }
}

impl PartialEq for Identity<'_> {
    fn eq(&self, other: &Self) -> bool {
        match self.keys {
            Some(keys) => keys.iter().all(|key| self.item.get(key.as_str()) == other.item.get(key.as_str())),
            None => self.item == other.item,
        }
    }
}

impl Eq for Identity<'_> {}

impl Hash for Identity<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.keys {
            Some(keys) => keys.iter().for_each(|key| self.item.get(key.as_str()).hash(state)),
            None => self.item.hash(state),
        }
    }
}

/// The old items of a list. Only those of a map list can be told apart.
pub(crate) enum OldItems<'a> {
    Unknown,
    Few(&'a [SmolStr], &'a [Value]),
    Many(&'a [SmolStr], HashMap<Identity<'a>, &'a Value>),
}

impl<'a> OldItems<'a> {
    pub fn new(list: &'a Schema, old: &'a [Value], fuel: &mut Fuel) -> Result<Self, OutOfFuel> {
        let ListType::Map(keys) = list.list_type() else { return Ok(Self::Unknown) };
        if old.len() <= SHORT_LIST {
            return Ok(if old.is_empty() { Self::Unknown } else { Self::Few(keys, old) });
        }
        let mut by_key = HashMap::new();
        for item in old {
            let identity = Identity { item, keys: Some(keys) };
            fuel.burn(identity.ticks())?;
            by_key.entry(identity).or_insert(item);
        }
        Ok(Self::Many(keys, by_key))
    }

    pub fn get(&self, item: &'a Value, fuel: &mut Fuel) -> Result<Option<&'a Value>, OutOfFuel> {
        let (Self::Few(keys, _) | Self::Many(keys, _)) = self else { return Ok(None) };
        let identity = |item| Identity { item, keys: Some(keys) };
        fuel.burn(identity(item).ticks())?;
        Ok(match self {
            Self::Few(_, old) => old.iter().find(|old| identity(old) == identity(item)),
            Self::Many(_, by_key) => by_key.get(&identity(item)).copied(),
            Self::Unknown => None,
        })
    }
}

/// Whether an update leaves this value as it was. The order of a map list does not count.
pub(crate) fn unchanged(schema: &Schema, new: &Value, old: &Value, fuel: &mut Fuel) -> Result<bool, OutOfFuel> {
    fuel.burn(UNIT)?;
    match (new, old, schema.items()) {
        (Value::Object(new), Value::Object(old), _) if new.len() == old.len() => {
            for ((name, new), (old_name, old)) in new.iter().zip(old) {
                // As in Kubernetes, what the schema does not describe counts as changed. So does `metadata`.
                let Some(child) = schema.field(name).filter(|_| name == old_name) else { return Ok(false) };
                if !unchanged(child, new, old, fuel)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Value::Array(new), Value::Array(_), Some(child)) if matches!(schema.list_type(), ListType::Map(_)) => {
            let old_items = OldItems::new(schema, old.items(), fuel)?;
            for item in new {
                match old_items.get(item, fuel)? {
                    Some(old) if unchanged(child, item, old, fuel)? => {}
                    _ => return Ok(false),
                }
            }
            Ok(new.len() == old.items().len())
        }
        _ => fuel.skim(json_size(new)).map(|()| new == old),
    }
}
