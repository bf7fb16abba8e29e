//! What tests share. This file starts servers and sets up workspaces.

mod certificates;
mod directory_copy;
mod files;
mod forward_proxy;
pub mod hook;
mod https;
mod issuer;
mod mock;
mod objects;
mod paths;
mod rights;
mod shell;
mod sleep;
mod stored;
mod wait;
pub mod websocket;
mod x509;

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;
use warren_harness::{Client, Launch, Server};
use warren_meta::Object;

pub use self::certificates::*;
pub use self::directory_copy::*;
pub use self::files::*;
pub use self::forward_proxy::*;
pub use self::https::*;
pub use self::issuer::*;
pub use self::mock::*;
pub use self::objects::*;
pub use self::paths::*;
pub use self::rights::*;
pub use self::shell::*;
pub use self::sleep::*;
pub use self::stored::*;
pub use self::wait::*;
pub use self::x509::*;

pub const WARREN: &str = env!("CARGO_BIN_EXE_warren");

pub fn warren() -> Launch {
    Launch::warren(WARREN)
}

/// The one line with which a start on this root directory fails.
pub async fn refused_start(directory: &Path, flags: &[impl AsRef<OsStr>]) -> Result<String> {
    let mut command = Command::new(WARREN);
    command.args(["start", "--bind-address=127.0.0.1", "--secure-port=0", "--root-directory"]).arg(directory);
    let output = command.args(flags).kill_on_drop(true).output().await?;
    let error = String::from_utf8(output.stderr)?;
    ensure!(!output.status.success() && error.lines().count() == 1, "{command:?}: {error}");
    Ok(error)
}

/// At root, as a member of system:masters.
pub async fn master(server: &Server) -> Result<Client> {
    Ok(Client::from_kubeconfig(&server.kubeconfig(), Some("shard-base")).await?.workspace("root"))
}

pub async fn cluster_name(workspace: &Client) -> Result<String> {
    Ok(cluster_of(&workspace.get(LOGICAL_CLUSTER).await?.ok()?).into())
}

/// Creates a workspace below `parent`, and returns the same user's client for it once it is ready.
pub async fn workspace(parent: &Client, name: &str) -> Result<Client> {
    let object = json!({"apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace", "metadata": {"name": name}});
    parent.post(WORKSPACES, &object).await?.ok()?;
    Ok(parent.at(until_ready(parent, name).await?["spec"]["URL"].as_str().unwrap()))
}

/// Creates a CRD, and waits until it is served.
pub async fn establish(client: &Client, crd: &Value) -> Result<()> {
    let created = client.post(CRDS, crd).await?.ok()?;
    let path = format!("{CRDS}/{}", created["metadata"]["name"].as_str().unwrap());
    until(client, &path, |crd| condition(crd, "Established")["status"] == "True").await.map(drop)
}

/// Creates the ConfigMap `escaped`, whose 1 MiB of control characters take 6 MiB as JSON. Returns its data.
pub async fn create_escaped(client: &Client) -> Result<Value> {
    client.post(CONFIG_MAPS, &json!({"metadata": {"name": "escaped"}})).await?.ok()?;
    let mut stored = Value::Null;
    // No request may be that large.
    for key in ["a", "b", "c"] {
        let patch = json!({"data": {key: "\u{1}".repeat(349_000)}});
        stored = client.patch(&format!("{CONFIG_MAPS}/escaped"), warren_harness::MERGE_PATCH, &patch).await?.ok()?;
    }
    Ok(stored["data"].take())
}

/// A number from the environment, for running a test at another size.
pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

/// Every entry of legacy discovery, with the path of its group version.
pub async fn api_resources(client: &Client) -> Result<Vec<(String, Value)>> {
    let (core, groups) = (client.get("/api").await?.ok()?, client.get("/apis").await?.ok()?);
    let core = core["versions"].texts().map(|version| format!("/api/{version}"));
    let versions = groups["groups"].items().iter().flat_map(|group| group["versions"].items());
    let mut all = Vec::new();
    for prefix in core.chain(versions.map(|version| format!("/apis/{}", version["groupVersion"].text()))) {
        all.extend(
            client.get(&prefix).await?.json()?["resources"]
                .items()
                .iter()
                .map(|resource| (prefix.clone(), resource.clone())),
        );
    }
    Ok(all)
}

/// Starts it with 1 GiB of memory at most, so that a missing limit ends the server.
pub async fn capped(launch: Launch) -> Result<Server> {
    // The allocator would reserve the whole cap at once.
    let server = launch.env("MIMALLOC_ARENA_RESERVE", "64MiB").start().await?;
    #[cfg(target_os = "linux")]
    server.process.cap_memory(1 << 30)?;
    Ok(server)
}
