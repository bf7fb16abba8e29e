//! The messages of gnostic's OpenAPI v2 protobuf, as far as our documents use them.

use prost::Message;
use serde_json::Value;
use warren_meta::Object;

/// Gnostic writes each map as a list of such pairs.
macro_rules! named {
    ($($name:ident: $value:ty,)*) => {$(
        #[derive(Message)]
        struct $name {
            #[prost(string, tag = 1)]
            name: String,
            #[prost(message, required, tag = 2)]
            value: $value,
        }

        impl From<(&String, &Value)> for $name {
            fn from((name, value): (&String, &Value)) -> Self {
                Self { name: name.clone(), value: value.into() }
            }
        }
    )*};
}

named! {
    NamedAny: Any,
    NamedPathItem: PathItem,
    NamedResponse: ResponseValue,
    NamedSchema: Schema,
}

fn text(value: &Value) -> String {
    value.text().into()
}

fn texts(value: &Value) -> Vec<String> {
    value.texts().map(Into::into).collect()
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn extensions(node: &Value) -> Vec<NamedAny> {
    entries(node).filter(|(name, _)| name.starts_with("x-")).map(Into::into).collect()
}

#[derive(Message)]
pub(super) struct Document {
    #[prost(string, tag = 1)]
    swagger: String,
    #[prost(message, required, tag = 2)]
    info: Info,
    #[prost(message, required, tag = 8)]
    paths: Paths,
    #[prost(message, required, tag = 9)]
    definitions: Schemas,
}

impl From<&Value> for Document {
    fn from(document: &Value) -> Self {
        Self {
            swagger: text(&document["swagger"]),
            info: Info { title: text(&document["info"]["title"]), version: text(&document["info"]["version"]) },
            paths: Paths { paths: entries(&document["paths"]).map(Into::into).collect() },
            definitions: (&document["definitions"]).into(),
        }
    }
}

#[derive(Message)]
struct Info {
    #[prost(string, tag = 1)]
    title: String,
    #[prost(string, tag = 2)]
    version: String,
}

#[derive(Message)]
struct Any {
    #[prost(string, tag = 2)]
    yaml: String,
}

impl From<&Value> for Any {
    fn from(value: &Value) -> Self {
        Self { yaml: value.to_string() }
    }
}

#[derive(Message)]
struct Paths {
    #[prost(message, repeated, tag = 2)]
    paths: Vec<NamedPathItem>,
}

#[derive(Message)]
struct PathItem {
    #[prost(message, tag = 2)]
    get: Option<Operation>,
    #[prost(message, tag = 3)]
    put: Option<Operation>,
    #[prost(message, tag = 4)]
    post: Option<Operation>,
    #[prost(message, tag = 5)]
    delete: Option<Operation>,
    #[prost(message, tag = 8)]
    patch: Option<Operation>,
    #[prost(message, repeated, tag = 9)]
    parameters: Vec<ParametersItem>,
}

impl From<&Value> for PathItem {
    fn from(item: &Value) -> Self {
        let [get, put, post, delete, patch] =
            ["get", "put", "post", "delete", "patch"].map(|method| item.get(method).map(Into::into));
        Self { get, put, post, delete, patch, parameters: item["parameters"].items().iter().map(Into::into).collect() }
    }
}

#[derive(Message)]
struct Operation {
    #[prost(string, repeated, tag = 1)]
    tags: Vec<String>,
    #[prost(string, tag = 3)]
    description: String,
    #[prost(string, tag = 5)]
    id: String,
    #[prost(string, repeated, tag = 6)]
    produces: Vec<String>,
    #[prost(string, repeated, tag = 7)]
    consumes: Vec<String>,
    #[prost(message, repeated, tag = 8)]
    parameters: Vec<ParametersItem>,
    #[prost(message, required, tag = 9)]
    responses: Responses,
    #[prost(message, repeated, tag = 13)]
    extensions: Vec<NamedAny>,
}

impl From<&Value> for Operation {
    fn from(operation: &Value) -> Self {
        Self {
            tags: texts(&operation["tags"]),
            description: text(&operation["description"]),
            id: text(&operation["operationId"]),
            produces: texts(&operation["produces"]),
            consumes: texts(&operation["consumes"]),
            parameters: operation["parameters"].items().iter().map(Into::into).collect(),
            responses: Responses { by_code: entries(&operation["responses"]).map(Into::into).collect() },
            extensions: extensions(operation),
        }
    }
}

#[derive(Message)]
struct ParametersItem {
    #[prost(message, required, tag = 1)]
    parameter: Parameter,
}

#[derive(Message)]
struct Parameter {
    #[prost(message, tag = 1)]
    body: Option<BodyParameter>,
    #[prost(message, tag = 2)]
    other: Option<OtherParameter>,
}

#[derive(Message)]
struct BodyParameter {
    #[prost(string, tag = 2)]
    name: String,
    #[prost(string, tag = 3)]
    place: String,
    #[prost(bool, tag = 4)]
    required: bool,
    #[prost(message, required, tag = 5)]
    schema: Schema,
}

#[derive(Message)]
struct OtherParameter {
    #[prost(message, tag = 3)]
    query: Option<QueryParameter>,
    #[prost(message, tag = 4)]
    path: Option<PathParameter>,
}

#[derive(Message)]
struct QueryParameter {
    #[prost(string, tag = 2)]
    place: String,
    #[prost(string, tag = 3)]
    description: String,
    #[prost(string, tag = 4)]
    name: String,
    #[prost(string, tag = 6)]
    ty: String,
}

#[derive(Message)]
struct PathParameter {
    #[prost(bool, tag = 1)]
    required: bool,
    #[prost(string, tag = 2)]
    place: String,
    #[prost(string, tag = 3)]
    description: String,
    #[prost(string, tag = 4)]
    name: String,
    #[prost(string, tag = 5)]
    ty: String,
}

impl From<&Value> for ParametersItem {
    fn from(parameter: &Value) -> Self {
        let [name, place, description, ty] = ["name", "in", "description", "type"].map(|key| text(&parameter[key]));
        let required = parameter["required"] == true;
        let (body, query, path) = match place.as_str() {
            "body" => {
                (Some(BodyParameter { name, place, required, schema: (&parameter["schema"]).into() }), None, None)
            }
            "query" => (None, Some(QueryParameter { place, description, name, ty }), None),
            _ => (None, None, Some(PathParameter { required, place, description, name, ty })),
        };
        Self { parameter: Parameter { other: body.is_none().then_some(OtherParameter { query, path }), body } }
    }
}

#[derive(Message)]
struct Responses {
    #[prost(message, repeated, tag = 1)]
    by_code: Vec<NamedResponse>,
}

#[derive(Message)]
struct ResponseValue {
    #[prost(message, required, tag = 1)]
    response: Response,
}

#[derive(Message)]
struct Response {
    #[prost(string, tag = 1)]
    description: String,
    #[prost(message, required, tag = 2)]
    schema: Wrapped,
}

impl From<&Value> for ResponseValue {
    fn from(response: &Value) -> Self {
        Self {
            response: Response { description: text(&response["description"]), schema: (&response["schema"]).into() },
        }
    }
}

#[derive(Message)]
struct Schemas {
    #[prost(message, repeated, tag = 1)]
    schemas: Vec<NamedSchema>,
}

impl From<&Value> for Schemas {
    fn from(schemas: &Value) -> Self {
        Self { schemas: entries(schemas).map(Into::into).collect() }
    }
}

/// Stands for SchemaItem, ItemsItem and AdditionalPropertiesItem, which agree on the wire.
#[derive(Message)]
struct Wrapped {
    #[prost(message, boxed, tag = 1)]
    schema: Option<Box<Schema>>,
    #[prost(bool, optional, tag = 2)]
    allowed: Option<bool>,
}

impl From<&Value> for Wrapped {
    fn from(schema: &Value) -> Self {
        Self { schema: schema.is_object().then(|| Box::new(schema.into())), allowed: schema.as_bool() }
    }
}

#[derive(Message)]
struct Types {
    #[prost(string, repeated, tag = 1)]
    names: Vec<String>,
}

/// Bounds and patterns are in the JSON form only: no client reads them from this one.
#[derive(Message)]
struct Schema {
    #[prost(string, tag = 1)]
    reference: String,
    #[prost(string, tag = 2)]
    format: String,
    #[prost(string, tag = 4)]
    description: String,
    #[prost(string, repeated, tag = 19)]
    required: Vec<String>,
    #[prost(message, repeated, tag = 20)]
    choices: Vec<Any>,
    #[prost(message, tag = 21)]
    additional_properties: Option<Wrapped>,
    #[prost(message, tag = 22)]
    types: Option<Types>,
    #[prost(message, tag = 23)]
    items: Option<Wrapped>,
    #[prost(message, tag = 25)]
    properties: Option<Schemas>,
    #[prost(message, repeated, tag = 31)]
    extensions: Vec<NamedAny>,
}

impl From<&Value> for Schema {
    fn from(schema: &Value) -> Self {
        Self {
            reference: text(&schema["$ref"]),
            format: text(&schema["format"]),
            description: text(&schema["description"]),
            required: texts(&schema["required"]),
            choices: schema["enum"].items().iter().map(Into::into).collect(),
            additional_properties: schema.get("additionalProperties").map(Into::into),
            types: schema.get("type").map(|ty| Types { names: vec![text(ty)] }),
            items: schema.get("items").map(Into::into),
            properties: schema.get("properties").map(Into::into),
            extensions: extensions(schema),
        }
    }
}
