//! What an override policy must obey beyond its schema.

use warren_meta::{FieldError, MAX_ANNOTATION_BYTES, names};

use super::override_policy::{DocumentPatch, FieldOverrider, Operator, OverrideSpec, Overriders};

impl<Selector: Default, Affinity: Default> OverrideSpec<Selector, Affinity> {
    /// Returns what is wrong with the spec. `check_affinity` gets each affinity after its path.
    pub fn validate(
        &self,
        check_selectors: impl Fn(&[Selector]) -> Vec<FieldError>,
        check_affinity: impl Fn(&str, &Affinity) -> Vec<FieldError>,
    ) -> Vec<FieldError> {
        let mut errors = check_selectors(&self.resource_selectors);
        if !self.override_rules.is_empty() {
            if self.target_cluster.is_some() {
                errors.push(FieldError::forbidden("spec.targetCluster", "may not be set together with overrideRules"));
            }
            if !self.overriders.is_empty() {
                errors.push(FieldError::forbidden("spec.overriders", "may not be set together with overrideRules"));
            }
        }
        let mut check_rule = |target: &Option<Affinity>, overriders: &Overriders, path: &str| {
            if let Some(affinity) = target {
                errors.extend(check_affinity(&format!("{path}.targetCluster"), affinity));
            }
            check_overriders(overriders, &format!("{path}.overriders"), &mut errors);
        };
        check_rule(&self.target_cluster, &self.overriders, "spec");
        for (index, rule) in self.override_rules.iter().enumerate() {
            check_rule(&rule.target_cluster, &rule.overriders, &format!("spec.overrideRules[{index}]"));
        }
        errors
    }
}

fn check_overriders(overriders: &Overriders, path: &str, errors: &mut Vec<FieldError>) {
    for (index, plaintext) in overriders.plaintext.iter().enumerate() {
        check_pointer(&plaintext.path, format!("{path}.plaintext[{index}].path"), errors);
    }
    for (index, image) in overriders.image_overrider.iter().enumerate() {
        if let Some(predicate) = &image.predicate {
            check_pointer(&predicate.path, format!("{path}.imageOverrider[{index}].predicate.path"), errors);
        }
    }
    for (index, labels) in overriders.labels_overrider.iter().enumerate() {
        let path = format!("{path}.labelsOverrider[{index}].value");
        for (key, value) in &labels.value {
            check_text(key, names::qualified_name, &path, errors);
            check_text(value, names::label_value, &path, errors);
        }
    }
    for (index, annotations) in overriders.annotations_overrider.iter().enumerate() {
        let path = format!("{path}.annotationsOverrider[{index}].value");
        for key in annotations.value.keys() {
            check_text(key, names::annotation_key, &path, errors);
        }
        let bytes: usize = annotations.value.iter().map(|(key, value)| key.len() + value.len()).sum();
        if bytes > MAX_ANNOTATION_BYTES {
            errors.push(FieldError::too_long(&path, MAX_ANNOTATION_BYTES as u64));
        }
    }
    for (index, field) in overriders.field_overrider.iter().enumerate() {
        check_field(field, &format!("{path}.fieldOverrider[{index}]"), errors);
    }
}

fn check_field(field: &FieldOverrider, path: &str, errors: &mut Vec<FieldError>) {
    check_pointer(&field.field_path, format!("{path}.fieldPath"), errors);
    match (field.json.is_empty(), field.yaml.is_empty()) {
        (true, true) => errors.push(FieldError::required(path, "one of json and yaml")),
        (false, false) => errors.push(FieldError::forbidden(path, "may not have both json and yaml")),
        _ => {}
    }
    for (format, patches) in [("json", &field.json), ("yaml", &field.yaml)] {
        for (index, patch) in patches.iter().enumerate() {
            check_patch(patch, &format!("{path}.{format}[{index}]"), errors);
        }
    }
}

fn check_patch(patch: &DocumentPatch, path: &str, errors: &mut Vec<FieldError>) {
    check_pointer(&patch.sub_path, format!("{path}.subPath"), errors);
    match (patch.operator, &patch.value) {
        (Operator::Add | Operator::Replace, None) => {
            errors.push(FieldError::required(format_args!("{path}.value"), "add and replace need a value"));
        }
        (Operator::Remove, Some(_)) => {
            errors.push(FieldError::forbidden(format_args!("{path}.value"), "remove takes no value"));
        }
        _ => {}
    }
}

fn check_pointer(pointer: &str, path: String, errors: &mut Vec<FieldError>) {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        errors.push(FieldError::invalid(path, pointer, "a JSON pointer starts with a slash"));
    } else if !pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1'])) {
        errors.push(FieldError::invalid(path, pointer, "in a JSON pointer, a tilde is written as ~0"));
    }
}

fn check_text(text: &str, rule: fn(&str) -> Vec<String>, path: &str, errors: &mut Vec<FieldError>) {
    errors.extend(rule(text).into_iter().map(|problem| FieldError::invalid(path, text, problem)));
}
