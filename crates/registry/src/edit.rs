//! From what a request sent, and the object as it is, to the object as the request wants it, with its field owners.

use serde_json::Value;
use warren_apis::{Kind, Subresource};
use warren_meta::well_known::annotations;
use warren_meta::{FieldError, Key, Object, Result, Status};
use warren_patch::Writer;

use crate::body::{Parsed, cannot_handle};
use crate::{Body, Call, FieldValidation, WriteOptions};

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
    Patch(PatchKind, Parsed),
}

impl Edit {
    pub fn replace(call: &mut Call, body: &Body, options: &WriteOptions) -> Result<Self> {
        decode(call, body, options).map(Self::Replace)
    }

    pub fn patch(call: &Call, kind: PatchKind, body: &Body) -> Result<Self> {
        let mut patch =
            body.parse(call.kind()).map_err(|why| Status::bad_request(format_args!("error decoding patch: {why}")))?;
        if kind == PatchKind::Apply {
            patch.value.remove_annotation(annotations::CLUSTER);
        }
        Ok(Self::Patch(kind, patch))
    }

    /// Whether it can do without an old object.
    pub fn can_create(&self, kind: &Kind) -> bool {
        match self {
            Self::Replace(_) => kind.create_on_update,
            Self::Patch(kind, _) => *kind == PatchKind::Apply,
        }
    }

    /// Adds to `warnings` what field validation finds in a patch.
    pub fn apply(
        &self,
        writer: &Writer<'_>,
        target: &Target<'_>,
        old: Option<&Value>,
        warnings: &mut Vec<String>,
    ) -> Result<Value> {
        let (patch_kind, patch) = match self {
            Self::Replace(object) => {
                let mut new = object.clone();
                writer.record_update(old, &mut new);
                return Ok(new);
            }
            Self::Patch(kind, patch) => (*kind, patch),
        };
        let mut new = if patch_kind == PatchKind::Apply {
            writer.apply(old, &patch.value, target.options.force)?
        } else {
            // The patch was written against the object as it is served.
            let mut new = old.cloned().unwrap_or_default();
            new.set_annotation(annotations::CLUSTER, target.key.cluster.as_str());
            match patch_kind {
                PatchKind::Json => warren_patch::json_patch(&mut new, &patch.value)?,
                PatchKind::Strategic => {
                    warren_patch::strategic_merge_patch(&mut new, &patch.value, target.kind.schema())?
                }
                _ => warren_patch::merge_patch(&mut new, &patch.value)?,
            }
            new.remove_annotation(annotations::CLUSTER);
            new
        };
        let refuse =
            |why: &str| Status::invalid("", "", "", &[FieldError::invalid("patch", patch.value.to_string(), why)]);
        if new["apiVersion"] != target.kind.api_version.as_str() || new["kind"] != target.kind.kind.as_str() {
            return Err(refuse("a patch cannot change apiVersion or kind"));
        }
        let unknown = target.kind.normalize(&mut new).map_err(|why| refuse(&why))?;
        check_fields(target.options.validation, &patch.duplicates, &unknown, warnings).map_err(|why| refuse(&why))?;
        if patch_kind != PatchKind::Apply {
            writer.record_update(old, &mut new);
        }
        Ok(new)
    }
}

/// What an edit is made to.
pub(crate) struct Target<'a> {
    pub kind: &'a Kind,
    pub key: &'a Key,
    pub options: &'a WriteOptions,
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
        renames: kind.renames().map(|(api_version, fields)| warren_patch::Renames { api_version, fields }),
        manager,
        time,
    }
}

/// The body as a normalized object of the call's kind.
pub(crate) fn decode(call: &mut Call, body: &Body, options: &WriteOptions) -> Result<Value> {
    let kind = std::sync::Arc::clone(call.kind());
    let Parsed { value: mut object, duplicates } = body.object(&kind)?;
    object.remove_annotation(annotations::CLUSTER);
    let unknown = kind.normalize(&mut object).map_err(|why| cannot_handle(&object, &kind, &why))?;
    check_fields(options.validation, &duplicates, &unknown, &mut call.warnings)
        .map_err(|why| cannot_handle(&object, &kind, &why))?;
    Ok(object)
}

fn check_fields(
    validation: FieldValidation,
    duplicates: &[String],
    unknown: &[String],
    warnings: &mut Vec<String>,
) -> Result<(), String> {
    let duplicates = duplicates.iter().map(|path| format!("duplicate field {path:?}"));
    let mut problems =
        duplicates.chain(unknown.iter().map(|path| format!("unknown field {path:?}"))).take(100).peekable();
    match validation {
        FieldValidation::Strict if problems.peek().is_some() => {
            return Err(format!("strict decoding error: {}", problems.collect::<Vec<_>>().join(", ")));
        }
        FieldValidation::Warn => warnings.extend(problems),
        _ => {}
    }
    Ok(())
}
