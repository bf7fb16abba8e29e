//! A set of field paths, held in its wire form (`fieldsV1`), so that a write neither decodes nor encodes one.
//!
//! Each step of a path is a key: `f:<field>`, `k:<the keys of a list item>`, `v:<an item of a set>` or `i:<index>`.
//! A node is a member if it is empty or has the key `.`. The root is never one.

use std::mem::take;

use serde_json::map::Entry;
use serde_json::{Map, Value};
use warren_budget::tree::json_fits;
use warren_meta::yaml::MAX_DEPTH;

use crate::value::go_json;

const SELF: &str = ".";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct FieldSet(Map<String, Value>);

/// One node of a set.
#[derive(Clone, Copy)]
pub struct Node<'a>(&'a Map<String, Value>);

pub fn field_step(name: &str) -> String {
    ["f:", name].concat()
}

impl<'a> Node<'a> {
    pub fn is_member(self) -> bool {
        self.0.is_empty() || self.0.contains_key(SELF)
    }

    pub fn child(self, step: &str) -> Option<Self> {
        self.0.get(step)?.as_object().map(Self)
    }

    pub fn children(self) -> impl Iterator<Item = (&'a str, Self)> {
        let steps = self.0.iter().filter(|(step, _)| *step != SELF);
        steps.filter_map(|(step, node)| Some((step.as_str(), Self(node.as_object()?))))
    }

    pub fn is_subset(self, other: Self) -> bool {
        self.children().all(|(step, ours)| {
            other.child(step).is_some_and(|theirs| (!ours.is_member() || theirs.is_member()) && ours.is_subset(theirs))
        })
    }

    pub fn intersection(self, other: Self) -> FieldSet {
        let (small, large) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        let mut both = FieldSet::default();
        for (step, ours) in small.children() {
            if let Some(theirs) = large.child(step) {
                both.put(|| step.into(), ours.is_member() && theirs.is_member(), ours.intersection(theirs));
            }
        }
        both
    }
}

impl FieldSet {
    /// The set of one path of field names.
    pub fn of_path(path: &[&str]) -> Self {
        path.iter().rfold(Self::default(), |below, name| {
            let mut set = Self::default();
            set.put(|| field_step(name), below.is_empty(), below);
            set
        })
    }

    /// A set that this server wrote.
    pub fn from_stored(fields: Value) -> Self {
        if let Value::Object(map) = fields { Self(map) } else { Self::default() }
    }

    /// A set from a client, with its steps respelled as we spell them.
    pub fn parse(fields: &Value) -> Option<Self> {
        Self::parse_node(fields, 0).map(|(_, set)| set)
    }

    fn parse_node(node: &Value, depth: usize) -> Option<(bool, Self)> {
        if depth > MAX_DEPTH || !(node.is_object() || node.is_null()) {
            return None;
        }
        let mut set = Self::default();
        for (step, below) in node.as_object().into_iter().flatten().filter(|(step, _)| *step != SELF) {
            let json = |text: &str| json_fits(text.as_bytes()).then(|| serde_json::from_str::<Value>(text).ok())?;
            let step = match step.split_at_checked(2)? {
                ("f:", _) => step.clone(),
                ("k:", keys) => go_json("k:", &json(keys).filter(Value::is_object)?),
                ("v:", item) => go_json("v:", &json(item)?),
                ("i:", index) => format!("i:{}", index.parse::<i64>().ok()?),
                // Left for kinds of step that later versions may add.
                (prefix, _) if prefix.ends_with(':') => continue,
                _ => return None,
            };
            let (member, below) = Self::parse_node(below, depth + 1)?;
            set.put(|| step, member, below);
        }
        Some((set.is_empty() || node.get(SELF).is_some(), set))
    }

    pub fn into_json(self) -> Value {
        Value::Object(self.0)
    }

    pub fn root(&self) -> Node<'_> {
        Node(&self.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sets a child. The step is spelled out only if there is something to keep.
    pub fn put(&mut self, step: impl FnOnce() -> String, member: bool, below: Self) {
        if member || !below.is_empty() {
            self.0.insert(step(), below.into_node(member));
        }
    }

    fn into_node(mut self, member: bool) -> Value {
        if member && !self.is_empty() {
            self.0.insert(SELF.into(), Value::Object(Map::new()));
        }
        self.into_json()
    }

    /// Lets `change` alter whether a node is a member and what is below it. False if nothing is left of it.
    fn edit(node: &mut Value, change: impl FnOnce(&mut bool, &mut Self)) -> bool {
        let mut below = Self::from_stored(take(node));
        let mut member = below.is_empty() || below.0.remove(SELF).is_some();
        change(&mut member, &mut below);
        let left = member || !below.is_empty();
        *node = below.into_node(member);
        left
    }

    pub fn edit_child(&mut self, step: &str, change: impl FnOnce(&mut bool, &mut Self)) {
        if self.0.get_mut(step).is_some_and(|node| !Self::edit(node, change)) {
            self.0.remove(step);
        }
    }

    /// Edits each child that has children itself.
    pub fn edit_branches(&mut self, mut change: impl FnMut(&str, &mut bool, &mut Self)) {
        self.0.retain(|step, node| {
            node.as_object().is_some_and(Map::is_empty) || Self::edit(node, |member, below| change(step, member, below))
        });
    }

    pub fn add(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        for (step, mut theirs) in other.0 {
            match self.0.entry(step) {
                Entry::Vacant(place) => drop(place.insert(theirs)),
                Entry::Occupied(ours) => drop(Self::edit(&mut theirs, |their_member, their_below| {
                    Self::edit(ours.into_mut(), |member, below| {
                        *member |= *their_member;
                        below.add(take(their_below));
                    });
                })),
            }
        }
    }

    /// Removes the members of `other`, and leaves what is below them. It takes the time of the smaller set.
    pub fn subtract(&mut self, other: Node) {
        fn without(theirs: Node) -> impl FnOnce(&mut bool, &mut FieldSet) {
            move |member, below| {
                *member &= !theirs.is_member();
                below.subtract(theirs);
            }
        }
        if self.0.len() <= other.0.len() {
            self.0.retain(|step, node| other.child(step).is_none_or(|theirs| Self::edit(node, without(theirs))));
        } else {
            other.children().for_each(|(step, theirs)| self.edit_child(step, without(theirs)));
        }
    }

    /// Removes a path of field names with all below it.
    pub fn remove_tree(&mut self, path: &[&str]) {
        match path {
            _ if self.is_empty() => {}
            [] => self.0.clear(),
            [name] => drop(self.0.remove(&field_step(name))),
            [name, rest @ ..] => self.edit_child(&field_step(name), |_, below| below.remove_tree(rest)),
        }
    }
}
