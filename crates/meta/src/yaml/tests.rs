use serde::Deserialize;
use serde_json::json;

use super::*;

fn error(text: &str) -> String {
    parse(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn a_document_means_what_it_does_to_kubernetes() {
    for (text, expected) in [
        ("commit: 7e41234", json!({"commit": "7e41234"})),
        (
            "[08, 010, 0x1F, 1_000, 1e3, 1.50, 1:30, 2001-01-01]",
            json!([8, 8, 31, 1000, 1000, 1.5, "1:30", "2001-01-01"]),
        ),
        ("[y, Off, yEs, ~, nULL]", json!([true, false, "yEs", null, "nULL"])),
        ("a: |\n  text", json!({"a": "text"})),
        ("args: [cat, -]", json!({"args": ["cat", "-"]})),
        ("[http:, 'a'#comment\n]", json!(["http:", "a"])),
        ("{on: a, 0x10: b, 1.10: c}", json!({"true": "a", "16": "b", "1.1": "c"})),
        ("[!!str 1, !!float '1.5', !!binary aGk=, !own 1]", json!(["1", 1.5, "hi", "1"])),
        ("{a: 0, <<: [{a: 1, b: 1}, {b: 2, c: 2}], c: 3}", json!({"a": 1, "b": 1, "c": 3})),
    ] {
        assert_eq!(parse(text.as_bytes()).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_file_reads_the_same_in_each_encoding() {
    let units = || "\u{feff}a: é🐇\r\n".encode_utf16();
    let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
    for bytes in [&little, &big, "\u{feff}a: é🐇".as_bytes()] {
        assert_eq!(parse(bytes).unwrap(), json!({"a": "é🐇"}));
    }
    assert!(parse(&little[..little.len() - 1]).unwrap_err().to_string().contains("odd number"));
    assert!(parse(&little[..12]).unwrap_err().to_string().contains("not UTF-16"));
    assert!(parse(&little[2..]).is_err());
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (text, expected) in [
        ("a: 1\na: 2", "duplicate mapping key: a at line 2, column 1"),
        ("a: .inf", "JSON has no number inf at line 1, column 4"),
        ("~: a", "\"~\" needs quotes to be a key at line 1, column 1"),
        ("a: !!int b", "cannot decode b as a !!int"),
        ("a: &a [*a]", "an anchor contains itself at line 1, column 8"),
        ("<<: a", "a merge needs a mapping"),
        ("a: b\nc: \u{1b}", "control characters are not allowed: '\\u{1b}' at line 2"),
        ("a\n---\nb", "expected one YAML document, found 2"),
    ] {
        assert!(error(text).starts_with(expected), "{text}: {}", error(text));
    }
}

#[test]
fn a_typed_file_takes_any_scalar_as_text_and_names_the_line_of_a_wrong_field() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        name: String,
        items: Vec<u8>,
    }
    assert_eq!(parse_as::<File>(b"name: 010\nitems:").unwrap(), File { name: "010".into(), items: Vec::new() });
    let error = |text: &str| parse_as::<File>(text.as_bytes()).unwrap_err().to_string();
    assert!(error("name: a\nitem: []").ends_with("at line 2, column 1"));
    assert!(error("name: a\nitems: [1, b]").ends_with("at line 2, column 12"));
}

#[test]
fn aliases_count_towards_each_limit() {
    let nested = |levels: usize, inside: &str| format!("{}{inside}{}", "[".repeat(levels), "]".repeat(levels));
    let deep = |levels| format!("[&a {}, {}]", nested(60, ""), nested(levels, "*a"));
    assert!(parse(deep(59).as_bytes()).is_ok());
    assert!(error(&deep(60)).contains("more than 120 levels"));
    assert!(error(&nested(100_000, "")).contains("line 1"));
    assert!(error(&format!("[&a {}{}]", "x".repeat(1 << 20), ", *a".repeat(16))).contains("bytes of text"));
    let wide = format!("[&a [{}]{}]", "x,".repeat(1000), ", *a".repeat(100));
    assert!(error(&wide).contains("added by aliases"));
    assert!(parse_with_duplicates::<Value>(wide.as_bytes(), 1 << 20).is_none());
}
