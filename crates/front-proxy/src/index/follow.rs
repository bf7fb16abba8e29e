//! Keeps a table equal to a collection, by a list and then watches.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use kube::api::WatchEvent;
use parking_lot::RwLock;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use warren_meta::Object;

use crate::api::Api;

/// A watch is ended after this, so that a connection that died in silence is noticed.
const WATCH_SECONDS: u64 = 60;
const PATIENCE: Duration = Duration::from_secs(15);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub(super) trait Table: Default {
    /// Whether the objects' metadata is enough.
    const IS_METADATA: bool = false;

    fn put(&mut self, object: &Value);
    fn remove(&mut self, object: &Value);
}

pub(super) struct Follower<'a, T, F> {
    pub api: &'a Api,
    pub path: &'a str,
    pub table: &'a RwLock<T>,
    /// Called after each change, and with each error.
    pub report: F,
}

impl<T: Table, F: FnMut(Result<()>)> Follower<'_, T, F> {
    /// While the server cannot be reached, the table stays as it was.
    pub async fn run(mut self) {
        let mut version = None;
        loop {
            if let Err(error) = self.resume(&mut version).await {
                // The server may come back with other data.
                version = None;
                (self.report)(Err(error));
            }
            sleep(if version.is_none() { RETRY_PAUSE } else { RETRY_PAUSE / 10 }).await;
            self.api.renew();
        }
    }

    /// One watch, after a list if there is no `version` to go on from.
    async fn resume(&mut self, version: &mut Option<String>) -> Result<()> {
        let from = match version {
            Some(known) => known,
            None => version.insert(self.list().await?),
        };
        let query =
            format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={from}");
        let watch = async {
            let mut events = pin!(self.api.watch(&format!("{}?{query}", self.path), &accept::<T>("")).await?);
            while let Some(event) = events.try_next().await? {
                let object = match event {
                    WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                        self.table.write().put(&object);
                        object
                    }
                    WatchEvent::Deleted(object) => {
                        self.table.write().remove(&object);
                        object
                    }
                    WatchEvent::Bookmark(mark) => {
                        *from = mark.metadata.resource_version;
                        continue;
                    }
                    WatchEvent::Error(status) => anyhow::bail!("{}", status.message),
                };
                *from = object["metadata"]["resourceVersion"].text().into();
                (self.report)(Ok(()));
            }
            Ok(())
        };
        timeout(Duration::from_secs(WATCH_SECONDS) + PATIENCE, watch).await.context("the watch went silent")?
    }

    async fn list(&mut self) -> Result<String> {
        let (mut table, mut next, accept) = (T::default(), String::new(), accept::<T>("List"));
        loop {
            let path = format!("{}?limit=500&continue={}", self.path, utf8_percent_encode(&next, NON_ALPHANUMERIC));
            let page = timeout(PATIENCE, self.api.get(&path, &accept)).await.context("no answer")??;
            page["items"].items().iter().for_each(|object| table.put(object));
            next = page["metadata"]["continue"].text().into();
            if next.is_empty() {
                *self.table.write() = table;
                (self.report)(Ok(()));
                return Ok(page["metadata"]["resourceVersion"].text().into());
            }
        }
    }
}

fn accept<T: Table>(suffix: &str) -> String {
    match T::IS_METADATA {
        true => format!("application/json;as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1"),
        false => crate::api::JSON.into(),
    }
}
