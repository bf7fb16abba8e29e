//! Which objects the accepted claims reach, and the labels that show it.

use std::collections::BTreeMap;
use std::sync::Arc;

use warren_meta::{Key, Resource};
use warren_store::{Cluster, Loaded, Record, Snapshot};

use crate::claim::{CLAIMED, UNWATCHED, term};
use crate::{Binding, Export};

/// Returns the bindings that accept a claim on an object's resource.
pub(crate) fn accepting(state: &Snapshot, key: &Key) -> Loaded<impl Iterator<Item = Arc<Binding>>> {
    Ok(state.open(&key.cluster)?.lookup(term(&key.resource)).map(|record| Binding::of(record)))
}

/// Returns the claim labels that an object with these other labels is to have.
pub fn claim_labels<'a>(
    state: &Snapshot,
    key: &Key,
    label: impl Fn(&str) -> Option<&'a str>,
) -> Loaded<BTreeMap<String, String>> {
    // Each export that reaches the object, and whether some binding keeps it from watching.
    let mut reaching: Vec<(Arc<Export>, bool)> = Vec::new();
    let mut value = None;
    let mut last: Option<Arc<Export>> = None;
    for binding in accepting(state, key)? {
        if !last.as_ref().is_some_and(|export| binding.is_to(export)) {
            last = binding.export(state)?;
        }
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
    Ok(labels)
}

/// Whether some binding accepts a claim on an object's resource.
pub fn is_claimed(state: &Snapshot, key: &Key) -> Loaded<bool> {
    Ok(is_claimed_in(state.open(&key.cluster)?, &key.resource))
}

/// Does the same for a cluster that is open.
pub fn is_claimed_in(cluster: Cluster<'_>, resource: &Resource) -> bool {
    cluster.lookup(term(resource)).next().is_some()
}

impl Export {
    /// Whether the object's consumer lets this export's provider do `verb` to it now.
    pub(crate) fn reaches(&self, state: &Snapshot, record: &Record, verb: &str) -> Loaded<bool> {
        let key = record.key();
        let Some(asked) = self.claims.iter().find(|asked| asked.resource == key.resource) else { return Ok(false) };
        Ok(accepting(state, key)?.filter(|binding| binding.is_to(self)).any(|binding| {
            binding.granted(asked, verb).is_some_and(|accepted| accepted.selects(key, |label| record.label(label)))
        }))
    }

    /// Whether this state of the object was written while the provider could watch it.
    pub(crate) fn has_marked(&self, record: &Record) -> bool {
        let has = |prefix: &str| record.label(&format!("{prefix}{}", self.hash)).is_some();
        has(CLAIMED) && !has(UNWATCHED)
    }
}
