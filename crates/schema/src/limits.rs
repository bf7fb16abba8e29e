//! Every bound on what a tenant's schema, rule or object can make this crate do.

/// Levels of `properties`, `items`, `allOf` and the like.
pub const SCHEMA_DEPTH: usize = 64;
pub const SCHEMA_NODES: usize = 100_000;

pub const PATTERN_BYTES: usize = 16 << 10;
/// One pattern, compiled. A counted repetition of a Unicode class takes megabytes.
pub const PATTERN_MEMORY: usize = 16 << 20;
/// All the distinct patterns of one schema, compiled.
pub const SCHEMA_PATTERN_MEMORY: usize = 64 << 20;

/// Errors, warnings or unknown fields reported for one object or schema.
pub const ERRORS: usize = 100;
/// A longer message is cut.
pub const MESSAGE_BYTES: usize = 16 << 10;
/// What defaults may add to one object, as JSON.
pub const DEFAULTED_BYTES: usize = 3 << 20;

/// Checking one object by all but its CEL rules. Costs are in Kubernetes' CEL units: one is about one value
/// visited or ten bytes read.
pub const VALIDATION_COST: u64 = 20_000_000;
/// Work that takes about a millisecond at worst, and so may stay on an I/O thread.
pub const INLINE_COST: u64 = 20_000;
