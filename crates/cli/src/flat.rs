//! `kubeconfig --export`: the way into an export's flat view.

use anyhow::Result;
use clap::Args;
use serde_json::json;
use warren_client::server_root;
use warren_meta::{WorkspacePath, yaml};

use crate::export::{Export, reference};
use crate::session::Connection;

#[derive(Debug, Args)]
pub struct FlatKubeconfig {
    /// The export's workspace and name, such as `root:provider:widgets`
    #[arg(long, value_name = "PATH:EXPORT", value_parser = reference)]
    export: (WorkspacePath, String),
    #[command(flatten)]
    connection: Connection,
}

impl FlatKubeconfig {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.open()?;
        let export = Export::find(&session.connect().await?, &self.export).await?;
        let servers = export.views("flat", server_root(session.server()));
        if servers.len() > 1 {
            eprintln!("Warning: the consumers are on {} shards, and each context covers one.", servers.len());
        }
        let (name, mut clusters, mut contexts, mut users) = (&self.export.1, Vec::new(), Vec::new(), Vec::new());
        for (index, server) in servers.iter().enumerate() {
            let (cluster, user) = session.access(&session.context, session.cluster.clone(), server)?;
            let own = if index == 0 { name.clone() } else { format!("{name}-{}", index + 1) };
            clusters.push(json!({"name": own, "cluster": cluster}));
            contexts.push(json!({"name": own, "context": {"cluster": own, "user": name, "namespace": "default"}}));
            users = vec![json!({"name": name, "user": user})];
        }
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": clusters, "contexts": contexts, "users": users,
        });
        Ok(say!("{}", yaml::to_string(&kubeconfig)?.trim_end())?)
    }
}
