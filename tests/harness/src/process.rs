//! A child process that can be stopped and started again.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use anyhow::{Context, Result};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tokio::net::TcpSocket;

use crate::eventually;

const SHOWN_LOG_LINES: usize = 40;

/// A loopback port that this process has not handed out lately. It lies below the range that the kernel gives to
/// outgoing connections, so none of those takes it while its server restarts.
pub fn free_port() -> Result<u16> {
    const FIRST: u32 = 12_000;
    const COUNT: u32 = 20_000;
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| rand::random_range(0..COUNT).into());
    let mut ports = (0..COUNT).map(|_| (FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT) as u16);
    ports.find(|port| try_port(*port).is_ok()).context("no free port on loopback")
}

/// It never listens: a child that another test is starting holds a copy of the socket for a moment, and a listening
/// one would keep the port from the caller.
fn try_port(port: u16) -> Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    Ok(socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)))?)
}

pub struct Process {
    /// What the next start runs.
    pub command: Command,
    /// SIGKILL, unless it has children of its own to end.
    pub(crate) drop_signal: Signal,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Both output streams are appended to `log`.
    pub fn start(mut command: Command, log: PathBuf) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        Ok(Self { child: spawn(&mut command)?, command, drop_signal: Signal::KILL, log })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// An allocation past this fails, which ends the process.
    #[cfg(target_os = "linux")]
    pub fn cap_memory(&self, bytes: u64) -> Result<()> {
        use rustix::process::{Resource, Rlimit, prlimit};
        let cap = Rlimit { current: Some(bytes), maximum: Some(bytes) };
        Ok(prlimit(Some(Pid::from_child(&self.child)), Resource::Data, cap).map(drop)?)
    }

    /// A write that would take a file past this size stores the part that fits and fails, as on a disk that fills.
    /// The process must ignore SIGXFSZ.
    #[cfg(target_os = "linux")]
    pub fn cap_files(&self, bytes: Option<u64>) -> Result<()> {
        use rustix::process::{Resource, Rlimit, prlimit};
        let cap = Rlimit { current: bytes, maximum: None };
        Ok(prlimit(Some(Pid::from_child(&self.child)), Resource::Fsize, cap).map(drop)?)
    }

    #[cfg(target_os = "linux")]
    pub fn cap_open_files(&self, count: u64) -> Result<()> {
        use rustix::process::{Resource, Rlimit, prlimit};
        let cap = Rlimit { current: Some(count), maximum: Some(count) };
        Ok(prlimit(Some(Pid::from_child(&self.child)), Resource::Nofile, cap).map(drop)?)
    }

    /// Returns the most memory that has been resident since its start, and how much of the program is resident now.
    /// It reads Linux's `/proc`.
    pub fn peak_and_program_bytes(&self) -> Result<(u64, u64)> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let bytes = |name: &str| {
            let kib = status.lines().find_map(|line| line.strip_prefix(name)?.trim().strip_suffix(" kB"));
            anyhow::Ok(kib.context("the process has ended")?.parse::<u64>()? << 10)
        };
        Ok((bytes("VmHWM:")?, bytes("RssFile:")?))
    }

    /// Does nothing once the process has ended.
    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        if self.child.try_wait()?.is_none() {
            kill_process(Pid::from_child(&self.child), signal)?;
        }
        Ok(())
    }

    /// `kill -9`, and waits for the end.
    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    /// SIGTERM, and waits for the end.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.exited().await
    }

    pub async fn exited(&mut self) -> Result<ExitStatus> {
        eventually("the process to end", async || self.child.try_wait()?.context("it still runs")).await
    }

    /// Kills the process if it still runs, and runs the command again.
    pub fn restart(&mut self) -> Result<()> {
        self.kill();
        self.child = spawn(&mut self.command)?;
        Ok(())
    }

    /// Tries `probe` until it succeeds, but no longer than the process runs. An error carries the end of the log.
    pub async fn ready<T>(&mut self, mut probe: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let outcome = eventually("readiness", async || match self.child.try_wait()? {
            Some(status) => Ok(Err(anyhow::anyhow!("it ended with {status}"))),
            None => probe().await.map(Ok),
        });
        outcome.await.flatten().with_context(|| format!("the process did not become ready\n{}", self.log_tail()))
    }

    /// All output so far, over all starts.
    pub fn logs(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self) -> String {
        let logs = self.logs();
        let lines: Vec<&str> = logs.lines().collect();
        let tail = lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].join("\n");
        format!("--- end of the log of {} ---\n{tail}\n", self.command.get_program().display())
    }
}

fn spawn(command: &mut Command) -> Result<Child> {
    command
        .spawn()
        .with_context(|| format!("cannot run {}; is it installed and on PATH?", command.get_program().display()))
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.signal(self.drop_signal);
        _ = self.child.wait();
        if thread::panicking() {
            eprintln!("{}", self.log_tail());
        }
    }
}
