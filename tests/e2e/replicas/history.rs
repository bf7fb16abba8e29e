//! Records what clients see while replicas and members of etcd fail, and checks that history.
//!
//! Each kind of fault happens once. `WARREN_HISTORY_MINUTES` repeats them for that long, at a lower rate of requests,
//! and `WARREN_HISTORY_SEED` chooses other faults and requests.

mod check;
mod traffic;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::{try_join, try_join_all};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tokio::time::{Instant, sleep};
use warren_harness::{Relay, Signal};

use self::check::{History, Op, Outcome};
use self::traffic::Traffic;
use super::{Fleet, until_readiness};

const CLIENTS: u64 = 5;
const WATCHERS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillReplica,
    PauseReplica,
    CutReplica,
    KillMember,
    PauseMember,
    CutMember,
    KillEtcd,
}

impl Fleet {
    async fn suffer(&mut self, fault: Fault, random: &mut StdRng, longest: u64) -> Result<()> {
        let (replica, lasts) = (random.random_range(0..3), Duration::from_millis(random.random_range(1500..longest)));
        let member = if random.random_bool(0.7) { self.etcd.leader().await? } else { random.random_range(0..3) };
        let members = &mut self.etcd.members;
        match fault {
            Fault::KillReplica => self.replicas[replica].process.kill(),
            Fault::PauseReplica => self.replicas[replica].process.signal(Signal::STOP)?,
            Fault::CutReplica => self.links[replica].iter().for_each(Relay::cut),
            Fault::KillMember => members[member].process.kill(),
            Fault::PauseMember => members[member].process.signal(Signal::STOP)?,
            Fault::CutMember => self.etcd.isolate(member),
            Fault::KillEtcd => members.iter_mut().for_each(|member| member.process.kill()),
        }
        // The fault's length, and no wait for anything.
        sleep(lasts).await;
        let members = &mut self.etcd.members;
        match fault {
            Fault::KillReplica => self.replicas[replica].restart().await?,
            Fault::PauseReplica => self.replicas[replica].process.signal(Signal::CONT)?,
            Fault::CutReplica => self.links[replica].iter().for_each(Relay::heal),
            Fault::KillMember => members[member].process.restart()?,
            Fault::PauseMember => members[member].process.signal(Signal::CONT)?,
            Fault::CutMember => self.etcd.heal(),
            Fault::KillEtcd => members.iter_mut().try_for_each(|member| member.process.restart())?,
        }
        self.etcd.ready().await?;
        try_join_all(self.clients().iter().map(|client| until_readiness(client, 200))).await.map(drop)
    }
}

#[tokio::test]
async fn the_history_is_linearizable_and_every_watch_is_whole() -> Result<()> {
    use Fault::*;
    let (minutes, seed) = (
        crate::support::setting("WARREN_HISTORY_MINUTES"),
        crate::support::setting("WARREN_HISTORY_SEED").unwrap_or(1),
    );
    let (pause, longest_fault) = if minutes.is_some() { (300, 12_000) } else { (30, 2500) };

    let mut fleet = Fleet::start(&["--etcd-compaction-interval=1s", "--leader-election-lease-duration=5s"]).await?;
    // Root never sleeps.
    crate::support::workspace(&fleet.clients()[0], "history").await?;
    let clients = fleet.clients().iter().map(|client| client.workspace("root:history")).collect();
    let traffic = Traffic::new(clients, WATCHERS).await?;
    let (is_done, mut suffered) = (Cell::new(false), BTreeMap::<Fault, usize>::new());
    let faults = async {
        let (mut random, end) =
            (StdRng::seed_from_u64(seed), Instant::now() + Duration::from_mins(minutes.unwrap_or(0)));
        let mut faults = [KillReplica, PauseReplica, CutReplica, KillMember, PauseMember, CutMember, KillEtcd];
        while !is_done.get() {
            faults.shuffle(&mut random);
            for fault in faults {
                fleet.suffer(fault, &mut random, longest_fault).await.with_context(|| format!("{fault:?}"))?;
                // So that some replica always has the history that a watcher needs.
                traffic.await_watchers().await.with_context(|| format!("after {fault:?}"))?;
                // Some calm traffic too.
                sleep(Duration::from_millis(10 * pause)).await;
                *suffered.entry(fault).or_default() += 1;
            }
            is_done.set(Instant::now() >= end);
        }
        Ok(())
    };
    let clients =
        (0..CLIENTS).map(|client| traffic.work(seed * CLIENTS + client, Duration::from_millis(pause), &is_done));
    let run = async {
        try_join(faults, try_join_all(clients)).await?;
        traffic.await_watchers().await
    };
    let last = tokio::select! {
        last = run => last?,
        broken = try_join_all((0..WATCHERS).map(|watcher| traffic.watch(watcher))) => return broken.map(drop),
    };
    drop(fleet);

    let resumptions = traffic.resumptions();
    let history = traffic.into_history(last);
    let count = |wanted: fn(&Op) -> bool| history.entries.iter().filter(|entry| wanted(&entry.op)).count();
    let done = count(|op| matches!(op, Op::Write { outcome: Outcome::Done, .. }));
    let unknown = count(|op| matches!(op, Op::Write { outcome: Outcome::Unknown, .. }));
    println!("seed {seed}; faults: {suffered:?}");
    println!("{} operations, with {done} acknowledged writes and {unknown} of unknown outcome", history.entries.len());
    println!("{} events in each of {WATCHERS} watches, resumed {resumptions} times", history.watches[0].len());
    assert!(done >= 20 && resumptions >= 10, "too little happened");
    history.check()?;
    planted_faults_are_caught(&history);
    Ok(())
}

fn planted_faults_are_caught(history: &History) {
    let caught = |plant: fn(&mut History), complaint: &str| {
        let mut history = history.clone();
        plant(&mut history);
        let error = history.check().expect_err(complaint).to_string();
        assert!(error.contains(complaint), "{error}");
    };
    // A read, once all is over, from a replica that is one write behind.
    let stale_read = |history: &mut History| {
        let (last, mut entry) = (*history.watches[0].last().unwrap(), history.entries[0].clone());
        let acknowledged =
            |op: &Op| matches!(op, Op::Write { key, to, outcome: Outcome::Done, .. } if *key == last.key && *to != 0);
        let mut writes = history.entries.iter().filter(|entry| acknowledged(&entry.op));
        let Op::Write { to: overwritten, .. } = writes.next().unwrap().op else { unreachable!() };
        (entry.called, entry.returned) = (i64::MAX - 2, i64::MAX - 1);
        entry.op = Op::Get { key: last.key, found: overwritten };
        history.entries.push(entry);
    };
    caught(stale_read, "not linearizable");
    caught(|history| history.watches[1].swap(3, 4), "out of order");
    caught(|history| history.watches[1][4] = history.watches[1][3], "out of order");
    caught(|history| _ = history.watches[2].remove(5), "differs from the first");
    caught(|history| history.watches.iter_mut().for_each(|watch| _ = watch.remove(0)), "does not follow");
    caught(|history| history.watches.iter_mut().for_each(|watch| watch.truncate(5)), "is in no watch");
}
