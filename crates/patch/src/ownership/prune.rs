//! Removing what a manager applied before, applies no longer, and nobody else owns.

use std::borrow::Cow;

use serde_json::{Map, Value};
use warren_meta::{Object, Result};

use super::fields::claimed;
use super::set::{FieldSet, Node, field_step};
use super::shape::{Form, Shape};
use super::versions::{Versions, converted};

/// Fields, as one version names them.
pub struct VersionedFields<'a> {
    pub api_version: &'a str,
    pub shape: Shape<'a>,
    pub fields: FieldSet,
}

/// `owned` is all that anybody owns once this apply is done, with one item for each version.
pub async fn prune(
    merged: &Value,
    mut previous: VersionedFields<'_>,
    mut owned: Vec<VersionedFields<'_>>,
    versions: &impl Versions,
) -> Result<Value> {
    add_named_parents(&mut previous.fields, previous.shape);
    let as_before = converted(Cow::Borrowed(merged), previous.api_version, versions).await?;
    let mut lost = paths(&as_before, previous.shape);
    let mut kept = without(&as_before, previous.fields.root(), previous.shape);

    // A path stands if somebody owns it, in whichever version, or if it never depended on this manager.
    owned.sort_by_key(|owned| owned.api_version != previous.api_version);
    for VersionedFields { api_version, shape, mut fields } in owned {
        add_named_parents(&mut fields, shape);
        let (whole, mut unsupported) = if api_version == previous.api_version {
            (Cow::Borrowed(&*as_before), lost.clone())
        } else {
            let whole = converted(Cow::Borrowed(merged), api_version, versions).await?;
            let all = paths(&whole, shape);
            (whole, all)
        };
        let standing = converted(Cow::Owned(kept), api_version, versions).await?;
        unsupported.subtract(paths(&standing, shape).root());
        unsupported.subtract(fields.root());
        kept = without(&whole, unsupported.root(), shape);
    }

    // Of what falls with those, only this manager's own goes: a default inside an item that stays, stays.
    let kept = converted(Cow::Owned(kept), previous.api_version, versions).await?;
    lost.subtract(paths(&kept, previous.shape).root());
    let pruned = without(&as_before, lost.root().intersection(previous.fields.root()).root(), previous.shape);
    Ok(converted(Cow::Owned(pruned), merged["apiVersion"].text(), versions).await?.into_owned())
}

fn paths(value: &Value, shape: Shape) -> FieldSet {
    let mut set = claimed(value, shape);
    add_named_parents(&mut set, shape);
    set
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
