//! Takes a prefix from format 1 to format 2, while replicas of format 1 may still run.
//!
//! No object is rewritten, so no resourceVersion changes. The directory is made by the first checkpoint, and until then
//! each start reads all objects.
//!
//! A replica of format 1 exits when it sees the format's key change, and it answers no request before it has seen all
//! that came before the head which this puts. A batch that it sends all the same is applied like any other. That batch
//! puts the key of sweeps, which tells that its clusters lack their marks.

use etcd_client::{Compare, CompareOp, PutOptions, Txn, TxnOp};

use super::markers;
use super::replica::Replica;
use crate::OpenError;
use crate::format::Format;

pub(super) async fn upgrade(replica: &Replica, old: Format) -> Result<(), OpenError> {
    let layout = &replica.layout;
    let [old, new] = [old, replica.format].map(|format| serde_json::to_vec(&format).expect("two numbers encode"));
    let puts = [
        TxnOp::put(&*layout.format, new, None),
        TxnOp::put(&*layout.sweep, "", Some(PutOptions::new().with_ignore_value())),
        // A replica of format 1 that has missed all this to a compaction loads anew, and stops at this value.
        markers::put_first(layout),
    ];
    // A full etcd takes only puts that are nested. Whoever came between has done the same, or has raised the versions,
    // which the follower finds out.
    let is_unchanged = Compare::value(&*layout.format, CompareOp::Equal, old);
    let change = TxnOp::txn(Txn::new().when([is_unchanged]).and_then(puts));
    replica.members.kv().txn(Txn::new().and_then([change])).await?;
    tracing::info!("the data in etcd has format 2 now, so replicas of an earlier release stop");
    Ok(())
}
