//! `warren import`: reads a running kcp into an archive, through its API, and restores that.

mod workspace;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use futures_util::{StreamExt, stream};
use serde_json::Value;
use warren_archive_format::{Encoder, Origin};
use warren_client::server_root;
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Key, Object, WorkspacePath, now};

use self::workspace::{Content, is_out_of_reach};
use super::file::Encryption;
use super::progress::Progress;
use super::restore::Options;
use super::{absolute_path, report_skipped, restore};
use crate::api::{Api, WORKSPACES};
use crate::print::plain;
use crate::session::Connection;

const LOGICAL_CLUSTERS: &str = "apis/core.kcp.io/v1alpha1/logicalclusters";
const WORKSPACES_AT_ONCE: usize = 4;

#[derive(Debug, Args)]
#[command(mut_arg("kubeconfig", |flag| flag.help("The kubeconfig of the kcp to read").required(true).global(false)))]
#[command(mut_arg("passphrase_file", |flag| flag.requires("output")))]
pub struct Import {
    /// The top of the tree to copy. It gets the same path in Warren
    #[arg(default_value = "root", value_parser = absolute_path)]
    path: WorkspacePath,
    /// The kubeconfig of the Warren to write to [default: the files in KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    into: Option<PathBuf>,
    /// Remove what Warren has at the path, with all below it
    #[arg(long)]
    replace: bool,
    /// Leave out what cannot be read or stored, in place of failing
    #[arg(long)]
    allow_partial: bool,
    /// Only write an archive, for `warren restore`
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["into", "replace"])]
    output: Option<PathBuf>,
    #[command(flatten)]
    encryption: Encryption,
    #[command(flatten)]
    connection: Connection,
}

impl Import {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.clone().open()?;
        let source = session.connect().await?;
        if let Some(file) = &self.output {
            let mut output = self.encryption.create(file)?;
            let reader = self.read(&source).await?;
            report_skipped(&reader.skipped);
            let objects = reader.objects;
            output.append(&reader.finish())?;
            output.finish()?;
            return Ok(say!("Wrote {objects} objects of {} to {}.", self.path, file.display())?);
        }
        let into =
            Connection::to(self.into.clone()).open().context("cannot find the Warren to write to; pass --into")?;
        anyhow::ensure!(
            server_root(into.server()) != server_root(session.server()),
            "{} is also the server to write to; pass Warren's kubeconfig with --into",
            session.server()
        );
        let destination = into.connect().await?;
        destination.fetch("/version").await.context("cannot use the Warren to write to")?;
        let archive = self.read(&source).await?.finish();
        let options = Options { replace: self.replace, allow_partial: self.allow_partial, ..Options::default() };
        restore::send(&destination, archive, &self.path, &options).await
    }

    async fn read(&self, source: &Api) -> Result<Reader> {
        let reader = Reader::read(source, &self.path).await?;
        if !self.allow_partial && !reader.skipped.is_empty() {
            reader.skipped.iter().for_each(|what| eprintln!("Cannot import {}", plain(what)));
            bail!("the import would lack what is named above. Nothing was written; --allow-partial does the rest");
        }
        Ok(reader)
    }
}

/// A cluster that is yet to be read, with its Workspace unless that is outside the tree.
struct Pending {
    path: String,
    cluster: ClusterName,
    workspace: Option<(Key, Value)>,
}

struct Reader {
    encoder: Encoder,
    objects: usize,
    skipped: Vec<String>,
}

impl Reader {
    async fn read(api: &Api, path: &WorkspacePath) -> Result<Self> {
        let logical = api.get(path, &format!("{LOGICAL_CLUSTERS}/cluster")).await;
        let top = top_of(&logical.with_context(|| format!("cannot read {path}"))?).context("this is not a kcp")?;
        let workspace = match path.parent() {
            Some(parent) => Some(api.get(&parent, &format!("{WORKSPACES}/{}", path.base())).await?),
            None => None,
        };
        let origin = Origin { path: top.path.clone(), cluster: top.cluster.to_string(), created: now(), workspace };
        let mut reader = Self { encoder: Encoder::new(origin), objects: 0, skipped: Vec::new() };
        let mut level = if top.cluster == ClusterName::ROOT { reader.homes(api).await? } else { Vec::new() };
        let (top_cluster, mut progress) = (top.cluster.clone(), Progress::default());
        level.push(top);
        while !level.is_empty() {
            let read = async |pending: Pending| (Content::read(api, &pending.cluster).await, pending);
            let mut contents = stream::iter(std::mem::take(&mut level)).map(read).buffered(WORKSPACES_AT_ONCE);
            while let Some((content, pending)) = contents.next().await {
                match content {
                    Err(error) if is_out_of_reach(&error) && pending.cluster != top_cluster => {
                        reader.skipped.push(format!("{}, with all below it: {error}", pending.path));
                    }
                    Err(error) => return Err(error.context(format!("cannot read {}", pending.path))),
                    Ok(content) => level.extend(reader.add(pending, content)),
                }
                progress.show("reading", reader.objects, 0);
            }
        }
        Ok(reader)
    }

    /// The clusters without a parent. Only a shard's own admin can list them.
    async fn homes(&mut self, api: &Api) -> Result<Vec<Pending>> {
        let mut homes = Vec::new();
        let url = format!("/clusters/*/{LOGICAL_CLUSTERS}");
        let listed = api.each(&url, |logical| {
            let is_home = |top: &Pending| !top.cluster.is_system() && top.cluster != ClusterName::ROOT;
            homes.extend(top_of(logical).filter(|top| logical["spec"]["owner"].is_null() && is_home(top)));
            Ok(())
        });
        match listed.await {
            Err(error) if is_out_of_reach(&error) => {
                self.skipped.push("home workspaces, if there are any: only system:masters can list them".into());
            }
            other => other?,
        }
        Ok(homes)
    }

    /// Returns the children. A Workspace goes into the archive only with its cluster.
    fn add(&mut self, pending: Pending, content: Content) -> Vec<Pending> {
        self.skipped.extend(content.skipped.iter().map(|what| format!("in {}, {what}", pending.path)));
        pending.workspace.inspect(|(key, workspace)| self.object(key, workspace));
        let mut children = Vec::new();
        for (key, object) in content.objects {
            let is_workspace = key.resource.is(&warren_meta::well_known::resources::WORKSPACES);
            match ClusterName::parse(object["spec"]["cluster"].text()).filter(|_| is_workspace) {
                Some(cluster) => {
                    let path = format!("{}:{}", pending.path, key.name);
                    children.push(Pending { path, cluster, workspace: Some((key, object)) });
                }
                None => self.object(&key, &object),
            }
        }
        children
    }

    fn object(&mut self, key: &Key, object: &Value) {
        self.encoder.object(key, object.to_string().as_bytes());
        self.objects += 1;
    }

    fn finish(mut self) -> Vec<u8> {
        self.skipped.iter().for_each(|what| self.encoder.skipped(what));
        self.encoder.finish()
    }
}

fn top_of(logical: &Value) -> Option<Pending> {
    let cluster = ClusterName::parse(logical.annotation(annotations::CLUSTER)?)?;
    let path = logical.annotation(annotations::PATH).unwrap_or(cluster.as_str()).into();
    Some(Pending { path, cluster, workspace: None })
}
