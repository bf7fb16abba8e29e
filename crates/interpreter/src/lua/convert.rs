//! Converts between JSON and Lua, which has one type for maps and lists, and one for all numbers.

use std::collections::BTreeMap;

use mlua::{Error, Lua, Result, Table, Value as LuaValue};
use serde_json::{Map, Number, Value};
use warren_budget::tree;

use super::meter::Meter;

/// A result must still parse inside a Work, inside a list. This also ends the walk through a cyclic table.
const MAX_DEPTH: usize = 100;
/// A table or string that is reached many times is copied each time, so the state's own limit does not bound this.
const MAX_TREE_BYTES: u64 = 32 << 20;
/// Above this, not every whole number is a Lua number.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;
const BYTES_PER_INSTRUCTION: usize = 64;

/// What some objects have at a path, where all items of a list count as one path.
#[derive(Default)]
pub(super) struct Shape<'a> {
    empty: Option<&'a Value>,
    /// The whole numbers that Lua has rounded, by the bits of what it has for them.
    rounded: BTreeMap<u64, &'a Number>,
    fields: BTreeMap<&'a str, Shape<'a>>,
    items: Option<Box<Shape<'a>>>,
}

impl<'a> Shape<'a> {
    pub fn of(models: &[&'a Value]) -> Self {
        let mut shape = Self::default();
        for model in models {
            shape.add(model);
        }
        shape
    }

    fn add(&mut self, value: &'a Value) {
        match value {
            Value::Object(fields) if fields.is_empty() => self.empty = Some(value),
            Value::Array(items) if items.is_empty() => self.empty = self.empty.or(Some(value)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.add_field(name, field);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.items.get_or_insert_default().add(item);
                }
            }
            Value::Number(number) => {
                if let Some(float) = number.as_f64().filter(|float| float.abs() >= MAX_EXACT) {
                    self.rounded.entry(float.to_bits()).or_insert(number);
                }
            }
            Value::Null | Value::Bool(_) | Value::String(_) => {}
        }
    }

    /// Most fields are strings, which need no entry.
    fn add_field(&mut self, name: &'a str, field: &'a Value) {
        if !field.is_string() {
            self.fields.entry(name).or_default().add(field);
        }
    }
}

/// Null becomes nil. A list skips it, since Lua's lists end at the first nil.
pub(super) fn to_lua(lua: &Lua, meter: &Meter, value: &Value) -> Result<LuaValue> {
    let converted = match value {
        Value::Null => LuaValue::Nil,
        Value::Bool(is_true) => LuaValue::Boolean(*is_true),
        Value::Number(number) => number.as_f64().map_or(LuaValue::Nil, LuaValue::Number),
        Value::String(text) => LuaValue::String(lua.create_string(text)?),
        Value::Array(items) => {
            let table = lua.create_table()?;
            for item in items.iter().filter(|item| !item.is_null()) {
                table.raw_push(to_lua(lua, meter, item)?)?;
            }
            LuaValue::Table(table)
        }
        Value::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            for (name, field) in fields {
                table.raw_set(name.as_str(), to_lua(lua, meter, field)?)?;
            }
            LuaValue::Table(table)
        }
    };
    // Even this needs the clock: Lua hashes only some bytes of a string, so a tenant can make all of them collide.
    meter.spend(lua, 1)?;
    Ok(converted)
}

/// If the whole value is an empty table, it becomes `{}`.
pub(super) fn to_json(lua: &Lua, meter: &Meter, value: LuaValue, shape: &Shape<'_>) -> Result<Value> {
    let mut reader = Reader { lua, meter, tree_bytes: 0 };
    Ok(reader.read(value, Some(shape), 0)?.unwrap_or_else(|| Map::new().into()))
}

struct Reader<'a> {
    lua: &'a Lua,
    meter: &'a Meter,
    tree_bytes: u64,
}

impl Reader<'_> {
    /// Returns `None` for an empty table that is left out.
    fn read(&mut self, value: LuaValue, shape: Option<&Shape<'_>>, depth: usize) -> Result<Option<Value>> {
        self.meter.spend(self.lua, 1)?;
        Ok(Some(match value {
            LuaValue::Nil => Value::Null,
            LuaValue::Boolean(is_true) => is_true.into(),
            LuaValue::Integer(whole) => number(whole as f64, shape)?,
            LuaValue::Number(float) => number(float, shape)?,
            LuaValue::String(text) => self.text(&text)?.into(),
            LuaValue::Table(table) => return self.table(&table, shape, depth + 1),
            other => return Err(Error::runtime(format_args!("a {} has no form in JSON", other.type_name()))),
        }))
    }

    fn text(&mut self, text: &mlua::LuaString) -> Result<String> {
        let length = text.as_bytes().len();
        self.meter.spend(self.lua, (length / BYTES_PER_INSTRUCTION) as u64)?;
        self.hold(tree::text_bytes(length))?;
        Ok(text.to_string_lossy())
    }

    fn table(&mut self, table: &Table, shape: Option<&Shape<'_>>, depth: usize) -> Result<Option<Value>> {
        if depth > MAX_DEPTH {
            return Err(Error::runtime(format_args!("a table contains itself, or is over {MAX_DEPTH} levels deep")));
        }
        let mut fields = Map::new();
        let mut items = BTreeMap::new();
        let mut field_count = 0;
        table.for_each(|key: LuaValue, value: LuaValue| {
            match key {
                LuaValue::String(name) => {
                    let name = self.text(&name)?;
                    self.hold(tree::map_bytes(field_count + 1) - tree::map_bytes(field_count))?;
                    field_count += 1;
                    let shape = shape.and_then(|shape| shape.fields.get(name.as_str()));
                    if let Some(field) = self.read(value, shape, depth)? {
                        fields.insert(name, field);
                    }
                }
                LuaValue::Integer(position) if position >= 1 => {
                    self.hold(tree::list_bytes(items.len() + 1) - tree::list_bytes(items.len()))?;
                    items.insert(position, self.read(value, shape.and_then(|shape| shape.items.as_deref()), depth)?);
                }
                _ => return Err(Error::runtime("a table's keys must be strings, or the numbers from 1 on")),
            }
            Ok(())
        })?;
        match items.last_key_value() {
            None if field_count == 0 => Ok(shape.and_then(|shape| shape.empty).cloned()),
            None => Ok(Some(fields.into())),
            Some(_) if field_count > 0 => Err(Error::runtime("a table has both fields and items")),
            Some((last, _)) if *last as usize != items.len() => Err(Error::runtime("a list has a gap")),
            Some(_) => Ok(Some(items.into_values().flatten().collect())),
        }
    }

    fn hold(&mut self, bytes: u64) -> Result<()> {
        self.tree_bytes += bytes;
        if self.tree_bytes > MAX_TREE_BYTES {
            return Err(Error::runtime(format_args!("a value would take more than {MAX_TREE_BYTES} bytes of memory")));
        }
        Ok(())
    }
}

fn number(float: f64, shape: Option<&Shape<'_>>) -> Result<Value> {
    if let Some(exact) = shape.and_then(|shape| shape.rounded.get(&float.to_bits())) {
        return Ok(Value::Number((*exact).clone()));
    }
    if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
        return Ok((float as i64).into());
    }
    Number::from_f64(float)
        .map(Value::Number)
        .ok_or_else(|| Error::runtime(format_args!("{float} has no form in JSON")))
}
