//! Where the log goes, and in what form. A log that cannot be written never stops a program.

use std::io::{self, Write, stderr};
use std::pin::Pin;
use std::process;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use prometheus::{IntCounter, register_int_counter};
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
        LogFormat::Text => print(&format!("error: {error:#}\n")),
        LogFormat::Json => tracing::error!("{error:#}"),
    }
    process::exit(1)
}

/// Names the release, for whoever reads the log of a start.
pub fn version() {
    tracing::info!("this is Warren {}", env!("CARGO_PKG_VERSION"));
}

/// Writes whole lines to the log as they are. `eprintln!` would panic on a full disk.
pub fn print(lines: &str) {
    let _ = Log.write(lines.as_bytes());
}

static LOST: LazyLock<IntCounter> = LazyLock::new(|| {
    register_int_counter!("warren_log_errors_total", "Messages that the log could not take").expect("registered once")
});
/// Whether the disk filled in the middle of the last line. Only the holder of standard error's lock touches it.
static ENDS_MID_LINE: AtomicBool = AtomicBool::new(false);

/// Standard error, which takes a message in each write, and counts those that fail.
struct Log;

impl Write for Log {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        let mut out = stderr().lock();
        let line_end: &[u8] = if ENDS_MID_LINE.load(Ordering::Relaxed) { b"\n" } else { b"" };
        for mut rest in [line_end, message] {
            while !rest.is_empty() {
                match out.write(rest) {
                    Ok(count @ 1..) => {
                        ENDS_MID_LINE.store(rest[count - 1] != b'\n', Ordering::Relaxed);
                        rest = &rest[count..];
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    _ => {
                        LOST.inc();
                        return Ok(message.len());
                    }
                }
            }
        }
        Ok(message.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start(format: LogFormat, level: Level) {
    LazyLock::force(&LOST);
    // Libraries would repeat each failure, and log every frame.
    let own = Targets::new().with_target("warren", level);
    let log = tracing_subscriber::fmt().with_writer(|| Log).with_target(false).with_max_level(level);
    if format == LogFormat::Text {
        return log.finish().with(own).init();
    }
    log.json().flatten_event(true).with_span_list(false).finish().with(own).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
