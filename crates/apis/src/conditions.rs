//! The rules for a list of Kubernetes' standard `Condition`.

use std::collections::HashSet;

use warren_meta::{Object, names};

use crate::check::At;

pub(crate) fn conditions(conditions: &At<'_>) {
    let mut seen = HashSet::new();
    for condition in conditions.each() {
        let (ty, reason) = (condition.at("type"), condition.at("reason"));
        if !seen.insert(condition.value["type"].text()) {
            ty.duplicate();
        }
        ty.satisfies(names::qualified_name);
        condition.at("status").one_of(&["False", "True", "Unknown"]);
        if condition["observedGeneration"].as_i64().is_some_and(|generation| generation < 0) {
            condition.at("observedGeneration").invalid("must be greater than or equal to zero");
        }
        condition.at("lastTransitionTime").require();
        let is_word = reason.str().starts_with(|first: char| first.is_ascii_alphabetic())
            && !reason.str().ends_with([',', ':'])
            && reason.str().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_,:".contains(&byte));
        if reason.require() && !is_word {
            reason.invalid(
                "a condition reason must start with alphabetic character, optionally followed by a string of \
                 alphanumeric characters or '_,:', and must end with an alphanumeric character or '_' (e.g. 'my_name',  \
                 or 'MY_NAME',  or 'MyName',  or 'ReasonA,ReasonB',  or 'ReasonA:ReasonB', regex used for validation is \
                 '[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?')",
            );
        }
        for (text, most) in [(reason, 1024), (condition.at("message"), 32 * 1024)] {
            if text.str().len() > most {
                text.too_long(most);
            }
        }
    }
}
