//! Static types, and the type that a schema gives its values.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::model::is_meta_field;
use crate::{Schema, Type};

/// The size of a request, which bounds every value that has no bound of its own.
pub(super) const REQUEST_BYTES: u64 = 3 << 20;

/// A number in a variant is the largest size of such a value, for the cost estimate. It is 0 where that is unknown.
#[derive(Debug, Clone)]
pub(crate) enum Ty {
    /// Decided at run time.
    Dyn(u64),
    /// Not decided yet: the items of `[]`, or anything after an error.
    Free,
    /// In a signature: stands for the same type at each use.
    Param(char),
    /// A type without parts, by name.
    Plain(&'static str),
    String(u64),
    Bytes(u64),
    List(Arc<Ty>, u64),
    Map(Arc<Ty>, Arc<Ty>, u64),
    Optional(Arc<Ty>),
    Object {
        schema: Arc<Schema>,
        is_resource: bool,
    },
}

pub(super) const DYN: Ty = Ty::Dyn(0);
pub(super) const BOOL: Ty = Ty::Plain("bool");
pub(super) const INT: Ty = Ty::Plain("int");

impl Ty {
    /// `None` for values that rules cannot see: those without a type, and collections of them.
    pub fn of(schema: &Arc<Schema>, is_resource: bool) -> Option<Ty> {
        let checks = schema.checks.as_deref();
        let bound = |max: Option<i64>| max.map(|max| max.max(0) as u64);
        let max_length = bound(checks.and_then(|checks| checks.length.max));
        // A character takes up to four bytes.
        let max_bytes = max_length.map(|max| max.saturating_mul(4));
        let room = REQUEST_BYTES - 2;
        Some(match (schema.ty, schema.format.as_str()) {
            _ if schema.int_or_string => Ty::Dyn(max_bytes.unwrap_or(room)),
            (Type::Any, _) => return None,
            (Type::Boolean, _) => BOOL,
            (Type::Integer, _) => INT,
            (Type::Number, _) => Ty::Plain("double"),
            (Type::String, "byte") => Ty::Bytes(max_length.unwrap_or(room)),
            (Type::String, "duration") => Ty::Plain("duration"),
            (Type::String, "date" | "date-time") => Ty::Plain("timestamp"),
            (Type::String, _) => {
                Ty::String(max_bytes.or(checks.and_then(|checks| checks.longest_allowed)).unwrap_or(room))
            }
            (Type::Array, _) => {
                let items = schema.items()?;
                let max = bound(checks.and_then(|checks| checks.items.max));
                Ty::List(Ty::of(items, items.embedded)?.into(), max.unwrap_or(room / (u64::from(items.min_size) + 1)))
            }
            (Type::Object, _) => match schema.additional_properties().filter(|values| !values.is_placeholder) {
                Some(values) => {
                    let max = bound(checks.and_then(|checks| checks.properties.max));
                    let max = max.unwrap_or(room / (u64::from(values.min_size) + 6));
                    Ty::Map(Ty::String(0).into(), Ty::of(values, values.embedded)?.into(), max)
                }
                None => Ty::Object { schema: schema.clone(), is_resource },
            },
        })
    }

    /// Every resource shows `apiVersion`, `kind`, and the `name` and `generateName` of its metadata.
    pub(super) fn field(object: &Schema, is_resource: bool, name: &str) -> Option<Ty> {
        let declared = object.property(name);
        if !(is_resource && is_meta_field(name)) {
            return declared.and_then(|child| Ty::of(child, child.embedded));
        }
        let text = Arc::new(Schema { ty: Type::String, ..Schema::default() });
        if name != "metadata" {
            return Ty::of(declared.unwrap_or(&text), false);
        }
        let mut metadata = Schema { ty: Type::Object, ..Schema::default() };
        let mut declares_both = true;
        for name in ["name", "generateName"] {
            let field = declared.and_then(|metadata| metadata.property(name));
            declares_both &= field.is_some();
            metadata = metadata.with_property(name, field.unwrap_or(&text).clone());
        }
        Ty::of(declared.filter(|_| declares_both).unwrap_or(&Arc::new(metadata)), false)
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self, Ty::Dyn(_) | Ty::Free)
    }

    pub(super) fn size(&self) -> u64 {
        match self {
            Ty::Dyn(size) | Ty::String(size) | Ty::Bytes(size) | Ty::List(_, size) | Ty::Map(_, _, size) => *size,
            _ => 0,
        }
    }

    pub(super) fn sized(mut self, new: u64) -> Ty {
        if let Ty::String(size) | Ty::Bytes(size) | Ty::List(_, size) | Ty::Map(_, _, size) = &mut self {
            *size = new;
        }
        self
    }

    /// `{x: x}` doubles a type each time, so one that grows past any real use is left to run time.
    pub(super) fn bounded(self) -> Ty {
        fn parts(ty: &Ty) -> usize {
            match ty {
                Ty::List(inner, _) | Ty::Optional(inner) => 1 + parts(inner),
                Ty::Map(key, value, _) => 1 + parts(key) + parts(value),
                _ => 1,
            }
        }
        if parts(&self) > 32 { DYN } else { self }
    }

    /// The type that covers both, if they are compatible.
    pub(super) fn join(&self, other: &Ty) -> Option<Ty> {
        let size = self.size().max(other.size());
        let nullable = |ty: &Ty| match ty {
            Ty::Plain(name) => !matches!(*name, "bool" | "int" | "uint" | "double" | "type"),
            _ => matches!(ty, Ty::Object { .. } | Ty::Optional(_)),
        };
        Some(match (self, other) {
            (Ty::Free, known) | (known, Ty::Free) => known.clone(),
            (Ty::Dyn(_), _) | (_, Ty::Dyn(_)) => Ty::Dyn(size),
            (Ty::Plain("null"), known) | (known, Ty::Plain("null")) if nullable(known) => known.clone(),
            (Ty::Plain(a), Ty::Plain(b)) if a == b => self.clone(),
            (Ty::String(_), Ty::String(_)) | (Ty::Bytes(_), Ty::Bytes(_)) => self.clone().sized(size),
            (Ty::List(a, _), Ty::List(b, _)) => Ty::List(a.join(b)?.into(), size),
            (Ty::Map(a, x, _), Ty::Map(b, y, _)) => Ty::Map(a.join(b)?.into(), x.join(y)?.into(), size),
            (Ty::Optional(a), Ty::Optional(b)) => Ty::Optional(a.join(b)?.into()),
            (Ty::Object { schema: a, .. }, Ty::Object { schema: b, .. }) => {
                // Metadata is made up anew at each use, so identity alone would not do.
                let same_names = || a.properties().zip(b.properties()).take(2).all(|(a, b)| a.0 == b.0);
                (Arc::ptr_eq(a, b) || (a.properties.len() == b.properties.len() && same_names()))
                    .then(|| self.clone())?
            }
            _ => return None,
        })
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Dyn(_) | Ty::Free | Ty::Param(_) => f.write_str("dyn"),
            Ty::Plain(name) => f.write_str(name),
            Ty::String(_) => f.write_str("string"),
            Ty::Bytes(_) => f.write_str("bytes"),
            Ty::List(item, _) => write!(f, "list({item})"),
            Ty::Map(key, value, _) => write!(f, "map({key}, {value})"),
            Ty::Optional(inner) => write!(f, "optional_type({inner})"),
            Ty::Object { .. } => f.write_str("object"),
        }
    }
}

/// The shortest JSON that satisfies a node, given that of its children. It bounds how many fit in a request.
pub(crate) fn min_json_size(schema: &Schema) -> u32 {
    match (schema.ty, schema.format.as_str()) {
        (Type::Boolean, _) => 4,
        (Type::Integer | Type::Number | Type::Any, _) => 1,
        (Type::String, "duration") => 3,
        (Type::String, "date") => 12,
        (Type::String, "date-time") => 21,
        (Type::String | Type::Array, _) => 2,
        (Type::Object, _) => {
            let required = schema.required.iter().filter_map(|name| Some((name, schema.property(name)?)));
            let sizes = required.filter(|(_, child)| child.default.is_none());
            sizes.fold(2, |sum, (name, child)| child.min_size.saturating_add(name.len() as u32 + 4).saturating_add(sum))
        }
    }
}
