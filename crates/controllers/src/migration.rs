//! Shows in a LogicalClusterMigration's status what the receipts of the two shards say.

use warren_apis::kcp::migration::{LogicalClusterMigration, MigrationPhase};
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::{LogicalCluster, MIGRATIONS, Migration, Move, MoveStep, Receipt};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{Key, Resource, Result};
use warren_store::{Record, SharedTerm, Term};

use crate::audience::Audience;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

/// Returns the term of the migrations that are neither finished nor being deleted.
fn pending_term(stored_as: &Resource) -> SharedTerm {
    SharedTerm::new(&["migration to report on", stored_as.as_str()])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let resource = &record.key().resource;
    if resource.is(&MIGRATIONS) && !record.is_mirror() && Migration::of(record).is_pending {
        terms.push(pending_term(resource).into());
    }
}

pub(crate) struct MigrationStatus;

impl Controller for MigrationStatus {
    fn name(&self) -> &'static str {
        "logicalclustermigration"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource.is(&MIGRATIONS) {
            return wakes.key(key);
        }
        let is_about_moves = |subject: Key| subject.resource == LOGICAL_CLUSTERS || subject.resource.is(&MIGRATIONS);
        if Receipt::presence_of(key).is_some() || Receipt::subject(key).is_some_and(is_about_moves) {
            let Some(migrations) = Migration::resource(cluster.across_clusters()) else { return };
            wakes.all(Audience::Shared(pending_term(&migrations)));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let mut object = edit::<LogicalClusterMigration>(record)?;
        let migration = Migration::of(record);
        if !migration.is_pending {
            return Ok(Next::Done);
        }
        let progress = match furthest_move(context.cluster, &migration) {
            Some(furthest) => {
                object.status.origin_shard = Some(furthest.from.to_string());
                progress_of(furthest)
            }
            None => before_start(context.cluster, &migration),
        };
        object.status.phase = Some(progress.phase);
        object.status.conditions.report(ConditionType::Completed, progress.unfinished.as_ref(), context.time());
        context.update(record, &object)?;
        Ok(Next::Done)
    }
}

struct Progress {
    phase: MigrationPhase,
    unfinished: Option<Problem>,
}

impl Progress {
    fn unfinished(phase: MigrationPhase, reason: Reason, why: &str) -> Self {
        Self { phase, unfinished: Some(Problem::new(reason, why)) }
    }
}

/// Returns what the shard that has come further says of the migration.
fn furthest_move(cluster: Cluster<'_>, migration: &Migration) -> Option<Move> {
    let moved = migration.cluster.as_ref()?;
    let receipts = Receipt::about(cluster.across_clusters(), &LogicalCluster::key(moved));
    let moves = receipts.iter().filter_map(|receipt| Move::of(receipt));
    moves.filter(|each| migration.asks_for(moved, each)).max_by_key(|each| each.step)
}

fn progress_of(Move { step, from, to, why, .. }: Move) -> Progress {
    let waiting =
        |phase, shard| Progress::unfinished(phase, Reason::InProgress, &format!("Waiting for the shard {shard}"));
    match step {
        MoveStep::Freezing => waiting(MigrationPhase::Preparing, from),
        MoveStep::Frozen | MoveStep::Copying => waiting(MigrationPhase::Migrating, to),
        MoveStep::Copied | MoveStep::Releasing => waiting(MigrationPhase::OriginCleanup, from),
        MoveStep::Released => waiting(MigrationPhase::DestinationFinalize, to),
        MoveStep::Done => Progress { phase: MigrationPhase::Completed, unfinished: None },
        MoveStep::Abandoned | MoveStep::Cancelled => {
            let why = format!("The workspace stays on {from}: {}", why.as_deref().unwrap_or("it was cancelled"));
            Progress::unfinished(MigrationPhase::Failed, Reason::Cancelled, &why)
        }
    }
}

fn before_start(cluster: Cluster<'_>, migration: &Migration) -> Progress {
    let state = cluster.across_clusters();
    if let Some(refusal) = Receipt::about(state, &migration.key).iter().find(|receipt| receipt.uid == migration.uid) {
        return Progress::unfinished(
            MigrationPhase::Failed,
            Reason::Refused,
            refusal.says.as_str().unwrap_or_default(),
        );
    }
    if migration.cluster.is_none() {
        let why = "spec.logicalCluster must be a cluster's name, as in a Workspace's spec.cluster";
        return Progress::unfinished(MigrationPhase::Failed, Reason::Refused, why);
    }
    if !Receipt::has_joined(state, &migration.destination) {
        let why = format!("No shard named {:?} has joined the cache server", migration.destination);
        return Progress::unfinished(MigrationPhase::Preparing, Reason::DestinationNotFound, &why);
    }
    let why =
        "Waiting for the shard that holds the logical cluster; check its name, and that no other migration has it";
    Progress::unfinished(MigrationPhase::Preparing, Reason::WaitingForOrigin, why)
}
