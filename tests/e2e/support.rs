//! What most tests start from.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;
use warren_harness::{Client, Launch, Process, Server, eventually};
use warren_meta::Object;

pub const WARREN: &str = env!("CARGO_BIN_EXE_warren");
pub const WORKSPACES: &str = "/apis/tenancy.kcp.io/v1alpha1/workspaces";
pub const LOGICAL_CLUSTER: &str = "/apis/core.kcp.io/v1alpha1/logicalclusters/cluster";
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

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

/// A file below `tests/e2e`.
pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/e2e").join(name)
}

/// Compiles a C file of the tests into `directory`, and returns the library for `LD_PRELOAD`.
pub async fn preloadable(name: &str, directory: &Path) -> Result<PathBuf> {
    let (library, mut cc) = (directory.join(name).with_extension("so"), Command::new("cc"));
    cc.args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"]).arg(&library).arg(source(name));
    ensure!(cc.status().await?.success(), "cannot compile {name}");
    Ok(library)
}

/// One YAML document.
pub fn yaml(text: &str) -> Value {
    warren_meta::yaml::parse(text.as_bytes()).unwrap()
}

pub fn file(content: impl AsRef<[u8]>) -> Result<tempfile::NamedTempFile> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, content)?;
    Ok(file)
}

/// At root, as a member of system:masters.
pub async fn master(server: &Server) -> Result<Client> {
    Ok(Client::from_kubeconfig(&server.kubeconfig(), Some("shard-base")).await?.workspace("root"))
}

/// The name of the cluster that an object is in.
pub fn cluster_of(object: &Value) -> &str {
    object.annotation("kcp.io/cluster").unwrap()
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

/// The Workspace of this name, once it is Ready.
pub async fn until_ready(parent: &Client, name: &str) -> Result<Value> {
    until(parent, &format!("{WORKSPACES}/{name}"), |found| found["status"]["phase"] == "Ready").await
}

/// Creates a CRD, and waits until it is served.
pub async fn establish(client: &Client, crd: &Value) -> Result<()> {
    let created = client.post(CRDS, crd).await?.ok()?;
    let path = format!("{CRDS}/{}", created["metadata"]["name"].as_str().unwrap());
    until(client, &path, |crd| condition(crd, "Established")["status"] == "True").await.map(drop)
}

/// The object at `path`, once it satisfies `wanted`.
pub async fn until(client: &Client, path: &str, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
    eventually(path, async || {
        let object = client.get(path).await?.ok()?;
        ensure!(wanted(&object), "it is still {object}");
        Ok(object)
    })
    .await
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

/// Null if the object lacks it.
pub fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut all = object["status"]["conditions"].as_array().into_iter().flatten();
    all.find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

pub fn example_crd() -> Value {
    yaml(include_str!("../../config/examples/widgets-crd.yaml"))
}

pub fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"name": name}})
}

pub fn version_of(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].text().parse().unwrap()
}

/// The names in a list, in its order.
pub fn names(list: &Value) -> Vec<&str> {
    list["items"].as_array().unwrap().iter().map(|item| item["metadata"]["name"].as_str().unwrap()).collect()
}

/// Binds a new ClusterRole with one rule to a user.
pub async fn grant(workspace: &Client, user: &str, rule: Value) -> Result<()> {
    const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
    let role = workspace
        .post(&format!("{RBAC}/clusterroles"), &json!({"metadata": {"generateName": "r"}, "rules": [rule]}))
        .await?
        .ok()?;
    let (name, subjects) = (&role["metadata"]["name"], json!([{"kind": "User", "name": user}]));
    let binding =
        json!({"metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": name}, "subjects": subjects});
    workspace.post(&format!("{RBAC}/clusterrolebindings"), &binding).await?.ok().map(drop)
}

/// Lets a user into a workspace, with no other right.
pub async fn let_in(workspace: &Client, user: &str) -> Result<()> {
    grant(workspace, user, json!({"verbs": ["access"], "nonResourceURLs": ["/"]})).await
}

/// Makes a user the admin of a workspace, and returns that user's client for it.
pub async fn hand_over(server: &Server, workspace: &Client, user: &str) -> Result<Client> {
    let subjects = json!([{"kind": "User", "name": user}]);
    let role = json!({"kind": "ClusterRole", "name": "cluster-admin"});
    let binding = json!({"metadata": {"name": user}, "roleRef": role, "subjects": subjects});
    workspace.post("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding).await?.ok()?;
    workspace.with_token(server.token(user)?)
}

/// A number from the environment, for running a test at another size.
pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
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
