//! `ws` and its subcommands.

mod browse;
mod children;
pub mod context;
pub mod enter;
mod tree;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};

use crate::create::CreateWorkspace;
use crate::session::Connection;

#[derive(Debug, Args)]
pub struct Ws {
    #[command(subcommand)]
    command: Option<WsCommand>,
    /// Where to go: `child`, `a:b`, `:root:absolute`, `..`, `-` (back), `~` (home, the default) or `.` (stay)
    workspace: Option<String>,
    /// Print only the path, as for a shell prompt
    #[arg(long)]
    short: bool,
    /// Browse the tree of workspaces, and pick one to go to
    #[arg(short, long, conflicts_with = "workspace")]
    interactive: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Subcommand)]
enum WsCommand {
    /// Go to a workspace, even one that is named like a subcommand
    #[command(visible_alias = "cd")]
    Use {
        /// `child`, `a:b`, `:root:absolute`, `..`, `-` (back), `~` (home) or `.` (stay)
        workspace: String,
        /// Print only the path
        #[arg(long)]
        short: bool,
    },
    /// Print the current workspace, without asking the server
    Current {
        /// Print only the path, as for a shell prompt
        #[arg(long)]
        short: bool,
    },
    /// Save the current workspace as a named context, and switch to it
    CreateContext {
        /// The context's name [default: the workspace's path]
        name: Option<String>,
        /// Replace a context of that name
        #[arg(long)]
        overwrite: bool,
    },
    /// Print the workspaces below the current one
    Tree(tree::Tree),
    /// The older spelling of `create workspace`
    #[command(hide = true)]
    Create(CreateWorkspace),
}

impl Ws {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.open()?;
        let command = match (self.command, self.workspace) {
            (None, None) if self.interactive => {
                let place = crate::location::Location::parse(session.server())?;
                return browse::run(session, &place, false).await;
            }
            (Some(_), _) if self.interactive => bail!("--interactive takes no subcommand"),
            (None, workspace) => WsCommand::Use { workspace: workspace.unwrap_or("~".into()), short: false },
            (Some(command), None) => command,
            (Some(_), Some(workspace)) => bail!("unexpected argument {workspace:?} before the subcommand"),
        };
        match command {
            WsCommand::Use { workspace, short } => enter::go(session, &workspace, short || self.short).await,
            WsCommand::Current { short } => enter::announce(session.server(), None, short || self.short),
            WsCommand::CreateContext { name, overwrite } => {
                let place = crate::location::Location::parse(session.server())?;
                let name = name.unwrap_or_else(|| place.path.to_string());
                context::create(session, &name, &place.to_string(), overwrite, true)
            }
            WsCommand::Tree(tree) => tree.run(session).await,
            WsCommand::Create(create) => create.run(session).await,
        }
    }
}
