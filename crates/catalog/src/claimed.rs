//! Which objects the accepted claims reach, and the labels that show it.

use std::collections::BTreeMap;
use std::sync::Arc;

use warren_meta::Key;
use warren_store::{Record, Snapshot};

use crate::claim::{CLAIMED, UNWATCHED, term};
use crate::{Binding, Export};

/// Returns the bindings that accept a claim on an object's resource.
fn accepting(state: &Snapshot, key: &Key) -> impl Iterator<Item = Arc<Binding>> {
    let bindings = state.lookup(term(&key.cluster, &key.resource));
    bindings.map(|record| Binding::of(record))
}

/// Returns the claim labels that an object with these other labels is to have.
pub fn claim_labels<'a>(
    state: &Snapshot,
    key: &Key,
    label: impl Fn(&str) -> Option<&'a str>,
) -> BTreeMap<String, String> {
    // Each export that reaches the object, and whether some binding keeps it from watching.
    let mut reaching: Vec<(Arc<Export>, bool)> = Vec::new();
    let mut value = None;
    let mut last: Option<Arc<Export>> = None;
    for binding in accepting(state, key) {
        let known = last.take().filter(|export| binding.is_to(export));
        last = known.or_else(|| binding.export(state));
        let Some(export) = &last else { continue };
        let Some(asked) = export.claims.iter().find(|asked| asked.resource == key.resource) else { continue };
        let mut accepted = binding.claims.iter().filter(|accepted| accepted.resource == key.resource);
        if accepted.any(|accepted| accepted.within(asked).selects(key, &label)) {
            // The value depends on the resource alone.
            value.get_or_insert_with(|| asked.label_value());
            let is_unwatched = binding.granted(asked, "watch").is_none();
            match reaching.last_mut().filter(|(same, _)| Arc::ptr_eq(same, export)) {
                Some((_, was_unwatched)) => *was_unwatched |= is_unwatched,
                None => reaching.push((Arc::clone(export), is_unwatched)),
            }
        }
    }
    let mut labels = BTreeMap::new();
    for (export, is_unwatched) in reaching {
        labels.insert([CLAIMED, &export.hash].concat(), value.clone().unwrap_or_default());
        if is_unwatched {
            labels.insert([UNWATCHED, &export.hash].concat(), "true".into());
        }
    }
    labels
}

/// Whether some binding accepts a claim on an object's resource.
pub fn is_claimed(state: &Snapshot, key: &Key) -> bool {
    state.lookup(term(&key.cluster, &key.resource)).next().is_some()
}

impl Export {
    /// Whether the object's consumer lets this export's provider do `verb` to it now.
    pub(crate) fn reaches(&self, state: &Snapshot, record: &Record, verb: &str) -> bool {
        let key = record.key();
        let Some(asked) = self.claims.iter().find(|asked| asked.resource == key.resource) else { return false };
        accepting(state, key).filter(|binding| binding.is_to(self)).any(|binding| {
            binding.granted(asked, verb).is_some_and(|accepted| accepted.selects(key, |label| record.label(label)))
        })
    }

    /// Whether this state of the object was written while the provider could watch it.
    pub(crate) fn has_marked(&self, record: &Record) -> bool {
        let has = |prefix: &str| record.label(&format!("{prefix}{}", self.hash)).is_some();
        has(CLAIMED) && !has(UNWATCHED)
    }
}
