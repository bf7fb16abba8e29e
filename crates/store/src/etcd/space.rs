//! Keeps etcd below its quota, and brings it back from there.
//!
//! etcd's file holds the objects, the values that were replaced since it was last compacted, and whatever other prefixes
//! have. The objects get a ceiling, and the rest of the quota is the room for replaced values.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use etcd_client::{AlarmAction, AlarmOptions, AlarmType, CompactionOptions, Error};
use tokio::time::{sleep, timeout};
use warren_budget::{Charge, Tenant};

use super::options::{EtcdOptions, EtcdQuota};
use super::replica::Replica;
use crate::error::{describe, is_compacted};
use crate::hub::Hub;
use crate::replaced::InEtcd;
use crate::{Ceiling, metrics};

const INTERVAL: Duration = Duration::from_secs(1);
/// Other replicas have this long to see a change before it is compacted away.
const COMPACTION_LAG: Duration = Duration::from_secs(1);
/// Data counts as somebody else's once this many looks in a row have found it. etcd's figures lag behind a compaction.
const LOOKS_AT_FOREIGN_DATA: usize = 10;
/// etcd copies the pages that it changes, which have several of the largest objects. So much of the quota is left for
/// that, or a quarter of a small one.
const COPYING_BYTES: u64 = 32 << 20;
/// These are percentages of the rest. Objects may take the first, and with replaced values the second.
const OBJECTS_PERCENT: u64 = 75;
const USABLE_PERCENT: u64 = 90;

pub(super) struct Space {
    replica: Arc<Replica>,
    hub: Arc<Hub>,
    quota: EtcdQuota,
    may_compact: bool,
    /// The least that was in use since the last compaction. It is unknown at a start.
    least_in_use: Option<u64>,
    /// How much of what was in use the ledger could not explain, at each of the last looks.
    unexplained: VecDeque<u64>,
    /// The charges for replaced values, while a compaction is on its way.
    compacting: Vec<HashMap<Tenant, Charge>>,
    /// Whether etcd was defragmented since its alarm was raised.
    has_defragmented: bool,
}

impl Space {
    pub fn new(replica: Arc<Replica>, hub: Arc<Hub>, etcd: &EtcdOptions) -> Self {
        hub.ledger.lock().replaced_in_etcd = Some(InEtcd::new());
        Self {
            replica,
            hub,
            quota: etcd.quota.clone(),
            may_compact: !etcd.compaction_interval.is_zero(),
            least_in_use: None,
            unexplained: VecDeque::from([0; LOOKS_AT_FOREIGN_DATA]),
            compacting: Vec::new(),
            has_defragmented: false,
        }
    }

    pub async fn run(mut self) {
        loop {
            sleep(INTERVAL).await;
            self.tend().await;
        }
    }

    /// Takes one look at etcd, and acts on it.
    pub async fn tend(&mut self) {
        // The requests that fail tell of an outage.
        let mut member = self.replica.members.current().1.maintenance_client();
        let Ok(Ok(status)) = timeout(2 * INTERVAL, member.status()).await else { return };
        let in_use = status.raft_used_db_size() as u64;
        let revision = status.header().map_or(0, |header| header.revision());
        let is_full = status.errors().iter().any(|error| error.contains("NOSPACE"));
        metrics::etcd_space(status.db_size(), status.raft_used_db_size(), self.quota.get());
        let is_compaction_due = self.divide_quota(in_use, is_full);
        if self.may_compact
            && (is_compaction_due || is_full)
            && let Err(error) = self.compact(revision).await
        {
            tracing::warn!(error = describe(&error), "cannot compact etcd");
        }
        self.has_defragmented &= is_full;
        if is_full && let Err(error) = self.recover().await {
            tracing::warn!(error = describe(&error), "etcd has reached its quota, and cannot be brought back yet");
        }
    }

    fn part(&self, percent: u64) -> u64 {
        let quota = self.quota.get();
        (quota - COPYING_BYTES.min(quota / 4)) / 100 * percent
    }

    /// Gives the ledger its bounds. Returns whether replaced values take enough of their room to compact.
    fn divide_quota(&mut self, in_use: u64, is_full: bool) -> bool {
        let mut ledger = self.hub.ledger.lock();
        let stored = ledger.stored();
        let Some(replaced) = &mut ledger.replaced_in_etcd else { return false };
        let is_over_half = in_use > self.part(50);
        if !self.may_compact && self.least_in_use.is_some_and(|before| in_use < before || !is_over_half) {
            // The operator has compacted, or need not yet.
            replaced.take_charges();
        }
        self.unexplained.pop_front();
        self.unexplained.push_back(in_use.saturating_sub(stored + replaced.pool.held()));
        let foreign = self.unexplained.iter().copied().min().unwrap_or(0);
        replaced.usable = self.part(USABLE_PERCENT).saturating_sub(foreign);
        replaced.fit_beside(stored);

        let grown = self.least_in_use.map(|least| in_use.saturating_sub(least));
        let enough = (replaced.pool.capacity / 4).max(self.part(1));
        let is_due = replaced.pool.held() > enough || grown.map_or(is_over_half, |grown| grown > enough);
        // What a start finds may never have been compacted, so at the next look all of it counts as growth.
        let least = self.least_in_use.map_or(0, |least| least.min(in_use));
        self.least_in_use = Some(if self.may_compact { least } else { in_use });
        ledger.backend_ceiling = Some(Ceiling::Etcd(self.part(OBJECTS_PERCENT).saturating_sub(foreign)));
        ledger.is_etcd_full = is_full;
        is_due
    }

    async fn compact(&mut self, revision: i64) -> Result<(), Error> {
        self.compacting.extend(self.hub.ledger.lock().replaced_in_etcd.as_mut().map(InEtcd::take_charges));
        let revision = revision.max(self.replica.head.load(Ordering::Acquire) as i64);
        sleep(COMPACTION_LAG).await;
        match self.replica.members.kv().compact(revision, Some(CompactionOptions::new().with_physical())).await {
            Err(error) if !is_compacted(&error) => return Err(error),
            _ => {}
        }
        self.compacting.clear();
        self.least_in_use = Some(u64::MAX);
        Ok(())
    }

    /// etcd judges by the size of its file, which only defragmenting shrinks, and keeps its alarm until it is told.
    async fn recover(&mut self) -> Result<(), Error> {
        let quota = self.quota.get() as i64;
        let usable = quota / 100 * USABLE_PERCENT as i64;
        let is_first_try = !std::mem::replace(&mut self.has_defragmented, true);
        let mut has_room = true;
        for mut member in self.replica.members.all().map(|client| client.maintenance_client()) {
            // A member that is down raises the alarm again if it comes back full.
            let Ok(mut status) = member.status().await else { continue };
            // The member serves nothing meanwhile, so this is repeated only if it will help. Past its quota, some
            // releases of etcd refuse even deletes.
            let goal = if status.db_size() >= quota { quota - quota / 100 } else { usable };
            if status.db_size() > usable && (is_first_try || status.raft_used_db_size() < goal) {
                member.defragment().await?;
                status = member.status().await?;
            }
            has_room &= status.db_size() <= usable;
        }
        if !has_room {
            return Ok(());
        }
        let mut member = self.replica.members.current().1.maintenance_client();
        let alarms = member.alarm(AlarmAction::Get, AlarmType::Nospace, None).await?;
        for alarm in alarms.alarms().iter().filter(|alarm| alarm.alarm() == AlarmType::Nospace) {
            let mut options = AlarmOptions::new();
            options.with_member(alarm.member_id());
            member.alarm(AlarmAction::Deactivate, AlarmType::Nospace, Some(options)).await?;
        }
        tracing::info!("etcd has room again, and takes all writes");
        self.hub.ledger.lock().is_etcd_full = false;
        Ok(())
    }
}

/// Drops what etcd had one interval ago, as kube-apiserver does.
pub(super) async fn compact_periodically(replica: Arc<Replica>, interval: Duration) {
    loop {
        let revision = replica.head.load(Ordering::Acquire);
        sleep(interval).await;
        match replica.members.kv().compact(revision as i64, None).await {
            Err(error) if !is_compacted(&error) => tracing::warn!(error = describe(&error), "cannot compact etcd"),
            _ => {}
        }
    }
}
