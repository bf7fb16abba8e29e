//! Validating and mutating admission policies, and their bindings.

use std::collections::HashSet;

use k8s_openapi::api::admissionregistration::v1::{
    MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding,
};
use serde_json::Value;
use warren_meta::{Object, names};
use warren_schema::cel::{Env, Returns, is_reserved_word};

use super::expressions::{admission_env, attempt, compile};
use super::{FAILURE_POLICIES, REINVOCATION_POLICIES, base, matching};
use crate::Subresource;
use crate::builtin::rules::{Rules, status_apart};
use crate::check::{At, Change};
use crate::conditions::conditions;
use crate::selector::label_selector;
use crate::strategy::default;
use crate::table::{AGE, BuiltinColumn, NAME, column, count};
use crate::wire::definitions::describe;

const MAX_AUDIT_ANNOTATIONS: usize = 20;
const MAX_AUDIT_EXPRESSION_BYTES: usize = 5 << 10;

const PARAM_KIND: BuiltinColumn =
    column("ParamKind", "The kind of the policy's parameters.", |policy| match &policy["spec"]["paramKind"] {
        Value::Null => "<unset>".into(),
        kind => format!("{}/{}", kind["apiVersion"].text(), kind["kind"].text()).into(),
    });

const BINDING_COLUMNS: &[BuiltinColumn] = &[
    NAME,
    column("PolicyName", "The policy that is bound.", |binding| binding["spec"]["policyName"].text().into()),
    column("ParamRef", "The policy's parameters.", |binding| {
        let params = &binding["spec"]["paramRef"];
        match (params["name"].as_str(), params.get("selector")) {
            (Some(name), _) => format!("{}/{name}", params["namespace"].as_str().unwrap_or("*")).into(),
            (_, Some(selector)) => selector.to_string().into(),
            _ => "<unset>".into(),
        }
    }),
    AGE,
];

pub(crate) static VALIDATING_POLICY: Rules = Rules {
    subresources: &[Subresource::Status],
    reset_fields: status_apart,
    validate: validate_validating_policy,
    columns: &[
        NAME,
        column("Validations", "The number of validations.", |policy| count(&policy["spec"]["validations"]).into())
            .of_type("integer"),
        PARAM_KIND,
        AGE,
    ],
    ..base(
        "ValidatingAdmissionPolicy",
        "validatingadmissionpolicies",
        describe::<ValidatingAdmissionPolicy>,
        default_policy,
    )
};

pub(crate) static MUTATING_POLICY: Rules = Rules {
    validate: validate_mutating_policy,
    columns: &[
        NAME,
        column("Mutations", "The number of mutations.", |policy| count(&policy["spec"]["mutations"]).into())
            .of_type("integer"),
        PARAM_KIND,
        AGE,
    ],
    ..base("MutatingAdmissionPolicy", "mutatingadmissionpolicies", describe::<MutatingAdmissionPolicy>, default_policy)
};

pub(crate) static VALIDATING_BINDING: Rules = Rules {
    validate: |change| {
        let spec = change.new.at("spec");
        validate_binding(&spec);
        validate_actions(&spec.at("validationActions"));
    },
    columns: BINDING_COLUMNS,
    ..base(
        "ValidatingAdmissionPolicyBinding",
        "validatingadmissionpolicybindings",
        describe::<ValidatingAdmissionPolicyBinding>,
        default_binding,
    )
};

pub(crate) static MUTATING_BINDING: Rules = Rules {
    validate: |change| {
        let spec = change.new.at("spec");
        validate_binding(&spec);
        no_deletes(&spec.at("matchResources"));
    },
    columns: BINDING_COLUMNS,
    ..base(
        "MutatingAdmissionPolicyBinding",
        "mutatingadmissionpolicybindings",
        describe::<MutatingAdmissionPolicyBinding>,
        default_binding,
    )
};

fn default_policy(policy: &mut Value) {
    default(&mut policy["spec"], "failurePolicy", "Fail");
    policy["spec"].get_mut("matchConstraints").into_iter().for_each(matching::set_defaults);
}

fn default_binding(binding: &mut Value) {
    binding["spec"].get_mut("matchResources").into_iter().for_each(matching::set_defaults);
}

fn match_resources(matcher: &At<'_>) {
    if !matcher.is_null() {
        matching::policy(matcher);
        matching::selectors(matcher);
        matching::rules(matcher);
    }
}

/// What both kinds of policy have. Gives what their other expressions may read.
fn validate_policy(spec: &At<'_>) -> Env {
    let (params, constraints) = (spec.at("paramKind"), spec.at("matchConstraints"));
    spec.at("failurePolicy").one_of(FAILURE_POLICIES);
    if !params.is_null() {
        validate_param_kind(&params);
    }
    match_resources(&constraints);
    if constraints.require() {
        constraints.at("resourceRules").require();
    }
    let mut env = admission_env(!params.is_null()).for_new_object();
    matching::conditions(&spec.at("matchConditions"), &mut env);
    for variable in spec.at("variables").each() {
        let name = variable.at("name");
        if name.str().trim().is_empty() {
            name.required("name is not specified");
        } else if !is_identifier(name.str()) {
            name.invalid("must be a valid CEL identifier");
        }
        attempt(&variable.at("expression"), "expression is not specified", |source| env.define(name.str(), source));
    }
    env
}

fn is_identifier(name: &str) -> bool {
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !is_reserved_word(name)
}

fn validate_param_kind(params: &At<'_>) {
    let (api_version, kind) = (params.at("apiVersion"), params.at("kind"));
    let (group, version) = api_version.str().split_once('/').unwrap_or(("", api_version.str()));
    if version.contains('/') {
        api_version.invalid(format_args!("unexpected GroupVersion string: {}", api_version.str()));
    } else if api_version.require() {
        if !group.is_empty() {
            api_version.holding(&group.into()).satisfies_all(names::dns_subdomain);
        }
        if version.is_empty() {
            api_version.invalid("version must be specified");
        } else {
            api_version.holding(&version.into()).satisfies_all(names::dns1035_label);
        }
    }
    if kind.require() {
        kind.satisfies(names::kind);
    }
}

fn validate_validating_policy(Change { new, subresource, .. }: &Change<'_>) {
    if subresource.is_some() {
        let status = new.at("status");
        for warning in status.at("typeChecking").at("expressionWarnings").each() {
            warning.at("warning").require();
            warning.at("fieldRef").require();
        }
        return conditions(&status.at("conditions"));
    }
    let spec = new.at("spec");
    let mut env = validate_policy(&spec);
    let (validations, annotations) = (spec.at("validations"), spec.at("auditAnnotations"));
    if validations.is_blank() && annotations.is_blank() {
        for list in [validations, annotations] {
            list.required("validations or auditAnnotations must contain at least one item");
        }
    }
    validations.each().for_each(|validation| validate_validation(&validation, &mut env));
    if annotations.items().len() > MAX_AUDIT_ANNOTATIONS {
        let detail = format!("must not have more than {MAX_AUDIT_ANNOTATIONS} auditAnnotations");
        annotations.invalid_struct(&["Key", "ValueExpression"], detail);
    }
    let mut keys = HashSet::new();
    for annotation in annotations.each().take(MAX_AUDIT_ANNOTATIONS + 1) {
        let (key, expression) = (annotation.at("key"), annotation.at("valueExpression"));
        key.text_satisfies(&format!("{}/{}", new.name(), key.str()), names::qualified_name);
        if expression.str().trim().len() > MAX_AUDIT_EXPRESSION_BYTES {
            expression.required(format_args!("must not exceed {MAX_AUDIT_EXPRESSION_BYTES} bytes in length"));
        } else {
            compile(&expression, &mut env, Returns::StringOrNull, "valueExpression is not specified");
        }
        if !keys.insert(annotation.value["key"].text()) {
            key.duplicate();
        }
    }
}

fn validate_validation(validation: &At<'_>, env: &mut Env) {
    compile(&validation.at("expression"), env, Returns::Bool, "expression is not specified");
    let (computed, message) = (validation.at("messageExpression"), validation.at("message"));
    if !computed.str().trim().is_empty() {
        let mut for_messages = std::mem::take(env).without("authorizer");
        compile(&computed, &mut for_messages, Returns::String, "");
        *env = for_messages.with_authorizer();
    } else if !computed.is_blank() {
        computed.invalid("must be non-empty if specified");
    }
    if !message.is_blank() && message.str().trim().is_empty() {
        message.invalid("must be non-empty if specified");
    } else if message.str().trim().contains(['\n', '\r']) {
        message.invalid("must not contain line breaks");
    }
    if !validation["reason"].is_null() {
        validation.at("reason").one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
    }
}

fn validate_mutating_policy(change: &Change<'_>) {
    let spec = change.new.at("spec");
    let mut env = validate_policy(&spec).with_patch_literals();
    no_deletes(&spec.at("matchConstraints"));
    let mutations = spec.at("mutations");
    if mutations.is_blank() {
        mutations.required("mutations must contain at least one item");
    }
    for mutation in mutations.each() {
        let ty = mutation.at("patchType");
        if !(ty.require() && ty.one_of(&["ApplyConfiguration", "JSONPatch"])) {
            continue;
        }
        for (owner, field, returns) in [
            ("ApplyConfiguration", "applyConfiguration", Returns::Object),
            ("JSONPatch", "jsonPatch", Returns::JsonPatches),
        ] {
            let (patch, when) = (mutation.at(field), format!("be specified when patchType is {}", ty.str()));
            match (ty.str() == owner, patch.is_null()) {
                (true, true) => patch.required(format_args!("must {when}")),
                (true, false) => compile(&patch.at("expression"), &mut env, returns, ""),
                (false, false) => patch.invalid_as(format!("{{{field}}}"), format_args!("must not {when}")),
                (false, true) => {}
            }
        }
    }
    if spec.at("reinvocationPolicy").require() {
        spec.at("reinvocationPolicy").one_of(REINVOCATION_POLICIES);
    }
}

/// A deletion has nothing to mutate.
fn no_deletes(matcher: &At<'_>) {
    let rules = matcher.at("resourceRules");
    for operation in rules.items().iter().flat_map(|rule| rule["operations"].items()) {
        rules.named("operations", operation).one_of(&["*", "CONNECT", "CREATE", "UPDATE"]);
    }
}

fn validate_binding(spec: &At<'_>) {
    if spec.at("policyName").require() {
        spec.at("policyName").satisfies(names::dns_subdomain);
    }
    let params = spec.at("paramRef");
    if !params.is_null() {
        let (name, selector, action) = (params.at("name"), params.at("selector"), params.at("parameterNotFoundAction"));
        name.satisfies(names::path_segment);
        label_selector(&selector);
        match (name.is_blank(), selector.is_null()) {
            (true, true) => params.required("one of name or selector must be specified"),
            (false, false) => {
                [name, selector].iter().for_each(|at| at.forbidden("name and selector are mutually exclusive"))
            }
            _ => {}
        }
        if action.require() {
            action.one_of(&["Deny", "Allow"]);
        }
    }
    match_resources(&spec.at("matchResources"));
}

fn validate_actions(actions: &At<'_>) {
    let mut seen = HashSet::new();
    for action in actions.each() {
        action.one_of(&["Audit", "Deny", "Warn"]);
        if !seen.insert(action.str()) {
            action.duplicate();
        }
    }
    if seen.contains("Deny") && seen.contains("Warn") {
        actions.invalid(
            "must not contain both Deny and Warn (repeating the same validation failure information in the API \
             response and headers serves no purpose)",
        );
    }
    if seen.is_empty() {
        actions.required("at least one validation action is required");
    }
}
