//! Records that must be parsed before they can be served, a batch at a time.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use warren_catalog::Api;
use warren_meta::Result;
use warren_store::Record;

use crate::Registry;

/// One call to a conversion webhook carries this much, or one object.
const BATCH_OBJECTS: usize = 500;
const BATCH_BYTES: usize = 1 << 20;

impl Registry {
    /// The future is boxed, so that the usual read does not carry the room for a call to a webhook.
    pub(crate) fn convert_records<'a>(
        &'a self,
        api: &'a Api,
        records: Vec<&'a mut Arc<Record>>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.convert_in_batches(api, records))
    }

    async fn convert_in_batches(&self, api: &Api, mut records: Vec<&mut Arc<Record>>) -> Result<()> {
        let schema = api.schema_id();
        let converter = self.admission.converter(api);
        let mut rest = &mut records[..];
        while !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at_mut(batch_length(rest));
            let mut objects: Vec<Value> = batch.iter().map(|record| record.value()).collect();
            // A webhook may answer otherwise the next time.
            let is_repeatable = api.kind.conversion_webhook.is_none()
                || objects.iter().all(|object| object["apiVersion"] == api.kind.api_version.as_str());
            converter.serve(&mut objects).await?;
            for (record, object) in batch.iter_mut().zip(&objects) {
                let presented = Record::detached(record.key(), object, record.version())?;
                if schema != 0 && is_repeatable && presented.has_content_of(record) {
                    record.note_conforms_to(schema);
                } else {
                    **record = presented;
                }
                tokio::task::coop::consume_budget().await;
            }
        }
        Ok(())
    }
}

fn batch_length(records: &[&mut Arc<Record>]) -> usize {
    let mut bytes = 0;
    let fitting = records.iter().take(BATCH_OBJECTS).take_while(|record| {
        bytes += record.size();
        bytes <= BATCH_BYTES
    });
    fitting.count().max(1)
}
