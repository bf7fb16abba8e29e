//! The table in `messages.txt` and `workloads.txt`, parsed once.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Debug)]
pub(crate) struct Message {
    pub name: &'static str,
    pub atomic: bool,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub number: u32,
    pub name: &'static str,
    pub ty: Ty,
    /// How the table spells the type of one value, for messages.
    pub type_name: &'static str,
    pub shape: Shape,
    pub always: bool,
    pub merge: Merge,
    /// What a key of a map list is if an item leaves it out.
    pub default: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Plain,
    Pointer,
    List,
    Map,
    Inline,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ty {
    String,
    Bytes,
    Bool,
    Int32,
    Int64,
    Float,
    Time,
    MicroTime,
    /// It is rounded to thousandths.
    Quantity,
    /// A quantity outside a list of resources, which keeps smaller parts.
    FineQuantity,
    IntOrString,
    /// Any JSON.
    Json,
    /// A list of strings that protobuf wraps in a message.
    Strings,
    SchemaOrList,
    SchemaOrBool,
    SchemaOrStrings,
    Message(MessageId),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Merge {
    pub list_type: &'static str,
    /// A strategic patch merges by the first.
    pub keys: Vec<&'static str>,
    /// The words of `x-kubernetes-patch-strategy`.
    pub strategies: Vec<&'static str>,
    pub is_atomic_map: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct MessageId(usize);

impl MessageId {
    pub fn get(self) -> &'static Message {
        &MESSAGES[self.0]
    }
}

static MESSAGES: LazyLock<Vec<Message>> = LazyLock::new(parse);
pub(crate) static OBJECT_META: LazyLock<&Message> = LazyLock::new(|| Message::named("ObjectMeta"));
pub(crate) static SCHEMA_PROPS: LazyLock<&Message> = LazyLock::new(|| Message::named("JSONSchemaProps"));

impl Message {
    pub const EMPTY: &Self = &Self { name: "", atomic: false, fields: Vec::new() };

    pub fn named(name: &str) -> &'static Self {
        MESSAGES.iter().find(|message| message.name == name).expect("the table has every message that the code names")
    }

    /// The name without the prefix that tells namesakes apart.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn field(&'static self, name: &str) -> Option<&'static Field> {
        self.fields.iter().find_map(|field| match (field.shape, field.ty) {
            (Shape::Inline, Ty::Message(inner)) => inner.get().field(name),
            _ => (field.name == name).then_some(field),
        })
    }

    /// The fields as JSON has them: those of inline messages take their place.
    pub fn each_field(&'static self, visit: &mut impl FnMut(&'static Field)) {
        for field in &self.fields {
            match (field.shape, field.ty) {
                (Shape::Inline, Ty::Message(inner)) => inner.get().each_field(visit),
                _ => visit(field),
            }
        }
    }
}

fn parse() -> Vec<Message> {
    let tables = [include_str!("messages.txt"), include_str!("workloads.txt")];
    let tables = tables.map(|text| text.split_once("\n\n").expect("a blank line ends the legend").1);
    let entries = tables.iter().flat_map(|table| table.split(';'));
    let entries: Vec<_> = entries.filter_map(|entry| entry.split_once('=')).collect();
    let names: Vec<_> = entries.iter().filter_map(|(head, _)| head.split_whitespace().next()).collect();
    let places: HashMap<_, _> = names.iter().copied().zip(0..).collect();
    let message = |((head, fields), name): (&(&'static str, &'static str), &&'static str)| Message {
        name,
        atomic: head.contains(" atomic"),
        fields: fields.split(',').filter_map(|field| parse_field(field, &places)).collect(),
    };
    entries.iter().zip(&names).map(message).collect()
}

fn parse_field(text: &'static str, messages: &HashMap<&str, usize>) -> Option<Field> {
    let mut words = text.split_whitespace();
    let (number, name, spelled) = (words.next()?.parse().ok()?, words.next()?, words.next()?);
    let type_name = spelled.trim_start_matches(['*', '[', ']', '{', '}']);
    let shape = match &spelled[..spelled.len() - type_name.len()] {
        "*" => Shape::Pointer,
        "[]" => Shape::List,
        "{}" => Shape::Map,
        _ if name == "-" => Shape::Inline,
        _ => Shape::Plain,
    };
    let ty = match type_name {
        "bytes" => Ty::Bytes,
        "bool" => Ty::Bool,
        "int32" => Ty::Int32,
        "int64" => Ty::Int64,
        "float" => Ty::Float,
        "Time" => Ty::Time,
        "MicroTime" => Ty::MicroTime,
        "Quantity" => Ty::Quantity,
        "FineQuantity" => Ty::FineQuantity,
        "IntOrString" => Ty::IntOrString,
        "JSON" | "FieldsV1" | "RawExtension" => Ty::Json,
        "ExtraValue" => Ty::Strings,
        "SchemaOrList" => Ty::SchemaOrList,
        "SchemaOrBool" => Ty::SchemaOrBool,
        "SchemaOrStrings" => Ty::SchemaOrStrings,
        _ => messages.get(type_name).map_or(Ty::String, |at| Ty::Message(MessageId(*at))),
    };
    let rules = Vec::from_iter(words.map(|word| word.split_once(':').unwrap_or((word, ""))));
    let is_struct = matches!(ty, Ty::Message(_) | Ty::Time | Ty::MicroTime | Ty::FineQuantity | Ty::IntOrString);
    Some(Field {
        number,
        name: name.trim_end_matches('!'),
        ty,
        type_name,
        shape,
        always: name.ends_with('!') || (shape == Shape::Plain && is_struct),
        merge: parse_merge(&rules),
        default: rules.iter().find(|(rule, _)| *rule == "default").map(|(_, value)| *value),
    })
}

fn parse_merge(rules: &[(&'static str, &'static str)]) -> Merge {
    let mut merge = Merge { list_type: "atomic", keys: Vec::new(), strategies: Vec::new(), is_atomic_map: false };
    for (rule, keys) in rules {
        if matches!(*rule, "merge" | "map" | "set" | "patch") {
            merge.keys = keys.split('+').filter(|key| !key.is_empty()).collect();
        }
        if matches!(*rule, "merge" | "map" | "set") {
            merge.list_type = if keys.is_empty() { "set" } else { "map" };
        }
        match *rule {
            "merge" | "patch" => merge.strategies.push("merge"),
            "retain" => merge.strategies.push("retainKeys"),
            "replace" => merge.strategies.push("replace"),
            "atomic" => merge.is_atomic_map = true,
            _ => {}
        }
    }
    merge
}
