//! How much of a shared resource each tenant holds, and how much it may. It knows no kinds and no routes.
//!
//! [`MemoryBudget`] divides the process's memory between its uses. Within one use, such as stored objects or requests
//! under way, a tree of [`Account`]s divides it between tenants.

mod account;
mod blocking;
mod derived;
mod memory;
mod side_cache;
mod tenant;
pub mod tree;

pub use account::{Account, Charge, Reserve};
pub use blocking::{off_io_threads, off_io_threads_if, polled_off_io_threads_if};
pub use derived::{Derived, Id, Kept, Slot, Weighed};
pub use memory::MemoryBudget;
pub use side_cache::{SideCache, side_cache};
pub use tenant::Tenant;
