//! Conversions between the basic types.

use warren_meta::go;

use super::operators::{signed, unsigned};
use super::{Definition, def};
use crate::cel::value::Val::{self, Bool, Bytes, Cidr, Double, Duration, Int, Ip, Timestamp, Uint};
use crate::cel::value::{Fault, fault};
use crate::text::time::{self, SECOND};

pub(super) const ALL: &[Definition] = &[
    def!("dyn", "(A)dyn", |_| [value] => value.clone()),
    def!("type", "(A)type", |_| [value] => Val::Type(value.type_name())),
    def!("int", "(N)int (string)int (timestamp)int (duration)int", |cx|
        [Int(value) | Duration(value) | Timestamp(value, ..)] => Int(*value),
        [Uint(value)] => Int(signed((*value).try_into().ok())?),
        [Double(value)] => Int(signed((value.abs() < i64::MAX as f64).then_some(*value as i64))?),
        [Val::String(text)] => Int(parsed(cx.read(text)?.parse().ok(), "int")?),
    ),
    def!("uint", "(N)uint (string)uint", |cx|
        [Uint(value)] => Uint(*value),
        [Int(value)] => Uint(unsigned((*value).try_into().ok())?),
        [Double(value)] => Uint(unsigned((0.0..u64::MAX as f64).contains(value).then_some(*value as u64))?),
        [Val::String(text)] => Uint(parsed(cx.read(text)?.parse().ok().filter(|_| !text.starts_with('+')), "uint")?),
    ),
    def!("double", "(N)double (string)double", |cx|
        [Double(value)] => Double(*value),
        [Int(value)] => Double(*value as f64),
        [Uint(value)] => Double(*value as f64),
        [Val::String(text)] => Double(parsed(go::parse_float(cx.read(text)?), "double")?),
    ),
    def!("bool", "(bool)bool (string)bool", |_|
        [Bool(value)] => Bool(*value),
        [Val::String(text)] => Bool(parsed(parse_bool(text), "bool")?),
    ),
    def!("bytes", "(bytes)bytes (string)bytes", |cx|
        [bytes @ Bytes(_)] => bytes.clone(),
        [Val::String(text)] => Bytes(cx.read(text)?.as_bytes().into()),
    ),
    def!("string", "(C)string (ip)string (cidr)string", |cx|
        [text @ Val::String(_)] => text.clone(),
        [Bytes(bytes)] => {
            cx.fuel.burn(bytes.len())?;
            Val::owned(utf8(bytes)?)
        },
        [value @ (Bool(_) | Int(_) | Uint(_) | Double(_) | Timestamp(..) | Duration(_) | Ip(_) | Cidr(_))] =>
            Val::owned(cx.read(&to_text(value).unwrap_or_default())?),
    ),
    def!("duration", "(duration)duration (string)duration (int)duration", |cx|
        [Duration(value)] => Duration(*value),
        [Int(_)] => Err(fault("type conversion error from 'int' to 'google.protobuf.Duration'"))?,
        [Val::String(text)] => Duration(parsed(time::parse_duration(cx.read(text)?), "google.protobuf.Duration")?),
    ),
    def!("timestamp", "(timestamp)timestamp (string)timestamp (int)timestamp", |cx|
        [value @ Timestamp(..)] => value.clone(),
        [Int(seconds)] => Val::timestamp(super::time::nanos(*seconds, 0), 0)?,
        [Val::String(text)] => {
            let (nanos, offset) = parsed(time::parse_timestamp(cx.read(text)?), "google.protobuf.Timestamp")?;
            Val::timestamp(nanos, offset)?
        },
    ),
];

fn parsed<T>(value: Option<T>, ty: &str) -> Result<T, Fault> {
    value.ok_or_else(|| fault(format_args!("type conversion error from 'string' to '{ty}'")))
}

pub(super) fn utf8(bytes: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(bytes).map_err(|_| fault("invalid UTF-8 in bytes, cannot convert to string"))
}

fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// A scalar as `string()` writes it. A long string is cut: this serves only to name it in errors.
pub(crate) fn to_text(value: &Val) -> Option<String> {
    Some(match value {
        Val::String(text) => text[..text.floor_char_boundary(1024)].into(),
        Bool(value) => value.to_string(),
        Int(value) => value.to_string(),
        Uint(value) => value.to_string(),
        Double(value) => go::float(*value),
        Timestamp(seconds, nanos, offset) => super::time::rfc3339(*seconds, *nanos, *offset).ok()?,
        Duration(nanos) => format!("{}s", (nanos / SECOND) as f64 + (nanos % SECOND) as f64 / 1e9),
        Ip(address) => address.to_string(),
        Cidr(network) => network.to_string(),
        _ => return None,
    })
}
