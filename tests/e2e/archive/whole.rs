//! An archive is one moment, and is restored whole or not at all.

use std::cell::Cell;

use futures_util::{StreamExt, TryStreamExt, stream};
use warren_harness::Method;

use super::*;
use crate::shards::pair::Credentials;

/// `WORKSPACES=1000 OBJECTS=100000` is the full size.
#[tokio::test]
async fn everything_backed_up_under_writes_is_equal_on_the_other_backend() -> Result<()> {
    let (tenants, count) = (setting("WORKSPACES").unwrap_or(20), setting("OBJECTS").unwrap_or(1000));
    // With one authority and one URL, the controllers have nothing to change.
    let (shared, files) = (Credentials::new()?, Files::new());
    let mut source = shared.shard().start().await?;
    let (root, [first, second]) = (source.admin(), ["first", "second"].map(|name| files.save(name, "")));
    export_widgets(&root).await?;
    let tenant = |number: u64| root.workspace(&format!("root:t{}", number % tenants));
    let join = async |number| bind(&workspace(&root, &format!("t{number}")).await?, "root", "widgets").await;
    stream::iter(0..tenants).map(join).buffer_unordered(16).try_collect::<()>().await?;
    let create = async |number| tenant(number).post(WIDGETS, &widget(&format!("w{number}"), 1)).await?.ok().map(drop);
    stream::iter(0..count).map(create).buffer_unordered(64).try_collect::<()>().await?;
    settled(&source).await?;

    let written = Cell::new(0);
    let write = async {
        loop {
            let number = written.get();
            tenant(number).post(CONFIG_MAPS, &config_map(&format!("late-{number}"))).await?.ok()?;
            written.set(number + 1);
        }
    };
    let backup = async {
        until(&tenant(1), &format!("{CONFIG_MAPS}/late-1"), |_| true).await?;
        run(&source, &format!("backup root -o {first}")).await
    };
    tokio::select! { failed = write => return failed, done = backup => done? };
    let mut taken = objects(&first)?;
    let mut late =
        Vec::from_iter(taken.values().filter_map(|object| object.name().strip_prefix("late-")?.parse::<u64>().ok()));
    late.sort();
    assert!(late.len() >= 2 && late.iter().copied().eq(0..late.len() as u64), "not one moment: {late:?}");
    assert_eq!(taken.values().filter(|object| object["kind"] == "Widget").count() as u64, count);

    source.process.kill();
    let target = shared.shard().own_etcd().flags([format!("--secure-port={}", source.port())]).start().await?;
    run(&target, &format!("restore {first} root")).await?;
    settled(&target).await?;
    run(&target, &format!("backup root -o {second}")).await?;
    let mut restored = objects(&second)?;
    assert!(restored.keys().eq(taken.keys()));
    for (new, old) in restored.values_mut().zip(taken.values_mut()) {
        // It holds a resourceVersion.
        new.remove_annotation("warren.io/arrived-at");
        assert_eq!(new, old);
    }
    assert_eq!(served(&target.admin(), "root").await?.items().len() as u64, count);
    Ok(())
}

#[tokio::test]
async fn a_cut_archive_or_a_kill_leaves_the_old_tree_or_the_whole_new_one() -> Result<()> {
    let (mut server, files) = (warren().start().await?, Files::new());
    let tenant = organization(&server.admin()).await?;
    let create = async |number| tenant.post(CONFIG_MAPS, &config_map(&format!("m{number}"))).await?.ok().map(drop);
    stream::iter(0..1500).map(create).buffer_unordered(32).try_collect::<()>().await?;
    let archive = server.admin().workspace("root:org").get("/archive").await?.expect(200)?.body;
    let mark = async |server: &Server| {
        let tenant = server.admin().workspace("root:org:tenant");
        tenant.delete(&format!("{CONFIG_MAPS}/m0")).await?.ok()?;
        tenant.post(CONFIG_MAPS, &config_map("later")).await?.ok()
    };
    let content = async |server: &Server| {
        let list = server.admin().workspace("root:org:tenant").get(CONFIG_MAPS).await?.ok()?;
        anyhow::Ok((names(&list).len(), ["m0", "later"].map(|name| names(&list).contains(&name))))
    };
    let (old, new) = ((1501, [false, true]), (1501, [true, false]));
    mark(&server).await?;
    let send = async |server: &Server, body| {
        server.admin().request(Method::POST, "/archive?name=org&replace=true").body("", body).stream().await
    };

    let file = files.save("cut", "");
    std::fs::write(&file, &archive[..archive.len() - 9])?;
    assert!(refusal(&server, &format!("restore {file} root:org --replace")).await.contains("cut short"));
    send(&server, archive.slice(..archive.len() / 2)).await?.until(|line| line["code"] == 400).await?;
    assert_eq!(content(&server).await?, old);

    let mut outcomes = Vec::new();
    for step in ["staging", "closing", "removing", "restoring"] {
        send(&server, archive.clone()).await?.until(|line| line["step"] == step).await?;
        server.restart().await?;
        outcomes.push(content(&server).await?);
        if outcomes.last() == Some(&new) {
            mark(&server).await?;
        }
    }
    // The server may have got further than the line that was read.
    let (unpublished, published) = outcomes.split_at(2);
    assert!(unpublished.iter().all(|one| [old, new].contains(one)) && published == [new; 2], "{outcomes:?}");
    Ok(())
}
