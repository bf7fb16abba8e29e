//! Runs a tenant's script in a Lua state that serves this one call.
//!
//! A hook counts instructions and watches the clock, and the allocator bounds memory. No hook interrupts a function
//! that is written in C, so `sandbox.lua` hands out only those whose time is linear in the state's memory. The others
//! are written again, in Lua or in Rust, where the [`Meter`] sees them.

mod convert;
mod failure;
mod host;
mod kube;
mod meter;
mod os;
mod pattern;

use std::rc::Rc;

use mlua::chunk::ChunkMode;
use mlua::{Function, HookTriggers, Lua, LuaOptions, StdLib, Table, VmState};
use serde_json::Value;

use self::convert::{Shape, to_json, to_lua};
use self::failure::{failure_of, failure_of_value};
use self::meter::MAX_MEMORY_BYTES;
pub(crate) use self::meter::Meter;
use crate::api::customization::MAX_SCRIPT_BYTES;
use crate::builtin::References;
use crate::error::ScriptFailure;
use crate::size::check_size;

/// One instruction can take a tenth of a second, such as comparing two huge strings. So the clock is read this often.
const HOOK_INSTRUCTIONS: u32 = 4;
/// Making a state takes about as long as this many instructions.
const INSTRUCTIONS_FOR_A_STATE: u64 = 10_000;
/// A function of the host holds fewer values than this before it lifts the limit on memory.
const SPARE_HANDLES: usize = 32;

pub(crate) struct Call<'a> {
    pub source: &'a str,
    pub function: &'a str,
    /// One or two.
    pub arguments: &'a [&'a Value],
    /// An empty table in the result becomes what these have at its path, `{}` or `[]`, and is otherwise left out.
    pub models: &'a [&'a Value],
    pub references: References,
}

impl Call<'_> {
    /// Returns the function's first two results.
    pub fn run(&self, meter: &Rc<Meter>) -> Result<[Value; 2], ScriptFailure> {
        let results = self.run_in_new_state(meter);
        // A limit travels through Lua as an ordinary error, so only the meter knows it for sure.
        meter.exceeded().map_or(results, |limit| Err(ScriptFailure::Exceeded(limit)))
    }

    fn run_in_new_state(&self, meter: &Rc<Meter>) -> Result<[Value; 2], ScriptFailure> {
        let lua =
            Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH, LuaOptions::new()).map_err(failure_of)?;
        meter.spend(&lua, INSTRUCTIONS_FOR_A_STATE + self.source.len() as u64).map_err(failure_of)?;
        let (environment, start) = open_sandbox(&lua, meter, self.references).map_err(failure_of)?;
        let chunk = compile(&lua, self.source, environment)?;
        let (is_ok, first, second) = self.call(&lua, meter, start, chunk).map_err(failure_of)?;
        if !is_ok {
            return Err(failure_of_value(&first));
        }
        let shape = Shape::of(self.models);
        let read = |result| {
            let json = to_json(&lua, meter, result, &shape).map_err(|error| failure_of(error).to_string())?;
            check_size(&json).map(|()| json)
        };
        Ok([read(first).map_err(ScriptFailure::BadResult)?, read(second).map_err(ScriptFailure::BadResult)?])
    }

    /// Returns what `pcall` does.
    fn call(
        &self,
        lua: &Lua,
        meter: &Rc<Meter>,
        start: Function,
        chunk: Function,
    ) -> mlua::Result<(bool, mlua::Value, mlua::Value)> {
        let argument = |index: usize| to_lua(lua, meter, self.arguments.get(index).unwrap_or(&&Value::Null));
        let arguments = (chunk, lua.create_string(self.function)?, argument(0)?, argument(1)?);
        // The library keeps its handles on a Lua stack, and ends the process if that cannot grow. So it grows now.
        drop((0..SPARE_HANDLES).map(|_| lua.create_table()).collect::<mlua::Result<Vec<_>>>()?);

        let hook_meter = meter.clone();
        let triggers = HookTriggers::new().every_nth_instruction(HOOK_INSTRUCTIONS);
        lua.set_hook(triggers, move |lua, _| {
            hook_meter.spend(lua, HOOK_INSTRUCTIONS.into()).map(|()| VmState::Continue)
        })?;
        lua.set_memory_limit(MAX_MEMORY_BYTES)?;
        let results = start.call(arguments);
        lua.set_memory_limit(0)?;
        lua.remove_hook();
        results
    }
}

/// Returns the globals that a script sees, and the function that starts it.
fn open_sandbox(lua: &Lua, meter: &Rc<Meter>, references: References) -> mlua::Result<(Table, Function)> {
    lua.load(include_str!("lua/sandbox.lua")).set_name("=library").call(host::functions(lua, meter, references)?)
}

pub(crate) fn check_syntax(source: &str) -> Result<(), ScriptFailure> {
    let lua = Lua::new_with(StdLib::NONE, LuaOptions::new()).map_err(failure_of)?;
    compile(&lua, source, lua.globals()).map(drop)
}

fn compile(lua: &Lua, source: &str, environment: Table) -> Result<Function, ScriptFailure> {
    if source.len() > MAX_SCRIPT_BYTES {
        return Err(ScriptFailure::Raised(format!("a script may have at most {MAX_SCRIPT_BYTES} bytes")));
    }
    // Lua does not verify bytecode, with which a script could read and write the server's memory.
    let chunk = lua.load(source).set_mode(ChunkMode::Text);
    chunk.set_name("=luaScript").set_environment(environment).into_function().map_err(failure_of)
}
