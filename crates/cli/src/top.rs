//! `top`: the workspaces that use the most.

use anyhow::Result;
use clap::Args;
use serde_json::Value;
use warren_meta::Object;

use crate::print::table;
use crate::session::{Connection, WorkspaceFlag};

const SORT_KEYS: [&str; 9] =
    ["cpu", "requests", "refusals", "watches", "objects", "bytes", "memory", "controllers", "written"];
const HEADER: [&str; 10] = [
    "WORKSPACE",
    "CPU",
    "REQUESTS/S",
    "REFUSALS/S",
    "WATCHES",
    "OBJECTS",
    "BYTES",
    "MEMORY",
    "CONTROLLERS",
    "WRITTEN/S",
];

#[derive(Debug, Args)]
pub struct Top {
    /// The column to sort by
    #[arg(long, value_name = "COLUMN", default_value = "cpu")]
    #[arg(value_parser = SORT_KEYS)]
    sort_by: String,
    /// How many workspaces to show
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    target: WorkspaceFlag,
    #[command(flatten)]
    connection: Connection,
}

impl Top {
    pub async fn run(self) -> Result<()> {
        let session = self.connection.open()?;
        let path = format!("usage?sortBy={}&limit={}", self.sort_by, self.limit);
        let usage = session.connect().await?.get(&session.locate(&self.target)?.path, &path).await?;
        let header = HEADER.map(String::from);
        table(&Vec::from_iter([header].into_iter().chain(usage["items"].items().iter().map(row))))
    }
}

fn row(usage: &Value) -> [String; HEADER.len()] {
    let number = |field: &str| usage[field].as_f64().unwrap_or_default();
    let millicores = |field: &str| format!("{:.0}m", 1000.0 * number(field));
    let kibibytes = |field: &str| format!("{:.0}Ki", (number(field) / 1024.0).ceil());
    [
        usage["workspace"].text().into(),
        millicores("cpu"),
        format!("{:.1}", number("requests")),
        format!("{:.1}", number("refusals")),
        usage["watches"].to_string(),
        usage["objects"].to_string(),
        kibibytes("bytes"),
        kibibytes("memory"),
        millicores("controllerCpu"),
        kibibytes("written"),
    ]
}
