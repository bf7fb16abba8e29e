//! Functions of text, patterns, encodings and hashes.

use anyhow::{Result, bail, ensure};
use aws_lc_rs::digest::{SHA512, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::{NoExpand, Regex};
use serde_json::Value;
use warren_meta::Object;

use super::arguments::{Function, bounded, count, int, text};
use crate::hash;

pub(super) const FUNCTIONS: &[Function] = &[
    ("toString", 1, |a| of(text(&a[0]))),
    ("upper", 1, |a| of(text(&a[0]).to_uppercase())),
    ("lower", 1, |a| of(text(&a[0]).to_lowercase())),
    ("title", 1, |a| of(initials_as(&text(&a[0]), |c| !c.is_alphanumeric() && c != '_', str::to_uppercase))),
    ("untitle", 1, |a| of(initials_as(&text(&a[0]), char::is_whitespace, str::to_lowercase))),
    ("initials", 1, |a| of(text(&a[0]).split_whitespace().filter_map(|word| word.chars().next()).collect::<String>())),
    ("snakecase", 1, |a| of(words(&text(&a[0]), '_'))),
    ("kebabcase", 1, |a| of(words(&text(&a[0]), '-'))),
    ("camelcase", 1, |a| of(initials_as(&text(&a[0]), is_gap, str::to_uppercase).replace(is_gap, ""))),
    ("trim", 1, |a| of(text(&a[0]).trim())),
    ("trimAll trimall", 2, |a| of(text(&a[1]).trim_matches(|c| a[0].text().contains(c)))),
    ("trimPrefix", 2, |a| of(text(&a[1]).strip_prefix(a[0].text()).unwrap_or(&text(&a[1])))),
    ("trimSuffix", 2, |a| of(text(&a[1]).strip_suffix(a[0].text()).unwrap_or(&text(&a[1])))),
    ("nospace", 1, |a| of(text(&a[0]).replace(char::is_whitespace, ""))),
    ("contains", 2, |a| of(text(&a[1]).contains(&text(&a[0])))),
    ("hasPrefix", 2, |a| of(text(&a[1]).starts_with(&text(&a[0])))),
    ("hasSuffix", 2, |a| of(text(&a[1]).ends_with(&text(&a[0])))),
    ("substr", 3, |a| of(part(&text(&a[2]), count(&a[0]), usize::try_from(int(&a[1])).unwrap_or(usize::MAX)))),
    ("trunc", 2, |a| of(truncated(&text(&a[1]), int(&a[0])))),
    ("abbrev", 2, |a| match (text(&a[1]), count(&a[0])) {
        (long, width) if width >= 4 && long.chars().count() > width => of(part(&long, 0, width - 3) + "..."),
        (short, _) => of(short),
    }),
    ("repeat", 2, |a| bounded(count(&a[0]), text(&a[1]).len()).and_then(|()| of(text(&a[1]).repeat(count(&a[0]))))),
    ("replace", 3, |a| of(replaced(&text(&a[2]), &text(&a[0]), &text(&a[1]))?)),
    ("indent", 2, |a| of(indented(a)?)),
    ("nindent", 2, |a| of(format!("\n{}", indented(a)?))),
    ("quote", 0, |a| of(spaced(a, |word| Value::from(word).to_string()))),
    ("squote", 0, |a| of(spaced(a, |word| format!("'{word}'")))),
    ("cat", 0, |a| of(spaced(a, |word| word))),
    ("plural", 3, |a| Ok(a[usize::from(int(&a[2]) != 1)].clone())),
    ("splitList", 2, |a| Ok(text(&a[1]).split(a[0].text()).collect())),
    ("split", 2, |a| Ok(numbered(text(&a[1]).split(a[0].text())))),
    ("splitn", 3, |a| Ok(numbered(text(&a[2]).splitn(limit(&a[1]), a[0].text())))),
    ("base", 1, |a| of(text(&a[0]).trim_end_matches('/').rsplit('/').next().unwrap_or_default())),
    ("dir", 1, |a| of(text(&a[0]).rsplit_once('/').map_or(".", |(dir, _)| if dir.is_empty() { "/" } else { dir }))),
    ("regexMatch mustRegexMatch", 2, |a| of(pattern(a)?.is_match(&text(&a[1])))),
    ("regexFind mustRegexFind", 2, |a| of(pattern(a)?.find(&text(&a[1])).map_or("", |found| found.as_str()))),
    ("regexFindAll mustRegexFindAll", 3, |a| {
        Ok(pattern(a)?.find_iter(&text(&a[1])).take(limit(&a[2])).map(|found| found.as_str()).collect())
    }),
    ("regexSplit mustRegexSplit", 3, |a| Ok(pattern(a)?.splitn(&text(&a[1]), limit(&a[2])).collect())),
    ("regexReplaceAll mustRegexReplaceAll", 3, |a| of(replacing(a)?.replace_all(&text(&a[1]), a[2].text()))),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", 3, |a| {
        of(replacing(a)?.replace_all(&text(&a[1]), NoExpand(a[2].text())))
    }),
    ("regexQuoteMeta", 1, |a| of(Regex::new(r"[\\.+*?()|\[\]{}^$]")?.replace_all(&text(&a[0]), r"\$0"))),
    ("b64enc", 1, |a| of(BASE64_STANDARD.encode(text(&a[0])))),
    ("b64dec", 1, |a| of(String::from_utf8_lossy(&BASE64_STANDARD.decode(text(&a[0]))?))),
    ("toJson mustToJson", 1, |a| {
        of(a[0].to_string().replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026"))
    }),
    ("toRawJson mustToRawJson", 1, |a| of(a[0].to_string())),
    ("toPrettyJson mustToPrettyJson", 1, |a| of(format!("{:#}", a[0]))),
    ("fromJson", 1, |a| Ok(serde_json::from_str(a[0].text()).unwrap_or_default())),
    ("mustFromJson", 1, |a| Ok(serde_json::from_str(a[0].text())?)),
    ("sha1sum", 1, |a| of(hash::sha1(&text(&a[0])))),
    ("sha256sum", 1, |a| of(warren_meta::digest::sha256_hex(text(&a[0])))),
    ("sha512sum", 1, |a| of(hex::encode(digest(&SHA512, text(&a[0]).as_bytes())))),
    ("shortHash", 1, |a| of(hash::short_sha1(&text(&a[0])))),
    ("sha3sum", 1, |a| of(hash::sha3(&text(&a[0])))),
    ("sha3short", 1, |a| {
        let length = a.get(1).map_or(hash::SHORT, count);
        ensure!(length > 0, "the length comes after the text, and must be positive");
        of(part(&hash::sha3(&text(&a[0])), 0, length))
    }),
    ("fail", 1, |a| bail!(text(&a[0]))),
];

fn of(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}

/// A negative one is none.
fn limit(value: &Value) -> usize {
    usize::try_from(int(value)).unwrap_or(usize::MAX)
}

fn part(text: &str, start: usize, end: usize) -> String {
    text.chars().take(end).skip(start).collect()
}

/// A negative length keeps the end.
fn truncated(text: &str, length: i64) -> String {
    let kept = usize::try_from(length.unsigned_abs()).unwrap_or(usize::MAX);
    if length < 0 { part(text, text.chars().count().saturating_sub(kept), usize::MAX) } else { part(text, 0, kept) }
}

fn replaced(text: &str, old: &str, new: &str) -> Result<String> {
    bounded(text.matches(old).count(), new.len()).map(|()| text.replace(old, new))
}

fn indented(arguments: &[Value]) -> Result<String> {
    bounded(count(&arguments[0]), 1)?;
    let margin = " ".repeat(count(&arguments[0]));
    Ok(format!("{margin}{}", replaced(&text(&arguments[1]), "\n", &format!("\n{margin}"))?))
}

fn spaced(arguments: &[Value], shape: fn(String) -> String) -> String {
    arguments.iter().filter(|word| !word.is_null()).map(|word| shape(text(word))).collect::<Vec<_>>().join(" ")
}

fn numbered<'a>(parts: impl Iterator<Item = &'a str>) -> Value {
    parts.enumerate().map(|(place, part)| (format!("_{place}"), part)).collect()
}

fn pattern(arguments: &[Value]) -> Result<Regex> {
    Ok(Regex::new(arguments[0].text())?)
}

fn replacing(arguments: &[Value]) -> Result<Regex> {
    let pattern = pattern(arguments)?;
    bounded(pattern.find_iter(&text(&arguments[1])).count(), arguments[2].text().len()).map(|()| pattern)
}

fn is_gap(character: char) -> bool {
    character.is_whitespace() || "_-".contains(character)
}

fn initials_as(text: &str, ends_word: fn(char) -> bool, case: fn(&str) -> String) -> String {
    let recased = |word: &str| {
        let (initial, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
        case(initial) + rest
    };
    text.split_inclusive(ends_word).map(recased).collect()
}

/// In lower case, with `gap` between words. `HTTPServer` has two.
fn words(text: &str, gap: char) -> String {
    let (characters, mut result): (Vec<char>, _) = (text.chars().collect(), String::new());
    for (place, character) in characters.iter().enumerate() {
        let before = place.checked_sub(1).map(|place| characters[place]).filter(|before| !is_gap(*before));
        let lower_follows = characters.get(place + 1).is_some_and(|next| next.is_lowercase());
        if character.is_uppercase() && before.is_some_and(|before| !before.is_uppercase() || lower_follows) {
            result.push(gap);
        }
        result.extend(if is_gap(*character) { gap } else { *character }.to_lowercase());
    }
    result
}
