//! The rules for selectors inside objects.

use warren_meta::names;

use crate::check::At;
use crate::metadata::labels;

pub(crate) fn label_selector(selector: &At<'_>) {
    labels(&selector.at("matchLabels"));
    selector.at("matchExpressions").each().for_each(|requirement| label_requirement(&requirement, false));
}

pub(crate) fn label_requirement(requirement: &At<'_>, any_operator: bool) {
    operator_and_values(requirement, any_operator);
    requirement.at("key").satisfies(names::qualified_name);
    requirement.at("values").each().for_each(|value| value.satisfies(names::label_value));
}

pub(crate) fn operator_and_values(requirement: &At<'_>, any_operator: bool) {
    let (operator, values) = (requirement.at("operator"), requirement.at("values"));
    match (operator.str(), values.is_blank()) {
        ("In" | "NotIn", true) => values.required("must be specified when `operator` is 'In' or 'NotIn'"),
        ("Exists" | "DoesNotExist", false) => {
            values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
        _ if any_operator => {}
        _ => operator.invalid("not a valid selector operator"),
    }
}
