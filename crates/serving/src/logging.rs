//! Where the log goes, and in what form.

use std::fmt::{self, Display};
use std::io::stderr;

use clap::ValueEnum;
use tracing::Level;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    /// One object on each line
    Json,
}

pub fn start(format: LogFormat, level: Level) {
    let log = tracing_subscriber::fmt().with_writer(stderr).with_target(false).with_max_level(level);
    if format == LogFormat::Text {
        return log.init();
    }
    log.json().flatten_event(true).with_span_list(false).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

/// The server has failed, and its log says why.
#[derive(Debug)]
pub struct Logged;

impl Display for Logged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the server has failed")
    }
}

/// In a JSON log, the error that ends the process is JSON too.
pub fn last_words(format: LogFormat, error: anyhow::Error) -> anyhow::Error {
    if format == LogFormat::Text {
        return error;
    }
    tracing::error!("{error:#}");
    error.context(Logged)
}
