//! Servers whose workspaces sleep as soon as nothing uses them.

use anyhow::{Result, ensure};
use warren_harness::{Server, eventually};

use super::settled;
use crate::operations::metric;

pub const SLEEPY: &str = "--workspace-idle-time=0";

/// Waits until every workspace but root sleeps. Returns how often any has been loaded.
pub async fn asleep(server: &Server) -> Result<f64> {
    eventually("all workspaces to sleep", async || {
        settled(server).await?;
        let awake = metric(server, "warren_awake_clusters").await?;
        ensure!(awake == 0.0, "{awake} are awake");
        loads(server).await
    })
    .await
}

pub async fn loads(server: &Server) -> Result<f64> {
    metric(server, "warren_cluster_loads_total").await
}

/// Stops the server, and damages the stored values of a cluster's ConfigMaps. A second call repairs them.
pub async fn toggle_damage(server: &mut Server, cluster: &str) -> Result<()> {
    ensure!(server.process.terminate().await?.success());
    let database = rusqlite::Connection::open(server.root_directory().join("warren.db"))?;
    let keys = format!("{cluster}/configmaps/%");
    ensure!(database.execute("UPDATE objects SET crc = -1 - crc WHERE key LIKE ?1", [keys])? > 0);
    Ok(())
}
