//! The index's list of a large shard may take longer than the shard keeps its history.

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use http::Response;
use http::request::Parts;
use http_body_util::Full;
use serde_json::json;
use tokio::sync::{Notify, mpsc};
use warren_client::{Change, Credentials, Detail, Follower, Report};
use warren_meta::Object;

use crate::support::{Ca, Files, Https, kubeconfig};

struct NoFailure;

impl Report for NoFailure {
    fn pass(&self) {}

    fn fail(&self, error: &anyhow::Error) {
        panic!("{error:#}");
    }
}

/// A shard on which `b` is deleted, and the history moves on, between the first page and the second.
async fn answer(head: Parts, has_told_of_deletion: Arc<Notify>) -> Response<Full<Bytes>> {
    let object = |name| json!({"metadata": {"name": name, "resourceVersion": "8"}});
    let page = |token, items| json!({"metadata": {"resourceVersion": "7", "continue": token}, "items": items});
    let (code, body) = match head.uri.query().unwrap_or_default().rsplit('&').next().unwrap_or_default() {
        "continue=" => (200, page("expired", json!([object("a")]))),
        "resourceVersion=7" => (200, json!({"type": "DELETED", "object": object("b")})),
        "resourceVersion=8" => {
            has_told_of_deletion.notify_one();
            std::future::pending().await
        }
        "continue=expired" => (410, json!({"kind": "Status", "code": 410, "metadata": {"continue": "fresh"}})),
        "continue=fresh" => {
            // This page was read before the deletion, and arrives after it.
            has_told_of_deletion.notified().await;
            (200, page("", json!([object("b"), object("c")])))
        }
        other => panic!("{other}"),
    };
    Response::builder().status(code).body(format!("{body}\n").into()).unwrap()
}

#[tokio::test]
async fn a_list_that_expires_goes_on_and_loses_no_change() -> Result<()> {
    let (ca, files, told) = (Ca::new(), Files::new(), Arc::new(Notify::new()));
    let shard = Https::start(&ca.issue("shard", ""), move |_, head, _| answer(head, Arc::clone(&told))).await?;
    let config = files.save("kubeconfig", kubeconfig(&shard.url, &ca.pem(), None));
    let api = Credentials::file("test", "--kubeconfig", config.as_ref()).connect()?;

    let (sender, mut seen) = mpsc::unbounded_channel();
    let visit = move |change: Change<'_>| {
        let _ = sender.send(match change {
            Change::Listing => "listing".into(),
            Change::Item(object) | Change::Put(object) => format!("put {}", object.name()),
            Change::Removed(object) => format!("removed {}", object.name()),
            Change::Listed(_) => "listed".into(),
        });
    };
    tokio::spawn(Follower::new(&api, "/things", Arc::new(NoFailure)).overlapping().run(Detail::Whole, visit));
    for wanted in ["listing", "put a", "removed b", "put c", "listed"] {
        assert_eq!(seen.recv().await.as_deref(), Some(wanted));
    }
    Ok(())
}
