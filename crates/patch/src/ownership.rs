//! Who set which field (`metadata.managedFields`), and server-side apply.

mod check;
mod conflict;
mod entries;
mod fields;
mod hidden;
mod last_applied;
mod merge;
mod path;
mod prune;
mod scale;
mod set;
mod shape;
mod versions;

use std::mem::{replace, take};

use serde_json::{Map, Value};
use warren_meta::wording::group_version_kind;
use warren_meta::{Object, Result, Status, group_of};
use warren_schema::Schema;

use self::entries::{Entry, MANAGED_FIELDS};
pub use self::entries::{check_managed_fields, keep_times_if_unchanged};
use self::fields::Changes;
pub use self::hidden::{Removal, keep_hidden};
use self::prune::VersionedFields;
pub use self::scale::{owners_from_scale, owners_to_scale};
use self::set::FieldSet;
use self::shape::Shape;
pub use self::versions::Versions;
use self::versions::{Unconverted, VersionedChanges, at_once};
use crate::value::{clip, same_content};

/// Who writes, through which endpoint, and when.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    /// With a full `metadata` node; see [`Schema::with_object_meta`].
    pub schema: &'a Schema,
    pub api_version: &'a str,
    pub kind: &'a str,
    /// Empty for the main resource.
    pub subresource: &'a str,
    /// Paths that this endpoint resets, so that nobody gains or loses them: `[["status"]]` on the main resource of a
    /// kind with a status subresource.
    pub reset: &'a [&'a [&'a str]],
    /// For a built-in kind, what its Go type holds before anything is set, such as `{"spec": {}, "status": {}}`. A
    /// create owns only what differs from it. `None` for a custom resource.
    pub blank: Option<&'a Value>,
    pub manager: &'a str,
    /// As from [`warren_meta::now`].
    pub time: &'a str,
}

impl Writer<'_> {
    /// [`Writer::record_update_across`], for a kind without conversion.
    pub fn record_update(&self, live: Option<&Value>, new: &mut Value) {
        at_once(self.record_update_across(&Unconverted, live, new));
    }

    /// [`Writer::apply_across`], for a kind without conversion.
    pub fn apply(&self, live: Option<&Value>, config: &Value, force: bool) -> Result<Value> {
        at_once(self.apply_across(&Unconverted, live, config, force))
    }

    /// Sets the `managedFields` of `new`, which a create, an update or a patch other than apply has produced.
    pub async fn record_update_across(&self, versions: &impl Versions, live: Option<&Value>, new: &mut Value) {
        let mut entries = self.starting_entries(live, new.unset(&MANAGED_FIELDS));
        // An object whose owners were cleared stays untracked until it is next applied.
        if live.is_some() && entries.is_empty() {
            return;
        }
        let before = live.or(self.blank).unwrap_or(&Value::Null);
        let mut changes = VersionedChanges::unconverted(self.changes(before, new, self.schema));
        if changes.own.incomplete {
            return;
        }
        self.adapt(&mut entries, versions);
        // A write in the stored version must work while the conversion webhook is down. Entries of the versions that
        // could not be reached then lose only the fields that have the same path in both.
        let _ = self.convert_changes(&mut changes, &entries, [before, new], versions).await;
        self.credit(&mut entries, self.manager(), changes);
        entries::store(entries, new);
    }

    /// The object after applying `config`, with its `managedFields`. It has yet to be pruned, defaulted and validated,
    /// and holds a null where a map or list lost all its parts.
    pub async fn apply_across(
        &self,
        versions: &impl Versions,
        live: Option<&Value>,
        config: &Value,
        force: bool,
    ) -> Result<Value> {
        let shape = Shape::root(self.schema);
        self.check_config(config)?;
        let empty = Value::Object(Map::new());
        let blank = self.blank.unwrap_or(&empty);
        let before = live.unwrap_or(blank);
        let mut object = before.clone();
        let mut others = entries::from_stored(object.unset(&MANAGED_FIELDS).unwrap_or_default());
        if others.is_empty() && live.is_some() {
            let changes = VersionedChanges::unconverted(self.changes(blank, before, self.schema));
            self.credit(&mut others, "before-first-apply", changes);
        }
        self.adapt(&mut others, versions);

        let mut own = self.take_entry(&mut others, self.manager(), true);
        let previous_version = replace(&mut own.api_version, self.api_version.into());
        let previous = replace(&mut own.fields, fields::claimed(config, shape));
        let previous = self.in_version(&previous_version, previous, versions);
        self.reset.iter().for_each(|path| own.fields.remove_tree(path));
        merge::merge(&mut object, config, shape);
        if previous.api_version != self.api_version || !previous.fields.root().is_subset(own.fields.root()) {
            let owned = self.by_version([&own].into_iter().chain(&others), versions);
            object = prune::prune(&object, previous, owned, versions).await?;
        }

        let mut changes = VersionedChanges::unconverted(self.changes(before, &object, self.schema));
        self.convert_changes(&mut changes, &others, [before, &object], versions).await?;
        if !force {
            self.check_conflicts(before, &others, &changes)?;
        }
        release(&mut others, &changes);
        fields::strip_unowned(&mut own.fields);
        if !same_content(before, &object) {
            own.time = self.time.into();
        }
        others.push(own);
        entries::store(others, &mut object);
        if self.manager == last_applied::KUBECTL {
            last_applied::refresh(&mut object, config);
        }
        Ok(object)
    }

    fn manager(&self) -> &str {
        if self.manager.is_empty() { "unknown" } else { self.manager }
    }

    /// A client may replace the list on the main resource, or clear it with `[{}]`. An invalid list is ignored.
    fn starting_entries(&self, live: Option<&Value>, sent: Option<Value>) -> Vec<Entry> {
        let stored = live.map_or(&Value::Null, entries::listed);
        match sent {
            Some(sent) if sent == *stored => return entries::from_stored(sent),
            Some(sent) if self.subresource.is_empty() => {
                let unset = |value: &Value| value.is_null() || value == "";
                let clears = match sent.as_array().map(Vec::as_slice) {
                    Some([]) => self.blank.is_some(),
                    Some([Value::Object(only)]) => only.values().all(unset),
                    _ => false,
                };
                let parsed = entries::parse(&sent).unwrap_or_default();
                if clears || !parsed.is_empty() {
                    return parsed;
                }
            }
            _ => {}
        }
        entries::from_stored(stored.clone())
    }

    fn changes(&self, old: &Value, new: &Value, schema: &Schema) -> Changes {
        let mut changes = Changes::between(old, new, Shape::root(schema));
        for path in self.reset {
            changes.written.remove_tree(path);
            changes.removed.remove_tree(path);
        }
        changes
    }

    /// The schema of a version other than the writer's, if getting there takes a conversion.
    fn other_schema<'v>(&self, api_version: &str, versions: &'v impl Versions) -> Option<&'v Schema> {
        if api_version == self.api_version { None } else { versions.schema(api_version) }
    }

    /// Adds what changed between the two objects in each other version that has an entry.
    async fn convert_changes(
        &self,
        changes: &mut VersionedChanges,
        entries: &[Entry],
        [old, new]: [&Value; 2],
        versions: &impl Versions,
    ) -> Result<()> {
        if changes.own.written.is_empty() && changes.own.removed.is_empty() {
            return Ok(());
        }
        for Entry { api_version, .. } in entries {
            let is_known = changes.converted.iter().any(|(known, _)| known == api_version);
            let Some(schema) = self.other_schema(api_version, versions).filter(|_| !is_known) else { continue };
            let mut both = [old.clone(), new.clone()];
            // A create has no old object.
            let objects = both.iter_mut().filter(|object| object.get("apiVersion").is_some()).collect();
            Box::pin(versions.convert(objects, api_version)).await?;
            changes.converted.push((api_version.clone(), self.changes(&both[0], &both[1], schema)));
        }
        Ok(())
    }

    /// Fields of a version that needs no conversion count as the writer's.
    fn in_version<'v>(
        &'v self,
        api_version: &'v str,
        fields: FieldSet,
        versions: &'v impl Versions,
    ) -> VersionedFields<'v> {
        match self.other_schema(api_version, versions) {
            Some(schema) => VersionedFields { api_version, shape: Shape::root(schema), fields },
            None => VersionedFields { api_version: self.api_version, shape: Shape::root(self.schema), fields },
        }
    }

    /// All that the entries own, with one item for each version.
    fn by_version<'v>(
        &'v self,
        entries: impl Iterator<Item = &'v Entry>,
        versions: &'v impl Versions,
    ) -> Vec<VersionedFields<'v>> {
        let mut all: Vec<VersionedFields<'v>> = Vec::new();
        for entry in entries {
            let owned = self.in_version(&entry.api_version, entry.fields.clone(), versions);
            match all.iter_mut().find(|known| known.api_version == owned.api_version) {
                Some(known) => known.fields.add(owned.fields),
                None => all.push(owned),
            }
        }
        all
    }

    /// Gives what an update wrote to `manager` alone.
    fn credit(&self, entries: &mut Vec<Entry>, manager: &str, changes: VersionedChanges) {
        release(entries, &changes);
        if !changes.own.written.is_empty() {
            let mut own = self.take_entry(entries, manager, false);
            own.fields.add(changes.own.written);
            own.time = self.time.into();
            entries.push(own);
        }
        entries::cap_updaters(entries);
    }

    /// Takes this writer's entry out of the list, or starts one. One who applies may have used another version before.
    fn take_entry(&self, entries: &mut Vec<Entry>, manager: &str, applied: bool) -> Entry {
        let owner = entries::owner(manager, applied, self.api_version, self.subresource);
        match entries.iter().position(|entry| entry.owner() == owner) {
            Some(at) => entries.swap_remove(at),
            None => Entry {
                manager: manager.into(),
                applied,
                api_version: self.api_version.into(),
                subresource: self.subresource.into(),
                ..Entry::default()
            },
        }
    }

    /// Restates entries in the terms of today's schema. Those of another group, as an Event can have, name its fields
    /// differently and are dropped.
    fn adapt(&self, entries: &mut Vec<Entry>, versions: &impl Versions) {
        entries.retain(|entry| group_of(&entry.api_version) == group_of(self.api_version));
        for entry in entries {
            let schema = self.other_schema(&entry.api_version, versions).unwrap_or(self.schema);
            absorb_parts(&mut entry.fields, Shape::root(schema));
        }
    }

    fn check_config(&self, config: &Value) -> Result<()> {
        if config["apiVersion"] != self.api_version || config["kind"] != self.kind {
            return Err(Status::bad_request(format_args!("invalid object type: {}", type_of(config))));
        }
        if entries::listed(config).is_array() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        check::check(config, Shape::root(self.schema)).map_err(|faults| {
            let object = clip(format!("{}/{}; {}", config.namespace(), config.name(), type_of(config)));
            Status::new(500, "", format_args!("failed to create typed patch object ({object}): {faults}"))
        })
    }

    fn check_conflicts(&self, live: &Value, others: &[Entry], changes: &VersionedChanges) -> Result<()> {
        let overlaps =
            others.iter().map(|entry| (entry, entry.fields.root().intersection(changes.of(entry).written.root())));
        let in_dispute = overlaps.filter(|(_, fields)| !fields.is_empty());
        let mut disputed: Vec<Entry> = in_dispute.map(|(entry, fields)| Entry { fields, ..entry.clone() }).collect();
        if !disputed.is_empty()
            && self.manager == last_applied::KUBECTL
            && let Some(allowed) = last_applied::untouched_fields(live, self.api_version, Shape::root(self.schema))
        {
            disputed.iter_mut().for_each(|entry| entry.fields.subtract(allowed.root()));
            disputed.retain(|entry| !entry.fields.is_empty());
        }
        if disputed.is_empty() { Ok(()) } else { Err(conflict::refusal(disputed)) }
    }
}

/// Merges a MutatingAdmissionPolicy's ApplyConfiguration into `object`. It removes nothing and leaves the owners alone,
/// and may not set an atomic map or list. An error is the reason, for the policy's failure message.
pub fn merge_configuration(object: &mut Value, config: &Value, schema: &Schema) -> Result<(), String> {
    let shape = Shape::root(schema);
    check::check(config, shape)
        .map_err(|faults| format!("failed to convert patch object to typed object: {faults}"))?;
    let mut atomics = Vec::new();
    check::find_atomics(config, shape, "", &mut atomics);
    if !atomics.is_empty() {
        let paths = atomics.join(", ");
        return Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {paths}"));
    }
    merge::merge(object, config, shape);
    Ok(())
}

/// Takes what a write changed away from those who owned it.
fn release(entries: &mut Vec<Entry>, changes: &VersionedChanges) {
    entries.retain_mut(|entry| {
        let changes = changes.of(entry);
        entry.fields.subtract(changes.written.root());
        entry.fields.subtract(changes.removed.root());
        !entry.fields.is_empty()
    });
}

fn absorb_parts(set: &mut FieldSet, shape: Shape) {
    set.edit_branches(|step, member, below| {
        let shape = shape.step(step).shape;
        if shape.absorbs_parts() {
            *member = true;
            take(below);
        }
        absorb_parts(below, shape);
    });
}

fn type_of(object: &Value) -> String {
    clip(group_version_kind(object["apiVersion"].text(), object["kind"].text()))
}
