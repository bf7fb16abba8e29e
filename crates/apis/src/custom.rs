//! Kinds that a CustomResourceDefinition or an APIResourceSchema defines.

mod columns;
mod from_crd;
mod json_path;
mod scale;
mod schemas;
mod versions;

use std::sync::Arc;

use serde_json::{Value, json};
use warren_meta::wording::cannot_unmarshal;
use warren_meta::{FieldError, Object, SmolStr};
use warren_schema::{NeedsMore, Options, Schema};

use self::columns::Columns;
pub use self::json_path::JsonPath;
pub(crate) use self::json_path::MAX_PATH_BYTES;
pub(crate) use self::scale::SCALE_COLUMNS;
pub use self::scale::ScalePaths;
use self::schemas::Schemas;
pub use self::versions::compare_versions;
use crate::check::{At, Change};
use crate::metadata::{self, NameRule, is_unqualified_finalizer};
use crate::path::Path;
use crate::wire::canonical::{self, Notes};
use crate::wire::layout::OBJECT_META;
use crate::{Column, Subresource};

/// On a CRD: `path-segment` lets its objects have any name that fits in a URL.
pub const NAME_VALIDATION: &str = "internal.kcp.io/validate-name";

pub(crate) type Conversion = fn(&mut Value);

pub(crate) struct Custom {
    pub schemas: Arc<Schemas>,
    pub name: NameRule,
    pub scale: Option<ScalePaths>,
    pub selectable: Vec<SmolStr>,
    /// What kcp's own kinds demand beyond their schema.
    pub rules: fn(&Change<'_>),
    /// Whether those rules compile schemas, which can take long.
    pub compiles: bool,
    /// For an older version of one of kcp's kinds: to the stored version, and back.
    pub conversion: Option<(Conversion, Conversion)>,
    columns: Columns,
}

impl Custom {
    pub fn columns(&self) -> Vec<Column> {
        columns::headings(&self.columns.parsed())
    }

    pub fn cells(&self, object: &Value) -> Vec<Value> {
        columns::cells(&self.columns.parsed(), object)
    }

    pub fn normalize(
        &self,
        object: &mut Value,
        prune: fn(&Schema, &mut Value) -> Vec<String>,
    ) -> Result<Vec<String>, String> {
        if !object.is_object() {
            return Err(cannot_unmarshal(object, "map[string]interface {}"));
        }
        let (mut notes, schema) = (Notes::default(), &self.schemas.outline().plain);
        coerce_metadata(object, &Path::ROOT, &mut notes)?;
        notes.unknown.extend(prune(schema, object));
        schema.apply_defaults(object).map_err(|error| error.to_string())?;
        let mut outcome = Ok(());
        schema.visit_embedded(object, &mut |path, resource| {
            if outcome.is_ok() {
                outcome = coerce_embedded(resource, &Path::ROOT.entry(path), &mut notes);
            }
        });
        outcome.map(|()| notes.unknown).map_err(|error| error.to_string())
    }

    pub fn validate(&self, change: &Change<'_>, quick: bool) -> Result<(), NeedsMore> {
        let Change { new, old, subresource } = change;
        if let Some(scale) = &self.scale {
            scale.validate(new, *subresource);
        }
        let whole = self.schemas.whole();
        let schema = match &**whole {
            Ok(schema) => schema,
            Err(cause) => {
                new.forbidden(format_args!("the schema of this kind cannot be compiled: {cause}"));
                return Ok(());
            }
        };
        let report = {
            let only = (*subresource == Some(Subresource::Status)).then_some("status");
            let options = Options { only, earlier: &new.errors(), embedded_metadata: Some(metadata::embedded) };
            if quick { schema.try_validate(new, *old, options)? } else { schema.validate_with(new, *old, options) }
        };
        let fits_schema = report.errors.is_empty();
        new.report(report.errors);
        report.warnings.into_iter().for_each(|warning| new.warn(warning));
        if fits_schema {
            (self.rules)(change);
        }
        warn_of_finalizers(new, *old);
        Ok(())
    }
}

fn warn_of_finalizers(new: &At<'_>, old: Option<&Value>) {
    let (finalizers, before) = (&new["metadata"]["finalizers"], old.map(|old| &old["metadata"]["finalizers"]));
    if before == Some(finalizers) {
        return;
    }
    let before: std::collections::HashSet<_> = before.into_iter().flat_map(Object::texts).collect();
    for name in finalizers.texts().filter(|name| is_unqualified_finalizer(name) && !before.contains(name)) {
        let path = if name.contains('.') { " including a path (/)" } else { "" };
        new.warn(format_args!(
            "metadata.finalizers: {name:?}: prefer a domain-qualified finalizer name{path} \
             to avoid accidental conflicts with other finalizer writers"
        ));
    }
}

fn coerce_metadata(resource: &mut Value, path: &Path<'_>, notes: &mut Notes) -> Result<(), String> {
    match resource.get_mut("metadata") {
        None => Ok(()),
        Some(metadata) => {
            if metadata.is_null() {
                *metadata = json!({});
            }
            canonical::part(metadata, *OBJECT_META, &path.entry("metadata"), notes)
        }
    }
}

fn coerce_embedded(resource: &mut Value, path: &Path<'_>, notes: &mut Notes) -> Result<(), FieldError> {
    for field in ["apiVersion", "kind"] {
        if let Some(wrong) = resource.get(field).filter(|found| !found.is_string()) {
            return Err(FieldError::invalid(path.field(field), wrong.clone(), "must be a string"));
        }
    }
    coerce_metadata(resource, path, notes)
        .map_err(|problem| FieldError::invalid(path.field("metadata"), resource["metadata"].clone(), problem))
}
