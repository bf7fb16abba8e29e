//! The meter for work that a tenant controls.

use std::cell::Cell;

/// Ticks in one unit of cost. A tick is about one byte read or written.
pub(crate) const UNIT: usize = 10;
/// About 0.2 ms. Left alone, a busy thread keeps its core for milliseconds, and each step of another tenant's request
/// would wait that long.
const TICKS_BETWEEN_PAUSES: usize = 100_000;

thread_local! {
    static SINCE_PAUSE: Cell<usize> = const { Cell::new(0) };
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Fuel {
    /// Negative once overdrawn.
    ticks: i64,
    /// The bytes that the values of an expression may still take. It is negative once overdrawn.
    pub room: i64,
}

#[derive(Debug)]
pub(crate) struct OutOfFuel;

impl Fuel {
    pub fn new(cost: u64) -> Self {
        Self { ticks: i64::try_from(cost).unwrap_or(i64::MAX).saturating_mul(UNIT as i64), room: i64::MAX }
    }

    #[inline]
    pub fn burn(&mut self, ticks: usize) -> Result<(), OutOfFuel> {
        self.ticks = self.ticks.saturating_sub_unsigned(ticks as u64);
        SINCE_PAUSE.set(SINCE_PAUSE.get().saturating_add(ticks));
        if SINCE_PAUSE.get() > TICKS_BETWEEN_PAUSES {
            SINCE_PAUSE.set(0);
            std::thread::yield_now();
        }
        if self.is_spent() { Err(OutOfFuel) } else { Ok(()) }
    }

    /// Counts memory that a value takes.
    #[inline]
    pub fn hold(&mut self, bytes: usize) -> Result<(), OutOfFuel> {
        self.room = self.room.saturating_sub_unsigned(bytes as u64);
        if self.room < 0 { Err(OutOfFuel) } else { Ok(()) }
    }

    /// Pays for the time and the memory of building something.
    #[inline]
    pub fn build(&mut self, ticks: usize, bytes: usize) -> Result<(), OutOfFuel> {
        self.burn(ticks)?;
        self.hold(bytes)
    }

    /// For passes that run at the speed of memory, such as comparing or counting.
    #[inline]
    pub fn skim(&mut self, bytes: usize) -> Result<(), OutOfFuel> {
        self.burn(1 + bytes / 32)
    }

    pub fn is_spent(&self) -> bool {
        self.ticks < 0
    }

    pub fn cost_left(&self) -> u64 {
        self.ticks.max(0) as u64 / UNIT as u64
    }
}
