//! A restore in a store that fills up.

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use warren_harness::Method;

use super::*;

/// Writes until not even a small object fits.
async fn fill(neighbour: &Client) -> Result<()> {
    let write = async |_| {
        for bytes in [500_000, 20_000, 0] {
            let mut object = sized("", bytes);
            object["metadata"] = json!({"generateName": "filler-"});
            loop {
                let answer = neighbour.post(CONFIG_MAPS, &object).await?;
                if answer.status != 201 {
                    answer.expect(507)?;
                    break;
                }
            }
        }
        anyhow::Ok(())
    };
    try_join_all((0..4).map(write)).await.map(drop)
}

#[tokio::test]
async fn a_neighbour_cannot_take_the_room_of_a_restore() -> Result<()> {
    let mut server = warren().flags(["--max-stored-bytes=13000000"]).start().await?;
    let root = server.admin();
    let (app, neighbour) = (workspace(&root, "app").await?, workspace(&root, "neighbour").await?);
    let create = async |number| app.post(CONFIG_MAPS, &sized(&format!("m{number}"), 1000)).await?.ok().map(drop);
    stream::iter(0..4000).map(create).buffer_unordered(32).try_collect::<()>().await?;
    let archive = app.get("/archive").await?.expect(200)?.body;
    app.delete(&format!("{CONFIG_MAPS}/m0")).await?.ok()?;

    let mut answer = root.request(Method::POST, "/archive?name=app&replace=true").body("", archive).stream().await?;
    answer.until(|line| line["step"] == "staging").await?;
    fill(&neighbour).await?;
    let outcome = answer.until(|line| line["step"].is_null()).await?;
    assert!(outcome["restored"].is_object(), "{outcome}");
    app.get(&format!("{CONFIG_MAPS}/m0")).await?.ok()?;

    // The room is given back.
    fill(&neighbour).await?;
    assert!(neighbour.get(CONFIG_MAPS).await?.expect(200)?.body.len() > 5_000_000);
    server.restart().await?;
    server.admin().workspace("root:app").get(&format!("{CONFIG_MAPS}/m0")).await?.ok().map(drop)
}

#[tokio::test]
async fn a_full_store_starts_and_finishes_a_restore() -> Result<()> {
    let mut server = warren().start().await?;
    let (root, org) = (server.admin(), workspace(&server.admin(), "org").await?);
    // Closing so many takes several transactions, each of which adds to the store.
    let create = async |number| workspace(&org, &format!("w{number}")).await.map(drop);
    stream::iter(0..400).map(create).buffer_unordered(16).try_collect::<()>().await?;
    let archive = org.get("/archive").await?.expect(200)?.body;

    // While the old tree is being closed, nothing is published yet. The start opens it again.
    let request = root.request(Method::POST, "/archive?name=org&replace=true").body("", archive.clone());
    request.stream().await?.until(|line| line["step"] == "closing").await?;
    server.restart().await?;
    let root = server.admin();
    for number in 0..400 {
        root.workspace(&format!("root:org:w{number}")).get(CONFIG_MAPS).await?.ok()?;
    }

    let mut answer = root.request(Method::POST, "/archive?name=twin").body("", archive).stream().await?;
    answer.until(|line| line["step"] == "closing").await?;
    server.process.kill();
    // The longer URL is another thing that the start has to write.
    let url = format!("--shard-virtual-workspace-url=https://{}.example.com", "views".repeat(10));
    server.process.command.args(["--max-stored-bytes=1000000", &url]);
    server.restart().await?;
    let twin = server.admin().workspace("root:twin");
    assert_eq!(names(&twin.get(WORKSPACES).await?.ok()?).len(), 400);
    twin.workspace("root:twin:w399").get(CONFIG_MAPS).await?.ok().map(drop)
}
