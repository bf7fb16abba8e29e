//! Leases.

use k8s_openapi::api::coordination::v1::Lease;
use warren_meta::Object;

use super::rules::Rules;
use crate::check::Change;
use crate::table::{AGE, NAME, column};
use crate::wire::definitions::describe;

pub(super) static LEASE: Rules = Rules {
    namespaced: true,
    create_on_update: true,
    unconditional_update: false,
    qualified_finalizers: false,
    // Coordinated leader election is off, as in Kubernetes, which then drops its fields.
    prepare: |lease, _, _| lease.map_at(&["spec"]).retain(|field, _| field != "strategy" && field != "preferredHolder"),
    validate,
    columns: &[
        NAME,
        column("Holder", "Who holds the lease.", |lease| lease["spec"]["holderIdentity"].text().into()),
        AGE,
    ],
    ..Rules::new("coordination.k8s.io", "Lease", "leases", describe::<Lease>)
};

fn validate(change: &Change<'_>) {
    let spec = change.new.at("spec");
    if spec["leaseDurationSeconds"].as_i64().is_some_and(|seconds| seconds <= 0) {
        spec.at("leaseDurationSeconds").invalid("must be greater than 0");
    }
    spec.at("leaseTransitions").not_negative();
}
