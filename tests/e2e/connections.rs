//! Kubeconfigs, proxies, certificates and ID tokens, with kubectl and kube-apiserver as the judges.

mod certificates;
mod chains;
mod id_tokens;
mod issuers;
mod kubeconfigs;
mod shards;
mod webhooks;

use std::fs;
use std::ops::Range;

use crate::support::{setting, source};

/// `SEED` chooses other generated cases, and `GENERATED` how many.
fn seeds(count: u64) -> Range<u64> {
    let first = setting("SEED").unwrap_or(0);
    first..first + setting("GENERATED").unwrap_or(count)
}

/// A case that differs from Kubernetes on purpose names the reason.
fn assert_listed(difference: &str) {
    let page = fs::read_to_string(source("../../docs/compatibility.md")).unwrap();
    assert!(page.contains(&format!("| `{difference}` |")), "docs/compatibility.md does not list `{difference}`");
}
