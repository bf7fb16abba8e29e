//! Each format, spelled out. Data that a release has written must open in every later one.

use etcd_client::{Txn as EtcdTxn, TxnOp};

use super::*;

const KEPT: &[u8] =
    b"\x01\x02\x00{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"metadata\":{\"name\":\"x\"},\"data\":\"kept\"}";
const COMPRESSED: &str =
    "02000028B52FFD20651D010060636F6C6F757822726564227D06002CC596063201519F0349A136150084037C9E1908";
/// These are entries for a cluster with that object, at the first revision of a file and at that of a new etcd.
const ENTRY: &str =
    "00FF01080809010065E50580010000001E000A636F6E6669676D6170730210A56D6EF2649C2FE880B8DAD22E07C0130101384CD996";
const ENTRY_ON_ETCD: &str =
    "00FF02080809010065E50580020000001E000A636F6E6669676D6170730210A56D6EF2649C2FE880B8DAD22E07C0130101D9A6FB59";

#[tokio::test]
async fn a_file_of_format_1_migrates() {
    let place = TestBackend::embedded().await;
    let schema = "PRAGMA application_id = 1467118190; PRAGMA journal_mode = WAL;
        CREATE TABLE head(format INTEGER NOT NULL, base INTEGER NOT NULL, revision INTEGER NOT NULL);
        CREATE TABLE objects(version INTEGER PRIMARY KEY, key TEXT NOT NULL, value BLOB NOT NULL, crc INTEGER NOT NULL);
        INSERT INTO head VALUES(1, 1280, 5);";
    place.file().execute_batch(schema).unwrap();
    place.file().execute("INSERT INTO objects VALUES(1666, 'a/configmaps/n/x', ?, 1906160652)", [KEPT]).unwrap();

    for is_migrated in [false, true] {
        let store = place.open_with(wakeful()).await;
        let state = store.snapshot();
        assert_eq!(state.is_awake(&name("a")), !is_migrated);
        assert_eq!(
            streamed(&store, &state, &cluster("a")).await.unwrap(),
            [("a/configmaps/n/x".into(), 1666, "kept".into())]
        );
        assert_eq!(state.version(), 1280 + 5 * 128 + 127);
        settle(&store).await;
        store.close().await;
    }
}

/// Sends a batch as a replica of format 1 does, and returns its revision.
async fn batch_of_format_1(place: &TestBackend, change: TxnOp) -> u64 {
    let batch = EtcdTxn::new().and_then([change, TxnOp::put("/test/head", "", None)]);
    place.client().await.txn(batch).await.unwrap().header().unwrap().revision() as u64
}

#[tokio::test]
async fn a_prefix_of_format_1_migrates_and_misses_no_late_batch() {
    let place = TestBackend::etcd().await;
    place.client().await.put("/test/format", r#"{"version":1,"base":1280}"#, None).await.unwrap();
    let create = async |cluster: &str| {
        let key = format!("{cluster}/configmaps/n/x");
        let revision = batch_of_format_1(&place, TxnOp::put(format!("/test/objects/{key}"), KEPT, None)).await;
        (key, 1280 + revision * 128 + 2, "kept".to_owned())
    };
    let mut expected = vec![create("a").await, create("b").await];
    // Checks what a start finds, and returns how many clusters it had to read.
    let start = async |expected: &[(String, u64, String)]| {
        let store = place.open_with(wakeful()).await;
        let state = store.snapshot();
        assert_eq!(streamed(&store, &state, &Scope::everywhere(&CONFIG_MAPS)).await.unwrap(), expected);
        let read = state.clusters().filter(|cluster| state.is_awake(cluster)).count();
        (store, read)
    };

    // The first start is cut short before its checkpoint.
    start(&expected).await.0.close().await;
    let format = place.client().await.get("/test/format", None).await.unwrap();
    assert_eq!(format.kvs()[0].value_str().unwrap(), r#"{"version":2,"base":1280}"#);
    let (running, read) = start(&expected).await;
    assert_eq!(read, 2);
    settle(&running).await;
    assert_eq!(start(&expected).await.1, 0);

    // A replica that runs marks the late batch's cluster with its next checkpoint, of whichever cluster that is.
    expected.push(create("c").await);
    let version = running.barrier().await.unwrap().version();
    running.checkpoint(vec![(name("a"), Checkpoint { version, ..Checkpoint::default() })]).await.unwrap();
    running.close().await;
    assert_eq!(start(&expected).await.1, 1);

    // Without one, the next start reads everything.
    batch_of_format_1(&place, TxnOp::delete("/test/objects/a/configmaps/n/x", None)).await;
    let (running, read) = start(&expected[1..]).await;
    assert_eq!(read, 2);
    settle(&running).await;
    assert_eq!(start(&expected[1..]).await.1, 0);
}

#[tokio::test]
async fn a_file_of_format_2_opens() {
    let place = TestBackend::embedded().await;
    let file = "PRAGMA application_id = 1467118190; PRAGMA journal_mode = WAL;
        CREATE TABLE head(format INTEGER NOT NULL, base INTEGER NOT NULL, revision INTEGER NOT NULL);
        CREATE TABLE objects(version INTEGER PRIMARY KEY, key TEXT NOT NULL, value BLOB NOT NULL, crc INTEGER NOT NULL);
        CREATE TABLE places(collection INTEGER, version INTEGER, PRIMARY KEY(collection, version)) WITHOUT ROWID;
        CREATE TABLE directory(name TEXT PRIMARY KEY, entry BLOB NOT NULL) WITHOUT ROWID;
        CREATE TABLE unsettled(cluster TEXT PRIMARY KEY) WITHOUT ROWID;
        INSERT INTO head VALUES(2, 0, 0);
        INSERT INTO places VALUES(4644417185602645324, 128);";
    place.file().execute_batch(file).unwrap();
    place
        .file()
        .execute("INSERT INTO objects VALUES(128, 'a/configmaps/n/x', unhex(?), 3234467299)", [COMPRESSED])
        .unwrap();
    place.file().execute("INSERT INTO directory VALUES('a', unhex(?))", [ENTRY]).unwrap();

    let store = place.open_with(wakeful()).await;
    let state = store.snapshot();
    assert!(!state.is_awake(&name("a")) && state.has_term(&name("a"), SharedTerm::new(&["red"])));
    assert_eq!(state.checkpoint(&name("a")), Some(Checkpoint { version: 255, due: Some(7), rules: 8, offers: 9 }));
    assert_eq!(describe(&get(&store, "a/n/x").await.unwrap()), ("a/configmaps/n/x".into(), 128, "red".into()));
}

#[tokio::test]
async fn a_prefix_of_format_2_opens() {
    let place = TestBackend::etcd().await;
    let bytes = |text: &str| hex::decode(text).unwrap();
    let puts = [
        TxnOp::put("/test/format", r#"{"version":2,"base":0}"#, None),
        TxnOp::put("/test/head", "2", None),
        TxnOp::put("/test/head-2", "", None),
        TxnOp::put("/test/objects/a/configmaps/n/x", bytes(COMPRESSED), None),
        TxnOp::put("/test/objects/b/configmaps/n/x", bytes(COMPRESSED), None),
        TxnOp::put("/test/directory/a", bytes(ENTRY_ON_ETCD), None),
        TxnOp::put("/test/unsettled/b", "", None),
    ];
    place.client().await.txn(EtcdTxn::new().and_then(puts)).await.unwrap();

    let store = place.open_with(wakeful()).await;
    assert_eq!(["a", "b"].map(|cluster| store.snapshot().is_awake(&name(cluster))), [false, true]);
    assert_eq!(describe(&get(&store, "a/n/x").await.unwrap()), ("a/configmaps/n/x".into(), 256, "red".into()));
}
