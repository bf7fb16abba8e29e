//! Events. Both groups serve the same objects, stored as the core group has them.

use k8s_openapi::api::{core, events};
use serde_json::Value;
use warren_meta::{Object, names};

use super::rules::Rules;
use crate::check::{At, Change};
use crate::metadata::NameRule;
use crate::table::{BuiltinColumn, NAME, age, column};
use crate::wire::canonical;
use crate::wire::definitions::describe;
use crate::wire::layout::Message;

/// The core group's name for a field, and that of events.k8s.io.
const RENAMED: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
    ("reportingComponent", "reportingController"),
];
const REFERENCE_FIELDS: &[&str] = &["Kind", "Namespace", "Name", "UID", "APIVersion", "ResourceVersion", "FieldPath"];

pub(super) static CORE_EVENT: Rules = Rules {
    short_names: &["ev"],
    namespaced: true,
    create_on_update: true,
    name: NameRule::PathSegment,
    qualified_finalizers: false,
    validate: |change| validate_either(&change.new, "reportingComponent"),
    columns: COLUMNS,
    selectable: &[
        ("involvedObject.kind", &[]),
        ("involvedObject.namespace", &[]),
        ("involvedObject.name", &[]),
        ("involvedObject.uid", &[]),
        ("involvedObject.apiVersion", &[]),
        ("involvedObject.resourceVersion", &[]),
        ("involvedObject.fieldPath", &[]),
        ("reason", &[]),
        ("reportingComponent", &[]),
        ("source", &["source.component", "reportingComponent"]),
        ("type", &[]),
    ],
    ..Rules::new("", "Event", "events", describe::<core::v1::Event>)
};

pub(super) static EVENT: Rules = Rules {
    short_names: &["ev"],
    namespaced: true,
    create_on_update: true,
    validate: validate_strictly,
    columns: COLUMNS,
    selectable: &[
        ("regarding.kind", &[]),
        ("regarding.namespace", &[]),
        ("regarding.name", &[]),
        ("regarding.uid", &[]),
        ("regarding.apiVersion", &[]),
        ("regarding.resourceVersion", &[]),
        ("regarding.fieldPath", &[]),
        ("reason", &[]),
        ("reportingController", &[]),
        ("type", &[]),
    ],
    ..Rules::new("events.k8s.io", "events.Event", "events", describe::<events::v1::Event>)
};

const COLUMNS: &[BuiltinColumn] = &[
    column("Last Seen", "The time since it last happened.", |event| {
        age(first_set([&event["series"]["lastObservedTime"], get(event, "lastTimestamp"), first_seen(event)]))
    }),
    column("Type", "Normal or Warning.", |event| event["type"].text().into()),
    column("Reason", "Why it happened, in one word.", |event| event["reason"].text().into()),
    column("Object", "The object that it is about.", |event| {
        let object = get(event, "involvedObject");
        let kind = object["kind"].text().to_lowercase();
        object["name"].as_str().map_or(kind.clone(), |name| format!("{kind}/{name}")).into()
    }),
    column("Subobject", "The part of that object.", |event| get(event, "involvedObject")["fieldPath"].text().into())
        .wide(),
    column("Source", "What reported it.", |event| {
        let component = first_set([&get(event, "source")["component"], get(event, "reportingComponent")]).text();
        match first_set([&get(event, "source")["host"], &event["reportingInstance"]]).text() {
            "" => component.into(),
            instance => format!("{component}, {instance}").into(),
        }
    })
    .wide(),
    column("Message", "What happened.", |event| get(event, "message").text().trim().into()),
    column("First Seen", "The time since it first happened.", |event| age(first_seen(event))).wide(),
    column("Count", "How often it happened.", |event| {
        first_set([&event["series"]["count"], get(event, "count")]).as_i64().unwrap_or(1).into()
    })
    .wide(),
    NAME.wide(),
];

/// A field by its core name, from an event of either group.
fn get<'a>(event: &'a Value, field: &str) -> &'a Value {
    let renamed = || RENAMED.iter().find(|(core, _)| *core == field).and_then(|(_, other)| event.get(other));
    event.get(field).or_else(renamed).unwrap_or(&Value::Null)
}

fn first_set<const N: usize>(values: [&Value; N]) -> &Value {
    values.into_iter().find(|value| !value.is_null() && *value != "").unwrap_or(&Value::Null)
}

fn first_seen(event: &Value) -> &Value {
    first_set([get(event, "firstTimestamp"), &event["eventTime"]])
}

pub(crate) fn to_core(event: &mut Value) {
    convert(event, RENAMED.map(|(core, other)| (other, core)), CORE_EVENT.message);
}

pub(crate) fn from_core(event: &mut Value) {
    convert(event, RENAMED, EVENT.message);
}

fn convert(event: &mut Value, renames: [(&str, &str); 7], target: &str) {
    for (from, to) in renames {
        if let Some(value) = event.unset(&[from]) {
            event.set(&[to], value);
        }
    }
    // The groups differ in which empty fields they write. The types agree, so this cannot fail on a normalized event.
    let _ = canonical::object(event, Message::named(target));
}

fn validate_either(event: &At<'_>, controller: &str) {
    let object = event.named("involvedObject", get(event, "involvedObject"));
    let (about, timed) = (object.at("namespace"), !event["eventTime"].is_null());
    let fits = match (about.str(), event.namespace()) {
        ("", own) => own == "default" || (timed && own == "kube-system"),
        (about, own) => timed || about == own,
    };
    if !fits {
        about.invalid("does not match event.namespace");
    }
    if !timed {
        return;
    }
    event.at(controller).require();
    event.at(controller).satisfies(names::qualified_name);
    for (field, most) in [("reportingInstance", 128), ("action", 128), ("reason", 128), ("message", 1024)] {
        let text = event.named(field, get(event, field));
        if field != "message" {
            text.require();
        }
        if text.str().len() > most {
            text.invalid_as("", format_args!("can have at most {most} characters"));
        }
    }
}

/// Kubernetes reports these under the core group's names.
fn validate_strictly(Change { new, old, .. }: &Change<'_>) {
    validate_either(new, "reportingController");
    let series = new.at("series");
    if !series.is_null() && old.is_none_or(|old| old["series"] != *series) {
        if series["count"].as_i64() < Some(2) {
            series.at("count").invalid_as("", "should be at least 2");
        }
        series.at("lastObservedTime").require();
    }
    let Some(old) = old else {
        new.at("eventTime").require();
        if !matches!(new["type"].text(), "Normal" | "Warning") {
            new.at("type").invalid_as("", format_args!("has invalid value: {}", new["type"].text()));
        }
        for field in ["firstTimestamp", "lastTimestamp", "count", "source"].map(|name| new.named(name, get(new, name)))
        {
            if !field.is_blank() {
                field.invalid_as("", "needs to be unset");
            }
        }
        return;
    };
    let fixed = "involvedObject reason message source firstTimestamp lastTimestamp count type eventTime action related \
                 reportingController reportingInstance";
    for name in fixed.split(' ').filter(|name| get(new, name) != get(old, name)) {
        let field = new.named(name, get(new, name));
        match name {
            "involvedObject" | "related" => field.invalid_struct(REFERENCE_FIELDS, "field is immutable"),
            "source" => field.invalid_struct(&["Component", "Host"], "field is immutable"),
            _ => field.invalid("field is immutable"),
        }
    }
}
