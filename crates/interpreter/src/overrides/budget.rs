//! Bounds the time and memory that all overrides of one manifest take together.

use serde_json::Value;
use warren_budget::tree;

/// A document counts as its text and as the tree that it parses to. This is enough for a ConfigMap of 1 MiB.
const MAX_BYTES: u64 = 32 << 20;
/// Looking at one item of a list or map costs as much as writing this many bytes.
const BYTES_PER_ITEM: usize = 16;

/// Counts the bytes that overriders read and write. Each is counted before the work is done.
#[derive(Default)]
pub(super) struct Budget {
    spent: u64,
}

impl Budget {
    pub fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.spent += bytes as u64;
        if self.spent > MAX_BYTES {
            return Err(format!("the overrides of one manifest may read and write at most {MAX_BYTES} bytes"));
        }
        Ok(())
    }

    pub fn left(&self) -> usize {
        MAX_BYTES.saturating_sub(self.spent) as usize
    }

    pub fn spend_on_items(&mut self, items: usize) -> Result<(), String> {
        self.spend(items * BYTES_PER_ITEM)
    }

    pub fn spend_on_text(&mut self, text: &str) -> Result<(), String> {
        self.spend(size_of::<Value>() + text.len())
    }

    pub fn spend_on_value(&mut self, value: &Value) -> Result<(), String> {
        self.spend(size_of::<Value>() + tree::bytes_of(value) as usize)
    }
}
