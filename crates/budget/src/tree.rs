//! What JSON takes once it is parsed. That can be 95 times its text, since the smallest map takes 640 bytes.

use serde_json::Value;
use warren_meta::Status;

use crate::MemoryBudget;

/// No text takes more than this many times its length, which `{"":{"":...}}` comes closest to.
pub const MOST_BYTES_PER_BYTE: u64 = 130;

const VALUE_BYTES: u64 = size_of::<Value>() as u64;
/// A map is a B-tree, whose nodes have room for eleven entries, and are half empty once they have split.
const NODE_BYTES: u64 = 640;
const ENTRIES_IN_NODE: usize = 11;
const SPLIT_ENTRY_BYTES: u64 = 128;
/// The parser refuses text that nests deeper.
const MAX_DEPTH: usize = 128;

/// Returns what a map takes, without what its keys and values point to.
pub fn map_bytes(entries: usize) -> u64 {
    match entries {
        0 => 0,
        1..=ENTRIES_IN_NODE => NODE_BYTES,
        _ => NODE_BYTES + SPLIT_ENTRY_BYTES * entries as u64,
    }
}

/// Returns what a list takes that grew by doubling, without what its items point to.
pub fn list_bytes(items: usize) -> u64 {
    if items == 0 { 0 } else { VALUE_BYTES * items.next_power_of_two().max(4) as u64 }
}

pub fn text_bytes(length: usize) -> u64 {
    length.next_multiple_of(16) as u64
}

pub fn bytes_of(value: &Value) -> u64 {
    match value {
        Value::String(text) => text_bytes(text.len()),
        Value::Array(items) => list_bytes(items.len()) + items.iter().map(bytes_of).sum::<u64>(),
        Value::Object(map) => {
            map_bytes(map.len()) + map.iter().map(|(key, value)| text_bytes(key.len()) + bytes_of(value)).sum::<u64>()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

/// Returns at least what [`bytes_of`] gives for the parsed text, without parsing it. The text need not be valid.
pub fn bytes_of_json(json: &[u8]) -> u64 {
    // For each list or map that is open: how many commas it has had.
    let mut commas = [0u32; MAX_DEPTH + 1];
    let (mut depth, mut total, mut at) = (0, 0, 0);
    while let Some(&byte) = json.get(at) {
        match byte {
            b'"' => {
                let length = string_length(&json[at + 1..]);
                total += text_bytes(length);
                at += length + 1;
            }
            b'{' | b'[' if depth == MAX_DEPTH => break,
            b'{' | b'[' => {
                depth += 1;
                commas[depth] = 0;
            }
            b',' => commas[depth] = commas[depth].saturating_add(1),
            b'}' | b']' if depth > 0 => {
                let members = if matches!(json[at - 1], b'{' | b'[') { 0 } else { commas[depth] as usize + 1 };
                total += if byte == b'}' { map_bytes(members) } else { list_bytes(members) };
                depth -= 1;
            }
            _ => {}
        }
        at += 1;
    }
    // A parser builds what is never closed too, before it finds that out.
    total + commas[1..=depth].iter().map(|commas| map_bytes(*commas as usize + 1)).sum::<u64>()
}

/// Returns how far it is to the quote that ends a string.
fn string_length(rest: &[u8]) -> usize {
    let is_escaped = |quote: usize| rest[..quote].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    memchr::memchr_iter(b'"', rest).find(|quote| !is_escaped(*quote)).unwrap_or(rest.len())
}

/// Returns whether the text may be parsed as one object. A short one is not even looked at.
pub fn json_fits(json: &[u8]) -> bool {
    let most = MemoryBudget::current().parsed_object();
    json.len() as u64 * MOST_BYTES_PER_BYTE <= most || bytes_of_json(json) <= most
}

pub fn fits(value: &Value) -> bool {
    bytes_of(value) <= MemoryBudget::current().parsed_object()
}

/// Returns the words with which a tree that does not fit is refused. `what` is their subject.
pub fn excess(what: &str) -> String {
    let most = MemoryBudget::current().parsed_object();
    format!("{what} takes more than {most} bytes once it is parsed, which is the most that --memory-limit allows")
}

pub fn too_large(what: &str) -> Status {
    Status::too_large(excess(what))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_estimate_of_a_text_is_what_its_tree_takes() {
        let wide = Value::from_iter((0..40).map(|number| (format!("key{number}"), json!([number, "text"]))));
        for value in [json!({}), json!([[], {}, [1, 2, 3, 4, 5]]), json!([{"": 0}, {"a": {"b": null}}]), wide] {
            assert_eq!(bytes_of_json(value.to_string().as_bytes()), bytes_of(&value), "{value}");
        }
    }

    #[test]
    fn what_is_inside_a_string_counts_as_text() {
        let json = json!([r#"{"a":[{"b":1},{}]}\"#, {"c": 1}]).to_string();
        assert_eq!(bytes_of_json(json.as_bytes()), list_bytes(2) + 32 + map_bytes(1) + 16);
    }

    #[test]
    fn no_text_exceeds_the_factor_and_none_that_is_cut_off_escapes() {
        let nested = format!("{}0{}", r#"{"":"#.repeat(100), "}".repeat(100));
        assert!(bytes_of_json(nested.as_bytes()) <= nested.len() as u64 * MOST_BYTES_PER_BYTE);
        assert!(bytes_of_json(format!("[{}", "0,".repeat(1000)).as_bytes()) >= list_bytes(1000));
        for broken in ["]", "}}", "\"", "\"\\", &"[".repeat(1000)] {
            assert!(bytes_of_json(broken.as_bytes()) <= NODE_BYTES * MAX_DEPTH as u64);
        }
    }
}
