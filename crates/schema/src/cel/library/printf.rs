//! `'%s has %d'.format([name, count])`.

use warren_meta::go::{self, quote};

use super::convert::{to_text, utf8};
use super::{Context, Definition, def};
use crate::cel::value::Val::{self, Bool, Bytes, Double, Int, Uint};
use crate::cel::value::{Fault, List, Outcome, fault};
use crate::text::span;

const MAX_PRECISION: usize = 1000;

pub(super) const ALL: &[Definition] = &[def!("format", "string.(list<dyn>)string", |cx|
    [Val::String(template), Val::List(args)] => format(template, args, cx)?)];

fn format<'a>(template: &str, args: &List, cx: &mut Context) -> Outcome<'a> {
    let (mut rest, mut text, mut used) = (cx.read(template)?, String::new(), 0);
    while let Some((before, clause)) = rest.split_once('%') {
        text += before;
        if let Some(after) = clause.strip_prefix('%') {
            (rest, text) = (after, text + "%");
            continue;
        }
        if used == args.len() {
            return Err(fault(format_args!("index {used} out of range")));
        }
        let (digits, clause) =
            clause.strip_prefix('.').map_or(("6", clause), |rest| span(rest, |c| c.is_ascii_digit()));
        let precision = digits.parse().ok().filter(|precision| *precision <= MAX_PRECISION);
        let precision =
            precision.ok_or_else(|| fault(format_args!("precision must be a number up to {MAX_PRECISION}")))?;
        let verb = clause.chars().next().ok_or_else(|| fault("unexpected end of string"))?;
        let arg = args.get(used, &mut cx.fuel)?;
        let written = if verb == 's' { show(&arg, false, cx)? } else { number(verb, precision, &arg)? };
        text += cx.read(&written)?;
        (rest, used) = (&clause[verb.len_utf8()..], used + 1);
    }
    Ok(Val::owned(text + rest))
}

fn number(verb: char, precision: usize, arg: &Val) -> Result<String, Fault> {
    let (negative, magnitude) = match (verb, arg) {
        ('f' | 'e', Val::String(text)) if let "NaN" | "Infinity" | "-Infinity" = &**text => {
            return number(verb, precision, &Double(text.parse().map_err(fault)?));
        }
        // Kubernetes writes a negative zero without its sign.
        ('f' | 'e', Double(value)) if *value == 0.0 && value.is_sign_negative() => {
            return number(verb, precision, &Double(0.0));
        }
        ('e', Double(value)) => return Ok(format!("{:>precision$}", scientific(*value))),
        ('f', Double(value)) if let Some(text) = not_finite(*value) => return Ok(text.into()),
        ('f', Double(value)) => return Ok(grouped(&format!("{value:.precision$}"))),
        ('x', Val::String(text)) => return Ok(hex::encode(text.as_bytes())),
        ('x', Bytes(bytes)) => return Ok(hex::encode(bytes)),
        ('X', _) => return Ok(number('x', precision, arg)?.to_uppercase()),
        ('b', Bool(value)) => (false, u64::from(*value)),
        ('d' | 'b' | 'o' | 'x', Int(value)) => (*value < 0, value.unsigned_abs()),
        ('d' | 'b' | 'o' | 'x', Uint(value)) => (false, *value),
        ('d' | 'b' | 'o' | 'x' | 'f' | 'e', _) => {
            return Err(fault(format_args!("error during formatting: %{verb} cannot format a {}", arg.type_name())));
        }
        _ => {
            return Err(fault(format_args!(
                "could not parse formatting clause: unrecognized formatting clause \"{verb}\""
            )));
        }
    };
    let sign = if negative { "-" } else { "" };
    Ok(match verb {
        'b' => format!("{sign}{magnitude:b}"),
        'o' => format!("{sign}{magnitude:o}"),
        'x' => format!("{sign}{magnitude:x}"),
        _ => format!("{sign}{magnitude}"),
    })
}

fn not_finite(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("∞"),
        f64::NEG_INFINITY => Some("-∞"),
        _ => value.is_nan().then_some("NaN"),
    }
}

/// Kubernetes writes `%f` as American English does: `1,234.5`.
fn grouped(number: &str) -> String {
    let start = usize::from(number.starts_with('-'));
    let mut text = number.to_string();
    for at in (start + 1..=number.find('.').unwrap_or(number.len())).rev().step_by(3).skip(1) {
        text.insert(at, ',');
    }
    text
}

/// And `%e` as a typesetter does, taking the precision for a width: `1.500000×10⁰³`.
fn scientific(value: f64) -> String {
    if let Some(text) = not_finite(value) {
        return text.into();
    }
    let text = format!("{value:.6e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let (sign, exponent) = exponent.strip_prefix('-').map_or(("", exponent), |exponent| ("⁻", exponent));
    let raise = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
    format!("{digits}×10{sign}{}", format!("{exponent:0>2}").chars().filter_map(raise).collect::<String>())
}

/// `%s`. Inside a list or map, values are written as literals.
fn show(value: &Val, nested: bool, cx: &mut Context) -> Result<String, Fault> {
    let text = match value {
        Val::Null => "null".into(),
        Val::Type(name) => (*name).into(),
        Val::String(text) if nested => quote(text),
        Val::String(text) => text.to_string(),
        Bytes(bytes) if nested => format!("b{}", quote(utf8(bytes)?)),
        Bytes(bytes) => utf8(bytes)?.into(),
        Double(value) if nested && !value.is_finite() => quote(&go::float(*value)),
        Double(value) if nested => format!("{value:.6}"),
        Val::Timestamp(..) if nested => format!("timestamp(\"{}\")", show(value, false, cx)?),
        Val::Duration(_) if nested => format!("duration(\"{}\")", show(value, false, cx)?),
        Val::List(list) => {
            let items = (0..list.len()).map(|at| show(&list.get(at, &mut cx.fuel)?, true, cx));
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Val::Map(map) => {
            let mut entries = Vec::new();
            map.each(|key, value| {
                entries.push([show(&key, true, cx)?, show(&value.read(&mut cx.fuel)?, true, cx)?]);
                Ok(true)
            })?;
            entries.sort();
            format!("{{{}}}", entries.iter().map(|entry| entry.join(":")).collect::<Vec<_>>().join(", "))
        }
        _ => to_text(value)
            .filter(|_| !matches!(value, Val::Ip(_) | Val::Cidr(_)))
            .ok_or_else(|| fault(format_args!("error during formatting: %s cannot format a {}", value.type_name())))?,
    };
    cx.fuel.burn(text.len() + 4)?;
    Ok(text)
}
