//! The memory that requests hold while they wait for a client, a webhook or the store.

use bytes::Bytes;
use warren_budget::{Account, Charge, MemoryBudget, Reserve};
use warren_meta::{Result, Status};

/// Every open request or watch counts this much.
const OPEN_BYTES: u64 = 8 << 10;
/// A smaller amount is not worth an entry of its own, since [`OPEN_BYTES`] and the connection's count cover it.
const COUNTED_FROM_BYTES: usize = 16 << 10;
/// A tenant leaves a quarter of its room to the others, which is enough for their large objects.
pub(crate) const RESERVE: Reserve = Reserve(4);

pub(crate) struct RequestMemory {
    pub all: Account,
    pub capacity: u64,
}

/// One request's right to hold memory on its lane's account.
pub(crate) struct Allowance {
    open: Charge,
    /// The operator may use all that is free.
    is_operator: bool,
}

impl Allowance {
    pub fn open(memory: &RequestMemory, lane: &Account, is_operator: bool) -> Result<Self> {
        check(memory, lane, is_operator, OPEN_BYTES)?;
        Ok(Self { open: lane.charge(OPEN_BYTES), is_operator })
    }

    pub fn hold(&self, memory: &RequestMemory, bytes: usize) -> Result<Held> {
        if bytes >= COUNTED_FROM_BYTES {
            check(memory, self.open.account(), self.is_operator, bytes as u64)?;
        }
        Ok(self.hold_anyway(bytes))
    }

    pub fn account(&self) -> &Account {
        self.open.account()
    }

    pub fn hold_anyway(&self, bytes: usize) -> Held {
        Held((bytes >= COUNTED_FROM_BYTES).then(|| self.open.account().charge(bytes as u64)))
    }
}

impl RequestMemory {
    /// Returns what all may hold while the process is short of this much. A sixteenth stays for those who hold little.
    fn capacity_in(&self, shortage: u64) -> u64 {
        let least = (self.all.held() + self.capacity / 16).min(self.capacity);
        self.capacity.saturating_sub(shortage).max(least)
    }
}

fn check(memory: &RequestMemory, lane: &Account, is_operator: bool, bytes: u64) -> Result<()> {
    let (all, capacity) = (&memory.all, memory.capacity_in(MemoryBudget::shortage()));
    // Even the deepest workspace's share is larger than this, so most requests need not work theirs out.
    if all.held() + bytes <= capacity / 4 {
        return Ok(());
    }
    let room = if is_operator { all } else { lane }.room(capacity, RESERVE);
    if bytes <= room {
        return Ok(());
    }
    Err(Status::too_many_requests(format_args!(
        "the open requests and watches of this user and workspace hold their share of the {capacity} bytes that \
         --memory-limit leaves for all: this one needs {bytes} bytes more, and {room} are left"
    )))
}

/// Memory that counts against a request's tenant until this value is dropped.
#[derive(Default)]
pub struct Held(Option<Charge>);

impl Held {
    /// Returns the same bytes, which now count until their last copy is dropped.
    pub fn with(self, bytes: Bytes) -> Bytes {
        match self.0 {
            Some(_charge) => Bytes::from_owner(Counted { bytes, _charge }),
            None => bytes,
        }
    }
}

struct Counted {
    bytes: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortage_falls_on_whoever_holds_much() {
        let memory = RequestMemory { all: Account::default(), capacity: 6400 };
        let (loud, quiet) = (memory.all.child("loud"), memory.all.child("quiet"));
        let _held = loud.charge(3000);
        let rooms = |shortage| [&loud, &quiet].map(|lane| lane.room(memory.capacity_in(shortage), RESERVE));
        assert_eq!([rooms(0), rooms(2400), rooms(u64::MAX)], [[1800, 2550], [0, 750], [0, 300]]);
    }
}
