//! The one binary. Under another name, such as `kcp` or `kubectl-ws`, it is that program.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A multi-tenant, Kubernetes-style control plane
#[derive(Parser)]
#[command(name = "warren", bin_name = "warren", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Start(Box<warren_server::Flags>),
    #[command(flatten)]
    Client(Box<warren_cli::Command>),
}

/// The command line, with the subcommand that the program's name stands for.
fn command_line() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let implied: &[&str] = match words.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some("kubectl-ws") => &["ws"],
        Some("kubectl-kcp") => &["kcp"],
        Some("kubectl-create-workspace") => &["create", "workspace"],
        _ => return words,
    };
    words.splice(1..1, implied.iter().map(OsString::from));
    words
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = match Arguments::try_parse_from(command_line()) {
        Ok(arguments) => arguments,
        Err(help) if !help.use_stderr() || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            help.exit()
        }
        Err(error) => {
            let text = error.render().to_string();
            let cause = text.split("\n\n").next().unwrap_or_default();
            eprintln!("{} (see --help)", cause.split_whitespace().collect::<Vec<_>>().join(" "));
            return ExitCode::from(2);
        }
    };
    let outcome = match arguments.command {
        Command::Start(flags) => warren_server::start(*flags).await,
        Command::Client(command) => warren_cli::run(*command).await,
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
