//! The kubectl plugins `ws`, `create workspace` and `kcp`, and the other commands that are clients of a server.

/// Like `println!`, but a closed pipe is an error and not a panic.
macro_rules! say {
    ($($text:tt)*) => { std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*))) };
}

mod api;
mod apigen;
mod archive;
mod bind;
mod check_export;
mod claims;
mod complete;
mod create;
mod discovery;
mod export;
mod flat;
mod location;
mod manifests;
mod orphans;
mod print;
mod puller;
mod quickstart;
mod session;
mod snapshot;
mod top;
mod why;
mod ws;

use anyhow::Result;
use clap::Subcommand;
use futures_util::future::BoxFuture;

pub use crate::complete::complete;
use crate::session::Connection;
pub use crate::why::Denied;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Move between workspaces, and show them
    Ws(ws::Ws),
    /// Create a workspace
    #[command(subcommand)]
    Create(Create),
    /// Work with workspaces, bindings and schemas
    #[command(subcommand)]
    Kcp(Kcp),
    /// Show why a user may or may not do something
    Why(why::Why),
    /// Show which workspaces use the most
    Top(top::Top),
    /// Print a kubeconfig that shows all consumers of an APIExport as one cluster
    Kubeconfig(flat::FlatKubeconfig),
    /// Report which stored objects new schemas would make invalid or prune
    CheckExport(check_export::CheckExport),
    /// Write an archive of a workspace tree, or of everything
    Backup(archive::Backup),
    /// Put an archive back, whole or not at all
    Restore(archive::Restore),
    /// Copy the workspaces of a running kcp
    Import(archive::Import),
    /// List, adopt or purge the logical clusters that no Workspace names
    Orphans(orphans::Orphans),
    /// Turn a directory of CustomResourceDefinitions into APIResourceSchemas and APIExports
    Apigen(apigen::Apigen),
    /// Write a cluster's resources as CustomResourceDefinitions
    CrdPuller(puller::Puller),
}

#[derive(Debug, Subcommand)]
pub enum Create {
    /// Create a workspace and wait until it is ready
    #[command(visible_aliases = ["ws", "workspaces"])]
    Workspace {
        #[command(flatten)]
        create: create::CreateWorkspace,
        #[command(flatten)]
        connection: Connection,
    },
}

#[derive(Debug, Subcommand)]
pub enum Kcp {
    /// Move between workspaces, and show them
    #[command(visible_aliases = ["ws", "workspaces"])]
    Workspace(ws::Ws),
    /// Take an API that another workspace offers
    #[command(subcommand)]
    Bind(Bind),
    /// Convert CustomResourceDefinitions
    #[command(subcommand)]
    Crd(Crd),
    /// Show and answer the permission claims of APIBindings
    Claims(claims::Claims),
    /// Set up workspaces to try things in, or remove them again
    Quickstart(quickstart::Quickstart),
}

#[derive(Debug, Subcommand)]
pub enum Bind {
    /// Bind an APIExport and wait until its resources are served
    Apiexport(bind::BindExport),
    /// Bind the workload kinds, and a provider whose cluster runs them
    Workloads(bind::BindWorkloads),
}

#[derive(Debug, Subcommand)]
pub enum Crd {
    /// Print each CustomResourceDefinition of a file as an APIResourceSchema
    Snapshot(snapshot::Snapshot),
}

/// Boxed, so that the commands are compiled in this crate.
pub fn run(command: Command) -> BoxFuture<'static, Result<()>> {
    Box::pin(dispatch(command))
}

async fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Ws(ws) | Command::Kcp(Kcp::Workspace(ws)) => ws.run().await,
        Command::Create(Create::Workspace { create, connection }) => create.run(connection.open()?).await,
        Command::Kcp(Kcp::Bind(Bind::Apiexport(bind))) => bind.run().await,
        Command::Kcp(Kcp::Bind(Bind::Workloads(bind))) => bind.run().await,
        Command::Kcp(Kcp::Crd(Crd::Snapshot(snapshot))) => snapshot.run(),
        Command::Kcp(Kcp::Claims(claims)) => claims.run().await,
        Command::Kcp(Kcp::Quickstart(quickstart)) => quickstart.run().await,
        Command::Top(top) => top.run().await,
        Command::Why(why) => why.run().await,
        Command::Kubeconfig(kubeconfig) => kubeconfig.run().await,
        Command::CheckExport(check) => check.run().await,
        Command::Backup(backup) => backup.run().await,
        Command::Restore(restore) => restore.run().await,
        Command::Import(import) => import.run().await,
        Command::Orphans(orphans) => orphans.run().await,
        Command::Apigen(apigen) => apigen.run(),
        Command::CrdPuller(puller) => puller.run().await,
    }
}
