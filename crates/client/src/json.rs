//! JSON of any depth. kcp and Kubernetes store thousands of levels, and one such object must not stop a list or a watch.
//! What is too deep to parse is cut from an answer, and what has been cut is never written.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::Uuid;

use crate::Failure;

/// What the parser can read inside a list.
const MAX_DEPTH: usize = 125;

/// The string in place of what was cut. No text of a user's is equal to it.
static CUT: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().to_string());

/// What an answer is, with the levels that it has around an object.
#[derive(Clone, Copy)]
pub enum Frame {
    Object = 0,
    Event = 1,
    List = 2,
}

pub fn read<T: DeserializeOwned>(json: &str, frame: Frame) -> Result<T, Failure> {
    serde_json::from_str(&cut(json, MAX_DEPTH + frame as usize))
        .map_err(|error| Failure::Unreachable(error.to_string()))
}

pub(crate) fn write(value: &Value) -> Result<String> {
    let json = value.to_string();
    ensure!(!json.contains(&*CUT), "an object nests more than {MAX_DEPTH} levels, which is the limit");
    Ok(json)
}

/// Fails for an object from which something was cut.
pub fn ensure_whole(object: &Value) -> Result<()> {
    write(object).map(drop)
}

fn cut(json: &str, levels: usize) -> Cow<'_, str> {
    let (mut kept, mut from) = (String::new(), 0);
    let (mut depth, mut is_in_string, mut bytes) = (0usize, false, json.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            _ if is_in_string => {}
            b'{' | b'[' => {
                if depth == levels {
                    kept.extend([&json[from..at], "\"", &CUT, "\""]);
                }
                depth += 1;
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                if depth == levels {
                    from = at + 1;
                }
            }
            _ => {}
        }
    }
    if from == 0 { json.into() } else { (kept + &json[from..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its strings look like brackets.
    fn nesting(levels: usize) -> String {
        let (open, close) = ("[".repeat(levels - 1), "]".repeat(levels - 1));
        format!(r#"{{"a":{open}"]\"]\\","é}}"{close},"b":{open}{close},"name":"[{{"}}"#)
    }

    #[test]
    fn an_object_is_whole_up_to_125_levels_however_it_comes() {
        for (frame, pointer, (open, close)) in [
            (Frame::Object, "", ("", "")),
            (Frame::Event, "/object", (r#"{"object":"#, "}")),
            (Frame::List, "/items/1", (r#"{"items":[{},"#, ",{}]}")),
        ] {
            let object = |levels| {
                let answer: Value = read(&[open, &nesting(levels), close].concat(), frame).unwrap();
                answer.pointer(pointer).unwrap().clone()
            };
            assert_eq!(write(&object(125)).unwrap(), nesting(125));
            for cut in [object(126), object(10_000)] {
                assert_eq!(cut["name"], "[{");
                assert!(write(&cut).unwrap_err().to_string().contains("more than 125 levels"));
            }
        }
    }

    #[test]
    fn what_is_not_json_stays_an_error() {
        for broken in ["]]", "\"\\", &"[".repeat(200), &nesting(200)[..600]] {
            assert!(read::<Value>(broken, Frame::Object).is_err(), "{broken}");
        }
    }
}
