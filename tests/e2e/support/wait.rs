//! Waiting for a server to reach a state.

use anyhow::{Result, ensure};
use serde_json::Value;
use warren_harness::{Client, Process, Server, eventually};

use super::WORKSPACES;

/// The object at `path`, once it satisfies `wanted`.
pub async fn until(client: &Client, path: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
    eventually(path, async || {
        let object = client.get(path).await?.ok()?;
        ensure!(wanted(&object), "it is still {object}");
        Ok(object)
    })
    .await
}

/// The Workspace of this name, once it is Ready.
pub async fn until_ready(parent: &Client, name: &str) -> Result<Value> {
    until(parent, &format!("{WORKSPACES}/{name}"), |found| found["status"]["phase"] == "Ready").await
}

pub async fn until_gone(client: &Client, path: &str) -> Result<()> {
    eventually(&format!("{path} to go"), async || client.get(path).await?.expect(404).map(drop)).await
}

/// Waits until the log has `text` at least this many times.
pub async fn until_logged(process: &Process, text: &str, times: usize) -> Result<()> {
    eventually(text, async || {
        ensure!(process.logs().matches(text).count() >= times, "{}", process.log_tail());
        Ok(())
    })
    .await
}

/// Waits until the controllers have nothing left to do.
pub async fn settled(server: &Server) -> Result<()> {
    let client = server.admin().at("");
    eventually("the controllers to settle", async || {
        ensure!(client.get("/metrics").await?.text().contains("warren_controller_backlog 0\n"));
        Ok(())
    })
    .await
}
