//! The functions in Rust that `sandbox.lua` builds on. A script never holds one, so each gets a fixed number of values.

use std::rc::Rc;

use mlua::{Error, Function, Lua, Result, Table, Value as LuaValue};
use serde_json::Value;

use super::convert::{Shape, to_json, to_lua};
use super::failure::{failure_of, failure_of_value};
use super::meter::{MAX_MEMORY_BYTES, Meter};
use super::pattern::{self, Capture};
use super::{kube, os};
use crate::builtin::References;
use crate::error::ScriptFailure;

/// A call into Rust takes about as long as this many instructions.
const INSTRUCTIONS_FOR_A_CALL: u64 = 16;

pub(super) fn functions(lua: &Lua, meter: &Rc<Meter>, references: References) -> Result<Table> {
    let pod_dependencies =
        move |template: &Value, namespace: &Value| kube::dependencies(template, namespace, references);
    lua.create_table_from([
        ("find", metered(lua, meter, find)?),
        ("recover", metered(lua, meter, recover)?),
        ("date", on_json(lua, meter, os::date)?),
        ("time", on_json(lua, meter, |fields, _| os::time(fields))?),
        ("add", on_json(lua, meter, kube::add)?),
        ("amount", on_json(lua, meter, |quantity, _| kube::amount(quantity))?),
        ("requirements", on_json(lua, meter, |template, _| kube::requirements(template))?),
        ("dependencies", on_json(lua, meter, pod_dependencies)?),
    ])
}

type Arguments = (LuaValue, LuaValue, LuaValue, LuaValue);

/// Makes a function that returns its result, or nil and a message. It raises only a limit, since the library keeps a
/// traceback for each error in memory that the state does not count.
///
/// Lua reports a refused allocation with a long jump, which must not cross Rust's frames. So while `body` runs the
/// allocator refuses nothing, and the meter checks the memory instead.
fn metered(
    lua: &Lua,
    meter: &Rc<Meter>,
    body: impl Fn(&Lua, &Meter, Arguments) -> Result<LuaValue> + 'static,
) -> Result<Function> {
    let meter = meter.clone();
    lua.create_function(move |lua, arguments| {
        lua.set_memory_limit(0)?;
        let results = match body(lua, &meter, arguments) {
            Ok(result) => (result, None),
            Err(error) => (LuaValue::Nil, Some(lua.create_string(failure_of(error).to_string())?)),
        };
        // If this fails the script is over, and the allocator is left open so that the error can be built.
        meter.spend(lua, INSTRUCTIONS_FOR_A_CALL)?;
        lua.set_memory_limit(MAX_MEMORY_BYTES)?;
        Ok(results)
    })
}

fn on_json(
    lua: &Lua,
    meter: &Rc<Meter>,
    body: impl Fn(&Value, &Value) -> std::result::Result<Value, String> + 'static,
) -> Result<Function> {
    metered(lua, meter, move |lua, meter, (first, second, ..)| {
        let first = to_json(lua, meter, first, &Shape::default())?;
        let second = to_json(lua, meter, second, &Shape::default())?;
        to_lua(lua, meter, &body(&first, &second).map_err(Error::runtime)?)
    })
}

/// Returns an error that a script's `pcall` has caught, or raises it again if it was a limit.
fn recover(_: &Lua, meter: &Meter, (error, ..): Arguments) -> Result<LuaValue> {
    match failure_of_value(&error) {
        ScriptFailure::Exceeded(limit) => Err(meter.exceed(limit)),
        _ => Ok(error),
    }
}

/// Returns nil, or a list of the first and last position of the match, and then its captures.
fn find(lua: &Lua, meter: &Meter, arguments: Arguments) -> Result<LuaValue> {
    let (text, pattern, start, is_plain) = arguments;
    let text: mlua::LuaString = lua.unpack(text)?;
    let pattern: mlua::LuaString = lua.unpack(pattern)?;
    let start: f64 = lua.unpack(start)?;
    let is_plain: bool = lua.unpack(is_plain)?;
    let text = text.as_bytes();
    // Positions count from 1, and a negative one from the end.
    let start = if start < 0.0 { text.len() as f64 + start.trunc() } else { start.trunc() - 1.0 };
    let start = (start as usize).min(text.len());
    let spend = |instructions| meter.spend(lua, instructions);
    let Some(found) = pattern::find(&text, &pattern.as_bytes(), start, is_plain, &spend)? else {
        return Ok(LuaValue::Nil);
    };
    let list = lua.create_sequence_from([found.range.start + 1, found.range.end])?;
    for capture in found.captures {
        match capture {
            Capture::Text(range) => list.raw_push(lua.create_string(&text[range])?)?,
            Capture::Position(offset) => list.raw_push(offset + 1)?,
        }
        meter.spend(lua, 1)?;
    }
    Ok(LuaValue::Table(list))
}
