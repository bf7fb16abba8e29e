//! The command lines of Warren, kcp and kube-apiserver.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::server::{KUBECONFIG, Server};
use crate::{Etcd, Process, free_port, single_context};

/// Those that a workspace has.
const CONTROLLERS: &str = "garbagecollector,namespace,serviceaccount,serviceaccount-token,resourcequota,\
                           clusterrole-aggregation,root-ca-cert-publisher,validatingadmissionpolicy-status-controller";
/// With these, a cluster runs workloads.
const WORKLOAD_CONTROLLERS: &str = "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,\
                                    horizontalpodautoscaling,disruption,persistentvolume-binder,pvc-protection,\
                                    pv-protection,ephemeral-volume";
/// The defaults would have a benchmark measure the controllers' own limits.
const UNLIMITED_RATE: [&str; 2] = ["--kube-api-qps=2000", "--kube-api-burst=2000"];
const REFERENCE_ADMIN: &str = "reference-admin";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Program {
    Warren,
    Kcp,
    KubeApiserver,
}

/// How to start a [`Server`].
pub struct Launch {
    program: Program,
    binary: PathBuf,
    own_etcd: bool,
    /// For kube-controller-manager.
    controllers: Option<String>,
    /// The flags of the stand-in node.
    node: Option<Vec<String>>,
    users: Vec<(String, String)>,
    flags: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
}

impl Launch {
    pub fn warren(binary: impl Into<PathBuf>) -> Self {
        Self::new(Program::Warren, binary.into())
    }

    pub fn kcp(binary: impl Into<PathBuf>) -> Self {
        Self::new(Program::Kcp, binary.into())
    }

    /// From `PATH`, on an etcd of its own, with RBAC.
    pub fn kube_apiserver() -> Self {
        Self::new(Program::KubeApiserver, "kube-apiserver".into()).own_etcd().user(REFERENCE_ADMIN, &["system:masters"])
    }

    fn new(program: Program, binary: PathBuf) -> Self {
        let (users, flags, environment) = Default::default();
        Self { program, binary, own_etcd: false, controllers: None, node: None, users, flags, environment }
    }

    /// Starts an etcd for this server alone. To share one, pass `--etcd-servers` with [`Launch::flags`].
    pub fn own_etcd(self) -> Self {
        Self { own_etcd: true, ..self }
    }

    /// Also runs kube-controller-manager, for kube-apiserver.
    pub fn controllers(self) -> Self {
        Self { controllers: Some(CONTROLLERS.into()), ..self }
    }

    /// The same, with those that make Pods. No node runs them.
    pub fn workload_controllers(self) -> Self {
        Self { controllers: Some(format!("{CONTROLLERS},deployment,replicaset,job")), ..self }
    }

    /// Also runs every controller of workloads, kube-scheduler, and the stand-in node with these flags.
    pub fn node(self, flags: &[&str]) -> Self {
        let node = Some(flags.iter().map(ToString::to_string).collect());
        let with_node = Self { controllers: Some(format!("{CONTROLLERS},{WORKLOAD_CONTROLLERS}")), node, ..self };
        with_node.flags(["--kubelet-preferred-address-types=InternalIP"])
    }

    /// Adds a user with a random token to `--token-auth-file`; see [`Server::user`].
    pub fn user(mut self, name: &str, groups: &[&str]) -> Self {
        self.users.push((name.into(), groups.join(",")));
        self
    }

    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Returns once `/readyz` answers.
    pub async fn start(self) -> Result<Server> {
        ensure!(
            self.controllers.is_none() || self.program == Program::KubeApiserver,
            "only kube-apiserver needs controllers"
        );
        let (directory, port) = (TempDir::with_prefix("server-")?, free_port()?);
        let root = directory.path().join("root");
        let etcd = if self.own_etcd { Some(Etcd::start().await?) } else { None };
        let tokens: BTreeMap<String, String> =
            self.users.iter().map(|(name, _)| (name.clone(), format!("{:032x}", rand::random::<u128>()))).collect();

        let mut command = Command::new(&self.binary);
        if self.program == Program::KubeApiserver {
            prepare_reference(&mut command, &root, port, &tokens[REFERENCE_ADMIN])?;
        } else {
            command.args(["start", "--root-directory"]).arg(&root);
        }
        command.args(["--bind-address", "127.0.0.1", "--secure-port", &port.to_string()]);
        if let Some(etcd) = &etcd {
            command.args(["--etcd-servers", &etcd.url()]);
        } else if self.program == Program::Kcp {
            command.args(["--embedded-etcd-client-port", &free_port()?.to_string()]);
            command.args(["--embedded-etcd-peer-port", &free_port()?.to_string()]);
        }
        if !self.users.is_empty() {
            let line = |(name, groups): &(String, String)| match groups.as_str() {
                "" => format!("{},{name},{name}\n", tokens[name]),
                _ => format!("{},{name},{name},\"{groups}\"\n", tokens[name]),
            };
            let file = directory.path().join("tokens.csv");
            fs::write(&file, self.users.iter().map(line).collect::<String>())?;
            command.arg("--token-auth-file").arg(file);
        }
        command.args(self.flags).envs(self.environment);

        let mut process = Process::start(command, directory.path().join("server.log"))?;
        let admin = Server::await_ready(&mut process, &root).await?;
        let mut controllers = Vec::new();
        if let Some(all) = self.controllers {
            controllers.push(Process::start(
                controller_manager(&root, &all, self.node.is_some()),
                directory.path().join("controllers.log"),
            )?);
        }
        if let Some(flags) = self.node {
            let mut scheduler = Command::new("kube-scheduler");
            scheduler.arg("--kubeconfig").arg(root.join(KUBECONFIG)).args(UNLIMITED_RATE);
            scheduler.args(["--secure-port=0", "--leader-elect=false"]);
            controllers.push(Process::start(scheduler, directory.path().join("scheduler.log"))?);
            let mut node = Command::new("stand-in-node");
            node.arg("--kubeconfig").arg(root.join(KUBECONFIG)).arg("--directory").arg(root.join("node")).args(flags);
            controllers.push(Process::start(node, directory.path().join("node.log"))?);
        }
        Ok(Server { controllers, process, etcd, admin, tokens, port, root, _directory: directory })
    }
}

/// Writes the files that Warren would make by itself.
fn prepare_reference(command: &mut Command, root: &Path, port: u16, token: &str) -> Result<()> {
    let url = format!("https://127.0.0.1:{port}");
    let cluster = json!({"server": url, "certificate-authority": root.join("apiserver.crt")});
    let kubeconfig = single_context(cluster, json!({"token": token}));
    let key = rcgen::KeyPair::generate()?;
    fs::create_dir(root)?;
    fs::write(root.join(KUBECONFIG), kubeconfig.to_string())?;
    fs::write(root.join("sa.key"), key.serialize_pem())?;
    fs::write(root.join("sa.pub"), key.public_key_pem())?;
    command.arg("--cert-dir").arg(root);
    command.arg("--service-account-signing-key-file").arg(root.join("sa.key"));
    command.arg("--service-account-key-file").arg(root.join("sa.pub"));
    command.args(["--service-account-issuer", &url, "--authorization-mode", "RBAC"]);
    command.args(["--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none"]);
    command.args(["--service-cluster-ip-range", "10.0.0.0/16"]);
    Ok(())
}

fn controller_manager(root: &Path, controllers: &str, has_node: bool) -> Command {
    let mut command = Command::new("kube-controller-manager");
    command.arg("--kubeconfig").arg(root.join(KUBECONFIG));
    command.arg("--service-account-private-key-file").arg(root.join("sa.key"));
    command.arg("--root-ca-file").arg(root.join("apiserver.crt"));
    if has_node {
        command.args(UNLIMITED_RATE);
    } else {
        // A quota on a kind that it has yet to discover would otherwise stay uncounted for five minutes.
        command.arg("--resource-quota-sync-period=10s");
    }
    command.args(["--secure-port", "0", "--leader-elect=false", "--controllers", controllers]);
    command
}
