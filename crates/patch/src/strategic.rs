//! Strategic merge patch: a merge patch whose lists may merge by key, steered by `$` directives.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::mem::{discriminant, take};

use serde_json::{Map, Value};
use warren_meta::wording::go_type;
use warren_meta::{Object, Result, Status, drop_null_fields};
use warren_schema::Schema;

use crate::budget::Budget;
use crate::json::{check_depth, rejected, undecodable};
use crate::value::{Extent, go_text};

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList";

type Fields = Map<String, Value>;

pub fn strategic_merge_patch(object: &mut Value, patch: &Value, schema: &Schema) -> Result<()> {
    let fields = patch.as_object().ok_or_else(|| undecodable(patch, "map[string]interface {}"))?;
    check_depth(Extent::of(patch).depth)?;
    merge_map(object.map_at(&[]), fields, Some(schema), &mut Budget::default())
}

fn merge_map(live: &mut Fields, patch: &Fields, schema: Option<&Schema>, budget: &mut Budget) -> Result<()> {
    if let Some(directive) = patch.get(DIRECTIVE) {
        *live = match directive.text() {
            "replace" => {
                patch.iter().filter(|(name, _)| *name != DIRECTIVE).map(|(k, v)| (k.clone(), v.clone())).collect()
            }
            "delete" => Fields::new(),
            _ => return Err(unknown_directive(&Value::Object(patch.clone()))),
        };
        return Ok(());
    }
    if let Some(kept) = patch.get(RETAIN_KEYS) {
        budget.spend(live.len())?;
        retain_keys(live, patch, kept)?;
    }
    let field = |name: &str| schema.and_then(|schema| schema.field(name)).map(AsRef::as_ref);
    let mut ordered = HashSet::new();
    for (directive, order) in patch.iter().filter(|(name, _)| name.starts_with(SET_ORDER)) {
        let name = subject(directive, SET_ORDER)?;
        ordered.insert(name);
        let order = as_list(order)?;
        let list = List { schema: field(name) };
        if let Some(items) = list.merge_in_order(live.remove(name), patch.get(name), order, budget)? {
            live.insert(name.into(), items.into());
        }
    }
    for (name, value) in patch {
        if name.starts_with(DELETE_FROM_LIST) {
            let name = subject(name, DELETE_FROM_LIST)?;
            match (live.get_mut(name), value) {
                (_, Value::Null) => drop(live.remove(name)),
                (Some(Value::Array(items)), Value::Array(unwanted)) => {
                    List { schema: field(name) }.delete(items, unwanted, budget)?;
                }
                _ => {}
            }
        } else if name != RETAIN_KEYS && !name.starts_with(SET_ORDER) && !ordered.contains(name.as_str()) {
            merge_field(live, name, value, field(name), budget)?;
        }
    }
    Ok(())
}

fn merge_field(
    live: &mut Fields,
    name: &str,
    patch: &Value,
    schema: Option<&Schema>,
    budget: &mut Budget,
) -> Result<()> {
    let strategy = schema.map(Schema::patch_strategy).unwrap_or_default();
    match (live.get_mut(name), patch) {
        (Some(Value::Object(map)), Value::Object(patch)) if strategy.replace => map.clone_from(patch),
        (Some(Value::Object(map)), Value::Object(patch)) => merge_map(map, patch, schema, budget)?,
        (Some(Value::Array(items)), Value::Array(patch)) => drop(List { schema }.patch(items, patch, budget)?),
        _ if patch.is_null() || has_directive(patch) => drop(live.remove(name)),
        _ => {
            let mut value = patch.clone();
            drop_null_fields(&mut value);
            drop_directives(&mut value);
            live.insert(name.into(), value);
        }
    }
    Ok(())
}

fn retain_keys(live: &mut Fields, patch: &Fields, kept: &Value) -> Result<()> {
    let names: HashSet<&str> = kept.texts().collect();
    let is_directive =
        |name: &str| name == RETAIN_KEYS || name.starts_with(SET_ORDER) || name.starts_with(DELETE_FROM_LIST);
    let sets_other =
        patch.iter().any(|(name, value)| !value.is_null() && !is_directive(name) && !names.contains(name.as_str()));
    if !kept.is_array() || sets_other {
        return Err(Status::bad_request("invalid patch format of retainKeys"));
    }
    live.retain(|name, _| names.contains(name.as_str()));
    Ok(())
}

/// The place of each item in a list, by what identifies the item. The first of equals counts.
type Ranks = HashMap<Value, usize>;

#[derive(Clone, Copy)]
struct List<'a> {
    schema: Option<&'a Schema>,
}

impl<'a> List<'a> {
    fn merge_key(self) -> Option<&'a str> {
        Some(self.schema?.patch_merge_key()?)
    }

    fn identity(self, item: &Value) -> Result<&Value> {
        let Some(key) = self.merge_key().filter(|_| item.is_object()) else { return Ok(item) };
        item.get(key)
            .ok_or_else(|| failed(format_args!("map: {} does not contain declared merge key: {key}", go_text(item))))
    }

    fn ranks<'v>(self, items: impl IntoIterator<Item = &'v Value>) -> Result<Ranks> {
        let mut ranks = Ranks::new();
        for (rank, item) in items.into_iter().enumerate() {
            ranks.entry(self.identity(item)?.clone()).or_insert(rank);
        }
        Ok(ranks)
    }

    fn spend(self, items: &[Value], budget: &mut Budget) -> Result<()> {
        // Identities are hashed and copied, so a long one costs more.
        let cost = |item| 1 + self.identity(item).map_or(0, |identity| Extent::of(identity).bytes / 64);
        budget.spend(items.iter().map(cost).sum())
    }

    fn delete(self, live: &mut Vec<Value>, unwanted: &[Value], budget: &mut Budget) -> Result<()> {
        if holds_maps(live, unwanted)? {
            return self.merge(live, unwanted, budget).map(drop);
        }
        self.spend(live, budget)?;
        let unwanted: HashSet<&Value> = unwanted.iter().collect();
        live.retain(|item| !unwanted.contains(item));
        Ok(())
    }

    /// Returns what [`Self::merge`] does, if the list merges.
    fn patch(self, live: &mut Vec<Value>, patch: &[Value], budget: &mut Budget) -> Result<Option<Ranks>> {
        if self.schema.is_some_and(|schema| schema.patch_strategy().merge) {
            return self.merge(live, patch, budget);
        }
        *live = patch.to_vec();
        Ok(None)
    }

    /// If it deletes items, returns the order that a `$setElementOrder` takes for the live one: as in kube-apiserver,
    /// each deletion frees one place at the end for a new item.
    fn merge(self, live: &mut Vec<Value>, patch: &[Value], budget: &mut Budget) -> Result<Option<Ranks>> {
        self.spend(live, budget)?;
        if !holds_maps(live, patch)? {
            let before = self.ranks(&*live)?;
            let mut seen = HashSet::new();
            *live = live.iter().chain(patch).filter(|item| seen.insert(*item)).cloned().collect();
            self.arrange(live, &self.ranks(patch)?, &before)?;
            return Ok(None);
        }
        if self.merge_key().is_none() {
            return Err(failed("cannot merge lists without merge key"));
        }
        let (mut deleted, mut replace, mut plain) = (HashSet::new(), false, Vec::new());
        for item in patch {
            match item.get(DIRECTIVE).map(Object::text) {
                None => plain.push(item),
                Some("delete") => drop(deleted.insert(self.identity(item)?)),
                Some("replace") => replace = true,
                Some("merge") => return Err(failed("merging lists cannot yet be specified in the patch")),
                Some(_) => return Err(unknown_directive(item)),
            }
        }
        let wanted = self.ranks(plain.iter().copied())?;
        if replace {
            *live = plain.into_iter().cloned().collect();
            return Ok(None);
        }
        let length = live.len();
        live.retain(|item| !self.identity(item).is_ok_and(|identity| deleted.contains(identity)));
        let before = self.ranks(&*live)?;
        let mut places = before.clone();
        let item_schema = self.schema.and_then(Schema::items).map(AsRef::as_ref);
        for item in plain {
            let place = *places.entry(self.identity(item)?.clone()).or_insert(live.len());
            match (live.get_mut(place), item) {
                (Some(Value::Object(map)), Value::Object(item)) => merge_map(map, item, item_schema, budget)?,
                _ => live.push(item.clone()),
            }
        }
        self.arrange(live, &wanted, &before)?;
        places.retain(|_, place| *place < length);
        Ok((!deleted.is_empty()).then_some(places))
    }

    fn merge_in_order(
        self,
        live: Option<Value>,
        patch: Option<&Value>,
        order: &[Value],
        budget: &mut Budget,
    ) -> Result<Option<Vec<Value>>> {
        live.as_ref().map(as_list).transpose()?;
        let patch = patch.map(as_list).transpose()?;
        self.check_order(patch.unwrap_or_default(), order)?;
        let (mut items, before) = match (live, patch) {
            (Some(Value::Array(mut items)), _) => {
                self.spend(&items, budget)?;
                let before = self.ranks(&items)?;
                let changed = patch.map(|patch| self.patch(&mut items, patch, budget)).transpose()?;
                (items, changed.flatten().unwrap_or(before))
            }
            (_, Some(patch)) => {
                let mut items: Vec<Value> = patch.iter().filter(|item| !has_directive(item)).cloned().collect();
                items.iter_mut().for_each(drop_directives);
                (items, Ranks::new())
            }
            _ => return Ok(None),
        };
        self.arrange(&mut items, &self.ranks(order)?, &before)?;
        Ok(Some(items))
    }

    /// The patch's items must come in the order that the directive gives.
    fn check_order(self, patch: &[Value], order: &[Value]) -> Result<()> {
        let listed: Vec<&Value> = order.iter().map(|item| self.identity(item)).collect::<Result<_>>()?;
        let mut rest = listed.iter();
        let patch = if order.is_empty() { &[] } else { patch };
        if let Some(other) = patch.iter().find(|item| self.merge_key().is_some() && !item.is_object()) {
            return Err(wrong_type("map[string]interface {}", other));
        }
        for item in patch.iter().filter(|item| item[DIRECTIVE] != "delete") {
            let fits = rest.len() > 0 && {
                has_directive(item) || self.identity(item).map(|identity| rest.any(|listed| *listed == identity))?
            };
            if !fits {
                let [patch, order] = [patch, order].map(|items| go_text(&items.into()));
                return Err(failed(format_args!(
                    "The order in patch list:\n{patch}\n doesn't match {SET_ORDER} list:\n{order}\n"
                )));
            }
        }
        Ok(())
    }

    /// Items that the patch names take its order. Another item goes ahead of the next of those only if it was before.
    fn arrange(self, items: &mut Vec<Value>, wanted: &Ranks, before: &Ranks) -> Result<()> {
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for item in take(items) {
            let identity = self.identity(&item)?;
            let was = before.get(identity).copied();
            match wanted.get(identity) {
                Some(rank) => named.push((*rank, was, item)),
                None => others.push((was, item)),
            }
        }
        named.sort_by_key(|(rank, ..)| *rank);
        others.sort_by_key(|(was, _)| *was);
        let mut others = others.into_iter().peekable();
        for (_, was, item) in named {
            while let Some((_, other)) = others.next_if(|(other, _)| other.is_some() && *other < was) {
                items.push(other);
            }
            items.push(item);
        }
        items.extend(others.map(|(_, other)| other));
        Ok(())
    }
}

/// All items of both lists must be of one type.
fn holds_maps(live: &[Value], patch: &[Value]) -> Result<bool> {
    let mut all = live.iter().chain(patch);
    let Some(first) = all.next() else { return Ok(false) };
    if first.is_array() {
        return Err(rejected());
    }
    if all.any(|item| discriminant(item) != discriminant(first)) {
        let lists = go_text(&Value::Array(vec![live.into(), patch.into()]));
        return Err(failed(format_args!("list element types are not identical: {lists}")));
    }
    Ok(first.is_object())
}

fn has_directive(value: &Value) -> bool {
    value.get(DIRECTIVE).is_some()
}

/// In a value that is new, a map with a directive has nothing to act on, and goes.
fn drop_directives(value: &mut Value) {
    let keep = |inner: &mut Value| {
        drop_directives(inner);
        !has_directive(inner)
    };
    match value {
        Value::Object(map) => map.retain(|_, field| keep(field)),
        Value::Array(items) => items.retain_mut(keep),
        _ => {}
    }
}

/// The field that `<directive>/<field>` is about.
fn subject<'a>(key: &'a str, directive: &str) -> Result<&'a str> {
    let name = key.split_once('/').filter(|(prefix, _)| *prefix == directive).map(|(_, name)| name);
    name.ok_or_else(|| {
        let what = if directive == SET_ORDER { "setElementOrder" } else { "primitive" };
        Status::bad_request(format_args!("invalid patch format of {what} list"))
    })
}

fn as_list(value: &Value) -> Result<&[Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| wrong_type("[]interface {}", value))
}

fn wrong_type(wanted: &str, found: &Value) -> Status {
    failed(format_args!("expected a {wanted}, but received a {}", go_type(found)))
}

fn unknown_directive(map: &Value) -> Status {
    failed(format_args!("unknown patch type: {} in map: {}", go_text(&map[DIRECTIVE]), go_text(map)))
}

/// kube-apiserver answers these faults of the client with a bare 500.
fn failed(message: impl Display) -> Status {
    Status::new(500, "", message)
}
