//! Every bound on what a tenant's schema, rule or object can make this crate do.

/// Levels of `properties`, `items`, `allOf` and the like.
pub const SCHEMA_DEPTH: usize = 64;
/// Each CEL rule counts as a node too.
pub const SCHEMA_NODES: usize = 100_000;

pub const PATTERN_BYTES: usize = 16 << 10;
/// One pattern, compiled, with the work of compiling it. A small `--memory-limit` lowers this and the next.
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

pub const EXPRESSION_BYTES: usize = 100_000;
/// Levels of an expression, together with those of the variables that it uses.
pub const EXPRESSION_DEPTH: usize = 128;
/// All the distinct expressions of one schema or one policy.
pub const TOTAL_EXPRESSION_BYTES: usize = 512 << 10;
/// Levels of a list, map or optional that an expression builds.
pub const VALUE_DEPTH: usize = 64;
/// A pattern that is only known when the expression runs, compiled.
pub const DYNAMIC_PATTERN_MEMORY: usize = 1 << 20;
/// Running one expression.
pub const CALL_COST: u64 = 1_000_000;
/// Running all the rules of one object, or all the expressions of one policy binding.
pub const OBJECT_COST: u64 = 10_000_000;
/// Running all the match conditions of one webhook or policy.
pub const MATCH_CONDITIONS_COST: u64 = 2_500_000;
/// The estimated worst case of one rule, over all the values that it may apply to.
pub const ESTIMATED_RULE_COST: u64 = 10_000_000;
pub const ESTIMATED_SCHEMA_COST: u64 = 100_000_000;

/// Returns the words that refuse a new definition, policy or configuration for what it takes once it is compiled.
pub fn too_heavy() -> String {
    let most = warren_budget::MemoryBudget::current().compiled_object();
    format!("exceeds the limit of {most} bytes for all that one object compiles to under this --memory-limit")
}
