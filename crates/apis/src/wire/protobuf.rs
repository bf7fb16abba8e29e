//! Reads protobuf request bodies into JSON. The result still has its zero values; normalizing drops them.

use jiff::Timestamp;
use prost::encoding::{WireType, decode_key, decode_varint};
use serde_json::{Map, Value};
use warren_budget::{MemoryBudget, tree};
use warren_meta::yaml::MAX_DEPTH;

use super::canonical::encode_bytes;
use super::layout::{Message, SCHEMA_PROPS, Shape, Ty};
use super::time;

/// Two bytes can stand for an empty message, which normalizing fills; JSON of 3 MiB holds hardly more values.
const MAX_VALUES: usize = 500_000;

/// A value in a list that grows by doubling, or a share of a map's node.
const SLOT_BYTES: u64 = 64;

type Result<T> = std::result::Result<T, String>;

/// `message` finds the layout for the kind that the envelope names.
pub(crate) fn decode(body: &[u8], message: impl FnOnce(&str) -> &'static Message) -> Result<Value> {
    let envelope = body.strip_prefix(b"k8s\0").ok_or("provided data does not appear to be a protobuf message")?;
    let type_meta = chunk(envelope, 1)?;
    let (api_version, kind) = (text(chunk(type_meta, 1)?), text(chunk(type_meta, 2)?));
    let mut object = Map::new();
    Reader { values: 0, bytes: 0 }.fields(chunk(envelope, 2)?, message(&kind), &mut object, 0)?;
    for (name, value) in [("apiVersion", api_version), ("kind", kind)] {
        if !value.is_empty() {
            object.insert(name.into(), value.into());
        }
    }
    Ok(object.into())
}

#[derive(Clone, Copy)]
enum Raw<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    Chunk(&'a [u8]),
}

fn next<'a>(input: &mut &'a [u8]) -> Result<(u32, Raw<'a>)> {
    let malformed = |error: prost::DecodeError| error.to_string();
    let (number, wire_type) = decode_key(input).map_err(malformed)?;
    let length = match wire_type {
        WireType::Varint => return Ok((number, Raw::Varint(decode_varint(input).map_err(malformed)?))),
        WireType::LengthDelimited => usize::try_from(decode_varint(input).map_err(malformed)?).unwrap_or(usize::MAX),
        WireType::SixtyFourBit => 8,
        WireType::ThirtyTwoBit => 4,
        WireType::StartGroup | WireType::EndGroup => return Err("proto: groups are not supported".into()),
    };
    let bytes = input.split_off(..length).ok_or("unexpected EOF")?;
    Ok((number, if wire_type == WireType::LengthDelimited { Raw::Chunk(bytes) } else { Raw::Fixed(bytes) }))
}

/// Every occurrence of one field.
fn all(mut input: &[u8], wanted: u32) -> Result<Vec<Raw<'_>>> {
    let mut found = Vec::new();
    while !input.is_empty() {
        let (number, raw) = next(&mut input)?;
        found.extend((number == wanted).then_some(raw));
        within_size(SLOT_BYTES * found.len() as u64)?;
    }
    Ok(found)
}

fn within_size(bytes: u64) -> Result<()> {
    if bytes > MemoryBudget::current().parsed_object() { Err(tree::excess("the body")) } else { Ok(()) }
}

fn chunk(input: &[u8], number: u32) -> Result<&[u8]> {
    all(input, number)?.pop().map_or(Ok(&[]), Raw::chunk)
}

fn varint(input: &[u8], number: u32) -> Result<u64> {
    all(input, number)?.pop().map_or(Ok(0), Raw::varint)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl<'a> Raw<'a> {
    fn chunk(self) -> Result<&'a [u8]> {
        if let Self::Chunk(bytes) = self { Ok(bytes) } else { Err(WRONG_TYPE.into()) }
    }

    fn varint(self) -> Result<u64> {
        if let Self::Varint(number) = self { Ok(number) } else { Err(WRONG_TYPE.into()) }
    }
}

const WRONG_TYPE: &str = "proto: wrong wireType";

struct Reader {
    values: usize,
    /// About what the tree takes so far.
    bytes: u64,
}

impl Reader {
    fn count(&mut self, bytes: u64) -> Result<()> {
        self.bytes += bytes;
        within_size(self.bytes)
    }

    fn fields(
        &mut self,
        mut input: &[u8],
        message: &'static Message,
        into: &mut Map<String, Value>,
        depth: usize,
    ) -> Result<()> {
        while !input.is_empty() {
            let (number, raw) = next(&mut input)?;
            let Some(field) = message.fields.iter().find(|field| field.number == number) else { continue };
            if let (Shape::Inline, Ty::Message(inner)) = (field.shape, field.ty) {
                self.fields(raw.chunk()?, inner.get(), into, depth)?;
                continue;
            }
            self.count(if field.shape == Shape::Map { 2 * SLOT_BYTES } else { SLOT_BYTES })?;
            let slot = into.entry(field.name).or_insert(Value::Null);
            match (field.shape, slot) {
                (Shape::List, Value::Array(items)) => items.push(self.one(raw, field.ty, depth + 2)?),
                (Shape::List, slot) => *slot = vec![self.one(raw, field.ty, depth + 2)?].into(),
                (Shape::Map, slot) => {
                    let entry = raw.chunk()?;
                    let value = self.one(Raw::Chunk(chunk(entry, 2)?), field.ty, depth + 2)?;
                    slot[text(chunk(entry, 1)?)] = value;
                }
                (_, slot) => *slot = self.one(raw, field.ty, depth + 1)?,
            }
        }
        Ok(())
    }

    fn message(&mut self, input: &[u8], message: &'static Message, depth: usize) -> Result<Value> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(format!("a protobuf body may hold {MAX_VALUES} messages at most"));
        }
        within_depth(depth)?;
        let mut object = Map::new();
        self.fields(input, message, &mut object, depth)?;
        self.count(SLOT_BYTES + tree::map_bytes(object.len()))?;
        Ok(object.into())
    }

    fn texts(&mut self, input: &[u8], number: u32) -> Result<Value> {
        let texts = all(input, number)?.into_iter().map(|raw| raw.chunk().map(text)).collect::<Result<_>>()?;
        self.count(tree::bytes_of(&texts)).map(|()| texts)
    }

    fn one(&mut self, raw: Raw<'_>, ty: Ty, depth: usize) -> Result<Value> {
        let input = match (ty, raw) {
            (Ty::Bool, _) => return Ok((raw.varint()? != 0).into()),
            (Ty::Int32, _) => return Ok((raw.varint()? as i32).into()),
            (Ty::Int64, _) => return Ok((raw.varint()? as i64).into()),
            (Ty::Float, Raw::Fixed(bytes)) => {
                return Ok(f64::from_le_bytes(bytes.try_into().map_err(|_| WRONG_TYPE)?).into());
            }
            _ => raw.chunk()?,
        };
        Ok(match ty {
            Ty::String => text(input).into(),
            Ty::Bytes => encode_bytes(input),
            Ty::Time | Ty::MicroTime if input.is_empty() => Value::Null,
            Ty::Time | Ty::MicroTime => {
                let moment = Timestamp::new(varint(input, 1)? as i64, varint(input, 2)? as i32);
                time::write(moment.map_err(|error| error.to_string())?, ty == Ty::MicroTime)
            }
            Ty::Quantity | Ty::FineQuantity if input.is_empty() => Value::Null,
            Ty::Quantity | Ty::FineQuantity => text(chunk(input, 1)?).into(),
            Ty::IntOrString if varint(input, 1)? == 0 => (varint(input, 2)? as i32).into(),
            Ty::IntOrString => text(chunk(input, 3)?).into(),
            Ty::Strings => self.texts(input, 1)?,
            Ty::Json => {
                let text = chunk(input, 1)?;
                self.count(tree::bytes_of_json(text))?;
                json(text, depth)?
            }
            Ty::Message(message) => self.message(input, message.get(), depth)?,
            Ty::SchemaOrBool => match all(input, 2)?.pop() {
                Some(schema) => self.message(schema.chunk()?, *SCHEMA_PROPS, depth)?,
                None => (varint(input, 1)? != 0).into(),
            },
            Ty::SchemaOrList | Ty::SchemaOrStrings => match all(input, 1)?.pop() {
                Some(schema) => self.message(schema.chunk()?, *SCHEMA_PROPS, depth)?,
                None if ty == Ty::SchemaOrStrings => self.texts(input, 2)?,
                None => {
                    let schemas = all(input, 2)?.into_iter();
                    schemas.map(|raw| self.message(raw.chunk()?, *SCHEMA_PROPS, depth + 1)).collect::<Result<_>>()?
                }
            },
            Ty::Bool | Ty::Int32 | Ty::Int64 | Ty::Float => return Err(WRONG_TYPE.into()),
        })
    }
}

/// Counted in levels of JSON.
fn within_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        Err(format!("a protobuf body may be nested {MAX_DEPTH} levels deep at most"))
    } else {
        Ok(())
    }
}

fn json(bytes: &[u8], depth: usize) -> Result<Value> {
    fn height(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
            Value::Object(entries) => 1 + entries.values().map(height).max().unwrap_or(0),
            _ => 0,
        }
    }
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    let value = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    within_depth(depth + height(&value))?;
    Ok(value)
}
