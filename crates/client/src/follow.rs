//! A list and then watches, for ever.

mod overlap;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::api::JSON;
use crate::events::{Event, EventKind};
use crate::pages::with_query;
use crate::{Api, Failure, Pages, escaped, refusal, version_of};

/// A watch is ended after this, so that a connection that died in silence is noticed.
const WATCH_SECONDS: u64 = 60;
const GRACE: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
pub(crate) const PAGE: usize = 200;

pub enum Change<'a> {
    /// A list starts. One before it may have broken off.
    Listing,
    Item(Value),
    /// The list is whole, at this version.
    Listed(&'a str),
    Put(Value),
    Removed(Value),
}

/// How much a caller needs to know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Whole,
    Metadata,
    /// Metadata, and of the list only its version.
    Changes,
}

impl Detail {
    /// `suffix` is that of the kind: `List`, or nothing.
    pub(crate) fn media_type(self, suffix: &str) -> String {
        match self {
            Self::Whole => JSON.into(),
            Self::Metadata | Self::Changes => {
                format!("{JSON};as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1,{JSON}")
            }
        }
    }
}

/// Is told whether the watch is established.
pub trait Report: Send + Sync {
    fn pass(&self);
    fn fail(&self, error: &Error);
}

pub struct Follower {
    api: Api,
    url: String,
    report: Arc<dyn Report>,
    longest_pause: Duration,
    overlaps: bool,
}

type Visitor<'a> = dyn FnMut(Change<'_>) + Send + 'a;

impl Follower {
    pub fn new(api: &Api, collection: &str, report: Arc<dyn Report>) -> Self {
        Self { api: api.clone(), url: collection.into(), report, longest_pause: LONGEST_PAUSE, overlaps: false }
    }

    pub fn labelled(self, selector: &str) -> Self {
        Self { url: with_query(&self.url, &format!("labelSelector={}", escaped(selector))), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { url: with_query(&self.url, &format!("fieldSelector=metadata.name%3D{}", escaped(name))), ..self }
    }

    /// Between two attempts that fail.
    pub fn pausing_at_most(self, longest_pause: Duration) -> Self {
        Self { longest_pause, ..self }
    }

    /// Watches already while it lists, for a collection whose list may take longer than the server keeps its history.
    /// Changes then come between the items, and an item that a change has overtaken is left out.
    pub fn overlapping(self) -> Self {
        Self { overlaps: true, ..self }
    }

    /// Keeps nothing. It tells of each change by the object's metadata, and by `None` that some may have been missed.
    pub async fn notice(self, mut changed: impl FnMut(Option<&Value>) + Send) {
        let visit = |change: Change<'_>| match change {
            Change::Put(object) | Change::Removed(object) => changed(Some(&object)),
            Change::Listed(_) => changed(None),
            Change::Listing | Change::Item(_) => {}
        };
        self.run(Detail::Changes, visit).await;
    }

    pub async fn run(self, detail: Detail, mut visit: impl FnMut(Change<'_>) + Send) {
        self.follow_boxed(detail, &mut visit).await;
    }

    /// The box keeps the loop from being compiled again for each visitor.
    fn follow_boxed<'a>(self, detail: Detail, visit: &'a mut Visitor<'a>) -> BoxFuture<'a, ()> {
        Box::pin(self.follow(detail, visit))
    }

    async fn follow(self, detail: Detail, visit: &mut Visitor<'_>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let start = Instant::now();
            let Err(error) = self.list_and_watch(detail, visit).await;
            if refusal(&error) != Some(410) {
                self.report.fail(&error);
            }
            pause = if start.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { self.longest_pause.min(pause * 2) };
            sleep(pause).await;
        }
    }

    /// After any error it starts anew, since the server may come back with other data.
    async fn list_and_watch(&self, detail: Detail, visit: &mut Visitor<'_>) -> Result<Infallible> {
        if self.overlaps {
            return self.list_beside_watch(detail, visit).await;
        }
        let version = self.list(detail, visit).await?;
        self.watch_from(version, detail, visit).await
    }

    async fn watch_from(&self, mut version: String, detail: Detail, visit: &mut Visitor<'_>) -> Result<Infallible> {
        loop {
            let earliest_next = Instant::now() + FIRST_PAUSE;
            let watch = self.watch(detail, &mut version, visit);
            timeout(Duration::from_secs(WATCH_SECONDS) + GRACE, watch).await.context("the watch went silent")??;
            sleep_until(earliest_next).await;
        }
    }

    async fn list(&self, detail: Detail, visit: &mut Visitor<'_>) -> Result<String> {
        visit(Change::Listing);
        let mut pages = Pages::new(&self.url, if detail == Detail::Changes { 1 } else { PAGE });
        while let Some(url) = pages.url() {
            let items = pages.turn(self.api.page(&url, &detail.media_type("List")).await?);
            if detail == Detail::Changes {
                break;
            }
            items.into_iter().map(Change::Item).for_each(&mut *visit);
        }
        visit(Change::Listed(pages.version()));
        Ok(pages.version().into())
    }

    async fn watch(&self, detail: Detail, version: &mut String, visit: &mut Visitor<'_>) -> Result<()> {
        let options = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}");
        let url = with_query(&self.url, &format!("{options}&resourceVersion={}", escaped(version)));
        let media_type = detail.media_type("");
        let mut events = self.api.watch(&url, &media_type).await?;
        self.report.pass();
        while let Some(Event { kind, object }) = events.next().await? {
            *version = version_of(&object).into();
            match kind {
                EventKind::Added | EventKind::Modified => visit(Change::Put(object)),
                EventKind::Deleted => visit(Change::Removed(object)),
                EventKind::Bookmark => {}
                EventKind::Error => return Err(Failure::of_event(&object).into()),
            }
        }
        Ok(())
    }
}
