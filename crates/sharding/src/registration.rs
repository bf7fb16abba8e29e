//! A shard's own Shard object in root.

use std::time::Duration;

use anyhow::Result;
use http::Method;
use serde_json::Value;
use warren_meta::{Object, Status};

use crate::Peer;

const SHARDS: &str = "/clusters/root/apis/core.kcp.io/v1alpha1/shards";
const RETRY: Duration = Duration::from_secs(2);

/// Creates the object, or brings its URLs up to date. It tries until root has taken it.
pub async fn register(root: &Peer, shard: &Value) {
    while let Err(error) = attempt(root, shard).await {
        tracing::warn!(error = format!("{error:#}"), "cannot register with the root shard");
        tokio::time::sleep(RETRY).await;
    }
}

async fn attempt(root: &Peer, wanted: &Value) -> Result<()> {
    let path = format!("{SHARDS}/{}", wanted.name());
    match root.send(Method::GET, &path, Vec::new()).await {
        Ok(mut stored) => {
            stored["spec"] = wanted["spec"].clone();
            root.send(Method::PUT, &path, stored.to_string().into()).await.map(drop)
        }
        Err(error) if error.downcast_ref::<Status>().is_some_and(|status| status.code == 404) => {
            root.send(Method::POST, SHARDS, wanted.to_string().into()).await.map(drop)
        }
        Err(error) => Err(error),
    }
}
