//! Reads a whole prefix for a check, and removes what a check has found unreadable.

use etcd_client::{KvClient, Txn, TxnOp};
use tokio::sync::watch;

use super::load::{read_directory, read_marks};
use super::members::Members;
use super::options::EtcdOptions;
use super::pages::Pages;
use super::replica::{Layout, Replica};
use crate::check::Inspection;
use crate::format::Format;
use crate::{OpenError, Options};

/// It reads one revision, so it fails if a running server compacts etcd beyond that meanwhile.
pub(crate) async fn inspect(etcd: &EtcdOptions, options: &Options, discards: bool) -> Result<Inspection, OpenError> {
    let (members, layout) = (Members::connect(etcd).await?, Layout::new(&etcd.prefix));
    let get_format = |mut kv: KvClient| {
        let key = layout.format.clone();
        async move { kv.get(key, None).await }
    };
    let found = members.ask(get_format).await?;
    let mark = found.kvs().first().ok_or(OpenError::Empty)?;
    let format = serde_json::from_slice::<Format>(mark.value()).map_err(|_| OpenError::Foreign)?.checked()?;
    let revision = found.header().map_or(0, |header| header.revision());
    let replica = Replica::new(members, layout, format, options.clone(), watch::Sender::new(None));
    let layout = &replica.layout;

    let (mut inspection, mut removals, mut has_all_marks) = (Inspection::default(), Vec::new(), true);
    let mut pages = Pages::under(&replica, [layout.objects.clone()], false).at(revision);
    while let Some(page) = pages.next().await? {
        has_all_marks &= page.heads.has_all_marks;
        for stored in page.values.iter().filter(|stored| !layout.is_marker(stored.key())) {
            if !inspection.take(replica.decode(&layout.object_in(stored).ok_or(OpenError::Foreign)?, stored)) {
                removals.push(TxnOp::delete(stored.key(), None));
            }
        }
    }
    if has_all_marks {
        let rows = read_directory(&replica, revision).await?;
        inspection.compare(rows.into_iter().collect(), &read_marks(&replica, revision).await?);
    }
    if discards {
        // The marks go first, so that no cluster is left with an entry that counts what is gone.
        let marks = inspection.faulty_clusters().filter(|_| format.version == Format::NEW.version);
        for operation in
            Vec::from_iter(marks.map(|cluster| TxnOp::put(layout.mark(cluster), "", None))).into_iter().chain(removals)
        {
            replica.members.kv().txn(Txn::new().and_then([operation])).await?;
        }
    }
    Ok(inspection)
}
