//! From what a request sent, and the object as it is, to the object as the request wants it, with its field owners.

use std::mem::take;

use serde_json::{Value, json};
use warren_apis::{Kind, Subresource};
use warren_meta::well_known::annotations;
use warren_meta::{FieldError, Key, Object, Result, Status};
use warren_patch::Writer;
use warren_store::Snapshot;

use crate::body::{Parsed, cannot_handle};
use crate::outward::{flatten, unflatten};
use crate::versions::KindVersions;
use crate::{Body, Call, FieldValidation, WriteOptions};

/// Unknown and duplicate fields that one answer names.
const MAX_PROBLEMS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatchKind {
    Json,
    Merge,
    Strategic,
    Apply,
}

pub(crate) enum Edit {
    /// A whole object, normalized.
    Replace(Value),
    /// `problems` are what field validation found in the patch itself.
    Patch { kind: PatchKind, patch: Value, problems: Vec<String> },
}

impl Edit {
    pub fn replace(call: &mut Call, body: &Body, options: &WriteOptions) -> Result<Self> {
        decode(call, body, options).map(Self::Replace)
    }

    pub fn patch(call: &mut Call, kind: PatchKind, body: &Body, options: &WriteOptions) -> Result<Self> {
        let what = if kind == PatchKind::Apply { "YAML" } else { "patch" };
        let refuse = |why: String| Status::bad_request(format_args!("error decoding {what}: {why}"));
        let Parsed { value: mut patch, duplicates } = body.parse(call.kind()).map_err(refuse)?;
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

    /// Adds to `warnings` what field validation finds in a patch.
    pub async fn apply(
        &self,
        writer: &Writer<'_>,
        target: &Target<'_>,
        versions: &KindVersions<'_>,
        old: Option<&Value>,
        warnings: &mut Vec<String>,
    ) -> Result<Value> {
        let (patch_kind, patch, problems) = match self {
            Self::Replace(object) => {
                let mut new = object.clone();
                writer.record_update_across(versions, old, &mut new).await;
                return Ok(new);
            }
            Self::Patch { kind, patch, problems } => (*kind, patch, problems),
        };
        let mut new = if patch_kind == PatchKind::Apply {
            writer.apply_across(versions, old, patch, target.options.force).await?
        } else {
            // The patch was written against the object as it is served.
            let mut new = old.cloned().unwrap_or_default();
            new.set_annotation(annotations::CLUSTER, target.key.cluster.as_str());
            target.flat_in.inspect(|state| flatten(state, target.key, &mut new));
            match patch_kind {
                PatchKind::Json => warren_patch::json_patch(&mut new, patch)?,
                PatchKind::Strategic => warren_patch::strategic_merge_patch(&mut new, patch, target.kind.schema())?,
                _ => warren_patch::merge_patch(&mut new, patch)?,
            }
            target.flat_in.map_or(Ok(()), |state| unflatten(state, target.key, &mut new))?;
            new.remove_annotation(annotations::CLUSTER);
            new
        };
        let refuse = |why: &str| Status::invalid("", "", "", &[FieldError::invalid("patch", patch.to_string(), why)]);
        let kind = target.kind;
        let keeps_type = new["apiVersion"] == kind.api_version.as_str() && new["kind"] == kind.kind.as_str();
        // A custom object with another type is for its validation to refuse.
        if !keeps_type && (kind.is_builtin() || new["kind"].text().is_empty()) {
            return Err(refuse("a patch cannot change apiVersion or kind"));
        }
        if patch_kind == PatchKind::Apply {
            return kind.normalize_applied(&mut new).map(|_| new).map_err(|why| refuse(&why));
        }
        let unknown = normalize(kind, &mut new).map_err(|why| refuse(&why))?;
        let problems = [problems.clone(), field_problems(&[], &unknown)].concat();
        check_fields(target.options.validation, problems, warnings).map_err(|why| refuse(&why))?;
        writer.record_update_across(versions, old, &mut new).await;
        Ok(new)
    }
}

/// What an edit is made to.
pub(crate) struct Target<'a> {
    pub kind: &'a Kind,
    pub key: &'a Key,
    pub options: &'a WriteOptions,
    /// Set where a patch is written against the flat view's names.
    pub flat_in: Option<&'a Snapshot>,
}

pub(crate) fn writer<'a>(
    kind: &'a Kind,
    subresource: Option<Subresource>,
    manager: &'a str,
    time: &'a str,
) -> Writer<'a> {
    Writer {
        schema: kind.schema(),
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
pub(crate) fn decode(call: &mut Call, body: &Body, options: &WriteOptions) -> Result<Value> {
    let kind = std::sync::Arc::clone(call.kind());
    let Parsed { value: mut object, duplicates } = body.object(&kind)?;
    object.remove_annotation(annotations::CLUSTER);
    let unknown = normalize(&kind, &mut object).map_err(|why| cannot_handle(&object, &kind, &why))?;
    check_fields(options.validation, field_problems(&duplicates, &unknown), &mut call.warnings)
        .map_err(|why| cannot_handle(&object, &kind, &why))?;
    call.take_in(&mut object)?;
    Ok(object)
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
