//! The scale subresource shows one field of its parent, and so the owners of that field.
//!
//! Build the Scale, call [`owners_to_scale`], write to it as to any object with the subresource `scale`, then call
//! [`owners_from_scale`].

use std::collections::BTreeMap;

use serde_json::Value;
use warren_meta::Object;

use super::entries::{self, Entry};
use super::set::FieldSet;

const REPLICAS: [&str; 2] = ["spec", "replicas"];

/// `path_in` gives the path to the replicas in a version of the parent, which an entry of that version names them by.
pub fn owners_to_scale<'a>(parent: &Value, path_in: impl Fn(&str) -> Vec<&'a str>, scale: &mut Value) {
    let in_scale =
        |entry| Entry { api_version: "autoscaling/v1".into(), fields: FieldSet::of_path(&REPLICAS), ..entry };
    entries::store(owners(parent, path_in).map(in_scale).collect(), scale);
}

pub fn owners_from_scale<'a>(scale: &Value, path_in: impl Fn(&str) -> Vec<&'a str>, parent: &mut Value) {
    let identity = |entry: &Entry| (entry.manager.clone(), entry.applied, entry.subresource.clone());
    let replicas_in = |api_version: &str| FieldSet::of_path(&path_in(api_version));
    let mut gaining: BTreeMap<_, _> =
        owners(scale, |_| REPLICAS.into()).map(|entry| (identity(&entry), entry)).collect();
    let mut all = entries::from_stored(parent.unset(&entries::MANAGED_FIELDS).unwrap_or_default());
    for entry in &mut all {
        let replicas = replicas_in(&entry.api_version);
        if replicas.root().is_subset(entry.fields.root()) && gaining.remove(&identity(entry)).is_none() {
            entry.fields.subtract(replicas.root());
        }
    }
    for entry in gaining.into_values() {
        let api_version = parent["apiVersion"].text().into();
        let entry = Entry { api_version, time: String::new(), fields: FieldSet::default(), ..entry };
        let at = all.iter().position(|present| present.owner() == entry.owner()).unwrap_or_else(|| {
            all.push(entry);
            all.len() - 1
        });
        let replicas = replicas_in(&all[at].api_version);
        all[at].fields.add(replicas);
    }
    entries::store(all, parent);
}

fn owners<'a>(object: &Value, path_in: impl Fn(&str) -> Vec<&'a str>) -> impl Iterator<Item = Entry> {
    let all = entries::from_stored(entries::listed(object).clone());
    all.into_iter()
        .filter(move |entry| FieldSet::of_path(&path_in(&entry.api_version)).root().is_subset(entry.fields.root()))
}
