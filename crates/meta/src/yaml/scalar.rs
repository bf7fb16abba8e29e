//! What a scalar's text means.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Error;
use crate::go;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Null,
    Bool(bool),
    Int(i64),
    /// An integer that is too large for `Int`.
    Uint(u64),
    Float(f64),
    Text,
}

/// The meaning of a scalar with neither quotes nor a tag. A date is text.
pub(super) fn plain(text: &str) -> Meaning {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Meaning::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Meaning::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Meaning::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Meaning::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Meaning::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Meaning::Float(f64::NEG_INFINITY),
        _ => number(text).unwrap_or(Meaning::Text),
    }
}

fn number(text: &str) -> Option<Meaning> {
    let finite = |number: f64| number.is_finite().then_some(Meaning::Float(number));
    match text.as_bytes()[0] {
        b'.' => finite(go::parse_float(text)?),
        // Here, unlike after a dot, an underscore may stand anywhere.
        b'0'..=b'9' | b'+' | b'-' => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| finite(digits.parse().ok()?))
        }
        _ => None,
    }
}

fn integer(digits: &str) -> Option<Meaning> {
    // A binary number may also have its sign after the prefix.
    let signed_binary = || i64::from_str_radix(digits.strip_prefix("0b")?, 2).ok().map(i128::from);
    let number = go::parse_integer(digits).or_else(signed_binary)?;
    match i64::try_from(number) {
        Ok(number) => Some(Meaning::Int(number)),
        Err(_) if digits.starts_with('+') => None,
        Err(_) => u64::try_from(number).ok().map(Meaning::Uint),
    }
}

/// The meaning and the text of a scalar with one of YAML's own tags, such as `int` for `!!int`.
pub(super) fn tagged<'a>(tag: &str, text: Cow<'a, str>) -> Result<(Meaning, Cow<'a, str>), Error> {
    let meaning = match (tag, plain(&text)) {
        ("null", meaning @ Meaning::Null)
        | ("bool", meaning @ Meaning::Bool(_))
        | ("int", meaning @ (Meaning::Int(_) | Meaning::Uint(_)))
        | ("float", meaning @ Meaning::Float(_)) => meaning,
        ("float", Meaning::Int(number)) => Meaning::Float(number as f64),
        ("timestamp", _) if is_timestamp(&text) => Meaning::Text,
        ("null" | "bool" | "int" | "float" | "timestamp", _) => {
            return Err(Error::new(format_args!("cannot decode {text:.40} as a !!{tag}")));
        }
        ("binary", _) => return Ok((Meaning::Text, binary(&text)?.into())),
        _ => Meaning::Text,
    };
    Ok((meaning, text))
}

fn is_timestamp(text: &str) -> bool {
    let formats = ["%Y-%m-%d", "%Y-%m-%d %T%.f", "%Y-%m-%dT%T%.fZ", "%Y-%m-%dT%T%.f%:z"];
    let text = text.replace('t', "T");
    text.find('-') == Some(4) && formats.iter().any(|format| jiff::civil::Date::strptime(format, &text).is_ok())
}

/// JSON has no bytes, so Kubernetes takes them as text.
fn binary(text: &str) -> Result<String, Error> {
    let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
    Ok(go::lossy_text(&bytes.map_err(|_| Error::new("a !!binary value is not base64"))?))
}

/// The name that a scalar gives to a field of JSON.
pub(super) fn key<'a>(meaning: Meaning, text: Cow<'a, str>) -> Result<Cow<'a, str>, Error> {
    Ok(match meaning {
        Meaning::Text => text,
        Meaning::Bool(value) => value.to_string().into(),
        Meaning::Int(value) => value.to_string().into(),
        Meaning::Float(value) => match value as f32 {
            short if short.is_nan() => ".nan".into(),
            f32::INFINITY => ".inf".into(),
            f32::NEG_INFINITY => "-.inf".into(),
            short => go::float(short).into(),
        },
        Meaning::Null | Meaning::Uint(_) => return Err(Error::new(format_args!("{text:?} needs quotes to be a key"))),
    })
}
