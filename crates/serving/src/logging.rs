//! Where the log goes, and in what form.

use std::io::stderr;
use std::pin::Pin;
use std::process;

use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The `--v` from which debug lines are logged.
pub const DEBUG_VERBOSITY: u8 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    #[value(alias = "console")]
    Text,
    /// One object on each line
    Json,
}

/// A program's whole run. Boxed, so that it is compiled in its own crate, and its code lies together in the binary.
pub type Program = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Runs a server with its log. If it fails, the cause is the log's last line, and the process ends.
pub async fn run(format: LogFormat, debug: bool, server: impl Future<Output = anyhow::Result<()>>) {
    start(format, if debug { Level::DEBUG } else { Level::INFO });
    let Err(error) = server.await else { return };
    // Tasks that still run would log after it.
    let _for_good = stderr().lock();
    match format {
        LogFormat::Text => eprintln!("error: {error:#}"),
        LogFormat::Json => tracing::error!("{error:#}"),
    }
    process::exit(1)
}

fn start(format: LogFormat, level: Level) {
    // Libraries would repeat each failure, and log every frame.
    let own = Targets::new().with_target("warren", level);
    let log = tracing_subscriber::fmt().with_writer(stderr).with_target(false).with_max_level(level);
    if format == LogFormat::Text {
        return log.finish().with(own).init();
    }
    log.json().flatten_event(true).with_span_list(false).finish().with(own).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
