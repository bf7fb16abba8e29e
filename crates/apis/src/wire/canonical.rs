//! Brings JSON into the one form in which a built-in type is stored and served.

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};
use serde_json::{Map, Value};
use warren_budget::{MemoryBudget, tree};
use warren_meta::wording::{cannot_unmarshal, json_type};

use super::layout::{Field, Message, SCHEMA_PROPS, Shape, Ty};
use super::time;
use crate::Quantity;
use crate::check::clip;
use crate::path::Path;

/// Further unknown fields are dropped without being named.
const MAX_UNKNOWN_FIELDS: usize = 100;

const LENIENT_BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, general_purpose::PAD.with_decode_allow_trailing_bits(true));

pub(crate) fn encode_bytes(bytes: impl AsRef<[u8]>) -> Value {
    general_purpose::STANDARD.encode(bytes).into()
}

/// The bytes of a field that is already canonical.
pub(crate) fn decode_bytes(value: &Value) -> Vec<u8> {
    value.as_str().and_then(|text| general_purpose::STANDARD.decode(text).ok()).unwrap_or_default()
}

/// For a whole object, whose `apiVersion` and `kind` are in no message. Returns the paths of the dropped fields.
pub(crate) fn object(value: &mut Value, message: &'static Message) -> Result<Vec<String>, String> {
    let Value::Object(map) = value else { return Err(not_a(message, value)) };
    let mut notes = Notes::default();
    notes.fields(map, message, &Path::ROOT, true)?;
    Ok(notes.unknown)
}

/// For a part of an object, at `path`.
pub(crate) fn part(
    value: &mut Value,
    message: &'static Message,
    path: &Path<'_>,
    notes: &mut Notes,
) -> Result<(), String> {
    match value {
        Value::Object(map) => notes.fields(map, message, path, false),
        _ => Err(not_a(message, value)),
    }
}

fn not_a(message: &Message, found: &Value) -> String {
    cannot_unmarshal(found, &format!("v1.{}", message.short_name()))
}

/// What the walk over one object has found so far.
#[derive(Default)]
pub(crate) struct Notes {
    /// The paths of the dropped fields.
    pub unknown: Vec<String>,
    /// What the fields take that it has added. Two bytes, `{}`, can stand for many of them.
    added_bytes: u64,
}

/// The field being read, for the message of a type error.
#[derive(Clone, Copy)]
struct Site {
    owner: &'static Message,
    field: &'static Field,
}

impl Notes {
    fn fields(
        &mut self,
        map: &mut Map<String, Value>,
        owner: &'static Message,
        path: &Path<'_>,
        root: bool,
    ) -> Result<(), String> {
        let mut outcome = Ok(());
        map.retain(|name, value| match owner.field(name) {
            _ if outcome.is_err() => true,
            Some(field) => {
                outcome = self.field(value, Site { owner, field }, &path.field(name));
                field.always || !is_empty(value, field.shape)
            }
            None if root && matches!(name.as_str(), "apiVersion" | "kind") => true,
            None => {
                if self.unknown.len() < MAX_UNKNOWN_FIELDS {
                    self.unknown.push(clip(path.field(name).to_string()));
                }
                false
            }
        });
        let entries = map.len();
        owner.each_field(&mut |field| {
            if field.always && outcome.is_ok() && !map.contains_key(field.name) {
                let zero = map.entry(field.name).or_insert(Value::Null);
                outcome = self.field(zero, Site { owner, field }, path);
            }
        });
        if map.len() > entries {
            let keys = tree::text_bytes(1) * (map.len() - entries) as u64;
            self.added_bytes += keys + tree::map_bytes(map.len()) - tree::map_bytes(entries);
            if self.added_bytes > MemoryBudget::current().parsed_object() {
                return Err(tree::excess("the object with its defaults"));
            }
        }
        outcome
    }

    /// Kubernetes decodes the schemas in unions apart, and so never reports what is unknown in them.
    fn schema_in_union(&mut self, schema: &mut Value, path: &Path<'_>) -> Result<(), String> {
        let reported = self.unknown.len();
        part(schema, *SCHEMA_PROPS, path, self)?;
        self.unknown.truncate(reported);
        Ok(())
    }

    fn field(&mut self, value: &mut Value, site: Site, path: &Path<'_>) -> Result<(), String> {
        match (site.field.shape, &mut *value) {
            (Shape::Pointer | Shape::List | Shape::Map, Value::Null) => {}
            (Shape::List, Value::Array(items)) if items.is_empty() => *value = Value::Null,
            (Shape::List, Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.one(item, site, &path.index(index))?;
                }
            }
            (Shape::Map, Value::Object(entries)) => {
                for (key, entry) in entries {
                    self.one(entry, site, &path.entry(key))?;
                }
            }
            (Shape::List, _) => return Err(site.mismatch(value, "[]", path)),
            (Shape::Map, _) => return Err(site.mismatch(value, "map[string]", path)),
            _ => self.one(value, site, path)?,
        }
        Ok(())
    }

    fn one(&mut self, value: &mut Value, site: Site, path: &Path<'_>) -> Result<(), String> {
        let ty = site.field.ty;
        if value.is_null() {
            *value = match ty {
                Ty::Bytes if site.field.shape == Shape::Plain => return Ok(()),
                Ty::String | Ty::Bytes => "".into(),
                Ty::Bool => false.into(),
                Ty::Int32 | Ty::Int64 | Ty::Float | Ty::IntOrString => 0.into(),
                Ty::Quantity | Ty::FineQuantity => "0".into(),
                Ty::Strings => Value::Array(Vec::new()),
                Ty::Message(_) => Map::new().into(),
                _ => return Ok(()),
            };
        }
        match (ty, &mut *value) {
            (Ty::String | Ty::IntOrString, Value::String(_))
            | (Ty::Bool | Ty::SchemaOrBool, Value::Bool(_))
            | (Ty::Json, _) => {}
            (Ty::Int64, Value::Number(number)) if number.is_i64() => {}
            (Ty::Int32 | Ty::IntOrString, Value::Number(number))
                if number.as_i64().is_some_and(|n| i32::try_from(n).is_ok()) => {}
            (Ty::Float, Value::Number(number)) => {
                let whole = number.as_f64().filter(|n| number.is_f64() && n.fract() == 0.0 && n.abs() < 9e18);
                if let Some(whole) = whole {
                    *value = (whole as i64).into();
                }
            }
            (Ty::Bytes, Value::String(text)) => {
                if general_purpose::STANDARD.decode(&*text).is_err() {
                    *value = encode_bytes(lenient_bytes(text)?);
                }
            }
            (Ty::Bytes, Value::Array(items)) => {
                let bytes: Option<Vec<u8>> = items.iter().map(|item| item.as_u64()?.try_into().ok()).collect();
                *value = encode_bytes(bytes.ok_or_else(|| site.mismatch(value, "", path))?);
            }
            (Ty::Time | Ty::MicroTime, Value::String(text)) => {
                *value = time::write(time::read(text, ty == Ty::MicroTime)?, ty == Ty::MicroTime);
            }
            (Ty::Quantity, Value::String(text)) => *value = Quantity::parse(text.trim())?.to_string().into(),
            (Ty::Quantity, other) => *value = Quantity::parse(&other.to_string())?.to_string().into(),
            (Ty::FineQuantity, Value::String(text)) => *value = Quantity::unrounded(text.trim())?.into(),
            (Ty::FineQuantity, other) => *value = Quantity::unrounded(&other.to_string())?.into(),
            (Ty::Strings | Ty::SchemaOrStrings, Value::Array(items)) if items.iter().all(Value::is_string) => {}
            (Ty::Message(message), Value::Object(map)) => self.fields(map, message.get(), path, false)?,
            (Ty::SchemaOrList | Ty::SchemaOrBool | Ty::SchemaOrStrings, Value::Object(_)) => {
                self.schema_in_union(value, path)?
            }
            (Ty::SchemaOrList, Value::Array(items)) => {
                items.iter_mut().try_for_each(|item| self.schema_in_union(item, path))?;
            }
            (Ty::SchemaOrList | Ty::SchemaOrStrings, _) => *value = Value::Null,
            (Ty::SchemaOrBool, _) => return Err("boolean or JSON schema expected".into()),
            _ => return Err(site.mismatch(value, "", path)),
        }
        Ok(())
    }
}

impl Site {
    fn mismatch(self, value: &Value, container: &str, path: &Path<'_>) -> String {
        let Field { ty, type_name, .. } = *self.field;
        let found = match ty {
            Ty::Int32 | Ty::Int64 | Ty::IntOrString if container.is_empty() && value.is_number() => {
                format!("number {value}")
            }
            _ => json_type(value).into(),
        };
        let wanted = match type_name {
            "string" | "bool" | "int32" | "int64" => type_name.into(),
            "Time" | "MicroTime" => "string".into(),
            "IntOrString" => "int32".into(),
            "float" => "float64".into(),
            "bytes" => "[]uint8".into(),
            "UID" => "types.UID".into(),
            _ => format!("v1.{}", type_name.rsplit('.').next().unwrap_or_default()),
        };
        let (owner, fields) = (self.owner.short_name(), path.fields_only());
        format!("json: cannot unmarshal {found} into Go struct field {owner}.{fields} of type {container}{wanted}")
    }
}

/// Line breaks are allowed, as in PEM.
fn lenient_bytes(text: &str) -> Result<Vec<u8>, String> {
    let text = text.replace(['\r', '\n'], "");
    LENIENT_BASE64.decode(&text).map_err(|_| {
        let foreign = text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(&byte));
        format!("illegal base64 data at input byte {}", foreign.unwrap_or(text.len() / 4 * 4))
    })
}

fn is_empty(value: &Value, shape: Shape) -> bool {
    match value {
        Value::Null => true,
        _ if shape == Shape::Pointer => false,
        Value::Bool(set) => !set,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    }
}
