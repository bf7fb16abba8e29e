//! Shows the warnings that come with a server's answers, as kubectl does: on standard error, and each once.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use http::HeaderMap;
use http::header::WARNING;

use crate::print::plain;

static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn print(headers: &HeaderMap) {
    let headers = headers.get_all(WARNING).iter();
    for text in headers.flat_map(|header| texts(&String::from_utf8_lossy(header.as_bytes()))) {
        if SHOWN.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
            eprintln!("Warning: {}", plain(&text));
        }
    }
}

/// A header looks like `299 - "text"`. A proxy may have joined several with commas.
fn texts(header: &str) -> Vec<String> {
    let (mut all, mut characters) = (Vec::new(), header.chars());
    while characters.any(|character| character == '"') {
        let mut text = String::new();
        while let Some(character) = characters.next().filter(|character| *character != '"') {
            text.extend(if character == '\\' { characters.next() } else { Some(character) });
        }
        all.push(text);
    }
    all
}

#[test]
fn a_header_is_unquoted() {
    assert_eq!(texts(r#"299 - "a \"b\", c\\", 299 - "é""#), [r#"a "b", c\"#, "é"]);
}
