//! The built-in types as they travel: one table of messages, and the walkers that it guides.

pub(crate) mod canonical;
pub(crate) mod definitions;
pub(crate) mod layout;
pub(crate) mod merge_schema;
pub(crate) mod protobuf;
pub(crate) mod time;
