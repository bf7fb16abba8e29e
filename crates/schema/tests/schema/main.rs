mod expressions;
mod limits;
mod patterns;
mod properties;
mod recorded;

use serde_json::{Value, json};
use warren_meta::FieldError;
use warren_schema::{CheckOptions, Schema};

fn object_with(field: &str, schema: Value) -> Value {
    json!({"type": "object", "properties": {field: schema}})
}

fn sorted(errors: Vec<FieldError>) -> Vec<String> {
    let mut errors: Vec<String> = errors.iter().map(FieldError::to_string).collect();
    errors.sort();
    errors
}

fn check(schema: &Value) -> Vec<String> {
    sorted(Schema::check(schema, "$", CheckOptions::default()).err().unwrap_or_default())
}
