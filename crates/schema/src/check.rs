//! Whether a tenant's schema is acceptable in a CRD.

mod defaults;
mod keywords;
mod rules;
mod structural;

use std::sync::Arc;

use serde_json::Value;
use warren_budget::{MemoryBudget, Weighed};
use warren_meta::{FieldError, Object};

use crate::compile::Compiler;
use crate::path::Path;
use crate::validate::record;
use crate::{MetadataCheck, Schema};

#[derive(Default, Clone, Copy)]
pub struct CheckOptions {
    /// The status subresource is on, which limits the keywords at the root.
    pub status_subresource: bool,
    /// For defaults that hold embedded resources.
    pub embedded_metadata: Option<MetadataCheck>,
    /// What the definition's other versions take once they are compiled.
    pub bytes_taken: u64,
}

impl Schema {
    /// Checks and compiles a CRD's schema. `path` is the schema's own, such as `spec.validation.openAPIV3Schema`.
    /// It may take seconds on hostile input, so keep it off the I/O threads.
    pub fn check(source: &Value, path: &str, options: CheckOptions) -> Result<Schema, Vec<FieldError>> {
        Self::check_weighed(source, path, options).value
    }

    /// Does the same, and says what was compiled even if the schema is refused.
    pub fn check_weighed(
        source: &Value,
        path: &str,
        options: CheckOptions,
    ) -> Weighed<Result<Schema, Vec<FieldError>>> {
        let mut compiler = Compiler::for_new_object();
        let value = Self::check_with(&mut compiler, source, Path::Root(path), options);
        Weighed { value, bytes: compiler.memory() }
    }

    fn check_with(
        compiler: &mut Compiler,
        source: &Value,
        path: Path,
        options: CheckOptions,
    ) -> Result<Schema, Vec<FieldError>> {
        // Compiling comes first because it enforces the limits, on which the other walks rely.
        let schema = Arc::new(compiler.node(source, &path, 1).map_err(|limit| vec![limit])?);
        if options.bytes_taken + compiler.memory() > MemoryBudget::current().compiled_object() {
            return Err(vec![FieldError::forbidden(path, crate::limits::too_heavy())]);
        }
        let mut errors = Errors::default();
        keywords::root(source, &path, options.status_subresource, &mut errors);
        let unstructured = structural::unsupported(source);
        let mut typed = false;
        if unstructured.is_none() {
            let mut found = Errors(std::mem::take(&mut compiler.errors));
            structural::check(source, &path, &mut found);
            found.0.sort_by_cached_key(FieldError::to_string);
            if found.0.is_empty() {
                found.0 = defaults::check(&schema, &path, options.embedded_metadata);
            }
            typed = found.0.is_empty();
            found.0.into_iter().for_each(|error| errors.add(error));
        }
        keywords::check(source, &path, &mut errors);
        rules::check(source, &schema, &path, typed, &mut errors);
        if let Some(problem) = unstructured.filter(|_| errors.0.is_empty()) {
            errors.add(FieldError::invalid(path, "", problem));
        }
        if errors.0.is_empty() { Ok(Arc::unwrap_or_clone(schema)) } else { Err(errors.0) }
    }
}

#[derive(Default)]
struct Errors(Vec<FieldError>);

impl Errors {
    fn add(&mut self, error: FieldError) {
        record(&mut self.0, error);
    }

    fn is_full(&self) -> bool {
        self.0.len() >= crate::limits::ERRORS
    }

    fn forbid(&mut self, path: &Path, keyword: &str, detail: &str) {
        self.add(FieldError::forbidden(path.field(keyword), detail));
    }

    /// Requires `keyword` to be `wanted`.
    fn expect(&mut self, node: &Value, path: &Path, keyword: &str, wanted: &str, detail: &str) {
        match node[keyword].text() {
            found if found == wanted => {}
            "" => self.add(FieldError::required(path.field(keyword), detail)),
            found => self.add(FieldError::invalid(path.field(keyword), found, detail)),
        }
    }
}

/// Whether a keyword says anything. For most, an empty or false value is the same as none.
fn is_set(node: &Value, keyword: &str) -> bool {
    const EVEN_IF_EMPTY: [&str; 12] = [
        "default",
        "example",
        "additionalProperties",
        "additionalItems",
        "dependencies",
        "items",
        "not",
        "$ref",
        "externalDocs",
        "x-kubernetes-list-type",
        "x-kubernetes-map-type",
        "x-kubernetes-preserve-unknown-fields",
    ];
    match &node[keyword] {
        Value::Null => false,
        _ if EVEN_IF_EMPTY.contains(&keyword) => true,
        Value::Bool(set) => *set,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::Number(_) => true,
    }
}

fn set_keywords(node: &Value) -> impl Iterator<Item = &str> {
    crate::compile::entries(node).map(|(keyword, _)| keyword.as_str()).filter(|keyword| is_set(node, keyword))
}

/// Visits the schemas under `allOf`, `oneOf`, `anyOf` and `not`, each with its keyword and position.
fn each_branch(node: &Value, path: &Path, mut visit: impl FnMut(&Value, &Path, (&str, usize))) {
    if node["not"].is_object() {
        visit(&node["not"], &path.field("not"), ("not", 0));
    }
    for keyword in ["allOf", "oneOf", "anyOf"] {
        for (at, branch) in node[keyword].items().iter().enumerate() {
            visit(branch, &path.field(keyword).index(at), (keyword, at));
        }
    }
}
