//! Rewrites objects as another version of their kind, through its conversion webhook if it has one.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use warren_apis::Kind;
use warren_catalog::Api;
use warren_meta::well_known::annotations;
use warren_meta::wording::group_version_kind;
use warren_meta::{FieldError, MAX_ANNOTATION_BYTES, Object, Result, Status, annotations_fit, names};
use warren_net::egress::Egress;

use crate::endpoint::{Endpoint, Failure};

const TIMEOUT_SECONDS: u64 = 30;

pub struct Converter<'a> {
    pub(crate) egress: &'a Egress,
    pub(crate) api: &'a Api,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    converted_objects: Option<Vec<Value>>,
    #[serde(default)]
    result: Value,
}

impl Converter<'_> {
    /// Makes stored objects what the API serves: defaulted by the version that each is stored in, then converted.
    pub async fn serve(&self, objects: &mut [Value]) -> Result<()> {
        let Api { kind: served, definition, .. } = self.api;
        let Some(definition) = definition else {
            objects.iter_mut().for_each(|object| from_storage(served, object));
            return Ok(());
        };
        let mut by_version: Vec<Vec<&mut Value>> = definition.kinds.iter().map(|_| Vec::new()).collect();
        for object in objects {
            match definition.kinds.iter().position(|kind| object["apiVersion"] == kind.api_version.as_str()) {
                Some(version) => {
                    let stored = &definition.kinds[version];
                    // What cannot be normalized was valid when it was stored, and is served as it is.
                    let _ = stored.normalize(object);
                    by_version[version].push(object);
                }
                None => from_storage(served, object),
            }
            tokio::task::coop::consume_budget().await;
        }
        for (stored, objects) in definition.kinds.iter().zip(by_version) {
            self.convert(stored, served, objects).await?;
        }
        Ok(())
    }

    /// The results are pruned by the schema of `to`, but get none of its defaults.
    pub async fn convert(&self, from: &Arc<Kind>, to: &Arc<Kind>, mut objects: Vec<&mut Value>) -> Result<()> {
        self.translate(from, to, &mut objects).await?;
        if self.api.definition.is_some() && !Arc::ptr_eq(from, to) {
            objects.into_iter().for_each(|object| drop(to.schema().prune(object)));
        }
        Ok(())
    }

    /// Like [`Converter::convert`], but a custom object keeps the fields that `to` does not know.
    pub async fn translate(&self, from: &Arc<Kind>, to: &Arc<Kind>, objects: &mut [&mut Value]) -> Result<()> {
        if Arc::ptr_eq(from, to) || objects.is_empty() {
            return Ok(());
        }
        // A read across clusters borrows some tenant's CRD, whose webhook must not get the others' objects.
        let is_borrowed = self.api.stored_as.has_any_identity();
        if let Some(webhook) = to.conversion_webhook.as_ref().filter(|_| !is_borrowed) {
            self.call(webhook, to, objects).await.map_err(|why| {
                let kind = group_version_kind(&from.api_version, &from.kind);
                Status::new(500, "", format_args!("conversion webhook for {kind} {why}"))
            })?;
        }
        for object in objects {
            if self.api.definition.is_some() {
                object.set(&["apiVersion"], to.api_version.as_str());
            } else {
                from.to_storage(object);
                from_storage(to, object);
            }
        }
        Ok(())
    }

    async fn call(&self, webhook: &Value, to: &Kind, objects: &mut [&mut Value]) -> Result<(), String> {
        let versions = &webhook["conversionReviewVersions"];
        let endpoint = Endpoint::new(&webhook["clientConfig"], "apiextensions.k8s.io", "ConversionReview", versions);
        let request = json!({"desiredAPIVersion": to.api_version, "objects": objects});
        let answer: Answer = match endpoint.call(self.egress, request, TIMEOUT_SECONDS).await {
            Ok(answer) => answer.ok_or("failed: no response provided")?,
            Err(Failure::Call(why) | Failure::Answer(why)) => return Err(format!("failed: {why}")),
        };
        match (answer.result["status"].text(), answer.result["message"].text()) {
            ("Success", _) => {}
            (status, "") => return Err(format!("failed: response.result.status was '{status}', not 'Success'")),
            (_, message) => return Err(format!("failed: {message}")),
        }
        let converted = answer.converted_objects.unwrap_or_default();
        if converted.len() != objects.len() {
            return Err(format!("returned {} objects, expected {}", converted.len(), objects.len()));
        }
        for (index, (original, mut converted)) in objects.iter_mut().zip(converted).enumerate() {
            check_type(original, &converted, to)
                .map_err(|why| format!("returned invalid object at index {index}: {why}"))?;
            check_identity(original, &converted).map_err(|why| format!("returned invalid object: {why}"))?;
            converted["metadata"] = metadata_after(&original["metadata"], &converted["metadata"])
                .map_err(|why| format!("returned invalid metadata: {why}"))?;
            **original = converted;
        }
        Ok(())
    }
}

fn from_storage(kind: &Kind, object: &mut Value) {
    kind.from_storage(object);
    let _ = kind.normalize(object);
}

fn check_type(original: &Value, converted: &Value, to: &Kind) -> Result<(), String> {
    let expected = [("apiVersion", "groupVersion", to.api_version.as_str()), ("kind", "kind", original["kind"].text())];
    match expected.into_iter().find(|(field, _, expected)| converted[field] != *expected) {
        Some((field, name, expected)) => {
            Err(format!("invalid {name} (expected {expected}, received {})", converted[field].text()))
        }
        None => Ok(()),
    }
}

fn check_identity(original: &Value, converted: &Value) -> Result<(), String> {
    for (field, name) in [("name", "name"), ("namespace", "namespace"), ("uid", "UID")] {
        let [before, after] = [original, converted].map(|object| object["metadata"][field].text());
        if before != after {
            return Err(format!("must have the same {name}: {before} != {after}"));
        }
    }
    Ok(())
}

/// A webhook may change labels and annotations, except those that say where the object is.
fn metadata_after(original: &Value, converted: &Value) -> Result<Value, String> {
    let mut metadata = original.clone();
    for field in ["labels", "annotations"].into_iter().filter(|field| converted[field] != original[field]) {
        let mut entries = match &converted[field] {
            Value::Null => Default::default(),
            Value::Object(entries) => entries.clone(),
            _ => return Err(format!("metadata.{field} must be a map in converted object")),
        };
        for (key, value) in &entries {
            let value = value.as_str().ok_or_else(|| format!("metadata.{field}[{key}] must be a string"))?;
            check_entry(field, key, value).map_err(|error| error.to_string())?;
        }
        if field == "annotations" {
            if !annotations_fit(&converted[field]) {
                return Err(FieldError::too_long("metadata.annotations", MAX_ANNOTATION_BYTES as u64).to_string());
            }
            for key in [annotations::CLUSTER, annotations::PATH] {
                entries.remove(key);
                entries.extend(original[field].get(key).map(|kept| (key.to_owned(), kept.clone())));
            }
        }
        metadata.unset(&[field]);
        if !entries.is_empty() {
            metadata.set(&[field], entries);
        }
    }
    Ok(metadata)
}

fn check_entry(field: &str, key: &str, value: &str) -> Result<(), FieldError> {
    let refuse = |text: &str, problems: Vec<String>| match problems.first() {
        Some(problem) => Err(FieldError::invalid(format_args!("metadata.{field}"), text, problem)),
        None => Ok(()),
    };
    if field == "labels" {
        refuse(key, names::qualified_name(key))?;
        refuse(value, names::label_value(value))
    } else {
        refuse(key, names::annotation_key(key))
    }
}
