//! Counts what a call uses.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mlua::Lua;

use crate::error::Limit;

/// Adding up the statuses of 1,000 clusters takes a small part of this. Work in Rust counts as instructions too.
const MAX_INSTRUCTIONS: u64 = 2_000_000;
/// The arguments count too.
pub(super) const MAX_MEMORY_BYTES: usize = 16 << 20;
/// This stops a script whose few instructions are each slow. Karmada allows the same.
const MAX_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Meter {
    instructions_left: Cell<u64>,
    deadline: Instant,
    exceeded: Cell<Option<Limit>>,
}

impl Meter {
    pub fn start() -> Rc<Self> {
        Self::with_limits(MAX_INSTRUCTIONS, MAX_TIME)
    }

    pub fn with_limits(instructions: u64, time: Duration) -> Rc<Self> {
        Rc::new(Self { instructions_left: instructions.into(), deadline: Instant::now() + time, exceeded: None.into() })
    }

    pub(super) fn exceeded(&self) -> Option<Limit> {
        self.exceeded.get()
    }

    /// Once this has failed it always fails, so a script gains nothing by catching the error.
    pub(super) fn spend(&self, lua: &Lua, instructions: u64) -> mlua::Result<()> {
        if let Some(limit) = self.exceeded() {
            return Err(self.exceed(limit));
        }
        let left = self.instructions_left.get().checked_sub(instructions);
        self.instructions_left.set(left.ok_or_else(|| self.exceed(Limit::Instructions))?);
        if lua.used_memory() > MAX_MEMORY_BYTES {
            return Err(self.exceed(Limit::Memory));
        }
        if Instant::now() >= self.deadline {
            return Err(self.exceed(Limit::Time));
        }
        Ok(())
    }

    /// Returns the error that ends the script.
    pub(super) fn exceed(&self, limit: Limit) -> mlua::Error {
        self.exceeded.set(self.exceeded().or(Some(limit)));
        mlua::Error::runtime("a limit is exceeded")
    }
}
