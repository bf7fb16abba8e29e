//! Laying a configuration over an object.

use std::collections::HashMap;
use std::mem::take;

use serde_json::Value;

use super::fields::has_parts;
use super::shape::{Form, Shape};

/// `config` has passed [`super::check::check`].
pub fn merge(live: &mut Value, config: &Value, shape: Shape) {
    match (shape.form(config), &mut *live, config) {
        (Form::Map, Value::Object(fields), Value::Object(config)) => {
            for (name, config) in config {
                match fields.get_mut(name) {
                    Some(field) => merge(field, config, shape.field(name).shape),
                    None => drop(fields.insert(name.clone(), config.clone())),
                }
            }
        }
        (Form::List, Value::Array(items), Value::Array(config)) => *items = merge_items(take(items), config, shape),
        // A null clears only what has no parts, since those may belong to others.
        (form @ (Form::Map | Form::List), live, Value::Null) if shape.form(live) == form && has_parts(live) => {}
        (_, live, _) if live != config => live.clone_from(config),
        _ => {}
    }
}

/// The configuration's items come in its order, and the others stay as near to their old neighbours as that allows.
fn merge_items(live: Vec<Value>, config: &[Value], shape: Shape) -> Vec<Value> {
    let places: HashMap<String, usize> =
        config.iter().enumerate().filter_map(|(place, item)| Some((shape.item_step(item)?, place))).collect();
    // For each configured item, the live one. Live items with one key are replaced, not merged.
    let mut counterparts: Vec<Option<Value>> = vec![None; config.len()];
    let mut slots = Vec::with_capacity(live.len());
    for item in live {
        match shape.item_step(&item).and_then(|step| places.get(&step)) {
            Some(&place) => {
                counterparts[place] = Some(if counterparts[place].is_some() { Value::Null } else { item });
                slots.push(Slot::Configured(place));
            }
            None => slots.push(Slot::Other(item)),
        }
    }
    let shared: Vec<usize> = (0..config.len()).filter(|place| counterparts[*place].is_some()).collect();
    let mut configured = counterparts.into_iter().zip(config).map(|(live, config)| {
        let mut item = live.unwrap_or_default();
        merge(&mut item, config, shape.item());
        item
    });
    let (mut merged, mut done, mut shared) = (Vec::with_capacity(slots.len()), 0, shared.into_iter().peekable());
    for slot in slots {
        let upto = match slot {
            Slot::Other(item) => {
                merged.push(item);
                continue;
            }
            Slot::Configured(place) if shared.next_if_eq(&place).is_some() => place + 1,
            // A leftover duplicate makes room for one new item.
            Slot::Configured(_) if shared.peek().is_none() => done + 1,
            Slot::Configured(_) => continue,
        };
        merged.extend(configured.by_ref().take(upto - done));
        done = upto;
    }
    merged.extend(configured);
    merged
}

enum Slot {
    Configured(usize),
    Other(Value),
}
