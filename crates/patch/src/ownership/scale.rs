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

/// `path` leads to the replicas in `parent`.
pub fn owners_to_scale(parent: &Value, path: &[&str], scale: &mut Value) {
    let in_scale =
        |entry| Entry { api_version: "autoscaling/v1".into(), fields: FieldSet::of_path(&REPLICAS), ..entry };
    entries::store(owners(parent, path).map(in_scale).collect(), scale);
}

pub fn owners_from_scale(scale: &Value, path: &[&str], parent: &mut Value) {
    let identity = |entry: &Entry| (entry.manager.clone(), entry.applied, entry.subresource.clone());
    let replicas = FieldSet::of_path(path);
    let mut gaining: BTreeMap<_, _> = owners(scale, &REPLICAS).map(|entry| (identity(&entry), entry)).collect();
    let mut all = entries::from_stored(parent.unset(&entries::MANAGED_FIELDS).unwrap_or_default());
    for entry in &mut all {
        if replicas.root().is_subset(entry.fields.root()) && gaining.remove(&identity(entry)).is_none() {
            entry.fields.subtract(replicas.root());
        }
    }
    for entry in gaining.into_values() {
        let api_version = parent["apiVersion"].text().into();
        let entry = Entry { api_version, time: String::new(), fields: replicas.clone(), ..entry };
        match all.iter_mut().find(|present| present.owner() == entry.owner()) {
            Some(present) => present.fields.add(entry.fields),
            None => all.push(entry),
        }
    }
    entries::store(all, parent);
}

fn owners(object: &Value, path: &[&str]) -> impl Iterator<Item = Entry> {
    let field = FieldSet::of_path(path);
    let all = entries::from_stored(entries::listed(object).clone());
    all.into_iter().filter(move |entry| field.root().is_subset(entry.fields.root()))
}
