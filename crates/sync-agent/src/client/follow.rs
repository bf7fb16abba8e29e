//! A list and then watches, for ever.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use kube::api::WatchEvent;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use warren_meta::Object;

use super::api::{Failure, JSON};
use super::{Api, Resource, escaped, refusal};
use crate::health::Check;

/// A watch is ended after this, so that a connection that died in silence is noticed.
const WATCH_SECONDS: u64 = 60;
const GRACE: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const PAGE: usize = 200;
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

pub(super) enum Change<'a> {
    /// A list starts. One before it may have broken off.
    Listing,
    Item(Value),
    /// The list is whole, at this version.
    Listed(&'a str),
    Put(Value),
    Removed(Value),
}

pub(crate) struct Follower {
    api: Api,
    path: String,
    query: String,
    check: Check,
}

impl Follower {
    pub fn new(api: &Api, resource: &Resource, check: Check) -> Self {
        Self { api: api.clone(), path: resource.all(), query: String::new(), check }
    }

    pub fn within(self, path: String) -> Self {
        Self { path, ..self }
    }

    pub fn labelled(self, selector: &str) -> Self {
        Self { query: format!("labelSelector={}", escaped(selector)), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { query: format!("fieldSelector=metadata.name%3D{}", escaped(name)), ..self }
    }

    /// Keeps nothing. It tells of each change by the object's metadata, and by `None` that some may have been missed.
    pub async fn notice(self, mut changed: impl FnMut(Option<&Value>)) {
        let visit = |change: Change<'_>| match change {
            Change::Put(object) | Change::Removed(object) => changed(Some(&object)),
            Change::Listed(_) => changed(None),
            Change::Listing | Change::Item(_) => {}
        };
        self.run(false, visit).await;
    }

    /// Without `content`, it skips the list's items and watches only metadata.
    pub(super) async fn run(self, content: bool, mut visit: impl FnMut(Change<'_>)) {
        let mut pause = FIRST_PAUSE;
        loop {
            let start = Instant::now();
            let Err(error) = self.list_and_watch(content, &mut visit).await;
            if refusal(&error) != Some(410) {
                self.check.fail(&error);
            }
            pause = if start.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            sleep(pause).await;
        }
    }

    /// After any error it starts anew, since the server may come back with other data.
    async fn list_and_watch(
        &self,
        content: bool,
        visit: &mut impl FnMut(Change<'_>),
    ) -> Result<std::convert::Infallible> {
        let mut version = self.list(content, visit).await?;
        loop {
            let earliest_next = Instant::now() + FIRST_PAUSE;
            let watch = self.watch(if content { JSON } else { METADATA }, &mut version, visit);
            timeout(Duration::from_secs(WATCH_SECONDS) + GRACE, watch).await.context("it went silent")??;
            sleep_until(earliest_next).await;
        }
    }

    async fn list(&self, content: bool, visit: &mut impl FnMut(Change<'_>)) -> Result<String> {
        visit(Change::Listing);
        let (limit, mut next) = (if content { PAGE } else { 1 }, String::new());
        loop {
            let mut page = self.api.get(&format!("{}?limit={limit}&continue={next}&{}", self.path, self.query)).await?;
            next = escaped(page["metadata"]["continue"].text());
            if let Some(Value::Array(items)) = page.unset(&["items"]) {
                for mut item in items {
                    // Those of built-in kinds come without.
                    item.set(&["apiVersion"], page["apiVersion"].clone());
                    item.map_at(&[]).entry("kind").or_insert(page["kind"].text().trim_end_matches("List").into());
                    visit(Change::Item(item));
                }
            }
            if next.is_empty() || !content {
                visit(Change::Listed(version_of(&page)));
                return Ok(version_of(&page).into());
            }
        }
    }

    async fn watch(&self, accept: &str, version: &mut String, visit: &mut impl FnMut(Change<'_>)) -> Result<()> {
        let options = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}");
        let path = format!("{}?{options}&resourceVersion={}&{}", self.path, escaped(version), self.query);
        let mut events = pin!(self.api.watch(&path, accept).await?);
        self.check.pass();
        while let Some(event) = events.try_next().await? {
            match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    *version = version_of(&object).into();
                    visit(Change::Put(object));
                }
                WatchEvent::Deleted(object) => {
                    *version = version_of(&object).into();
                    visit(Change::Removed(object));
                }
                WatchEvent::Bookmark(mark) => *version = mark.metadata.resource_version,
                WatchEvent::Error(status) => {
                    return Err(
                        Failure::Refused { code: status.code, message: status.message, object: "".into() }.into()
                    );
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn version_of(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].text()
}
