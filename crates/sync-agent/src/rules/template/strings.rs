//! Functions that cut, join and search text. As in Go, lengths and positions count bytes.

use anyhow::Result;
use warren_meta::go;

use super::functions::{Definition, bounded, limit, of};
use super::value::Value;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("toString", 1, |a| Ok(Value::from_bytes(&a[0].bytes()))),
    ("trim", 1, |a| of(a[0].text().trim())),
    ("trimAll trimall", 2, |a| of(a[1].text().trim_matches(|next| a[0].text().contains(next)))),
    ("trimPrefix", 2, |a| of(a[1].text().strip_prefix(&*a[0].text()).unwrap_or(&a[1].text()))),
    ("trimSuffix", 2, |a| of(a[1].text().strip_suffix(&*a[0].text()).unwrap_or(&a[1].text()))),
    ("nospace", 1, |a| of(a[0].text().replace(char::is_whitespace, ""))),
    ("contains", 2, |a| of(a[1].text().contains(&*a[0].text()))),
    ("hasPrefix", 2, |a| of(a[1].bytes().starts_with(&a[0].bytes()))),
    ("hasSuffix", 2, |a| of(a[1].bytes().ends_with(&a[0].bytes()))),
    ("substr", 3, |a| Ok(Value::from_bytes(part(&a[2].bytes(), a[0].count(), limit(&a[1]))))),
    ("trunc", 2, |a| Ok(Value::from_bytes(truncated(&a[1].bytes(), a[0].int())))),
    ("abbrev", 2, |a| Ok(Value::from_bytes(&abbreviated(&a[1].bytes(), 0, a[0].count())))),
    ("abbrevboth", 3, |a| Ok(Value::from_bytes(&abbreviated(&a[2].bytes(), a[0].count(), a[1].count())))),
    ("wrap", 2, |a| wrapped(&a[1].bytes(), a[0].count(), b"\n", false)),
    ("wrapWith", 3, |a| wrapped(&a[2].bytes(), a[0].count(), &a[1].bytes(), true)),
    ("repeat", 2, |a| {
        bounded(a[0].count(), a[1].text().len())?;
        of(a[1].text().repeat(a[0].count()))
    }),
    ("replace", 3, |a| of(replaced(&a[2].text(), &a[0].text(), &a[1].text())?)),
    ("indent", 2, |a| of(indented(&a[1].text(), a[0].count())?)),
    ("nindent", 2, |a| of(format!("\n{}", indented(&a[1].text(), a[0].count())?))),
    ("quote", 0, |a| of(spaced(a, go::quote))),
    ("squote", 0, |a| of(spaced(a, |word| format!("'{word}'")))),
    ("cat", 0, |a| of(spaced(a, str::to_owned))),
    ("plural", 3, |a| of(if a[2].int() == 1 { &a[0] } else { &a[1] })),
    ("splitList", 2, |a| Ok(Value::list(split(&a[1].text(), &a[0].text(), usize::MAX)))),
    ("split", 2, |a| Ok(numbered(split(&a[1].text(), &a[0].text(), usize::MAX)))),
    ("splitn", 3, |a| Ok(numbered(split(&a[2].text(), &a[0].text(), limit(&a[1]))))),
];

fn part(text: &[u8], start: usize, end: usize) -> &[u8] {
    text.get(start..end.min(text.len())).unwrap_or_default()
}

/// A negative length keeps the end.
fn truncated(text: &[u8], length: i64) -> &[u8] {
    let kept = usize::try_from(length.unsigned_abs()).unwrap_or(usize::MAX);
    if length < 0 { &text[text.len().saturating_sub(kept)..] } else { part(text, 0, kept) }
}

/// Keeps `width` bytes from about `start` on, with dots for what is left out.
fn abbreviated(text: &[u8], start: usize, width: usize) -> Vec<u8> {
    if text.len() <= width || width < if start > 0 { 7 } else { 4 } {
        return text.into();
    }
    match start.min(text.len() - (width - 3)) {
        0..=4 => [&text[..width - 3], b"..."].concat(),
        start => [b"...", &abbreviated(&text[start..], 0, width - 3)[..]].concat(),
    }
}

/// Breaks lines at spaces. A word that is longer than a line is cut, or else has a line of its own.
fn wrapped(mut text: &[u8], width: usize, line_break: &[u8], cuts_words: bool) -> Result<Value> {
    let width = width.max(1);
    let is_space = |byte: &u8| *byte == b' ';
    let mut lines = Vec::new();
    while text.len() > width {
        let (end, next) = match text[..=width].iter().rposition(is_space) {
            _ if is_space(&text[0]) => {
                text = &text[1..];
                continue;
            }
            Some(space) => (space, space + 1),
            None if cuts_words => (width, width),
            None => match text.iter().position(is_space) {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        lines.push(&text[..end]);
        text = &text[next..];
    }
    lines.push(text);
    bounded(lines.len(), line_break.len())?;
    Ok(Value::from_bytes(&lines.join(if line_break.is_empty() { b"\n" } else { line_break })))
}

fn replaced(text: &str, old: &str, new: &str) -> Result<String> {
    bounded(text.matches(old).count(), new.len()).map(|()| text.replace(old, new))
}

fn indented(text: &str, spaces: usize) -> Result<String> {
    bounded(spaces, 1)?;
    let margin = " ".repeat(spaces);
    Ok(format!("{margin}{}", replaced(text, "\n", &format!("\n{margin}"))?))
}

fn spaced(arguments: &[Value], shape: fn(&str) -> String) -> String {
    let words = arguments.iter().filter(|word| !matches!(word, Value::Nil));
    words.map(|word| shape(&word.text())).collect::<Vec<_>>().join(" ")
}

/// The empty separator divides a text into its characters.
fn split<'t>(text: &'t str, separator: &str, most: usize) -> Vec<&'t str> {
    if separator.is_empty() && most > 0 {
        text.splitn(most.saturating_add(1), "").filter(|part| !part.is_empty()).collect()
    } else {
        text.splitn(most, separator).collect()
    }
}

fn numbered(parts: Vec<&str>) -> Value {
    Value::dict(parts.into_iter().enumerate().map(|(place, part)| (format!("_{place}"), part)))
}
