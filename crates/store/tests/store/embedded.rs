use rusqlite::Connection;
use warren_store::OpenError;

use super::*;

async fn refusal(place: &TestBackend) -> OpenError {
    Store::open(place.backend(), Options::default()).await.err().expect("it must not open")
}

fn file(place: &TestBackend) -> std::path::PathBuf {
    let Backend::Embedded(path) = place.backend() else { unreachable!() };
    path
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_refused_and_left_alone() {
    let place = TestBackend::embedded().await;
    Connection::open(file(&place)).unwrap().execute_batch("CREATE TABLE theirs(x)").unwrap();
    let before = std::fs::read(file(&place)).unwrap();
    assert!(matches!(refusal(&place).await, OpenError::Foreign));
    assert_eq!(std::fs::read(file(&place)).unwrap(), before);

    std::fs::write(file(&place), "not a database, but long enough to be taken for the start of one").unwrap();
    assert_eq!(refusal(&place).await.to_string(), "file is not a database");
}

#[tokio::test]
async fn a_newer_format_or_a_damaged_value_is_refused_by_name() {
    let place = TestBackend::embedded().await;
    let store = place.open().await;
    put(&store, "a/n/x", "x").await;
    store.close().await;
    let edit = |statement| Connection::open(file(&place)).unwrap().execute_batch(statement).unwrap();
    edit("UPDATE objects SET value = unhex(hex(value) || '00')");
    assert_eq!(refusal(&place).await.to_string(), r#"the stored value of "a/configmaps/n/x" is damaged"#);
    edit("UPDATE head SET format = 3");
    assert!(matches!(refusal(&place).await, OpenError::NewerFormat(3)));
}

#[tokio::test]
async fn the_file_shrinks_after_deletes() {
    let place = TestBackend::embedded().await;
    let store = place.open().await;
    for n in 0..40 {
        put(&store, &format!("a/n/{n}"), &noise(500_000)).await;
    }
    for n in 0..40 {
        delete(&store, &format!("a/n/{n}")).await;
    }
    for n in 0..600 {
        put(&store, "a/n/lease", &n.to_string()).await;
    }
    store.close().await;
    assert!(std::fs::metadata(file(&place)).unwrap().len() < 4_000_000);
}

#[tokio::test]
async fn what_a_snapshot_shows_has_been_published_to_watchers() {
    let place = TestBackend::embedded().await;
    let store = place.open().await;
    let after = store.snapshot().version();
    // They make a publication long, and the one under test is the last to be told.
    let _others = Vec::from_iter((0..2000).map(|_| store.changes(after)));
    let mut watch = store.watch(cluster("a"), after, []);
    for round in 0..20 {
        assert!(watch.ready().unwrap().is_empty());
        let name = format!("a/n/{round}");
        let commit = store.commit(txn(|txn| txn.create(draft(&name, "red"))));
        while store.snapshot().get(&key(&name)).unwrap().is_none() {
            std::thread::yield_now();
        }
        assert_eq!(watch.published().unwrap().len(), 1, "round {round}");
        commit.await.unwrap();
    }
}

#[tokio::test]
async fn the_pages_of_a_list_share_one_past_state() {
    let place = TestBackend::embedded().await;
    let store = place.open().await;
    let version = put(&store, "a/n/first", "x").await.version();
    let writes = (0..300).map(|n| store.commit(txn(|txn| txn.create(draft(&format!("a/n/{n}"), "x")))));
    futures_util::future::try_join_all(Vec::from_iter(writes)).await.unwrap();
    let first = store.rewind_for_pages(&cluster("a"), version).unwrap();
    delete(&store, "a/n/first").await;
    let second = store.rewind_for_pages(&cluster("a"), version).unwrap();
    assert!(Arc::ptr_eq(&first, &second));
    assert_eq!(contents(&second, &cluster("a")), [("a/configmaps/n/first".into(), version, "x".into())]);
}
