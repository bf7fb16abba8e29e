//! Records that must be parsed before they can be served, a batch at a time.
//!
//! Defaults can make an object thousands of times larger than it is stored. So a batch is measured as it is made, and
//! no caller ever has more than a few of them.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use warren_budget::tree;
use warren_catalog::Api;
use warren_fairness::Share;
use warren_meta::{Object, Result};
use warren_store::Record;

use crate::Registry;
use crate::body::LARGE_BYTES;
use crate::call::hold;

/// One call to a conversion webhook carries this much, or one object.
const BATCH_OBJECTS: usize = 500;
const BATCH_BYTES: usize = 1 << 20;
/// A batch also ends once its parsed objects take this much.
const WEBHOOK_BATCH_MEMORY: usize = 4 << 20;
const BATCH_MEMORY: usize = 256 << 10;

/// Whether the record is already what `api` serves, apart from its apiVersion and kind.
pub(crate) fn is_served_as_stored(api: &Api) -> impl Fn(&Record) -> bool + use<> {
    let kind = &api.kind;
    let is_plain =
        api.definition.is_none() && kind.stored_as == kind.resource && kind.api_version == kind.storage_api_version;
    let schema = api.schema_id();
    move |record| is_plain || (schema != 0 && record.conforms_to(schema))
}

impl Registry {
    /// Returns the first records as `api` serves them, and at least one.
    ///
    /// The future is boxed, so that the usual read does not carry the room for a call to a webhook.
    pub(crate) fn convert_some<'a>(
        &'a self,
        api: &'a Api,
        share: Option<&'a Share>,
        records: &'a [Arc<Record>],
    ) -> BoxFuture<'a, Result<Vec<Arc<Record>>>> {
        Box::pin(async move {
            let Batch { mut records, stale, mut objects, memory } = Batch::of(api, records);
            // A webhook may answer otherwise the next time.
            let is_repeatable = api.kind.conversion_webhook.is_none()
                || objects.iter().all(|object| object.api_version() == api.kind.api_version);
            // The objects wait beside the review that carries them, and its answer.
            let _held = hold(share, if is_repeatable { 0 } else { 3 * memory })?;
            self.admission.converter(api).serve(&mut objects).await?;
            let schema = api.schema_id();
            for (at, object) in stale.into_iter().zip(objects) {
                let record = &mut records[at];
                let presented = Record::detached(record.key(), &object, record.version())?;
                if schema != 0 && is_repeatable && presented.has_content_of(record) {
                    record.note_conforms_to(schema);
                } else {
                    *record = presented;
                }
            }
            if memory > LARGE_BYTES {
                tokio::task::yield_now().await;
            }
            Ok(records)
        })
    }
}

#[derive(Default)]
struct Batch {
    records: Vec<Arc<Record>>,
    /// The positions of those that must be converted.
    stale: Vec<usize>,
    /// Their objects, with the defaults of the version that each is stored in.
    objects: Vec<Value>,
    memory: usize,
}

impl Batch {
    fn of(api: &Api, records: &[Arc<Record>]) -> Self {
        let is_served_as_stored = is_served_as_stored(api);
        let max_memory = if api.kind.conversion_webhook.is_some() { WEBHOOK_BATCH_MEMORY } else { BATCH_MEMORY };
        let mut batch = Self::default();
        let mut bytes = 0;
        for record in records.iter().take(BATCH_OBJECTS) {
            bytes += record.size();
            if !batch.records.is_empty() && (bytes > BATCH_BYTES || batch.memory > max_memory) {
                break;
            }
            if !is_served_as_stored(record) {
                let mut object = record.value();
                if let Some(stored) = api.definition.as_ref().and_then(|all| all.kind(object.api_version())) {
                    // What cannot be normalized was valid when it was stored, and is served as it is.
                    let _ = stored.normalize(&mut object);
                }
                batch.memory += tree::bytes_of(&object) as usize;
                batch.stale.push(batch.records.len());
                batch.objects.push(object);
            }
            batch.records.push(Arc::clone(record));
        }
        batch
    }
}
