//! A queue in which tenants take turns, for work whose pieces cost about the same.

use std::collections::{HashMap, VecDeque};

use warren_meta::SmolStr;

use crate::Tenant;

pub struct Turns<T> {
    order: VecDeque<Turn<T>>,
    /// Only those that hold something.
    children: HashMap<SmolStr, Turns<T>>,
}

enum Turn<T> {
    Own(T),
    Child(SmolStr),
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Self { order: VecDeque::new(), children: HashMap::new() }
    }
}

impl<T> Turns<T> {
    pub fn push(&mut self, tenant: &Tenant, item: T) {
        let own = tenant.lineage().fold(self, |Self { order, children }, name| {
            children.entry(name.into()).or_insert_with(|| {
                order.push_back(Turn::Child(name.into()));
                Self::default()
            })
        });
        own.order.push_back(Turn::Own(item));
    }

    pub fn pop(&mut self) -> Option<T> {
        let name = match self.order.pop_front()? {
            Turn::Own(item) => return Some(item),
            Turn::Child(name) => name,
        };
        let child = self.children.get_mut(&name)?;
        let item = child.pop();
        if child.is_empty() {
            self.children.remove(&name);
        } else {
            self.order.push_back(Turn::Child(name));
        }
        item
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}
