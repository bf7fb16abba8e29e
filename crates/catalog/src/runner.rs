//! The provider that runs a workspace's Pods, and so answers for their logs and other streams.

use std::sync::Arc;

use warren_apis::workloads::agent::SERVE;
use warren_meta::well_known::resources::PODS;
use warren_store::{Loaded, Record, Snapshot};

use crate::claimed::accepting;
use crate::{Claim, Export};

impl Claim {
    /// Whether it names the verb `serve` on Pods. `*` does not stand for that one, or any provider that may do
    /// everything to Pods would get to see what is typed into them.
    pub fn serves_pods(&self) -> bool {
        self.resource.is(&PODS) && self.lists(SERVE)
    }
}

/// Returns the export whose claim to serve this Pod its workspace has accepted.
pub fn runner_of(state: &Snapshot, pod: &Record) -> Loaded<Option<Arc<Export>>> {
    for binding in accepting(state, pod.key())? {
        let Some(export) = binding.export(state)? else { continue };
        let asked = export.claims.iter().find(|asked| asked.resource == pod.key().resource && asked.serves_pods());
        let accepted = asked.and_then(|asked| binding.granted(asked, SERVE)).filter(|accepted| accepted.serves_pods());
        if accepted.is_some_and(|accepted| accepted.selects(pod.key(), |label| pod.label(label))) {
            return Ok(Some(export));
        }
    }
    Ok(None)
}
