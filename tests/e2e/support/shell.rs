//! Shell scripts with the real kubectl and Warren's plugins, and the README's walk-through.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tokio::process::Command;
use warren_harness::{Client, PATIENCE, Server};

use super::{WARREN, WORKSPACES};

const README: &str = include_str!("../../../README.md");

/// `kubectl wait` gives up at once on a new CRD, whose conditions are null.
const ESTABLISHED: &str = r#"established() { until kubectl wait --for condition=Established "$@"; do :; done; }"#;

/// Runs a script in a directory that looks like a checkout after `make run`. Returns both streams as one.
pub async fn shell(root_directory: &Path, script: &str) -> Result<String> {
    let home = TempDir::new()?;
    let plugins = home.path().join("target/release");
    fs::create_dir_all(&plugins)?;
    let names = ["warren", "kubectl-ws", "kubectl-kcp", "kubectl-create-workspace"];
    for name in names.into_iter().chain(["kubectl_complete-ws", "kubectl_complete-kcp"]) {
        symlink(WARREN, plugins.join(name))?;
    }
    symlink(root_directory, home.path().join(".kcp"))?;
    for folder in ["config", "tests"] {
        symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder), home.path().join(folder))?;
    }
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", &format!("exec 2>&1\n{ESTABLISHED}\n{script}")])
        .current_dir(home.path())
        .env("HOME", home.path());
    let output = tokio::time::timeout(2 * PATIENCE, bash.kill_on_drop(true).output()).await??;
    let text = String::from_utf8(output.stdout)?;
    ensure!(output.status.success(), "the script failed:\n{text}");
    Ok(text)
}

/// With runs of blanks as one.
fn lines(output: &str) -> Vec<String> {
    output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// Runs a script as the admin, and checks that lines start with each of `expected`, in order.
pub async fn expect_on(server: &Server, script: &str, expected: &[&str]) -> Result<String> {
    let output =
        shell(server.root_directory(), &format!("{}\n{script}", walk_through().lines().next().unwrap())).await?;
    let mut rest = lines(&output).into_iter();
    for wanted in expected {
        ensure!(rest.any(|line| line.starts_with(wanted)), "{wanted:?} is missing, or out of order, in:\n{output}");
    }
    Ok(output)
}

fn walk_through() -> &'static str {
    README.split_once("```bash\n").unwrap().1.split_once("```").unwrap().0
}

/// `root_directory` has an admin.kubeconfig.
pub async fn check_walk_through(root_directory: &Path, admin: &Client) -> Result<()> {
    let output = shell(root_directory, walk_through()).await?;
    let count = |wanted: &str| lines(&output).iter().filter(|line| *line == wanted).count();
    for tenant in ["alice", "bob"] {
        let found = admin.get(&format!("{}/{tenant}", WORKSPACES)).await?.ok()?;
        assert_eq!(count(&format!("{} first", found["spec"]["cluster"].as_str().unwrap())), 1, "the watch:\n{output}");
        assert_eq!(count(&format!("{tenant} is kept out")), 1, "{output}");
    }
    assert_eq!(count("first 3 Ready"), 2, "{output}");
    assert_eq!(output.matches("Error from server (Forbidden)").count(), 2, "{output}");
    Ok(())
}
