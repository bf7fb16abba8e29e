//! Questions about identity and access, which are answered and never stored.

use k8s_openapi::api::authentication::v1::{SelfSubjectReview, TokenRequest, TokenReview};
use k8s_openapi::api::authorization::v1::{
    LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview, SubjectAccessReview,
};
use serde_json::Value;
use warren_meta::Object;

use super::rules::Rules;
use crate::check::{At, Change};
use crate::selector::{label_requirement, operator_and_values};
use crate::strategy::default;
use crate::wire::definitions::{Describe, describe};

const AUTHENTICATION: &str = "authentication.k8s.io";
const AUTHORIZATION: &str = "authorization.k8s.io";

const fn review(group: &'static str, message: &'static str, plural: &'static str, describe: Describe) -> Rules {
    Rules { verbs: &["create"], qualified_finalizers: false, ..Rules::new(group, message, plural, describe) }
}

pub(super) static SELF_SUBJECT_REVIEW: Rules =
    review(AUTHENTICATION, "SelfSubjectReview", "selfsubjectreviews", describe::<SelfSubjectReview>);

pub(super) static TOKEN_REVIEW: Rules = review(AUTHENTICATION, "TokenReview", "tokenreviews", describe::<TokenReview>);

pub(super) static TOKEN_REQUEST: Rules = Rules {
    namespaced: true,
    default: |request| default(&mut request["spec"], "expirationSeconds", 3600),
    validate: |change| {
        let spec = change.new.at("spec");
        let seconds = spec.at("expirationSeconds");
        match seconds.as_i64().unwrap_or(0) {
            ..600 => seconds.invalid("may not specify a duration less than 10 minutes"),
            600..=0x1_0000_0000 => {}
            _ => seconds.invalid("may not specify a duration larger than 2^32 seconds"),
        }
    },
    ..review(AUTHENTICATION, "TokenRequest", "tokenrequests", describe::<TokenRequest>)
};

pub(super) static ACCESS_REVIEW: Rules = Rules {
    validate: |change| validate_question(&change.new, true, false),
    ..review(AUTHORIZATION, "SubjectAccessReview", "subjectaccessreviews", describe::<SubjectAccessReview>)
};

pub(super) static SELF_ACCESS_REVIEW: Rules = Rules {
    validate: |change| validate_question(&change.new, false, false),
    ..review(AUTHORIZATION, "SelfSubjectAccessReview", "selfsubjectaccessreviews", describe::<SelfSubjectAccessReview>)
};

pub(super) static LOCAL_ACCESS_REVIEW: Rules = Rules {
    namespaced: true,
    validate: validate_local,
    ..review(
        AUTHORIZATION,
        "LocalSubjectAccessReview",
        "localsubjectaccessreviews",
        describe::<LocalSubjectAccessReview>,
    )
};

pub(super) static SELF_RULES_REVIEW: Rules =
    review(AUTHORIZATION, "SelfSubjectRulesReview", "selfsubjectrulesreviews", describe::<SelfSubjectRulesReview>);

fn validate_question(review: &At<'_>, names_subject: bool, namespaced: bool) {
    let spec = review.at("spec");
    let (resource, url) = (spec.at("resourceAttributes"), spec.at("nonResourceAttributes"));
    if !resource.is_null() && !url.is_null() {
        url.invalid_struct(&["Path", "Verb"], "cannot be specified in combination with resourceAttributes");
    } else if resource.is_null() && url.is_null() {
        resource
            .invalid_as(Value::Null, "exactly one of nonResourceAttributes or resourceAttributes must be specified");
    }
    if names_subject && spec.at("user").is_blank() && spec.at("groups").is_blank() {
        spec.at("user").invalid("at least one of user or group must be specified");
    }
    selector(&resource.at("fieldSelector"), |requirement| {
        if requirement.at("key").is_blank() {
            requirement.at("key").required("must be specified");
        }
        operator_and_values(requirement, true);
    });
    selector(&resource.at("labelSelector"), |requirement| label_requirement(requirement, true));
    let metadata = review.at("metadata");
    if metadata.entries().any(|(field, _)| field != "managedFields" && !(namespaced && field == "namespace")) {
        metadata.invalid(if namespaced { "must be empty except for namespace" } else { "must be empty" });
    }
}

fn selector(selector: &At<'_>, check: fn(&At<'_>)) {
    let (raw, requirements) = (selector.at("rawSelector"), selector.at("requirements"));
    if !raw.is_blank() && !requirements.is_blank() {
        raw.invalid("may not specified at the same time as requirements");
    } else if !selector.is_null() && raw.is_blank() && requirements.is_blank() {
        let path = selector.path;
        requirements.required(format_args!("when {path} is specified, requirements or rawSelector is required"));
    }
    requirements.each().for_each(|requirement| check(&requirement));
}

fn validate_local(Change { new, .. }: &Change<'_>) {
    validate_question(new, true, true);
    let spec = new.at("spec");
    let (resource, url) = (spec.at("resourceAttributes"), spec.at("nonResourceAttributes"));
    if !resource.is_null() && resource["namespace"].text() != new.namespace() {
        resource.at("namespace").invalid("must match metadata.namespace");
    }
    if !url.is_null() {
        url.invalid_struct(&["Path", "Verb"], "disallowed on this kind of request");
    }
}
