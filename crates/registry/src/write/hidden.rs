//! A consumer's stored fields that the provider's schema does not know.
//!
//! A schema reaches every consumer at once, and may lack a field by mistake. Reads prune such a field, but a write keeps
//! it in the store, so that it is back when the schema is. A workspace's own CRD prunes for good, as in Kubernetes.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::{Kind, Subresource};
use warren_catalog::{Api, View};
use warren_meta::{Object, Result};
use warren_patch::{Removal, keep_hidden};
use warren_store::Record;

use crate::edit::Edit;
use crate::{PatchKind, Registry};

/// A stored object before and after each of the two prunings on its way to a request.
pub(super) struct Hidden {
    stored: Value,
    /// The object, pruned by the schema of the version that it is stored in.
    known: Value,
    /// `known`, in the request's version.
    converted: Value,
    /// `converted`, pruned by that version's schema too.
    served: Value,
    /// The version that writes are stored in.
    storage: Arc<Kind>,
}

impl Hidden {
    /// A built-in kind's older version cannot say everything exactly. So what the endpoint may not change is taken
    /// from the stored object once more, after `new` has been converted.
    pub fn restore_unwritable(&self, served: &Arc<Kind>, new: &mut Value, subresource: Option<Subresource>) {
        if served.is_builtin() && !Arc::ptr_eq(served, &self.storage) {
            self.storage.prepare(new, Some(&self.known), subresource);
        }
    }
}

/// Only the consumer can remove what is hidden, and only by naming it.
pub(super) fn removal_by<'a>(edit: &'a Edit, view: &View) -> Removal<'a> {
    match edit {
        _ if matches!(view, View::Export { .. }) => Removal::Never,
        Edit::Patch { kind: PatchKind::Merge | PatchKind::Strategic, patch, .. } => Removal::ByNull(patch),
        Edit::Patch { kind: PatchKind::Apply, .. } => Removal::ByRelease,
        _ => Removal::Never,
    }
}

impl Registry {
    /// The object that a write starts from, and what may be hidden in it.
    pub(super) async fn read_for_write(&self, api: &Api, record: &Arc<Record>) -> Result<(Value, Option<Box<Hidden>>)> {
        let is_whole = api.kind.api_version == api.kind.storage_api_version && record.conforms_to(api.schema_id());
        let Some(definition) = api.definition.as_ref().filter(|_| api.stored_as.identity().is_some() && !is_whole)
        else {
            return Ok((self.read(api, record).await?, None));
        };
        let stored = record.value();
        let own = definition.kind(stored["apiVersion"].text()).unwrap_or(&api.kind);
        let mut known = stored.clone();
        known.set(&["apiVersion"], own.api_version.as_str());
        // What cannot be normalized was valid when it was stored, and is served as it is.
        let _ = own.normalize(&mut known);
        let mut converted = known.clone();
        Box::pin(self.admission.converter(api).translate(own, &api.kind, &mut [&mut converted])).await?;
        converted.set(&["kind"], api.kind.kind.as_str());
        let mut served = converted.clone();
        // A built-in kind is normalized already, and has nulls that pruning would drop.
        if !api.kind.is_builtin() {
            api.kind.schema().prune(&mut served);
        }
        let storage = Arc::clone(definition.kind(&api.kind.storage_api_version).unwrap_or(&api.kind));
        Ok((served.clone(), Some(Box::new(Hidden { stored, known, converted, served, storage }))))
    }

    /// Puts what was hidden into `new`, which is in the stored version. Returns whether there was any.
    pub(super) async fn keep_hidden(
        &self,
        api: &Api,
        hidden: Hidden,
        new: &mut Value,
        removal: Removal<'_>,
    ) -> Result<bool> {
        let Hidden { stored, known, mut converted, mut served, storage } = hidden;
        let mut has_any = keep_hidden(&stored, &known, new, &storage.schema(), removal);
        // What the request's version or the stored one prunes is found by taking both forms the way that `new` took.
        if converted != served || known["apiVersion"] != storage.api_version.as_str() {
            self.admission.converter(api).translate(&api.kind, &storage, &mut [&mut converted, &mut served]).await?;
            storage.schema().prune(&mut served);
            has_any |= keep_hidden(&converted, &served, new, &storage.schema(), removal);
        }
        Ok(has_any)
    }
}
