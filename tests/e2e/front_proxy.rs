//! `warren front-proxy`, before real shards.

mod defaults;
mod identity;
mod long_list;
mod mappings;
mod routing;
mod shards;
mod sleep;
mod websocket;

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, Launch, Process, Server, eventually, free_port};

use crate::support::{Ca, Files, WARREN, connect, warren};

const GATES: &str = "--feature-gates=WorkspaceAuthentication=true,WorkspaceMounts=true";

/// The certificates and ports of one installation.
struct Site {
    files: Files,
    /// Of servers and users.
    ca: Ca,
    proxy_ca: Ca,
    port: u16,
}

impl Site {
    fn new() -> Result<Self> {
        Ok(Self { files: Files::new(), ca: Ca::new(), proxy_ca: Ca::new(), port: free_port()? })
    }

    fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    fn common_flags(&self) -> [String; 4] {
        let (pair, name) = (self.ca.issue("server", ""), rand::random::<u32>());
        [
            format!("--tls-cert-file={}", self.files.save(&format!("{name}.crt"), pair.certificate)),
            format!("--tls-private-key-file={}", self.files.save(&format!("{name}.key"), pair.key)),
            self.files.flag("client-ca-file", self.ca.pem()),
            GATES.into(),
        ]
    }

    fn shard(&self) -> Launch {
        warren().flags(self.common_flags()).flags([
            &format!("--shard-external-url={}", self.url()),
            &self.files.flag("requestheader-client-ca-file", self.proxy_ca.pem()),
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-uid-headers=X-Remote-Uid",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            // Where the tests' issuers are.
            "--egress-allow-cidrs=127.0.0.1/32",
        ])
    }

    /// A kubeconfig for a master on any shard.
    fn master(&self, root: &Server) -> String {
        let identity = self.ca.issue("master", "system:masters");
        let config = crate::support::kubeconfig(&root.admin().at("").url(), &self.ca.pem(), Some(&identity));
        self.files.save(&format!("{}.kubeconfig", rand::random::<u32>()), config)
    }

    fn mapping(&self, path: &str, backend: &str, authority: &str) -> Value {
        let (pair, name) = (self.proxy_ca.issue("front-proxy", ""), rand::random::<u32>());
        let save = |suffix: &str, pem: &str| self.files.save(&format!("{name}.{suffix}"), pem);
        json!({
            "path": path, "backend": backend, "backend_server_ca": save("ca", authority), "extra_header_prefix": "",
            "proxy_client_cert": save("crt", &pair.certificate), "proxy_client_key": save("key", &pair.key),
        })
    }

    /// Under kcp's program name. `/clusters/` is mapped to the shards.
    fn command(&self, root: &Server, more: &[Value]) -> Result<Command> {
        let program = self.files.0.path().join("kcp-front-proxy");
        if !program.exists() {
            std::os::unix::fs::symlink(WARREN, &program)?;
        }
        let (mut command, mappings) =
            (Command::new(program), [&[self.mapping("/clusters/", "", &self.ca.pem())], more].concat());
        command.args(self.common_flags()).arg(self.files.flag("mapping-file", json!(mappings)));
        command.args(["--bind-address=127.0.0.1", &format!("--secure-port={}", self.port)]);
        command.args(["--shards-kubeconfig", &self.master(root)]);
        Ok(command)
    }

    async fn proxy(&self, root: &Server, more: &[Value], flags: &[&str]) -> Result<Process> {
        let mut command = self.command(root, more)?;
        command.args(flags);
        let (mut process, client) =
            (Process::start(command, self.files.0.path().join("proxy.log"))?, self.stranger().await?);
        process.ready(async || client.at("").get("/readyz").await?.expect(200)).await?;
        Ok(process)
    }

    /// Through the proxy, at root, without credentials.
    async fn stranger(&self) -> Result<Client> {
        Ok(connect(&self.url(), &self.ca.pem(), None).await?.workspace("root"))
    }

    async fn user(&self, name: &str, group: &str) -> Result<Client> {
        Ok(connect(&self.url(), &self.ca.pem(), Some(&self.ca.issue(name, group))).await?.workspace("root"))
    }

    async fn admin(&self) -> Result<Client> {
        self.user("admin", "system:kcp:admin").await
    }
}

/// Waits until the proxy's index has this many clusters of the root shard.
async fn until_indexed(admin: &Client, count: usize) -> Result<()> {
    eventually("the proxy's index", async || {
        let metrics = admin.at("").get("/metrics").await?.expect(200)?.text();
        ensure!(metrics.contains(&format!("kcp_indexed_logicalclusters{{shard=\"root\"}} {count}\n")), "{metrics}");
        Ok(())
    })
    .await
}

/// What a proxy that has answered a request serves at `/metrics`.
pub async fn metrics() -> Result<String> {
    let site = Site::new()?;
    let root = site.shard().start().await?;
    let _proxy = site.proxy(&root, &[], &[]).await?;
    Ok(site.admin().await?.at("").get("/metrics").await?.expect(200)?.text())
}
