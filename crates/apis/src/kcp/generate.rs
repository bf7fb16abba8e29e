//! From a Rust type to the APIResourceSchema and the CRD that publish it.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};
use warren_meta::{Object, digest};

use crate::crd::from_schema::crd_from_resource_schema;

/// Part of every schema's name. The hash beside it tells revisions apart, so it need not move.
const DATE: &str = "v261225";

/// The heading, type and path of a printer column.
pub(super) type Column = (&'static str, &'static str, &'static str);

pub(super) const AGE: Column = ("Age", "date", ".metadata.creationTimestamp");

pub(super) struct Definition {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub schema: fn() -> Value,
    /// Makes the schema of v1alpha1, which is served too, from this one's.
    pub older: Option<fn(&mut Value)>,
    pub short_names: &'static [&'static str],
    pub categories: &'static [&'static str],
    pub scope: &'static str,
    pub status: bool,
    pub columns: &'static [Column],
}

impl Definition {
    pub const fn new<T: JsonSchema>(group: &'static str, kind: &'static str, columns: &'static [Column]) -> Self {
        let (version, scope) = ("v1alpha1", "Cluster");
        Self {
            group,
            version,
            kind,
            schema: structural::<T>,
            older: None,
            short_names: &[],
            categories: &["kcp"],
            scope,
            status: true,
            columns,
        }
    }

    pub fn crd(&self) -> Value {
        crd_from_resource_schema(&self.resource_schema())
    }

    pub fn resource_schema(&self) -> Value {
        let singular = self.kind.to_lowercase();
        let mut names = json!({
            "kind": self.kind,
            "listKind": format!("{}List", self.kind),
            "plural": format!("{singular}s"),
            "singular": singular,
            "shortNames": self.short_names,
            "categories": self.categories,
        });
        let column = |(name, ty, path): &Column| json!({"name": name, "type": ty, "jsonPath": path});
        let mut version = json!({
            "name": self.version,
            "served": true,
            "storage": true,
            "subresources": if self.status { json!({"status": {}}) } else { json!({}) },
            "additionalPrinterColumns": self.columns.iter().map(column).collect::<Value>(),
        });
        for part in [&mut names, &mut version] {
            part.map_at(&[]).retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
        }
        version["schema"] = (self.schema)();
        let mut spec =
            json!({"group": self.group, "names": names, "scope": self.scope, "nameValidation": "DNS1123Subdomain"});
        let older = self.older.map(|rewrite| {
            let mut older = version.clone();
            (older["name"], older["storage"]) = ("v1alpha1".into(), false.into());
            rewrite(&mut older["schema"]);
            older
        });
        spec["versions"] = [version].into_iter().chain(older).collect();
        let name = format!("{DATE}-{}.{}", &digest::sha256_hex(spec.to_string())[..9], crate::crd::name_of(&spec));
        let mut schema =
            json!({"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIResourceSchema", "metadata": {"name": name}});
        schema["spec"] = spec;
        schema
    }
}

fn structural<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        settings.transforms = vec![Box::new(RecursiveTransform(simplify))];
    });
    let mut root = settings.into_generator().into_root_schema_for::<T>().to_value();
    let properties = root.map_at(&["properties"]);
    properties.insert("apiVersion".into(), json!({"type": "string", "description": "The object's group and version."}));
    properties.insert("kind".into(), json!({"type": "string", "description": "The object's kind."}));
    properties.entry("metadata").or_insert_with(|| json!({"type": "object"}));
    root
}

/// An optional field of a CRD is absent, never null.
fn simplify(schema: &mut Schema) {
    let Some(node) = schema.as_object_mut() else { return };
    node.remove("title");
    if let Some(ty) = node.get_mut("type").filter(|ty| ty.is_array()) {
        *ty = ty[0].take();
    }
    if let Some(Value::Array(choices)) = node.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if node.get("additionalProperties") == Some(&Value::Bool(true)) {
        node.remove("additionalProperties");
    }
    // The same type must give the same schema, however its fields are ordered.
    if let Some(Value::Array(required)) = node.get_mut("required") {
        required.sort_by(|a, b| a.text().cmp(b.text()));
    }
}
