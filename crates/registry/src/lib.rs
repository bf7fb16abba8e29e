//! The verbs, for every kind. It knows no HTTP.

#![expect(clippy::disallowed_types, reason = "the verbs and the plan are what builds transactions")]

mod body;
mod call;
mod claim_scope;
mod computed;
mod convert;
mod cursor;
mod delete;
mod edit;
mod flat_namespaces;
mod home;
mod leftovers;
mod lifecycle;
mod list;
mod options;
mod outcome;
mod plan;
mod read;
mod receipt;
mod registry;
mod reviews;
mod scale;
mod selection;
mod size;
mod streams;
mod tokens;
mod unshown;
mod versions;
mod waking;
mod watch;
mod write;

pub use body::{Body, Format};
pub use call::Call;
pub use computed::{ComputedObject, Resolved};
pub use delete::Deleted;
pub use leftovers::namespace_content;
pub use lifecycle::Propagation;
pub use options::{DeleteOptions, FieldValidation, ListOptions, PatchKind, WriteOptions};
pub use outcome::{Page, WatchEvent, Written};
pub use plan::{Epoch, Plan, PlanError};
pub use registry::Registry;
pub use reviews::{EXPLANATION, reviewed_action, reviewed_user};
pub use streams::PodStream;
pub use unshown::Unshown;
pub use waking::wake_missed;
pub use watch::{Permission, Watcher};
