//! How much work checks take. A workspace's admin decides that, by the number of bindings and the size of roles.

use std::cell::Cell;

/// Looking at one binding takes about as long as looking at this many bytes of a role.
const BYTES_PER_BINDING: usize = 256;
/// More than this takes a good part of a millisecond, and far longer if the roles must be parsed.
const COSTLY_BYTES: usize = 256 << 10;

thread_local! {
    static BYTES_READ: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn note_binding() {
    note_role(BYTES_PER_BINDING);
}

pub(crate) fn note_role(bytes: usize) {
    BYTES_READ.set(BYTES_READ.get().wrapping_add(bytes));
}

pub(crate) fn so_far() -> usize {
    BYTES_READ.get()
}

pub(crate) fn is_costly_since(start: usize) -> bool {
    so_far().wrapping_sub(start) > COSTLY_BYTES
}

/// Runs checks, and returns their outcome and whether they were costly.
pub fn with_effort<T>(checks: impl FnOnce() -> T) -> (T, bool) {
    BYTES_READ.set(0);
    let outcome = checks();
    (outcome, is_costly_since(0))
}
