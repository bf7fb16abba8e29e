//! A list and a watch at once. Neither needs the server's history to reach back further than one page.
//!
//! The watch starts at the first page's version and misses no change, so a later page may be of any later version.

use std::collections::HashSet;
use std::convert::Infallible;

use anyhow::Result;
use futures_util::future::try_join;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::sleep;
use warren_meta::Object;
use warren_meta::well_known::annotations;

use super::{Change, Detail, Follower, LONGEST_PAUSE, Visitor};
use crate::{Pages, refusal};

const PAGE: usize = 1000;

/// Passes on what the list and the watch bring.
struct Merge<'a, 'b> {
    visit: &'a mut Visitor<'b>,
    /// The objects that the watch has told of. It is `None` once the list is whole.
    changed: Option<HashSet<String>>,
}

impl Merge<'_, '_> {
    fn pass_on(&mut self, change: Change<'_>) {
        match (&change, &mut self.changed) {
            (Change::Item(object), Some(changed)) if changed.contains(&key_of(object)) => return,
            (Change::Put(object) | Change::Removed(object), Some(changed)) => drop(changed.insert(key_of(object))),
            (Change::Listed(_), changed) => *changed = None,
            _ => {}
        }
        (self.visit)(change);
    }
}

fn key_of(object: &Value) -> String {
    [object.annotation(annotations::CLUSTER).unwrap_or_default(), object.namespace(), object.name()].join("/")
}

impl Follower {
    pub(super) async fn list_beside_watch(&self, detail: Detail, visit: &mut Visitor<'_>) -> Result<Infallible> {
        visit(Change::Listing);
        let media_type = detail.media_type("List");
        let mut pages = Pages::new(&self.url, PAGE);
        let first = self.api.page(&pages.url().expect("a list has a first page"), &media_type).await?;
        pages.turn(first).into_iter().map(Change::Item).for_each(&mut *visit);
        let version = pages.version().to_owned();

        let merge = Mutex::new(Merge { visit, changed: Some(HashSet::new()) });
        let mut pass_on = |change: Change<'_>| merge.lock().pass_on(change);
        let list = async {
            while let Some(url) = pages.url() {
                match self.api.page(&url, &media_type).await {
                    Ok(page) => pages.turn(page).into_iter().for_each(|item| merge.lock().pass_on(Change::Item(item))),
                    Err(error) if pages.resume_after(&error) => {}
                    // The server is still there, and so is the watch, so what has been listed stays good.
                    Err(error) if matches!(refusal(&error), Some(429 | 500..)) => {
                        self.report.fail(&error);
                        sleep(LONGEST_PAUSE).await;
                    }
                    Err(error) => return Err(error),
                }
            }
            self.report.pass();
            merge.lock().pass_on(Change::Listed(&version));
            Ok(())
        };
        try_join(list, self.watch_from(version.clone(), detail, &mut pass_on)).await.map(|((), never)| never)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_item_that_a_change_has_overtaken_is_left_out() {
        let object = |cluster| json!({"metadata": {"name": "x", "annotations": {annotations::CLUSTER: cluster}}});
        let mut listed = Vec::new();
        let mut visit = |change: Change<'_>| {
            if let Change::Item(item) = change {
                listed.push(key_of(&item));
            }
        };
        let mut merge = Merge { visit: &mut visit, changed: Some(HashSet::new()) };
        merge.pass_on(Change::Removed(object("gone")));
        merge.pass_on(Change::Put(object("changed")));
        for cluster in ["changed", "gone", "quiet"] {
            merge.pass_on(Change::Item(object(cluster)));
        }
        assert_eq!(listed, ["quiet//x"]);
    }
}
