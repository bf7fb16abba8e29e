//! The bounds on all that a store holds. Each is shared between tenants by the same rule.

use std::fmt;

use crate::Size;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ceiling {
    /// The operator's bound on the size of all JSON.
    Bytes(u64),
    Memory(u64),
    Disk(u64),
    Etcd(u64),
}

impl Ceiling {
    pub fn max(self) -> u64 {
        let (Self::Bytes(max) | Self::Memory(max) | Self::Disk(max) | Self::Etcd(max)) = self;
        max
    }

    /// Returns how much of the ceiling a size takes. An object takes about as much of a backend as it does of memory.
    pub(crate) fn measure(self, size: Size) -> i64 {
        if matches!(self, Self::Bytes(_)) { size.bytes } else { size.memory }
    }
}

impl fmt::Display for Ceiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match self {
            Self::Bytes(_) => "--max-stored-bytes",
            Self::Memory(_) => "--memory-limit",
            Self::Disk(_) => "the free space on its disk",
            Self::Etcd(_) => "etcd's quota",
        };
        write!(f, "{} bytes, by {source}", self.max())
    }
}
