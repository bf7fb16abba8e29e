//! From what a request sent, and the object as it is, to the object as the request wants it, with its field owners.

use std::mem::take;

use serde_json::{Value, json};
use warren_apis::{Kind, Subresource};
use warren_catalog::{Naming, off_io_threads_if};
use warren_meta::well_known::annotations;
use warren_meta::{FieldError, Key, Object, Result, Status};
use warren_patch::Writer;
use warren_schema::Schema;
use warren_store::Snapshot;

use crate::body::{LARGE_BYTES, Parsed, cannot_handle};
use crate::size::{self, or_too_large};
use crate::versions::KindVersions;
use crate::{Body, Call, FieldValidation, PatchKind, WriteOptions};

/// One answer names at most this many unknown and duplicate fields.
const MAX_PROBLEMS: usize = 100;

pub(crate) enum Edit {
    /// A whole object, normalized.
    Replace(Value),
    /// `problems` are what field validation found in the patch itself.
    Patch { kind: PatchKind, patch: Value, problems: Vec<String> },
}

/// What an edit is made to, and by whom.
pub(crate) struct EditContext<'a> {
    pub state: &'a Snapshot,
    pub kind: &'a Kind,
    pub key: &'a Key,
    /// The object as the client knows it, unless the edit creates it.
    pub old: Option<&'a Value>,
    /// A patch is written against these names.
    pub naming: Naming,
    pub options: &'a WriteOptions,
    pub writer: Writer<'a>,
    pub versions: KindVersions<'a>,
}

/// Whether the work on this body would hold up other requests.
pub(crate) fn is_large(body: &Body, options: &WriteOptions) -> bool {
    // A JSON patch can multiply its object.
    body.size() > if options.patch == Some(PatchKind::Json) { LARGE_BYTES / 128 } else { LARGE_BYTES }
}

impl Edit {
    pub fn patch(call: &mut Call, kind: PatchKind, body: &mut Body, options: &WriteOptions) -> Result<Self> {
        let what = if kind == PatchKind::Apply { "YAML" } else { "patch" };
        let refuse = |why: String| Status::bad_request(format_args!("error decoding {what}: {why}"));
        let Parsed { value: mut patch, duplicates } =
            body.parse(call.kind()).map_err(|error| error.into_status(refuse))?;
        let mut problems = field_problems(&duplicates, &[]);
        match kind {
            PatchKind::Apply if !patch.is_object() && !patch.is_null() => return Err(refuse("it is not a map".into())),
            PatchKind::Apply => {
                patch.remove_annotation(annotations::CLUSTER);
                call.take_in(&mut patch)?;
                check_fields(options.validation, take(&mut problems), &mut call.warnings).map_err(refuse)?;
            }
            PatchKind::Json => {
                problems = field_problems(&duplicates, &unknown_members(&patch));
                problems.iter_mut().for_each(|problem| problem.insert_str(0, "json patch "));
            }
            PatchKind::Merge | PatchKind::Strategic => {}
        }
        Ok(Self::Patch { kind, patch, problems })
    }

    /// Frees its tree, once a write has no more use for it.
    pub fn discard(&mut self) {
        *self = Self::Replace(Value::Null);
    }

    pub fn is_apply(&self) -> bool {
        matches!(self, Self::Patch { kind: PatchKind::Apply, .. })
    }

    /// Whether it can do without an old object.
    pub fn can_create(&self, kind: &Kind) -> bool {
        match self {
            Self::Replace(_) => kind.create_on_update,
            Self::Patch { .. } => self.is_apply(),
        }
    }

    /// Returns the wanted object, and adds to `warnings` what field validation finds in a patch.
    ///
    /// A whole object is moved out of the edit, since a copy would cost every write what only a second attempt needs.
    pub async fn apply(&mut self, context: &EditContext<'_>, warnings: &mut Vec<String>) -> Result<Value> {
        let EditContext { kind, old, options, ref writer, ref versions, .. } = *context;
        let mut new = match self {
            Self::Replace(object) => take(object),
            Self::Patch { kind: PatchKind::Apply, patch, .. } => {
                size::check_before_owning(patch, writer.schema, old)?;
                let mut new = Box::pin(writer.apply_across(versions, old, patch, options.force)).await?;
                check_type(kind, &new, patch)?;
                kind.normalize_applied(&mut new).map_err(|why| or_too_large(&new, || invalid_patch(patch, &why)))?;
                return size::check(&new, old).map(|()| new);
            }
            Self::Patch { kind: patch_kind, patch, problems } => {
                let mut new = patched(context, *patch_kind, patch)?;
                check_type(kind, &new, patch)?;
                let unknown =
                    normalize(kind, &mut new).map_err(|why| or_too_large(&new, || invalid_patch(patch, &why)))?;
                let problems = [problems.clone(), field_problems(&[], &unknown)].concat();
                check_fields(options.validation, problems, warnings).map_err(|why| invalid_patch(patch, &why))?;
                new
            }
        };
        let is_small = size::check_before_owning(&new, writer.schema, old)?;
        writer.record_update_across(versions, old, &mut new).await;
        if !is_small {
            size::check(&new, old)?;
        }
        Ok(new)
    }
}

/// Applies a JSON, merge or strategic merge patch, which was written against the object as it is served.
fn patched(context: &EditContext<'_>, patch_kind: PatchKind, patch: &Value) -> Result<Value> {
    let EditContext { state, key, old, naming, .. } = *context;
    let mut new = old.cloned().unwrap_or_default();
    new.set_annotation(annotations::CLUSTER, key.cluster.as_str());
    naming.to_shown(state, key, &mut new)?;
    match patch_kind {
        PatchKind::Json => warren_patch::json_patch(&mut new, patch)?,
        PatchKind::Strategic => warren_patch::strategic_merge_patch(&mut new, patch, context.writer.schema)?,
        _ => warren_patch::merge_patch(&mut new, patch)?,
    }
    naming.to_stored(state, key, &mut new)?;
    new.remove_annotation(annotations::CLUSTER);
    Ok(new)
}

fn check_type(kind: &Kind, new: &Value, patch: &Value) -> Result<()> {
    let keeps_type = new["apiVersion"] == kind.api_version.as_str() && new["kind"] == kind.kind.as_str();
    // A custom object with another type is for its validation to refuse.
    if !keeps_type && (kind.is_builtin() || new["kind"].text().is_empty()) {
        return Err(invalid_patch(patch, "a patch cannot change apiVersion or kind"));
    }
    Ok(())
}

fn invalid_patch(patch: &Value, why: &str) -> Status {
    Status::invalid("", "", "", &[FieldError::invalid("patch", patch.to_string(), why)])
}

pub(crate) fn writer<'a>(
    kind: &'a Kind,
    schema: &'a Schema,
    subresource: Option<Subresource>,
    manager: &'a str,
    time: &'a str,
) -> Writer<'a> {
    Writer {
        schema,
        api_version: &kind.api_version,
        kind: &kind.kind,
        subresource: subresource.map_or("", Subresource::as_str),
        reset: kind.reset_fields(subresource),
        blank: kind.blank(),
        manager,
        time,
    }
}

/// The body as a normalized object of the call's kind.
pub(crate) fn decode(call: &mut Call, body: &mut Body, options: &WriteOptions) -> Result<Value> {
    off_io_threads_if(is_large(body, options), || {
        let Parsed { value: mut object, duplicates } = body.object(call.kind())?;
        object.remove_annotation(annotations::CLUSTER);
        let unknown = normalize(call.kind(), &mut object)
            .map_err(|why| or_too_large(&object, || cannot_handle(&object, call.kind(), &why)))?;
        check_fields(options.validation, field_problems(&duplicates, &unknown), &mut call.warnings)
            .map_err(|why| cannot_handle(&object, call.kind(), &why))?;
        call.take_in(&mut object)?;
        Ok(object)
    })
}

/// Gives an object the namespace of its URL, unless it names another.
pub(crate) fn confine_to_namespace(object: &mut Value, namespace: &str) -> Result<()> {
    match object.namespace() {
        "" => object.set(&["metadata", "namespace"], namespace),
        sent if sent == namespace => {}
        _ => {
            let why = "the namespace of the provided object does not match the namespace sent on the request";
            return Err(Status::bad_request(why));
        }
    }
    Ok(())
}

/// On a built-in kind an empty list clears the owners, as `[{}]` does on any. Normalizing alone would drop the list.
fn normalize(kind: &Kind, object: &mut Value) -> Result<Vec<String>, String> {
    if kind.is_builtin() && object["metadata"]["managedFields"].as_array().is_some_and(Vec::is_empty) {
        object.set(&["metadata", "managedFields"], json!([{}]));
    }
    kind.normalize(object)
}

/// The paths of what a JSON patch's operations have beyond the standard's members.
fn unknown_members(patch: &Value) -> Vec<String> {
    let members = patch.items().iter().enumerate().flat_map(|(at, operation)| {
        operation.as_object().into_iter().flat_map(|members| members.keys()).map(move |name| (at, name))
    });
    let unknown = members.filter(|(_, name)| !["op", "path", "from", "value"].contains(&name.as_str()));
    unknown.map(|(at, name)| format!("[{at}].{name}")).take(MAX_PROBLEMS).collect()
}

fn field_problems(duplicates: &[String], unknown: &[String]) -> Vec<String> {
    let duplicates = duplicates.iter().map(|path| format!("duplicate field {path:?}"));
    duplicates.chain(unknown.iter().map(|path| format!("unknown field {path:?}"))).take(MAX_PROBLEMS).collect()
}

fn check_fields(validation: FieldValidation, problems: Vec<String>, warnings: &mut Vec<String>) -> Result<(), String> {
    match validation {
        FieldValidation::Strict if !problems.is_empty() => {
            return Err(format!("strict decoding error: {}", problems.join(", ")));
        }
        FieldValidation::Warn => warnings.extend(problems),
        _ => {}
    }
    Ok(())
}
