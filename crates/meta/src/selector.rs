//! Label and field selectors.

mod fields;
mod labels;

pub use fields::FieldSelector;
pub use labels::LabelSelector;

/// Terms in one selector of either kind.
const MAX_TERMS: usize = 256;
