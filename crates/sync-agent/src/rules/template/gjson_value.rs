//! What a mutation's template sees as `.Value`.

use serde_json::{Value, json};
use warren_meta::Object;

use crate::rules::path::as_text;

/// The fields and methods of Go's `gjson.Result` that take no argument.
pub(in crate::rules) fn gjson_result(found: Option<Value>) -> Value {
    let raw = found.as_ref().map(Value::to_string).unwrap_or_default();
    let (read, value) = (gjson::parse(&raw), found.unwrap_or_default());
    json!({
        "String": as_text(&value), "Str": value.text(), "Raw": raw, "Value": value, "Exists": read.exists(),
        "Int": read.i64(), "Uint": read.u64(), "Float": read.f64(), "Num": value.as_f64().unwrap_or(0.0),
        "Bool": read.bool(), "IsArray": value.is_array(), "IsObject": value.is_object(), "IsBool": value.is_boolean(),
        "Array": value.items(), "Map": value.as_object().cloned().unwrap_or_default(),
    })
}
