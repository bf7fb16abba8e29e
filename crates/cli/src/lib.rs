//! The kubectl plugins: `ws`, `create workspace` and `kcp`. They work against Warren and against kcp.

/// Like `println!`, but a closed pipe is an error and not a panic.
macro_rules! say {
    ($($text:tt)*) => { std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*))) };
}

mod api;
mod bind;
mod create;
mod kubeconfig;
mod location;
mod session;
mod snapshot;
mod ws;

use anyhow::Result;
use clap::Subcommand;

use crate::session::Connection;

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
}

#[derive(Debug, Subcommand)]
pub enum Bind {
    /// Bind an APIExport and wait until its resources are served
    Apiexport(bind::BindExport),
}

#[derive(Debug, Subcommand)]
pub enum Crd {
    /// Print each CustomResourceDefinition of a file as an APIResourceSchema
    Snapshot(snapshot::Snapshot),
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Ws(ws) | Command::Kcp(Kcp::Workspace(ws)) => ws.run().await,
        Command::Create(Create::Workspace { create, connection }) => create.run(connection.open()?).await,
        Command::Kcp(Kcp::Bind(Bind::Apiexport(bind))) => bind.run().await,
        Command::Kcp(Kcp::Crd(Crd::Snapshot(snapshot))) => snapshot.run(),
    }
}
