//! Writes that lose a race, which the server runs again.

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;

use crate::support::{CONFIG_MAPS, config_map, warren, workspace};

#[tokio::test]
async fn each_of_many_racing_updates_stores_what_it_sent_and_is_warned_once() -> Result<()> {
    let server = warren().start().await?;
    let client = workspace(&server.admin(), "team").await?;
    client.post(CONFIG_MAPS, &config_map("contended")).await?.ok()?;
    let path = format!("{CONFIG_MAPS}/contended");
    let updates = (0..40).map(async |writer| {
        let object = json!({"metadata": {"name": "contended"}, "data": {"writer": writer.to_string()}, "typo": 1});
        client.put(&path, &object).await
    });
    for (writer, answer) in try_join_all(updates).await?.into_iter().enumerate() {
        let warnings = Vec::from_iter(answer.headers.get_all("warning"));
        assert_eq!(warnings, [r#"299 - "unknown field \"typo\"""#]);
        assert_eq!(answer.ok()?["data"], json!({"writer": writer.to_string()}));
    }
    Ok(())
}
