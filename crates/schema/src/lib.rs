//! Compiles a schema, then prunes, defaults and validates by it.
//!
//! A write goes through [`Schema::prune`], [`Schema::apply_defaults`] and [`Schema::validate`], in that order.
//! A tenant's schema first has to pass [`Schema::check`]. Nothing here does I/O or knows a particular kind.

pub mod cel;
mod check;
mod compile;
mod correlate;
mod defaults;
mod fuel;
pub mod limits;
mod model;
mod path;
mod pattern;
mod prune;
mod shared;
mod text;
mod validate;

pub use check::CheckOptions;
pub use model::{ListType, PatchStrategy, Schema, Type};
pub use pattern::dialect::translate_pattern;
pub use text::format::is_known as is_known_format;
pub use text::time::parse_duration;
pub use text::url;
pub use validate::{MetadataCheck, NeedsMore, Options, Report};
