//! Stands in for a kubelet and the network: pods are local processes, and Services are ports on loopback.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use warren_harness::{Client, Process, free_port};
use warren_meta::Object;

use crate::support::{Files, WARREN, connect};

const CORE: &str = "/api/v1/namespaces/apps";

pub struct Node {
    pods: Vec<Pod>,
    /// By a Service's host and port. One that is shared leads to the workload's first pod.
    addresses: BTreeMap<String, u16>,
    disk: Files,
}

struct Pod {
    workload: String,
    process: Process,
    probes: Vec<String>,
    client: Client,
}

impl Node {
    pub fn new() -> Self {
        Self { pods: Vec::new(), addresses: BTreeMap::new(), disk: Files::new() }
    }

    pub fn pods(&self) -> Vec<&str> {
        self.pods.iter().map(|pod| &*pod.workload).collect()
    }

    pub fn localized(&self, text: &str) -> String {
        self.addresses
            .iter()
            .fold(text.into(), |text, (service, port)| text.replace(service, &format!("127.0.0.1:{port}")))
    }

    /// Replaces the running pods with those that the cluster now asks for, all at once, and waits for their probes.
    pub async fn run_all(&mut self, cluster: &Client) -> Result<()> {
        self.pods.clear();
        let mut workloads = Vec::new();
        for resource in ["deployments", "statefulsets"] {
            workloads.extend(
                cluster.get(&format!("/apis/apps/v1/namespaces/apps/{resource}")).await?.ok()?["items"]
                    .items()
                    .to_vec(),
            );
        }
        let (services, mut ports) = (cluster.get(&format!("{CORE}/services")).await?.ok()?, BTreeMap::new());
        let earlier = std::mem::take(&mut self.addresses);
        // The main Service comes first, and keeps its port over an upgrade.
        for service in services["items"].items() {
            let selects =
                |workload: &&Value| workload["spec"]["template"]["metadata"]["labels"] == service["spec"]["selector"];
            let workload =
                workloads.iter().find(selects).with_context(|| format!("{} leads nowhere", service.name()))?;
            let address = format!("{}.apps.svc:{}", service.name(), service["spec"]["ports"][0]["port"]);
            let kept = earlier.get(&address).copied().filter(|_| ports.is_empty());
            self.addresses.insert(address, *ports.entry(workload.name()).or_insert(kept.map_or_else(free_port, Ok)?));
        }
        for workload in &workloads {
            for replica in 0..workload["spec"]["replicas"].as_u64().unwrap() {
                let port = if replica == 0 { ports[workload.name()] } else { free_port()? };
                let pod = self.start(cluster, workload, replica, port).await?;
                self.pods.push(pod);
            }
        }
        for Pod { process, probes, client, .. } in &mut self.pods {
            for path in probes {
                process.ready(async || client.get(path).await?.expect(200)).await?;
            }
        }
        Ok(())
    }

    async fn start(&self, cluster: &Client, workload: &Value, replica: u64, port: u16) -> Result<Pod> {
        let (pod, root) =
            (&workload["spec"]["template"]["spec"], self.disk.0.path().join(format!("{}-{replica}", workload.name())));
        let container = &pod["containers"][0];
        let mounts = container["volumeMounts"].items();
        let inside = |path: &str| format!("{}{path}", root.display());
        let rewrite = |text: &str| {
            let paths = mounts.iter().map(|mount| mount["mountPath"].text());
            paths.fold(self.localized(text), |text, path| text.replace(path, &inside(path)))
        };
        for mount in mounts {
            let directory = inside(mount["mountPath"].text());
            fs::create_dir_all(&directory)?;
            let volumes = pod["volumes"].items().iter().filter(|volume| volume["name"] == mount["name"]);
            for source in volumes.flat_map(|volume| volume["projected"]["sources"].items()) {
                for (name, content) in projected(cluster, source).await? {
                    fs::write(format!("{directory}/{name}"), rewrite(&content))?;
                }
            }
        }
        assert_eq!(container["command"][0], "/warren");
        let (mut command, own_port) =
            (Command::new(WARREN), format!("--secure-port={}", container["ports"][0]["containerPort"]));
        let words = container["command"].texts().skip(1).chain(container["args"].texts());
        command.args(words.map(|word| if word == own_port { format!("--secure-port={port}") } else { rewrite(word) }));
        // Nothing can be made there, as on the container's read-only root.
        command.arg("--bind-address=127.0.0.1").current_dir("/proc");
        let probes = ["startupProbe", "livenessProbe", "readinessProbe"]
            .map(|probe| container[probe]["httpGet"]["path"].text().into());
        let authority = fs::read_to_string(inside("/etc/warren/ca.crt"))?;
        Ok(Pod {
            workload: workload.name().into(),
            process: Process::start(command, root.join("log"))?,
            probes: probes.into(),
            client: connect(&format!("https://127.0.0.1:{port}"), &authority, None).await?,
        })
    }
}

/// The names and contents of the files that one source of a projected volume gives.
async fn projected(cluster: &Client, source: &Value) -> Result<Vec<(String, String)>> {
    if let Some(name) = source["configMap"]["name"].as_str() {
        let map = cluster.get(&format!("{CORE}/configmaps/{name}")).await?.ok()?;
        return Ok(map["data"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, text)| (key.clone(), text.text().into()))
            .collect());
    }
    let secret = cluster.get(&format!("{CORE}/secrets/{}", source["secret"]["name"].text())).await?.ok()?;
    let file = |item: &Value| {
        let encoded = secret["data"][item["key"].text()].as_str().with_context(|| format!("{item} is missing"))?;
        Ok((item["path"].text().into(), String::from_utf8(BASE64_STANDARD.decode(encoded)?)?))
    };
    source["secret"]["items"].items().iter().map(file).collect()
}
