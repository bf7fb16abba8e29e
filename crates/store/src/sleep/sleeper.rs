//! Chooses which clusters fall asleep: those that are idle, and more when memory is short.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};
use warren_budget::Tenant;
use warren_meta::ClusterName;

use crate::hub::Hub;
use crate::{Record, Snapshot};

const LONGEST_ROUND: Duration = Duration::from_secs(1);
const SHORTEST_ROUND: Duration = Duration::from_millis(5);
/// While more clusters than this are awake, small ones go after a short time, since loading them again costs little.
const MANY: usize = 8192;
const SMALL_BYTES: u64 = 1 << 20;
const SHORT_IDLE_TIME: Duration = Duration::from_secs(3);
/// Writers wait while clusters are put to sleep, so that goes in small steps.
const CLUSTERS_PER_STEP: usize = 64;

/// A cluster that is awake, and that nothing pins.
#[derive(Debug)]
pub(crate) struct Candidate {
    pub cluster: ClusterName,
    pub tenant: Tenant,
    pub bytes: u64,
    pub used_at: Instant,
}

pub(super) async fn run(hub: Arc<Hub>, idle_time: Duration) {
    let round = (idle_time / 4).clamp(SHORTEST_ROUND, LONGEST_ROUND);
    loop {
        sleep(SHORTEST_ROUND).await;
        let _ = timeout(round - SHORTEST_ROUND, hub.memory_is_short.notified()).await;
        let is_idle = |bytes: u64, awake: usize, idle: Duration| {
            idle >= idle_time || (awake > MANY && bytes <= SMALL_BYTES && idle >= SHORT_IDLE_TIME)
        };
        let idle = hub.ledger.lock().candidates(is_idle);
        for step in idle.chunks(CLUSTERS_PER_STEP) {
            put_to_sleep(&hub, step);
            tokio::task::yield_now().await;
        }
        make_room(&hub, 0);
    }
}

/// Puts clusters to sleep until so many more bytes fit. Returns whether it found any.
pub(super) fn make_room(hub: &Hub, bytes: u64) -> bool {
    let mut ledger = hub.ledger.lock();
    let excess = ledger.excess_of_awake(bytes);
    if excess == 0 {
        return false;
    }
    let candidates = ledger.candidates(|_, _, _| true);
    drop(ledger);
    let chosen = choose(candidates, excess);
    chosen.chunks(CLUSTERS_PER_STEP).for_each(|step| put_to_sleep(hub, step));
    !chosen.is_empty()
}

/// Returns clusters with so many bytes. Those of a tenant that has woken the most go first, and else the least
/// recently used.
fn choose(mut candidates: Vec<Candidate>, bytes: u64) -> Vec<Candidate> {
    let heaviest = heaviest(&candidates);
    let is_heaviest =
        |own: &Candidate| own.tenant.lineage().take(heaviest.len()).eq(heaviest.iter().map(String::as_str));
    candidates.sort_by_cached_key(|own| (!is_heaviest(own), own.used_at));
    let mut left = bytes;
    candidates.retain(|own| {
        let is_needed = left > 0;
        left = left.saturating_sub(own.bytes);
        is_needed
    });
    candidates
}

/// Returns the lineage of the deepest tenant whose several clusters take over half of the memory. It is empty if there
/// is none.
fn heaviest(candidates: &[Candidate]) -> Vec<String> {
    let half = candidates.iter().map(|own| own.bytes).sum::<u64>() / 2;
    let mut members = Vec::from_iter(candidates);
    let mut lineage = Vec::new();
    loop {
        let mut groups: HashMap<&str, Vec<&Candidate>> = HashMap::new();
        for member in members {
            if let Some(name) = member.tenant.lineage().nth(lineage.len()) {
                groups.entry(name).or_default().push(member);
            }
        }
        let is_heavy = |group: &[&Candidate]| group.len() > 1 && group.iter().map(|own| own.bytes).sum::<u64>() > half;
        let Some((name, group)) = groups.into_iter().find(|(_, group)| is_heavy(group)) else { return lineage };
        lineage.push(name.to_owned());
        members = group;
    }
}

fn put_to_sleep(hub: &Hub, chosen: &[Candidate]) {
    let mut amendment = hub.amend();
    let before = hub.snapshot();
    // Pins are taken under the lock that the amendment holds, so none can come between.
    let may_sleep = |own: &&Candidate| before.is_awake(&own.cluster) && !before.is_pinned(&own.cluster);
    let chosen = Vec::from_iter(chosen.iter().filter(may_sleep));
    chosen.iter().for_each(|own| amendment.state.put_to_sleep(&own.cluster));
    amendment.publish(chosen.iter().map(|own| &own.cluster));
    chosen.into_iter().for_each(|own| count_what_stays(hub, &before, own));
}

/// Records stay in memory while the history or an answer that is being read has them, and must still count.
fn count_what_stays(hub: &Hub, before: &Snapshot, Candidate { cluster, tenant, .. }: &Candidate) {
    let (Ok(content), (_, history)) = (before.open(cluster), hub.observe(|| ())) else { return };
    let is_still_read = |record: &&Arc<Record>| {
        let holders = Arc::strong_count(record).saturating_sub(content.references_to(record));
        holders > 0 && holders > usize::from(history.adopt(record))
    };
    let still_read = Vec::from_iter(content.content().filter(is_still_read));
    if !still_read.is_empty() {
        hub.ledger.lock().replaced.add_lingering(tenant, &still_read);
    }
}

#[cfg(test)]
mod tests {
    use warren_meta::WorkspacePath;

    use super::*;

    /// The first is the least recently used.
    fn chosen(awake: &[(&str, u64)], bytes: u64) -> Vec<String> {
        let start = Instant::now();
        let candidate = |((path, bytes), age): (&(&str, u64), u64)| Candidate {
            cluster: ClusterName::parse(&path.replace(':', "-")).unwrap(),
            tenant: Tenant::Workspace(WorkspacePath::parse(&format!("root:{path}")).unwrap()),
            bytes: *bytes,
            used_at: start + Duration::from_secs(age),
        };
        let candidates = awake.iter().zip(0..).map(candidate).collect();
        choose(candidates, bytes).into_iter().map(|own| own.cluster.to_string()).collect()
    }

    #[test]
    fn a_tenant_that_wakes_many_has_its_own_put_to_sleep_first() {
        let awake = [("quiet", 10), ("org:calm", 10), ("org:loud:a", 10), ("org:loud:b", 10), ("org:loud:c", 10)];
        assert_eq!(chosen(&awake, 15), ["org-loud-a", "org-loud-b"]);
        assert_eq!(chosen(&awake, 35), ["org-loud-a", "org-loud-b", "org-loud-c", "quiet"]);
    }

    #[test]
    fn one_large_cluster_in_use_stays_while_others_are_idle() {
        assert_eq!(chosen(&[("a", 10), ("b", 10), ("large", 100)], 15), ["a", "b"]);
    }
}
