//! Functions of regular expressions, in Go's dialect.

use anyhow::Result;
use regex::{NoExpand, Regex};

use super::functions::{Definition, bounded, limit, of};
use super::value::Value;
use crate::rules::replacement::go_regex;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("regexMatch", 2, |a| of(pattern(a).is_ok_and(|pattern| pattern.is_match(&a[1].text())))),
    ("mustRegexMatch", 2, |a| of(pattern(a)?.is_match(&a[1].text()))),
    ("regexFind mustRegexFind", 2, |a| of(pattern(a)?.find(&a[1].text()).map_or("", |found| found.as_str()))),
    ("regexFindAll mustRegexFindAll", 3, |a| {
        Ok(Value::list(pattern(a)?.find_iter(&a[1].text()).take(limit(&a[2])).map(|found| found.as_str())))
    }),
    ("regexSplit mustRegexSplit", 3, |a| Ok(Value::list(split(&pattern(a)?, &a[1].text(), limit(&a[2]))))),
    ("regexReplaceAll mustRegexReplaceAll", 3, |a| of(replacing(a)?.replace_all(&a[1].text(), &*a[2].text()))),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", 3, |a| {
        of(replacing(a)?.replace_all(&a[1].text(), NoExpand(&a[2].text())))
    }),
    ("regexQuoteMeta", 1, |a| of(Regex::new(r"[\\.+*?()|\[\]{}^$]")?.replace_all(&a[0].text(), r"\$0"))),
];

fn pattern(arguments: &[Value]) -> Result<Regex> {
    go_regex(&arguments[0].text())
}

fn replacing(arguments: &[Value]) -> Result<Regex> {
    let pattern = pattern(arguments)?;
    bounded(pattern.find_iter(&arguments[1].text()).count(), arguments[2].text().len()).map(|()| pattern)
}

/// An empty match at either end of the text makes no empty part.
fn split<'t>(pattern: &Regex, text: &'t str, most: usize) -> Vec<&'t str> {
    if most == 0 || (text.is_empty() && pattern.as_str().is_empty()) {
        return Vec::new();
    }
    let inner = pattern.find_iter(text).filter(|found| found.end() > 0 && found.start() < text.len());
    let mut parts = Vec::new();
    let mut start = 0;
    for found in inner.take(most - 1) {
        parts.push(&text[start..found.start()]);
        start = found.end();
    }
    parts.push(&text[start..]);
    parts
}
