//! The vocabulary that every other crate shares. It does no I/O.

pub mod digest;
mod duration;
mod field;
pub mod go;
mod ids;
pub mod names;
mod object;
pub mod quantity;
mod selector;
mod status;
mod user;
pub mod well_known;
pub mod wording;
pub mod yaml;

pub use duration::parse_duration;
pub use field::{FieldError, FieldErrorKind};
pub use ids::{ClusterName, Key, Resource, WorkspacePath, compare_names};
pub use object::{MAX_ANNOTATION_BYTES, Object, annotations_fit, drop_null_fields, group_of, micro_now, now};
pub use selector::{FieldSelector, LabelSelector};
pub use smol_str::SmolStr;
pub use status::{Cause, Result, Status};
pub use user::{User, Verb};
