//! Semantic versions. A value holds its text, already checked.

use std::cmp::Ordering;

use semver::Version;

use super::{Context, Definition, def};
use crate::cel::value::Val::{Bool, Int, Semver, String as Str};
use crate::cel::value::{Fault, Outcome, Text, fault};

pub(super) const ALL: &[Definition] = &[
    def!("semver", "(string)semver (string,bool)semver", |cx|
        [Str(text)] => parse(cx.read(text)?, false)?,
        [Str(text), Bool(loose)] => parse(cx.read(text)?, *loose)?,
    ),
    def!("isSemver", "(string)bool (string,bool)bool", |cx|
        [Str(text)] => Bool(parse(cx.read(text)?, false).is_ok()),
        [Str(text), Bool(loose)] => Bool(parse(cx.read(text)?, *loose).is_ok()),
    ),
    def!("isGreaterThan", "semver.(semver)bool", |cx| [Semver(a), Semver(b)] => Bool(order(cx.read(a)?, cx.read(b)?).is_gt())),
    def!("isLessThan", "semver.(semver)bool", |cx| [Semver(a), Semver(b)] => Bool(order(cx.read(a)?, cx.read(b)?).is_lt())),
    def!("compareTo", "semver.(semver)int", |cx| [Semver(a), Semver(b)] => Int(order(cx.read(a)?, cx.read(b)?) as i64)),
    def!("major", "semver.()int", |cx| [Semver(text)] => Int(version(text, cx)?.major as i64)),
    def!("minor", "semver.()int", |cx| [Semver(text)] => Int(version(text, cx)?.minor as i64)),
    def!("patch", "semver.()int", |cx| [Semver(text)] => Int(version(text, cx)?.patch as i64)),
];

fn version(text: &str, cx: &mut Context) -> Result<Version, Fault> {
    Version::parse(cx.read(text)?).map_err(fault)
}

fn parse<'a>(text: &str, loose: bool) -> Outcome<'a> {
    let text = if loose { &normalized(text) } else { text };
    Version::parse(text).map_err(fault)?;
    Ok(Semver(Text::Owned(text.into())))
}

/// Drops a leading `v` and leading zeros, and fills in a missing minor or patch.
fn normalized(text: &str) -> String {
    let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').chain(["0"; 2]).take(3).map(|part| {
        let trimmed = part.trim_start_matches('0');
        let lost_its_number = !part.is_empty() && !trimmed.starts_with(|next: char| next.is_ascii_digit());
        if lost_its_number { format!("0{trimmed}") } else { trimmed.into() }
    });
    parts.collect::<Vec<_>>().join(".")
}

pub(crate) fn order(a: &str, b: &str) -> Ordering {
    Version::parse(a).ok().zip(Version::parse(b).ok()).map_or(Ordering::Equal, |(a, b)| a.cmp_precedence(&b))
}
