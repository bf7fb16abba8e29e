//! How other crates add secondary indexes to the snapshot.

use crate::{Record, Term};

/// An indexer names the terms under which a record can be looked up. It must depend on the record alone.
pub type Indexer = fn(&Record, &mut Vec<Term>);
