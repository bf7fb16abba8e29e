//! Whether a change is acceptable. It knows no routes.
//!
//! A write passes [`Admission::mutate`], then its kind's own validation, then [`Admission::validate`]. What must still
//! be true at the commit is not trusted to those: [`Admission::guard`] puts it into the transaction.

mod audit;
mod authentication;
mod cached;
mod certificates;
mod change;
mod claims;
mod containers;
mod conversion;
mod descendants;
mod dynamic;
mod endpoint;
mod gates;
mod limit_range;
mod logical_cluster;
mod metadata_map;
mod metrics;
mod operator;
pub mod quota;
mod read_ahead;
mod reserved;
mod selectors;
mod sharing;
mod spec;
mod terminators;
mod unsupported;
mod workspace;
mod workspace_type;

pub use audit::annotated;
pub use change::{Change, Operation};
pub use claims::relabel;
pub use conversion::Converter;
pub use dynamic::{MAX_WARNING_BYTES, MAX_WARNINGS_BYTES, type_warnings};
pub use reserved::is_reserved_group;
use serde_json::Value;
use warren_catalog::{Api, Limits};
use warren_meta::Result;
use warren_net::egress::Egress;
use warren_store::{Allowance, Loaded, Record, Snapshot, Term};

/// The store's indexer for this crate.
pub fn index(record: &Record, terms: &mut Vec<Term>) {
    quota::index(record, terms);
    descendants::index(record, terms);
    terminators::index(record, terms);
}

pub struct Admission {
    egress: Egress,
    /// The most objects in a workspace that has no limit of its own; 0 is none.
    max_objects: usize,
    /// The defaults of a workspace's other limits.
    limits: Limits,
    gates: gates::Gates,
}

impl Admission {
    pub fn new(egress: Egress, max_objects: usize) -> Self {
        Self { egress, max_objects, limits: Limits::default(), gates: gates::Gates::default() }
    }

    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn with_mounts(mut self, is_on: bool) -> Self {
        self.gates.mounts = is_on;
        self
    }

    pub fn with_migrations(mut self, is_on: bool) -> Self {
        self.gates.migrations = is_on;
        self
    }

    pub fn with_workspace_authentication(mut self, is_on: bool) -> Self {
        self.gates.workspace_authentication = is_on;
        self
    }

    pub fn with_cached_resources(mut self, is_on: bool) -> Self {
        self.gates.cached_resources = is_on;
        self
    }

    /// `new` is `None` for a delete. Returns whether the object needs to be normalized again.
    pub async fn mutate(
        &self,
        change: &Change<'_>,
        mut new: Option<&mut Value>,
        warnings: &mut Vec<String>,
    ) -> Result<bool> {
        containers::check(change, change.state, |_| ())?;
        if let Some(new) = new.as_deref_mut() {
            limit_range::mutate(change, new)?;
        }
        // Webhooks and policies come before the rest, so that what they set is judged as if the user had sent it.
        let mut is_changed = false;
        if let Some(source) = dynamic::mutating_source(change, new.as_deref())? {
            read_ahead::before_mutating(change, new.as_deref(), self.limits)?;
            is_changed = Box::pin(dynamic::mutate(&self.egress, change, source, new.as_deref_mut(), warnings)).await?;
        }
        if let Some(new) = new.filter(|_| change.is_of_stored_kind()) {
            reserved::mutate(change, new)?;
            workspace::mutate(change, new)?;
            certificates::mutate(change, new)?;
            claims::mutate(change, new)?;
        }
        Ok(is_changed)
    }

    pub async fn validate(&self, change: &Change<'_>, new: Option<&Value>, warnings: &mut Vec<String>) -> Result<()> {
        logical_cluster::validate(change, new)?;
        dynamic::check_lost_provider(change, new)?;
        if let Some(new) = new.filter(|_| change.is_of_stored_kind()) {
            reserved::validate(change, new)?;
            unsupported::validate(change)?;
            self.gates.validate(change, new)?;
            cached::validate(change, new)?;
            limit_range::validate(change, new)?;
            workspace::validate(change, new)?;
            operator::validate(change, new)?;
            workspace_type::validate(change, new)?;
            terminators::warn(change, new, warnings)?;
            sharing::validate(change, new)?;
            selectors::warn(change, new, warnings)?;
            dynamic::warn_of_unapplied(change, new, warnings)?;
            certificates::validate(change, new)?;
            authentication::validate(change, new, warnings)?;
            dynamic::check_access_to_params(change, new)?;
            warren_authz::escalation::check(change.state, change.user, change.key, new, change.old)?;
        }
        let Some(sources) = dynamic::validating_sources(change, new)? else { return Ok(()) };
        read_ahead::before_validating(change, self.limits)?;
        Box::pin(dynamic::validate(&self.egress, change, sources, new, warnings)).await
    }

    /// Makes a create depend on what will hold the object, and charges its quota. Call it again after a failed guard.
    #[expect(clippy::disallowed_types, reason = "admission adds conditions to the request's transaction")]
    pub fn guard(&self, change: &Change<'_>, state: &Snapshot, txn: &mut warren_store::Txn) -> Result<quota::Charges> {
        containers::check(change, state, |container| txn.guard(container))?;
        self.limit_growth(change, false, txn)?;
        let room = descendants::room(change, state, self.limits)?;
        quota::charge(change, state, self.max_objects, room, txn)
    }

    /// Holds a create or an update to the workspace's limit on bytes and its tenant's share. The operator has neither.
    #[expect(clippy::disallowed_types, reason = "admission adds conditions to the request's transaction")]
    pub fn limit_growth(&self, change: &Change<'_>, is_deleting: bool, txn: &mut warren_store::Txn) -> Loaded<()> {
        if warren_authz::is_operator(change.user) {
            return Ok(());
        }
        let cluster = &change.key.cluster;
        // Whoever holds a finalizer may have to note its progress before it lets go.
        txn.allowance = Allowance::Share { payer: cluster.clone(), headroom: is_deleting.into() };
        if let Some(max) = self.limits.of(change.state, cluster)?.bytes {
            txn.limit_bytes(cluster, max as u64);
        }
        Ok(())
    }

    pub fn converter<'a>(&'a self, api: &'a Api) -> Converter<'a> {
        Converter { egress: &self.egress, api }
    }
}
