//! Shows in a LogicalClusterMigration's status what the receipts of the two shards say.

use warren_catalog::{LogicalCluster, MIGRATIONS, Migration, Move, Receipt, Step};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Scope, Snapshot};

use crate::conditions::{Problem, problem, report};
use crate::controller::{Changed, Controller, Next};

pub(crate) struct MigrationStatus;

impl Controller for MigrationStatus {
    fn name(&self) -> &'static str {
        "logicalclustermigration"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        let is_migration = |key: &Key| key.resource.is(&MIGRATIONS);
        let is_news = || {
            Receipt::presence_of(key).is_some()
                || Receipt::subject(key).is_some_and(|about| about.resource == LOGICAL_CLUSTERS || is_migration(&about))
        };
        if is_migration(key) {
            wake(key);
        } else if let Some(all) = is_news().then(|| Migration::resource(state)).flatten() {
            let all = Scope::everywhere(&all);
            state.scan(&all, None).filter(|each| Migration::of(each).is_pending).for_each(|each| wake(each.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key).filter(|record| Migration::of(record).is_pending) else {
            return Ok(Next::Done);
        };
        let (migration, mut object) = (Migration::of(record), record.value());
        let furthest = migration.cluster.as_ref().and_then(|cluster| {
            let receipts = Receipt::about(plan.state, &LogicalCluster::key(cluster));
            let moves = receipts.iter().filter_map(|receipt| Move::of(receipt));
            moves.filter(|each| migration.asks_for(cluster, each)).max_by_key(|each| each.step)
        });
        let (phase, unfinished) = match furthest {
            Some(furthest) => {
                object.set(&["status", "originShard"], furthest.from.as_str());
                progress(furthest)
            }
            None => before_start(plan.state, &migration),
        };
        object.set(&["status", "phase"], phase);
        report(&mut object, "Completed", unfinished.as_ref(), &plan.time);
        plan.update(record, object).map(|()| Next::Done)
    }
}

fn progress(Move { step, from, to, why, .. }: Move) -> (&'static str, Option<Problem>) {
    let (phase, shard) = match step {
        Step::Freezing => ("Preparing", from),
        Step::Frozen | Step::Copying => ("Migrating", to),
        Step::Copied | Step::Releasing => ("OriginCleanup", from),
        Step::Released => ("DestinationFinalize", to),
        Step::Done => return ("Completed", None),
        Step::Abandoned | Step::Cancelled => {
            let why = why.as_deref().unwrap_or("it was cancelled");
            return ("Failed", Some(problem("Cancelled", format_args!("The workspace stays on {from}: {why}"))));
        }
    };
    (phase, Some(problem("InProgress", format_args!("Waiting for the shard {shard}"))))
}

fn before_start(state: &Snapshot, migration: &Migration) -> (&'static str, Option<Problem>) {
    let refusal = Receipt::about(state, &migration.key).into_iter().find(|receipt| receipt.uid == migration.uid);
    let (phase, why) = match refusal {
        Some(refusal) => ("Failed", problem("Refused", refusal.says.text())),
        None if migration.cluster.is_none() => (
            "Failed",
            problem("Refused", "spec.logicalCluster must be a cluster's name, as in a Workspace's spec.cluster"),
        ),
        None if state.get(&Receipt::presence_key(&migration.destination)).is_none() => {
            let why = format!("No shard named {:?} has joined the cache server", migration.destination);
            ("Preparing", problem("DestinationNotFound", why))
        }
        None => {
            let why = "Waiting for the shard that holds the logical cluster; check its name, and that no other migration has it";
            ("Preparing", problem("WaitingForOrigin", why))
        }
    };
    (phase, Some(why))
}
