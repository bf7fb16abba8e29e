//! The list in `metadata.managedFields`.

use std::collections::HashMap;
use std::mem::take;

use jiff::Timestamp;
use serde_json::{Map, Value};
use warren_meta::Object;

use super::set::FieldSet;
use crate::value::{clip, same_content};

pub const MANAGED_FIELDS: [&str; 2] = ["metadata", "managedFields"];
/// Beyond this many Update entries, the oldest are merged.
const MAX_UPDATERS: usize = 10;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Entry {
    pub manager: String,
    pub applied: bool,
    pub api_version: String,
    pub subresource: String,
    /// RFC 3339 in UTC and whole seconds, so that text order is time order. May be empty.
    pub time: String,
    pub fields: FieldSet,
}

/// What makes two entries the same owner. One who applies keeps one entry whichever version they use.
pub type Owner<'a> = (&'a str, bool, &'a str, &'a str);

pub fn owner<'a>(manager: &'a str, applied: bool, api_version: &'a str, subresource: &'a str) -> Owner<'a> {
    (manager, !applied, if applied { "" } else { api_version }, subresource)
}

impl Entry {
    pub fn owner(&self) -> Owner<'_> {
        owner(&self.manager, self.applied, &self.api_version, &self.subresource)
    }

    /// Orders owners as kube-apiserver's JSON names for them do, in which one with a subresource comes first.
    pub fn sort_name(&self) -> String {
        let (manager, updates, api_version, subresource) = self.owner();
        format!("{manager}\"{updates}{api_version}\"{}{subresource}\"", subresource.is_empty())
    }

    fn from_stored(mut entry: Value) -> Self {
        let mut text = |name: &str| match entry.get_mut(name) {
            Some(Value::String(text)) => take(text),
            _ => String::new(),
        };
        Self {
            manager: text("manager"),
            api_version: text("apiVersion"),
            subresource: text("subresource"),
            time: text("time"),
            applied: entry["operation"] == "Apply",
            fields: entry.get_mut("fieldsV1").map(take).map(FieldSet::from_stored).unwrap_or_default(),
        }
    }

    fn parse(index: usize, entry: &Value) -> Result<Self, String> {
        let text = |name: &str| entry[name].text().to_owned();
        if !matches!(entry["operation"].text(), "Apply" | "Update") {
            return Err("operation must be `Apply` or `Update`".into());
        }
        if entry["apiVersion"].text().is_empty() {
            return Err("apiVersion must not be empty".into());
        }
        match entry["fieldsType"].text() {
            "FieldsV1" => {}
            "" => return Err(format!("missing fieldsType in managed fields entry {index}")),
            other => {
                return Err(format!("invalid fieldsType {:?} in managed fields entry {index}", clip(other.into())));
            }
        }
        let invalid = |name: &str| format!("invalid {name} in managed fields entry {index}");
        let time = entry["time"].as_str().map(str::parse::<Timestamp>).transpose().map_err(|_| invalid("time"))?;
        Ok(Self {
            manager: text("manager"),
            applied: entry["operation"] == "Apply",
            api_version: text("apiVersion"),
            subresource: text("subresource"),
            time: time.map(|time| format!("{time:.0}")).unwrap_or_default(),
            fields: FieldSet::parse(&entry["fieldsV1"]).ok_or_else(|| invalid("fieldsV1"))?,
        })
    }

    fn into_json(self) -> Value {
        let texts = [
            ("apiVersion", self.api_version),
            ("fieldsType", "FieldsV1".into()),
            ("manager", self.manager),
            ("operation", if self.applied { "Apply" } else { "Update" }.into()),
            ("subresource", self.subresource),
            ("time", self.time),
        ];
        let mut entry = Map::new();
        entry.extend(
            texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name.into(), text.into())),
        );
        entry.insert("fieldsV1".into(), self.fields.into_json());
        entry.into()
    }
}

pub fn listed(object: &Value) -> &Value {
    &object["metadata"]["managedFields"]
}

/// Entries that this server wrote.
pub fn from_stored(list: Value) -> Vec<Entry> {
    let Value::Array(list) = list else { return Vec::new() };
    list.into_iter().map(Entry::from_stored).collect()
}

/// Entries from a client. Of several for one owner, the last counts.
pub fn parse(list: &Value) -> Result<Vec<Entry>, String> {
    let parsed = list.items().iter().enumerate().map(|(index, entry)| Entry::parse(index, entry));
    let mut entries = parsed.collect::<Result<Vec<_>, _>>()?;
    entries.reverse();
    entries.sort_by(|a, b| a.owner().cmp(&b.owner()));
    entries.dedup_by(|a, b| a.owner() == b.owner());
    Ok(entries)
}

pub fn store(mut entries: Vec<Entry>, object: &mut Value) {
    fn rank(entry: &Entry) -> (bool, [&str; 4]) {
        (!entry.applied, [&entry.time, &entry.manager, &entry.api_version, &entry.subresource])
    }
    entries.retain(|entry| !entry.fields.is_empty());
    entries.sort_by(|a, b| rank(a).cmp(&rank(b)));
    if entries.is_empty() {
        object.unset(&MANAGED_FIELDS);
    } else {
        object.set(&MANAGED_FIELDS, entries.into_iter().map(Entry::into_json).collect::<Value>());
    }
}

/// Merges the oldest Update entries into one `ancient-changes` for each apiVersion, until few enough are left.
pub fn cap_updaters(entries: &mut Vec<Entry>) {
    let mut excess = entries.iter().filter(|entry| !entry.applied).count().saturating_sub(MAX_UPDATERS);
    if excess == 0 {
        return;
    }
    entries.sort_by_cached_key(|entry| (entry.time.clone(), entry.sort_name()));
    let is_bucket = |entry: &Entry| entry.owner() == owner("ancient-changes", false, &entry.api_version, "");
    let mut buckets: HashMap<String, usize> = (0..entries.len())
        .filter(|at| is_bucket(&entries[*at]))
        .map(|at| (entries[at].api_version.clone(), at))
        .collect();
    let mut oldest: HashMap<String, usize> = HashMap::new();
    for at in 0..entries.len() {
        if excess == 0 || entries[at].applied {
            continue;
        }
        let first = *oldest.entry(entries[at].api_version.clone()).or_insert(at);
        if first == at {
            continue;
        }
        let bucket = *buckets.entry(entries[at].api_version.clone()).or_insert(first);
        let (fields, time) =
            (take(&mut entries[if bucket == at { first } else { at }].fields), entries[at].time.clone());
        let bucket = &mut entries[bucket];
        (bucket.manager, bucket.subresource, bucket.time) = ("ancient-changes".into(), String::new(), time);
        bucket.fields.add(fields);
        excess -= 1;
    }
    entries.retain(|entry| !entry.fields.is_empty());
}

/// For `managedFields` that an admission webhook has changed: why they cannot be kept, if so.
pub fn check_managed_fields(object: &Value) -> Result<(), String> {
    parse(listed(object)).map(drop)
}

/// Puts the old times back if nothing else differs. Call it once `new` is final: defaults and admission can undo
/// what a write seemed to change.
pub fn keep_times_if_unchanged(live: &Value, new: &mut Value) {
    let (before, after) = (listed(live), listed(new));
    if before.items().len() != after.items().len() || before == after || !same_content(live, new) {
        return;
    }
    let timeless = |list: &Value| {
        let mut entries = from_stored(list.clone());
        entries.iter_mut().for_each(|entry| entry.time.clear());
        entries.sort_by(|a, b| a.owner().cmp(&b.owner()));
        entries
    };
    if timeless(before) == timeless(after) {
        new.set(&MANAGED_FIELDS, before.clone());
    }
}
