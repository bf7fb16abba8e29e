//! Keeps limits on counts exact across replicas, without making etcd read a range.
//!
//! A replica counts in its own memory. A batch with such a limit puts its cluster's marker, and the count was right if
//! no other replica has put that marker since. A marker is stored like an object.

use etcd_client::{Compare, CompareOp, Txn, TxnOp};

use super::replica::Layout;
use crate::format::encode_plain;

pub(super) fn is_unchanged(layout: &Layout, marker: u32, seen: u64) -> Compare {
    Compare::mod_revision(format!("{}{marker}", layout.markers), CompareOp::Less, seen as i64 + 1)
}

/// A batch that has lost must not put the marker, or two replicas could fail each other for ever.
pub(super) fn put(layout: &Layout, marker: u32, position: u8, seen: u64) -> TxnOp {
    let put = put_at(layout, marker, position);
    TxnOp::txn(Txn::new().when([is_unchanged(layout, marker, seen)]).and_then([put]))
}

pub(super) fn put_first(layout: &Layout) -> TxnOp {
    put_at(layout, 0, 0)
}

fn put_at(layout: &Layout, marker: u32, position: u8) -> TxnOp {
    let json = format!(r#"{{"apiVersion":"warren.io/v1","kind":"Count","metadata":{{"name":"{marker}"}}}}"#);
    TxnOp::put(format!("{}{marker}", layout.markers), encode_plain(json.as_bytes(), position), None)
}
