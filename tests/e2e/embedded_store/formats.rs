//! What earlier releases have stored. The files are what the README's walk-through left. They are never made again: a
//! new format gets another beside them.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

use anyhow::Result;
use flate2::read::GzDecoder;
use warren_harness::Server;

use crate::support::{settled, source, warren, workspace};

const WIDGET: &str = "/apis/example.com/v1/namespaces/default/widgets/first";

/// Returns a stopped server whose data is the fixture.
async fn with_data(fixture: &str) -> Result<Server> {
    let mut server = warren().user("alice", &[]).start().await?;
    server.process.terminate().await?;
    let mut fixture = GzDecoder::new(File::open(source(fixture))?);
    std::io::copy(&mut fixture, &mut File::create(server.root_directory().join("warren.db"))?)?;
    Ok(server)
}

async fn is_whole(server: &Server) -> Result<()> {
    settled(server).await?;
    let alice = server.user("alice")?;
    let mut widget = alice.workspace("root:alice").get(WIDGET).await?.ok()?;
    assert_eq!((&widget["spec"]["size"], &widget["status"]["phase"]), (&3.into(), &"Ready".into()));
    widget["spec"]["size"] = 0.into();
    alice.workspace("root:alice").put(WIDGET, &widget).await?.expect(422)?;
    widget["spec"]["size"] = 4.into();
    alice.workspace("root:alice").put(WIDGET, &widget).await?.ok()?;
    alice.workspace("root:bob").get(WIDGET).await?.expect(403)?;
    server.admin().workspace("root:bob").get(WIDGET).await?.ok()?;
    workspace(&server.admin().workspace("root:alice"), "new").await.map(drop)
}

fn widget_versions(server: &Server) -> Result<BTreeMap<String, i64>> {
    let file = rusqlite::Connection::open(server.root_directory().join("warren.db"))?;
    let mut query = file.prepare("SELECT key, version FROM objects WHERE key LIKE '%/widgets.example.com:%'")?;
    Ok(query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
}

#[tokio::test]
async fn a_data_directory_of_format_1_opens_whole_however_often_its_start_is_killed() -> Result<()> {
    let mut server = with_data("fixtures/format-1.db.gz").await?;
    let before = widget_versions(&server)?;
    assert_eq!(before.len(), 2);
    // The kills fall before, into and after the migration.
    for milliseconds in (0..400).step_by(20) {
        server.process.restart()?;
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }
    server.restart().await?;
    settled(&server).await?;
    server.process.terminate().await?;
    assert_eq!(widget_versions(&server)?, before);
    server.restart().await?;
    is_whole(&server).await
}

/// It also fails if records are filed under other shared terms than in the file's directory, and the number of the
/// indexers has not been raised.
#[tokio::test]
async fn a_data_directory_of_format_2_opens_whole() -> Result<()> {
    let mut server = with_data("fixtures/format-2.db.gz").await?;
    server.restart().await?;
    is_whole(&server).await
}
