//! Semantic versions and constraints, as Helm's users know them. Cargo's constraints look alike, and mean other things.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::Regex;
use semver::{BuildMetadata, Prerelease};

use super::functions::{Definition, of};
use super::value::Value;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("semver", 1, |a| of(Version::parse(&a[0].text())?)),
    ("semverCompare", 2, |a| of(satisfies(&Version::parse(&a[1].text())?.parsed, &a[0].text())?)),
];

pub(super) struct Version {
    parsed: semver::Version,
    original: String,
}

/// Reads a version that may start with `v`, and lack numbers or have wildcards for them, which count as 0. Also
/// returns how many numbers it has before that.
fn parse_partial(text: &str) -> Option<(semver::Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, labels) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let numbers = numbers.splitn(3, '.').take_while(|number| !matches!(*number, "x" | "X" | "*"));
    let numbers: Vec<u64> = numbers.map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [major, minor, patch] = [0, 1, 2].map(|at| numbers.get(at).copied().unwrap_or(0));
    Some((format!("{major}.{minor}.{patch}{labels}").parse().ok()?, numbers.len()))
}

impl Version {
    fn parse(text: &str) -> Result<Self> {
        let numbers = text.split(['-', '+']).next().unwrap_or_default();
        let parsed = parse_partial(text).filter(|_| !numbers.contains(['x', 'X', '*']));
        Ok(Self { parsed: parsed.with_context(|| format!("{text:?} is no version"))?.0, original: text.into() })
    }

    pub fn method(&self, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let own = &self.parsed;
        let changed = |parsed: semver::Version| {
            let prefix = if self.original.starts_with('v') { "v" } else { "" };
            Value::from(Self { original: format!("{prefix}{parsed}"), parsed })
        };
        let release = |major, minor, patch| changed(semver::Version::new(major, minor, patch));
        Ok(Some(match (name, arguments) {
            ("Major", []) => (own.major as i64).into(),
            ("Minor", []) => (own.minor as i64).into(),
            ("Patch", []) => (own.patch as i64).into(),
            ("Prerelease", []) => own.pre.as_str().into(),
            ("Metadata", []) => own.build.as_str().into(),
            ("Original", []) => self.original.as_str().into(),
            ("String", []) => own.to_string().into(),
            ("IncMajor", []) => release(own.major.wrapping_add(1), 0, 0),
            ("IncMinor", []) => release(own.major, own.minor.wrapping_add(1), 0),
            ("IncPatch", []) => release(own.major, own.minor, own.patch.wrapping_add(own.pre.is_empty().into())),
            ("SetPrerelease", [text]) => {
                changed(semver::Version { pre: Prerelease::new(&text.text())?, ..own.clone() })
            }
            ("SetMetadata", [text]) => {
                changed(semver::Version { build: BuildMetadata::new(&text.text())?, ..own.clone() })
            }
            (_, [Value::Version(other)]) => return Ok(comparison(name, own.cmp_precedence(&other.parsed))),
            _ => return Ok(None),
        }))
    }
}

fn comparison(name: &str, ordering: Ordering) -> Option<Value> {
    Some(match name {
        "Compare" => (ordering as i64).into(),
        "Equal" => ordering.is_eq().into(),
        "LessThan" => ordering.is_lt().into(),
        "LessThanEqual" => ordering.is_le().into(),
        "GreaterThan" => ordering.is_gt().into(),
        "GreaterThanEqual" => ordering.is_ge().into(),
        _ => return None,
    })
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parsed.fmt(f)
    }
}

/// Whether all the bounds hold on one side of a `||`. A prerelease counts only on a side that names one.
fn satisfies(version: &semver::Version, constraint: &str) -> Result<bool> {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([^\s,|]+)\s+-\s+").unwrap());
    static BOUND: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s*([=!<>~^]*)\s*([^\s,]+)").unwrap());
    let mut any_holds = false;
    for side in RANGE.replace_all(constraint, ">=$1 <=").split("||") {
        let mut all_hold = true;
        let mut takes_prereleases = false;
        BOUND.find(side).with_context(|| format!("{constraint:?} is no constraint"))?;
        for (_, [operator, text]) in BOUND.captures_iter(side).map(|found| found.extract()) {
            let (bound, numbers) = parse_partial(text).with_context(|| format!("{constraint:?} is no constraint"))?;
            all_hold &= holds(version, operator, &bound, numbers)?;
            takes_prereleases |= !bound.pre.is_empty();
        }
        any_holds |= all_hold && (takes_prereleases || version.pre.is_empty());
    }
    Ok(any_holds)
}

/// `numbers` says how many the bound was written with: `1.2` stands for all of `1.2.x`.
fn holds(version: &semver::Version, operator: &str, bound: &semver::Version, numbers: usize) -> Result<bool> {
    let exact = version.cmp_precedence(bound);
    let leading = |count: usize| {
        [version.major, version.minor, version.patch][..count].cmp(&[bound.major, bound.minor, bound.patch][..count])
    };
    let as_written = if matches!(numbers, 1 | 2) { leading(numbers) } else { exact };
    let is_zero = (bound.major, bound.minor, bound.patch) == (0, 0, 0);
    Ok(match operator {
        "" | "=" if numbers == 3 => exact.is_eq(),
        "~" | "~>" if numbers == 3 && is_zero => exact.is_ge(),
        "" | "=" | "~" | "~>" => exact.is_ge() && leading(numbers.min(2)).is_eq(),
        // The numbers up to the first that is not 0 must stay.
        "^" if bound.major > 0 || numbers == 1 => exact.is_ge() && leading(1).is_eq(),
        "^" if bound.minor > 0 || numbers == 2 => exact.is_ge() && leading(2).is_eq(),
        "^" => exact.is_ge() && leading(3).is_eq(),
        "!=" => as_written.is_ne() || (numbers == 2 && version.pre != bound.pre),
        ">" => as_written.is_gt(),
        "<=" | "=<" => if numbers == 0 { leading(2) } else { as_written }.is_le(),
        ">=" | "=>" => exact.is_ge(),
        "<" => exact.is_lt(),
        _ => bail!("there is no operator {operator}"),
    })
}
