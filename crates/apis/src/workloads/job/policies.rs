//! The rules for a Job's indexes, and for when it counts as failed or succeeded.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use warren_meta::{Object, names};

use crate::check::At;

const MAX_RULES: usize = 20;
/// A Job's status lists its indexes, so Kubernetes bounds how many may be under way or failed.
const MAX_INDEXES: i64 = 100_000;
const MAX_INDEXES_OF_LARGE_JOB: i64 = 10_000;

pub(super) fn validate(spec: &At<'_>) {
    indexes(spec);
    failure_policy(spec);
    if let Some(policy) = spec.at("successPolicy").if_set() {
        if spec["completionMode"] == "Indexed" {
            success_policy(&policy, spec.at("completions").int());
        } else {
            policy.invalid("requires the completionMode Indexed");
        }
    }
    let replacements: &[&str] =
        if spec["podFailurePolicy"].is_null() { &["Failed", "TerminatingOrFailed"] } else { &["Failed"] };
    spec.at("podReplacementPolicy").optional_choice(replacements);
}

fn indexes(spec: &At<'_>) {
    let (completions, parallelism) = (spec.at("completions"), spec.at("parallelism"));
    let (per_index, max_failed) = (spec.at("backoffLimitPerIndex"), spec.at("maxFailedIndexes"));
    if max_failed.is_set() && per_index.is_null() {
        per_index.required("maxFailedIndexes needs it");
    }
    if spec["completionMode"] != "Indexed" {
        let is_known = spec["completionMode"].is_null() || spec["completionMode"] == "NonIndexed";
        for field in [per_index, max_failed].iter().filter(|field| is_known && field.is_set()) {
            field.invalid("requires the completionMode Indexed");
        }
        return;
    }
    if completions.is_null() {
        completions.required("the completionMode Indexed needs it");
    } else if max_failed.is_set() {
        max_failed.not_above(&completions);
    }
    let is_large = completions.int() > MAX_INDEXES && per_index.is_set();
    if is_large && max_failed.is_null() {
        max_failed
            .required(format_args!("a Job with over {MAX_INDEXES} completions and backoffLimitPerIndex needs it"));
    }
    let most = if is_large { MAX_INDEXES_OF_LARGE_JOB } else { MAX_INDEXES };
    for field in [parallelism, max_failed].iter().filter(|field| field.int() > most) {
        field.invalid(format_args!("must be less than or equal to {most}"));
    }
}

fn failure_policy(spec: &At<'_>) {
    let policy = spec.at("podFailurePolicy");
    let rules = policy.at("rules");
    rules.at_most(MAX_RULES);
    let containers =
        ["containers", "initContainers"].into_iter().flat_map(|list| spec["template"]["spec"][list].items());
    let containers: HashSet<_> = containers.map(|container| container["name"].text()).collect();
    for rule in rules.each() {
        let (action, patterns) = (rule.at("action"), rule.at("onPodConditions"));
        action.choice(&["Count", "FailIndex", "FailJob", "Ignore"]);
        if action.str() == "FailIndex" && spec["backoffLimitPerIndex"].is_null() {
            action.invalid("requires backoffLimitPerIndex");
        }
        if let Some(codes) = rule.at("onExitCodes").if_set() {
            exit_codes(&codes, &containers);
        }
        patterns.at_most(MAX_RULES);
        for pattern in patterns.each() {
            pattern.at("type").satisfies(names::qualified_name);
            pattern.at("status").choice(&["False", "True", "Unknown"]);
        }
        if rule.set_among(&["onExitCodes", "onPodConditions"]).len() != 1 {
            rule.invalid("must have exactly one of onExitCodes and onPodConditions");
        }
    }
}

fn exit_codes(codes: &At<'_>, containers: &HashSet<&str>) {
    let (container, values) = (codes.at("containerName"), codes.at("values"));
    codes.at("operator").choice(&["In", "NotIn"]);
    if container.is_set() && !containers.contains(container.str()) {
        container.invalid("must be the name of one of the template's containers");
    }
    if values.is_blank() || !values.items().is_sorted_by_key(|code| code.as_i64()) {
        values.invalid("must be at least one code, in rising order");
    }
    values.at_most(255);
    let mut seen = HashSet::new();
    for code in values.each() {
        if code.int() == 0 && codes["operator"] == "In" {
            code.invalid("must not be 0 for the operator In");
        }
        code.unique(&mut seen, code.int());
    }
}

fn success_policy(policy: &At<'_>, completions: i64) {
    let rules = policy.at("rules");
    rules.require();
    rules.at_most(MAX_RULES);
    for rule in rules.each() {
        let (listed, count) = (rule.at("succeededIndexes"), rule.at("succeededCount"));
        if listed.is_null() && count.is_null() {
            rule.required("one of succeededCount and succeededIndexes is required");
        }
        listed.no_longer_than(64 << 10);
        let total = index_list(&listed, completions).iter().map(|range| range.end() - range.start() + 1).sum::<i64>();
        if count.is_set() {
            count.within(0..=if listed.is_set() { total.min(completions) } else { completions });
        }
    }
}

/// Reads a text such as `1,3-5`. It reports one that is wrong, and then returns nothing.
pub(super) fn index_list(list: &At<'_>, completions: i64) -> Vec<RangeInclusive<i64>> {
    let mut ranges: Vec<RangeInclusive<i64>> = Vec::new();
    for part in list.str().split(',').filter(|_| !list.is_blank()) {
        let range = match part.split_once('-') {
            Some((first, last)) => first.parse().ok().zip(last.parse().ok()).filter(|(first, last)| first < last),
            None => part.parse().ok().map(|only| (only, only)),
        };
        let after = ranges.last().map_or(-1, |range| *range.end());
        let Some((first, last)) = range.filter(|(first, last)| *first > after && *last < completions) else {
            list.invalid("must be rising indexes and ranges below the number of completions, such as 1,3-5");
            return Vec::new();
        };
        ranges.push(first..=last);
    }
    ranges
}
