//! Removing what a manager applied before, applies no longer, and nobody else owns.

use serde_json::{Map, Value};

use super::fields::claimed;
use super::set::{FieldSet, Node, field_step};
use super::shape::{Form, Shape};

/// `owned` is all that anybody owns once this apply is done.
pub fn prune(merged: &Value, mut previous: FieldSet, mut owned: FieldSet, shape: Shape) -> Value {
    let paths = |value: &Value| {
        let mut set = claimed(value, shape);
        add_named_parents(&mut set, shape);
        set
    };
    add_named_parents(&mut previous, shape);
    add_named_parents(&mut owned, shape);
    let mut lost = paths(merged);

    // A path stands if somebody owns it, or if it never depended on this manager.
    let mut unsupported = lost.clone();
    unsupported.subtract(paths(&without(merged, previous.root(), shape)).root());
    unsupported.subtract(owned.root());

    // Of what falls with those, only this manager's own goes: a default inside an item that stays, stays.
    lost.subtract(paths(&without(merged, unsupported.root(), shape)).root());
    without(merged, lost.root().intersection(previous.root()).root(), shape)
}

/// Whoever owns something inside a property of the schema also holds that property in place.
fn add_named_parents(set: &mut FieldSet, shape: Shape) {
    set.edit_branches(|step, member, below| {
        let field = shape.step(step);
        *member |= field.named;
        add_named_parents(below, field.shape);
    });
}

/// A copy that lacks the members of `paths`. A map or list that loses all its parts becomes null.
fn without(value: &Value, paths: Node, shape: Shape) -> Value {
    let rest = |value: &Value, node: Option<Node>, shape: Shape| match node {
        Some(node) if node.is_member() => None,
        Some(node) => Some(without(value, node, shape)),
        None => Some(value.clone()),
    };
    match (shape.form(value), value) {
        (Form::Map, Value::Object(map)) => {
            let field = |(name, value): (&String, &Value)| {
                Some((name.clone(), rest(value, paths.child(&field_step(name)), shape.field(name).shape)?))
            };
            let fields: Map<String, Value> = map.iter().filter_map(field).collect();
            if fields.is_empty() { Value::Null } else { fields.into() }
        }
        (Form::List, Value::Array(items)) => {
            let node = |item| paths.child(&shape.item_step(item)?);
            let items: Vec<Value> = items.iter().filter_map(|item| rest(item, node(item), shape.item())).collect();
            if items.is_empty() { Value::Null } else { items.into() }
        }
        _ => value.clone(),
    }
}
