//! Compiles a schema, then prunes, defaults and validates by it.

mod compile;
mod model;

pub use model::{ListType, PatchStrategy, Schema, Type};
