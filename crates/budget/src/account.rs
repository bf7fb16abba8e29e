//! What each tenant holds of one resource, summed up the tree of workspaces.
//!
//! Nothing is set aside for anybody in advance. A tenant's share is a part of what the others leave, so it can use most
//! of an idle server, and whatever it does, it leaves room for a newcomer.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use warren_meta::SmolStr;

use crate::Tenant;

/// One place in the tree. The default is a new tree's top. An account lasts as long as a handle, a [`Charge`] or an
/// account below it does, so a tenant that holds nothing costs nothing.
#[derive(Clone, Default)]
pub struct Account(Arc<Node>);

#[derive(Default)]
struct Node {
    name: SmolStr,
    parent: Option<Account>,
    /// The sum of the charges on this account and on all below it.
    held: AtomicU64,
    children: Mutex<HashMap<SmolStr, Weak<Node>>>,
}

/// The part of its room that a tenant at the top must leave to the others, as one in this many. A workspace at level
/// `n` leaves an `n`th of that part, so that even the deepest has a useful share.
#[derive(Debug, Clone, Copy)]
pub struct Reserve(pub u64);

impl Account {
    /// Returns the tenant's account in the tree of which this is the top.
    pub fn of(&self, tenant: &Tenant) -> Self {
        tenant.lineage().fold(self.clone(), |parent, name| parent.child(name))
    }

    pub fn child(&self, name: &str) -> Self {
        let mut children = self.0.children.lock();
        if let Some(open) = children.get(name).and_then(Weak::upgrade) {
            return Self(open);
        }
        let parent = Some(self.clone());
        let node = Arc::new(Node { name: name.into(), parent, held: 0.into(), children: Mutex::default() });
        children.insert(node.name.clone(), Arc::downgrade(&node));
        Self(node)
    }

    /// Returns the account at the same place in the tree of which `top` is the top.
    pub fn in_tree(&self, top: &Self) -> Self {
        self.0.parent.as_ref().map_or_else(|| top.clone(), |parent| parent.in_tree(top).child(self.name()))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Returns what this account and all below it hold.
    pub fn held(&self) -> u64 {
        self.0.held.load(Relaxed)
    }

    /// No other account has it while this one lasts.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn children(&self) -> Vec<Self> {
        self.0.children.lock().values().filter_map(Weak::upgrade).map(Self).collect()
    }

    /// Counts the amount until the charge is dropped. It is never refused: ask [`Account::room`] first.
    pub fn charge(&self, amount: u64) -> Charge {
        let mut charge = Charge { account: self.clone(), amount: 0 };
        charge.set(amount);
        charge
    }

    /// Returns how much more the account may hold, if the whole tree may hold `capacity`. It is 0 for an account that
    /// is above its share, or is below one that is.
    pub fn room(&self, capacity: u64, reserve: Reserve) -> u64 {
        self.room_and_level(capacity, reserve).0
    }

    fn room_and_level(&self, capacity: u64, reserve: Reserve) -> (u64, u64) {
        let held = self.held();
        let Some(parent) = &self.0.parent else { return (capacity.saturating_sub(held), 0) };
        let (parents_room, parents_level) = parent.room_and_level(capacity, reserve);
        let level = parents_level + 1;
        let left_by_others = parents_room.saturating_add(held);
        let share = left_by_others - left_by_others / (reserve.0 * level);
        (share.saturating_sub(held), level)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let Some(parent) = &self.parent else { return };
        let mut siblings = parent.0.children.lock();
        // Another account may have been opened under this name meanwhile.
        if siblings.get(&self.name).is_some_and(|listed| listed.strong_count() == 0) {
            siblings.remove(&self.name);
        }
        if siblings.capacity() > 4 * siblings.len() + 16 {
            siblings.shrink_to_fit();
        }
    }
}

impl std::fmt::Debug for Account {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} holding {}", self.0.name, self.held())
    }
}

/// An amount that counts on an account while this value lasts. Changing it takes no lock.
#[derive(Debug)]
pub struct Charge {
    account: Account,
    amount: u64,
}

impl Charge {
    pub fn account(&self) -> &Account {
        &self.account
    }

    pub fn amount(&self) -> u64 {
        self.amount
    }

    pub fn set(&mut self, amount: u64) {
        // A decrease wraps around here, and back in the addition.
        let difference = amount.wrapping_sub(self.amount);
        self.amount = amount;
        let mut next = Some(&self.account).filter(|_| difference != 0);
        while let Some(account) = next {
            account.0.held.fetch_add(difference, Relaxed);
            next = account.0.parent.as_ref();
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

#[cfg(test)]
mod tests {
    use warren_meta::WorkspacePath;

    use super::*;

    const CAPACITY: u64 = 1_000_000;

    fn account(top: &Account, path: &str) -> Account {
        top.of(&Tenant::Workspace(WorkspacePath::parse(path).unwrap()))
    }

    fn room(top: &Account, path: &str) -> u64 {
        account(top, path).room(CAPACITY, Reserve(8))
    }

    fn fill(top: &Account, path: &str) -> Charge {
        account(top, path).charge(room(top, path))
    }

    #[test]
    fn a_tenant_leaves_room_for_others_however_many_workspaces_it_fills() {
        let top = Account::default();
        let _held = Vec::from_iter((0..100).map(|number| fill(&top, &format!("root:loud:w{number}"))));
        assert_eq!(top.held(), 875_000);
        assert_eq!([room(&top, "root:loud:new"), room(&top, "root:quiet")], [0, 109_375]);
    }

    #[test]
    fn a_workspace_leaves_room_for_its_siblings() {
        let top = Account::default();
        let _held = fill(&top, "root:customers:loud");
        assert_eq!(room(&top, "root:customers:loud"), 0);
        assert!(room(&top, "root:customers:quiet") > CAPACITY / 20);
    }

    #[test]
    fn the_deepest_workspace_may_have_half_of_an_empty_server() {
        assert!(room(&Account::default(), &format!("root{}", ":w".repeat(63))) > CAPACITY / 2);
    }

    #[test]
    fn an_account_that_holds_nothing_is_closed() {
        let top = Account::default();
        let mut charge = account(&top, "root:a:b").charge(7);
        charge.set(5);
        assert_eq!((top.held(), account(&top, "root:a").held()), (5, 5));
        drop(charge);
        assert_eq!((top.held(), top.children().len()), (0, 0));
    }
}
