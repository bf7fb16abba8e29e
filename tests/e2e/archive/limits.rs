//! The limits on restoring that take a whole server to reach.

use anyhow::Context;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use warren_archive_format::{Encoder, Origin};
use warren_harness::Method;
use warren_meta::Key;

use super::rights::restore;
use super::*;

/// The cluster's name and the objects of a new `root:app`.
async fn app(server: &Server) -> Result<(String, BTreeMap<String, Value>)> {
    let (app, files) = (workspace(&server.admin(), "app").await?, Files::new());
    settled(server).await?;
    let file = files.save("app", "");
    std::fs::write(&file, app.get("/archive").await?.expect(200)?.body)?;
    Ok((cluster_name(&app).await?, objects(&file)?))
}

/// An archive whose first objects are followed by so many spaces.
fn padded(top: &str, own: &BTreeMap<String, Value>, spaces: &[usize]) -> Vec<u8> {
    let mut encoder =
        Encoder::new(Origin { path: "root:app".into(), cluster: top.into(), created: "".into(), workspace: None });
    for (index, (key, object)) in own.iter().enumerate() {
        let padding = " ".repeat(spaces.get(index).copied().unwrap_or(0));
        encoder.object(&Key::decode(key).unwrap(), format!("{object}{padding}").as_bytes());
    }
    encoder.finish()
}

#[tokio::test]
async fn an_archive_must_fit_the_room_in_the_store() -> Result<()> {
    let server = capped(warren().flags(["--max-stored-bytes=3000000"])).await?;
    let (root, (top, own)) = (server.admin(), app(&server).await?);
    let answer = restore(&root, "copy", padded(&top, &own, &[3_000_000; 3])).await?;
    let (_, rest) = answer.split_once("unpacks to more than ").with_context(|| answer.clone())?;
    let room: usize = rest.split(' ').next().unwrap_or_default().parse()?;
    assert!(room < 3_000_000, "what is stored takes room: {answer}");
    root.get(&format!("{WORKSPACES}/copy")).await?.expect(404)?;

    // A line counts for some 300 bytes more than its key and its object.
    let unpadded: usize = own.iter().map(|(key, object)| key.len() + object.to_string().len() + 300).sum();
    let answer = restore(&root, "copy", padded(&top, &own, &[room - unpadded - 50_000])).await?;
    assert!(answer.starts_with(r#"{"restored":"#), "{answer}");
    Ok(())
}

#[tokio::test]
async fn one_restore_is_under_way_at_a_time() -> Result<()> {
    let server = capped(warren()).await?;
    let (root, (top, own)) = (server.admin(), app(&server).await?);
    let archive = padded(&top, &own, &[]);
    let headers = format!("Content-Length: {}\r\nConnection: close\r\n", archive.len());
    let mut first = BufReader::new(root.begin(Method::POST, "/archive?name=first", &headers).await?);
    // The answer starts once the restore has its turn, which it keeps while its archive is awaited.
    let mut said = String::new();
    first.read_line(&mut said).await?;
    assert!(said.starts_with("HTTP/1.1 200"), "{said}");
    for _ in 0..10 {
        let refused = root.request(Method::POST, "/archive?name=second").send().await?.expect(429)?;
        assert_eq!(refused.json()?["message"], "another restore is under way");
    }

    first.get_mut().write_all(&archive).await?;
    first.get_mut().flush().await?;
    while !said.contains(r#"{"restored":"#) {
        let read = first.read_line(&mut said).await.with_context(|| said.clone())?;
        ensure!(read > 0, "{said}");
    }
    let answer = restore(&root, "second", archive).await?;
    assert!(answer.starts_with(r#"{"restored":"#), "{answer}");
    Ok(())
}
