//! The four kinds of patch, and field ownership. It does no I/O and knows no particular kind.
//!
//! A patch that fails may leave its object half changed, so patch a copy.

mod budget;
mod json;
mod ownership;
mod strategic;
mod value;

pub use json::{MAX_COPIED_BYTES, MAX_OPERATIONS, json_patch, merge_patch};
pub use ownership::{
    Removal, Versions, Writer, check_managed_fields, keep_hidden, keep_times_if_unchanged, merge_configuration,
    owners_from_scale, owners_to_scale,
};
pub use strategic::strategic_merge_patch;
