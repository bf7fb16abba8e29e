//! The one binary. Under another name, such as `kcp` or `kubectl-ws`, it is that program.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use tokio::runtime::Builder;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A spare thread ends once it has been idle for so long. The allocator keeps some megabytes for each thread that no
/// other can use, and under load they all get turns, so with tokio's ten seconds the pool would never shrink.
const SPARE_THREAD_TIME: Duration = Duration::from_millis(2);

/// A multi-tenant, Kubernetes-style control plane
#[derive(Parser)]
#[command(name = "warren", bin_name = "warren", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a program loads the code of no other one's flags.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run the server
    Start {
        #[command(subcommand)]
        instead: Option<Instead>,
        #[command(flatten)]
        flags: Box<warren_server::Flags>,
    },
    /// Give all shards one address
    FrontProxy(Box<warren_front_proxy::Flags>),
    /// Hold what shards share with each other
    CacheServer(Box<warren_server::CacheFlags>),
    /// Offer a cluster's APIs to workspaces, and keep their objects in step
    SyncAgent(Box<warren_sync_agent::Flags>),
    /// Move all resourceVersions forward, after etcd was restored from a snapshot
    RaiseVersions(warren_server::EtcdFlags),
    /// Read a whole store without serving it, and list what is damaged
    CheckStore(Box<warren_server::CheckFlags>),
    /// Make the Secrets of the Helm chart that do not exist yet; the chart runs this
    MakeKeys(warren_server::KeyFlags),
    #[command(flatten)]
    Client(Box<warren_cli::Command>),
    /// Print a script that completes `warren` in a shell
    Completion { shell: Shell },
}

#[derive(Subcommand)]
enum Instead {
    /// Print all flags, in sections
    Options,
}

/// How kubectl asks a plugin to complete the last word.
const COMPLETE: &str = "__complete";

/// The command line, with the subcommand that the program's name stands for.
fn command_line() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let implied: &[&str] = match words.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some("kcp-front-proxy") => &["front-proxy"],
        Some("cache-server") => &["cache-server"],
        Some("kubectl-ws") => &["ws"],
        Some("kubectl-kcp") => &["kcp"],
        Some("kubectl-create-workspace") => &["create", "workspace"],
        Some("kubectl_complete-ws") => &["ws", COMPLETE],
        Some("kubectl_complete-kcp") => &["kcp", COMPLETE],
        Some("kubectl_complete-create-workspace") => &["create", "workspace", COMPLETE],
        _ => return words,
    };
    words.splice(1..1, implied.iter().map(OsString::from));
    words
}

fn main() -> ExitCode {
    let runtime = Builder::new_multi_thread().enable_all().thread_keep_alive(SPARE_THREAD_TIME).build();
    runtime.expect("a new process can make a runtime").block_on(run())
}

async fn run() -> ExitCode {
    let mut words = command_line();
    if let Some(place) = words.iter().take(4).position(|word| word == COMPLETE) {
        words.remove(place);
        return exit_code(warren_cli::complete(Arguments::command(), &words).await);
    }
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(help) if !help.use_stderr() || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            help.exit()
        }
        Err(error) => {
            let text = error.render().to_string();
            let cause = text.split("\n\n").next().unwrap_or_default();
            let _ = writeln!(io::stderr(), "{} (see --help)", cause.split_whitespace().collect::<Vec<_>>().join(" "));
            return ExitCode::from(2);
        }
    };
    match arguments.command {
        Command::Start { instead: None, flags } => warren_server::start(*flags).await,
        Command::FrontProxy(flags) => warren_front_proxy::run(*flags).await,
        Command::CacheServer(flags) => warren_server::cache_server(*flags).await,
        Command::SyncAgent(flags) => warren_sync_agent::run(*flags).await,
        Command::Start { instead: Some(Instead::Options), .. } => return exit_code(print_options()),
        Command::RaiseVersions(flags) => return exit_code(warren_server::raise_versions(flags).await),
        Command::CheckStore(flags) => return exit_code(warren_server::check_store(*flags).await),
        Command::MakeKeys(flags) => return exit_code(warren_server::make_keys(flags).await),
        Command::Client(command) => return exit_code(warren_cli::run(*command).await),
        Command::Completion { shell } => return exit_code(print_completion(shell)),
    }
    ExitCode::SUCCESS
}

fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if !error.is::<warren_cli::Denied>() {
        // The error may be that a pipe has closed, and this one too.
        let _ = writeln!(io::stderr(), "error: {error:#}");
    }
    ExitCode::FAILURE
}

fn print_options() -> anyhow::Result<()> {
    let start = <warren_server::Flags as clap::Args>::augment_args(clap::Command::new("start"));
    Ok(start.help_template("{all-args}").print_help()?)
}

fn print_completion(shell: Shell) -> anyhow::Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "warren", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
