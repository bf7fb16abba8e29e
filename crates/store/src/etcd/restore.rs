//! Keeps resourceVersions from going backwards when etcd does.

use etcd_client::{Compare, CompareOp, PutOptions, Txn, TxnOp};

use super::members::Members;
use super::options::EtcdOptions;
use super::replica::Layout;
use crate::OpenError;
use crate::format::{Format, POSITIONS, revision_by_clock};

/// Versions are raised by at least this many revisions, in case the clock is wrong.
const LEAST_REVISIONS: u64 = 1_000_000_000;

/// Raises `base`, and returns the newest version before and after. Replicas that are running exit.
///
/// How far the lost history went is unknown, and the same snapshot may be restored twice. So versions continue from a
/// number that the clock gives, and which no earlier history can have reached.
pub async fn raise_versions(etcd: &EtcdOptions) -> Result<(u64, u64), OpenError> {
    let members = Members::connect(etcd).await?;
    let layout = &Layout::new(&etcd.prefix);
    loop {
        let found = members.ask(|mut kv| async move { kv.get(&*layout.format, None).await }).await?;
        let mark = found.kvs().first().ok_or(OpenError::Empty)?;
        let old = serde_json::from_slice::<Format>(mark.value()).map_err(|_| OpenError::Foreign)?.checked()?;
        let revision = found.header().map_or(0, |header| header.revision()) as u64;

        let by_clock = revision_by_clock().saturating_sub(revision) * POSITIONS;
        let new = Format { base: by_clock.max(old.base + LEAST_REVISIONS * POSITIONS), ..old };

        let is_unchanged = Compare::mod_revision(&*layout.format, CompareOp::Equal, mark.mod_revision());
        let mark = serde_json::to_vec(&new).expect("two numbers encode");
        let puts = [
            TxnOp::put(&*layout.format, mark, None),
            TxnOp::put(&*layout.sweep, "", Some(PutOptions::new().with_ignore_value())),
        ];
        if members.kv().txn(Txn::new().when([is_unchanged]).and_then(puts)).await?.succeeded() {
            return Ok((old.version_after(revision), new.version_after(revision)));
        }
    }
}
