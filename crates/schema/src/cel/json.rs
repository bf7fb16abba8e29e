//! Between JSON and CEL values.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use serde_json::{Map, Number, Value};
use warren_budget::tree;

use super::library::convert::to_text;
use super::value::{Dict, ELEMENT, ELEMENT_BYTES, Fault, List, Outcome, Val, fault};
use crate::fuel::Fuel;
use crate::text::time;
use crate::{Schema, Type};

impl<'a> Val<'a> {
    pub fn from_json(value: &'a Value, schema: Option<&'a Schema>, fuel: &mut Fuel) -> Outcome<'a> {
        let (ty, format) = schema.map_or((Type::Any, ""), |schema| (schema.ty, &schema.format));
        Ok(match value {
            Value::Null => Val::Null,
            Value::Bool(value) => Val::Bool(*value),
            Value::Number(number) => match (number.as_i64(), number.as_f64().unwrap_or_default()) {
                (Some(whole), _) if ty != Type::Number => Val::Int(whole),
                (_, float) if ty == Type::Integer && float.fract() == 0.0 => Val::Int(float as i64),
                (_, float) => Val::Double(float),
            },
            Value::String(text)
                if ty == Type::String && matches!(format, "duration" | "date" | "date-time" | "byte") =>
            {
                fuel.build(text.len() / 2, if format == "byte" { text.len() } else { 0 })?;
                let decoded = match format {
                    "duration" => time::parse_loose_duration(text).map(Val::Duration),
                    "date" => time::parse_date(text).map(|nanos| Val::timestamp(nanos, 0)).transpose()?,
                    "date-time" => {
                        time::parse_date_time(text).map(|(nanos, offset)| Val::timestamp(nanos, offset)).transpose()?
                    }
                    _ => {
                        let bytes = BASE64_STANDARD.decode(text).or_else(|_| BASE64_URL_SAFE.decode(text));
                        bytes.ok().map(|bytes| Val::Bytes(bytes.into()))
                    }
                };
                decoded.ok_or_else(|| fault(format_args!("Invalid {format} formatted string {text}")))?
            }
            Value::String(text) => Val::text(text),
            Value::Array(items) => Val::List(List::Json(items, schema)),
            Value::Object(fields) => Val::Map(Dict::Json(fields, schema)),
        })
    }

    /// An empty optional is null. Timestamps, durations and bytes become strings.
    pub fn to_json(&self, fuel: &mut Fuel) -> Result<Value, Fault> {
        fuel.build(ELEMENT, ELEMENT_BYTES)?;
        let unsupported = || fault(format_args!("a value of type {} cannot be converted to JSON", self.type_name()));
        Ok(match self {
            Val::Null | Val::Optional(None) => Value::Null,
            Val::Optional(Some(value)) => value.to_json(fuel)?,
            Val::Bool(value) => (*value).into(),
            Val::Int(value) => (*value).into(),
            Val::Uint(value) => (*value).into(),
            Val::Double(value) => Number::from_f64(*value).ok_or_else(unsupported)?.into(),
            Val::String(text) => fuel.build(text.len(), text.len()).map(|()| (**text).into())?,
            Val::Bytes(bytes) => {
                fuel.build(2 * bytes.len(), 2 * bytes.len()).map(|()| BASE64_STANDARD.encode(bytes).into())?
            }
            Val::Timestamp(..) | Val::Duration(_) => to_text(self).ok_or_else(unsupported)?.into(),
            Val::List(list) => (0..list.len()).map(|at| list.get(at, fuel)?.to_json(fuel)).collect::<Result<_, _>>()?,
            Val::Map(map) => {
                fuel.build(5 * ELEMENT, tree::map_bytes(map.len().min(1)) as usize)?;
                let mut fields = Map::new();
                map.each(|key, value| {
                    let Value::String(key) = key.to_json(fuel)? else { return Err(fault("map keys must be strings")) };
                    fields.insert(key, value.read(fuel)?.to_json(fuel)?);
                    Ok(true)
                })?;
                fields.into()
            }
            _ => return Err(unsupported()),
        })
    }
}
