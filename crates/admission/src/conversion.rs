//! Rewrites objects as another version of their kind, through its conversion webhook if it has one.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_apis::Kind;
use warren_apis::typed::decode;
use warren_budget::tree;
use warren_catalog::Api;
use warren_meta::well_known::annotations;
use warren_meta::wording::group_version_kind;
use warren_meta::{FieldError, MAX_ANNOTATION_BYTES, Object, Result, Status, annotations_fit, names};
use warren_net::egress::Egress;

use crate::endpoint::{WebhookClientConfig, WebhookEndpoint, WebhookFailure, or_default};
use crate::metadata_map::MetadataMap;

const TIMEOUT_SECONDS: u64 = 30;

pub struct Converter<'a> {
    pub(crate) egress: &'a Egress,
    pub(crate) api: &'a Api,
}

/// A CRD's `spec.conversion.webhook`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WebhookConversion {
    client_config: WebhookClientConfig,
    conversion_review_versions: Option<Vec<String>>,
}

#[derive(Serialize)]
struct ConversionRequest<'a, 'object> {
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: &'a str,
    objects: &'a [&'object mut Value],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConversionResponse {
    converted_objects: Option<Vec<Value>>,
    #[serde(default, deserialize_with = "or_default")]
    result: ConversionResult,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ConversionResult {
    #[serde(deserialize_with = "or_default")]
    status: String,
    #[serde(deserialize_with = "or_default")]
    message: String,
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
            match definition.kinds.iter().position(|kind| object.api_version() == kind.api_version) {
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
        if self.is_by_schema() && !Arc::ptr_eq(from, to) {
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
            let started = Instant::now();
            let outcome = self.call(webhook, to, objects).await;
            crate::metrics::observe_conversion(outcome.is_ok(), started.elapsed());
            outcome.map_err(|failure| match failure {
                WebhookFailure::Refused(refusal) => *refusal,
                WebhookFailure::Call(why) | WebhookFailure::Answer(why) => {
                    let kind = group_version_kind(&from.api_version, &from.kind);
                    Status::new(500, "", format_args!("conversion webhook for {kind} {why}"))
                }
            })?;
        }
        for object in objects {
            if self.is_by_schema() {
                object.set_api_version(&to.api_version);
            } else {
                from.to_storage(object);
                from_storage(to, object);
            }
        }
        Ok(())
    }

    /// Whether the versions are those of a CRD or a schema. Other kinds have conversions of their own.
    fn is_by_schema(&self) -> bool {
        self.api.definition.is_some() && !self.api.kind.is_builtin()
    }

    async fn call(&self, webhook: &Value, to: &Kind, objects: &mut [&mut Value]) -> Result<(), WebhookFailure> {
        let failed = |why: &str| WebhookFailure::Call(format!("failed: {why}"));
        let webhook = decode::<WebhookConversion>(webhook).map_err(|_| failed("its configuration cannot be read"))?;
        let versions = webhook.conversion_review_versions.unwrap_or_default();
        let endpoint =
            WebhookEndpoint::new(&webhook.client_config, "apiextensions.k8s.io", "ConversionReview", &versions);
        let review = endpoint.encode(ConversionRequest { desired_api_version: &to.api_version, objects });
        let answer = match endpoint.call(self.egress, review, TIMEOUT_SECONDS).await {
            Ok(answer) => answer.response.ok_or_else(|| failed("no response provided"))?,
            Err(WebhookFailure::Call(why) | WebhookFailure::Answer(why)) => return Err(failed(&why)),
            Err(refusal) => return Err(refusal),
        };
        adopt(answer, to, objects).map_err(WebhookFailure::Answer)
    }
}

/// Replaces the objects with those of the answer.
fn adopt(answer: ConversionResponse, to: &Kind, objects: &mut [&mut Value]) -> Result<(), String> {
    match (answer.result.status.as_str(), answer.result.message.as_str()) {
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
        restore_metadata(original, &mut converted).map_err(|why| format!("returned invalid metadata: {why}"))?;
        if !tree::fits(&converted) && tree::fits(original) {
            return Err(tree::excess("returned an object that"));
        }
        **original = converted;
    }
    Ok(())
}

fn from_storage(kind: &Kind, object: &mut Value) {
    kind.from_storage(object);
    let _ = kind.normalize(object);
}

fn check_type(original: &Value, converted: &Value, to: &Kind) -> Result<(), String> {
    let compared = [
        ("groupVersion", to.api_version.as_str(), converted.api_version()),
        ("kind", original.kind(), converted.kind()),
    ];
    for (name, expected, received) in compared {
        if expected != received {
            return Err(format!("invalid {name} (expected {expected}, received {received})"));
        }
    }
    Ok(())
}

fn check_identity(original: &Value, converted: &Value) -> Result<(), String> {
    let compared = [
        ("name", original.name(), converted.name()),
        ("namespace", original.namespace(), converted.namespace()),
        ("UID", original.uid(), converted.uid()),
    ];
    for (name, before, after) in compared {
        if before != after {
            return Err(format!("must have the same {name}: {before} != {after}"));
        }
    }
    Ok(())
}

/// Of the metadata, a webhook may change only labels and annotations, and not those that say where the object is.
fn restore_metadata(original: &Value, converted: &mut Value) -> Result<(), String> {
    let answered = [MetadataMap::Labels, MetadataMap::Annotations].map(|map| (map, map.of(converted).clone()));
    converted.set_metadata(original.metadata().clone());
    for (map, entries) in answered {
        if entries == *map.of(original) {
            continue;
        }
        check_entries(map, &entries)?;
        let may_change =
            |key: &str| map == MetadataMap::Labels || ![annotations::CLUSTER, annotations::PATH].contains(&key);
        for key in map.keys(original).filter(|key| may_change(key)) {
            map.remove(converted, key);
        }
        for (key, value) in entries.as_object().into_iter().flatten().filter(|(key, _)| may_change(key)) {
            map.set(converted, key, value.text());
        }
    }
    Ok(())
}

fn check_entries(map: MetadataMap, entries: &Value) -> Result<(), String> {
    if !entries.is_null() && !entries.is_object() {
        return Err(format!("{map} must be a map in converted object"));
    }
    for (key, value) in entries.as_object().into_iter().flatten() {
        let value = value.as_str().ok_or_else(|| format!("{map}[{key}] must be a string"))?;
        check_entry(map, key, value).map_err(|error| error.to_string())?;
    }
    if map == MetadataMap::Annotations && !annotations_fit(entries) {
        return Err(FieldError::too_long(map, MAX_ANNOTATION_BYTES as u64).to_string());
    }
    Ok(())
}

fn check_entry(map: MetadataMap, key: &str, value: &str) -> Result<(), FieldError> {
    let refuse = |text: &str, problems: Vec<String>| match problems.first() {
        Some(problem) => Err(FieldError::invalid(map, text, problem)),
        None => Ok(()),
    };
    match map {
        MetadataMap::Labels => {
            refuse(key, names::qualified_name(key))?;
            refuse(value, names::label_value(value))
        }
        MetadataMap::Annotations => refuse(key, names::annotation_key(key)),
    }
}
