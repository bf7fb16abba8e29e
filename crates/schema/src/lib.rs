//! Compiles a schema, then prunes, defaults and validates by it.
