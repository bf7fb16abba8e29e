//! Ownership across the versions of a kind.
//!
//! Each entry of `managedFields` names its fields as the version that its manager wrote has them. A conversion may move
//! a field, so a write is compared with an entry in the entry's version, never in the writer's.

use std::borrow::Cow;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use serde_json::Value;
use warren_meta::{Result, Status};
use warren_schema::Schema;

use super::entries::Entry;
use super::fields::Changes;

/// The versions of the kind that is written.
pub trait Versions: Sync {
    /// The schema of a version that conversion leads to. It is `None` where the fields stay in their places, and for a
    /// version that no longer exists.
    fn schema(&self, api_version: &str) -> Option<&Schema>;

    /// Rewrites objects, which are all of one version, as another.
    fn convert(&self, objects: Vec<&mut Value>, api_version: &str) -> impl Future<Output = Result<()>> + Send;
}

/// A kind whose fields are in the same places in every version.
pub(super) struct Unconverted;

impl Versions for Unconverted {
    fn schema(&self, _: &str) -> Option<&Schema> {
        None
    }

    async fn convert(&self, _: Vec<&mut Value>, api_version: &str) -> Result<()> {
        Err(Status::internal(format_args!("there is no conversion to {api_version}")))
    }
}

/// Finishes work on an [`Unconverted`] kind, which has nothing to wait for.
pub(super) fn at_once<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => unreachable!("only a conversion waits"),
    }
}

/// The object in that version.
pub(super) async fn converted<'a>(
    mut object: Cow<'a, Value>,
    api_version: &str,
    versions: &impl Versions,
) -> Result<Cow<'a, Value>> {
    if object["apiVersion"] != api_version {
        Box::pin(versions.convert(vec![object.to_mut()], api_version)).await?;
    }
    Ok(object)
}

/// What one write changed, in each version that has an entry.
pub(super) struct VersionedChanges {
    /// In the writer's version, and in those that need no conversion.
    pub own: Changes,
    pub converted: Vec<(String, Changes)>,
}

impl VersionedChanges {
    pub fn unconverted(own: Changes) -> Self {
        Self { own, converted: Vec::new() }
    }

    /// The changes in the terms of this entry.
    pub fn of(&self, entry: &Entry) -> &Changes {
        let found = self.converted.iter().find(|(api_version, _)| *api_version == entry.api_version);
        found.map_or(&self.own, |(_, changes)| changes)
    }
}
