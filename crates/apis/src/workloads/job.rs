//! Jobs.

mod policies;
mod status;

use jiff::Timestamp;
use k8s_openapi::api::batch::v1::Job;
use serde_json::{Value, json};
use warren_meta::{LabelSelector, Object, names};

use super::columns::{CONTAINERS, IMAGES, SELECTOR, has_condition};
use super::fields::{MAX_INT32, domain_prefixed_path, number, selects};
use super::pod::{default_template, validate_template};
use super::replicas::{controller, matches_template};
use crate::Subresource;
use crate::builtin::rules::Rules;
use crate::check::{At, Change};
use crate::selector::label_selector;
use crate::strategy::{default, items_mut, keep, part_mut};
use crate::table::{AGE, NAME, column, duration};
use crate::wire::definitions::describe;

const UID_LABELS: [&str; 2] = ["batch.kubernetes.io/controller-uid", "controller-uid"];
const NAME_LABELS: [&str; 2] = ["batch.kubernetes.io/job-name", "job-name"];
const IMMUTABLE: &[&str] =
    &["selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"];
/// A Job that is suspended, and has never started, may still be sent elsewhere by these fields of its template.
const PLACEMENT: &[&[&str]] = &[
    &["metadata", "labels"],
    &["metadata", "annotations"],
    &["spec", "affinity", "nodeAffinity"],
    &["spec", "nodeSelector"],
    &["spec", "tolerations"],
    &["spec", "schedulingGates"],
];

pub(super) static JOB: Rules = Rules {
    orphans_by_default: true,
    default: defaults,
    prepare,
    validate,
    columns: &[
        NAME,
        column("Status", "How far it has come.", phase),
        column("Completions", "The Pods that have succeeded, of those that must.", completions),
        column("Duration", "How long it has run.", running_time),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    selectable: &[("status.successful", &["status.succeeded", "=0"])],
    ..controller("batch", "Job", "jobs", describe::<Job>)
};

fn defaults(job: &mut Value) {
    let spec = &mut job["spec"];
    if spec["parallelism"].is_null() {
        default(spec, "completions", 1);
    }
    default(spec, "parallelism", 1);
    default(spec, "backoffLimit", if spec["backoffLimitPerIndex"].is_null() { 6 } else { MAX_INT32 });
    default(spec, "completionMode", "NonIndexed");
    default(spec, "suspend", false);
    default(spec, "manualSelector", false);
    default(
        spec,
        "podReplacementPolicy",
        if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" },
    );
    default_in_template(spec);
}

/// A CronJob's template gets only these.
pub(super) fn default_in_template(spec: &mut Value) {
    default_template(&mut spec["template"]);
    for rule in part_mut(spec, "podFailurePolicy").map_or(&mut [][..], |policy| items_mut(policy, "rules")) {
        for pattern in items_mut(rule, "onPodConditions").iter_mut().filter(|pattern| pattern["status"] == "") {
            pattern["status"] = "True".into();
        }
    }
}

fn prepare(job: &mut Value, old: Option<&Value>, _: Option<Subresource>) {
    if old.is_none() && job["spec"]["manualSelector"] != true {
        let (name, uid) = (json!(job.name()), json!(job.uid()));
        let labels = job.map_at(&["spec", "template", "metadata", "labels"]);
        for (keys, value) in [(NAME_LABELS, &name), (UID_LABELS, &uid)] {
            keys.into_iter().for_each(|key| _ = labels.entry(key).or_insert_with(|| value.clone()));
        }
        job.map_at(&["spec", "selector", "matchLabels"]).entry(UID_LABELS[0]).or_insert(uid);
    }
    if let Some(labels) = job["spec"]["template"]["metadata"].get("labels").cloned() {
        default(&mut job["metadata"], "labels", labels);
    }
}

fn validate(Change { new, old, subresource }: &Change<'_>) {
    if let Some(old) = old.filter(|_| subresource.is_some()) {
        return status::validate(new, old);
    }
    let own = new.at("spec");
    let selector = own.at("selector");
    spec(&own);
    if selector.is_null() {
        selector.required("");
    }
    label_selector(&selector);
    if LabelSelector::from_json(&selector).is_ok() {
        matches_template(&own);
    }
    if own["manualSelector"] != true && selector.is_set() {
        generated_selector(new, *old);
    }
    let last_index = number(&own["completions"]) - 1;
    if own["completionMode"] == "Indexed"
        && last_index >= 0
        && !names::is_dns_label(&format!("{}-{last_index}", new.name()))
    {
        new.at("metadata").at("name").invalid("with an index it must make a host name, which is a DNS label");
    }
    if let Some(old) = old {
        update(&own, old);
    }
}

/// Without `manualSelector`, a Job must select only its own Pods.
fn generated_selector(job: &At<'_>, old: Option<&Value>) {
    let spec = job.at("spec");
    let template = spec.at("template");
    let metadata = template.at("metadata");
    let labels = metadata.at("labels");
    let mut generated = json!({});
    for (keys, value) in [(NAME_LABELS, job.name()), (UID_LABELS, job.uid())] {
        for key in keys {
            generated[key] = value.into();
            let label = labels.key(key);
            // A Job from before Kubernetes had the labels with a prefix need not gain them.
            if key.contains('/') && old.is_some_and(|old| old["spec"]["template"].label(key).is_none()) {
                continue;
            }
            if label.is_null() {
                label.required(format_args!("must be {value:?}"));
            } else if label.str() != value {
                label.invalid(format_args!("must be {value:?}"));
            }
        }
    }
    let selector = spec.at("selector");
    if LabelSelector::from_json(&selector).is_ok() && !selects(&selector, &generated) {
        selector.invalid("`selector` not auto-generated");
    }
}

/// The rules that hold in a CronJob's template too.
pub(super) fn spec(spec: &At<'_>) {
    spec.none_negative(&[
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ]);
    if let Some(manager) = spec.at("managedBy").if_set() {
        manager.require_valid(domain_prefixed_path);
        manager.no_longer_than(63);
    }
    spec.at("completionMode").optional_choice(&["NonIndexed", "Indexed"]);
    policies::validate(spec);
    let template = spec.at("template");
    validate_template(&template);
    let pod = template.at("spec");
    let restart = pod.at("restartPolicy");
    if restart.str() == "Always" {
        restart.required("a Job's Pods need \"OnFailure\" or \"Never\"");
    } else if restart.one_of(&["OnFailure", "Never"]) && !spec["podFailurePolicy"].is_null() && restart.str() != "Never"
    {
        restart.invalid("must be \"Never\" with a podFailurePolicy");
    }
}

fn update(spec: &At<'_>, old: &Value) {
    let before = &old["spec"];
    IMMUTABLE.iter().for_each(|field| spec.at(field).unchanged(&before[field]));
    let completions = spec.at("completions");
    if spec["completionMode"] != "Indexed" {
        completions.unchanged(&before["completions"]);
    } else if completions.is_set() && *completions != before["completions"] && *completions != spec["parallelism"] {
        completions.invalid("can change only together with parallelism, and to the same number");
    }
    let mut fixed = spec["template"].clone();
    if before["suspend"] == true && old["status"]["startTime"].is_null() {
        PLACEMENT.iter().for_each(|path| keep(&mut fixed, &before["template"], path));
        if fixed["spec"]["affinity"] == json!({}) {
            keep(&mut fixed, &before["template"], &["spec", "affinity"]);
        }
    }
    if fixed != before["template"] {
        spec.at("template").invalid("field is immutable");
    }
}

fn phase(job: &Value) -> Value {
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| has_condition(job, name));
    let ended = first_of(&["Complete", "Failed"]).or(job.is_deleting().then_some("Terminating"));
    ended.or(first_of(&["Suspended", "FailureTarget", "SuccessCriteriaMet"])).unwrap_or("Running").into()
}

fn completions(job: &Value) -> Value {
    let succeeded = number(&job["status"]["succeeded"]);
    match (job["spec"]["completions"].as_i64(), number(&job["spec"]["parallelism"])) {
        (Some(wanted), _) => format!("{succeeded}/{wanted}").into(),
        (None, parallel @ 2..) => format!("{succeeded}/1 of {parallel}").into(),
        (None, _) => format!("{succeeded}/1").into(),
    }
}

fn running_time(job: &Value) -> Value {
    let time = |field: &str| job["status"][field].text().parse::<Timestamp>().ok();
    let Some(start) = time("startTime") else { return "".into() };
    duration(time("completionTime").unwrap_or_else(Timestamp::now).duration_since(start).as_secs()).into()
}
