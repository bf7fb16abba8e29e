//! The metric that shows when each certificate in use expires.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use parking_lot::Mutex;
use prometheus::{IntGaugeVec, register_int_gauge_vec};
use warren_net::Validity;

static EXPIRY: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    let name = "warren_certificate_expiration_timestamp_seconds";
    register_int_gauge_vec!(name, "When a certificate expires", &["file", "subject"]).expect("registered once")
});
/// The subjects that have a series, by file.
static SHOWN: Mutex<BTreeMap<String, Vec<String>>> = Mutex::new(BTreeMap::new());

/// Shows the certificates of `pem` in place of those that `file` had before.
pub(crate) fn report_expiry(file: &Path, pem: &str) {
    let file = file.display().to_string();
    let mut latest = BTreeMap::new();
    for Validity { subject, not_after, .. } in Validity::of_each(pem) {
        // A bundle may have an authority both before and after its renewal.
        let expiry = latest.entry(subject).or_insert(not_after);
        *expiry = not_after.max(*expiry);
    }
    let mut shown = SHOWN.lock();
    for (subject, expiry) in &latest {
        EXPIRY.with_label_values(&[&file, subject]).set(*expiry);
    }
    let before = shown.insert(file.clone(), latest.keys().cloned().collect()).unwrap_or_default();
    for gone in before.iter().filter(|subject| !latest.contains_key(*subject)) {
        let _ = EXPIRY.remove_label_values(&[&file, gone]);
    }
}
