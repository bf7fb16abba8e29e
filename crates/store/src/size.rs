//! How much room objects take.

use std::ops::{Add, AddAssign, Neg, Sub};

/// The room that objects take, or by how much that changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Size {
    /// The length of their JSON.
    pub bytes: i64,
    /// An estimate of all the memory that they take.
    pub memory: i64,
}

impl Size {
    pub(crate) fn is_growth(self) -> bool {
        self.bytes > 0 || self.memory > 0
    }

    /// Leaves out what shrinks.
    pub(crate) fn positive(self) -> Self {
        Self { bytes: self.bytes.max(0), memory: self.memory.max(0) }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, memory: self.memory + other.memory }
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Size {
    type Output = Self;

    fn neg(self) -> Self {
        Self { bytes: -self.bytes, memory: -self.memory }
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}
