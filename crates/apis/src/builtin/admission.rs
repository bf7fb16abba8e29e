//! Webhook configurations, admission policies and their bindings.

use k8s_openapi::api::admissionregistration::v1::*;

use super::Rules;
use crate::wire::definitions::describe;
pub(super) static MUTATING_POLICY: Rules = Rules::new(
    "admissionregistration.k8s.io",
    "MutatingAdmissionPolicy",
    "mutatingadmissionpolicies",
    describe::<MutatingAdmissionPolicy>,
);
pub(super) static MUTATING_BINDING: Rules = Rules::new(
    "admissionregistration.k8s.io",
    "MutatingAdmissionPolicyBinding",
    "mutatingadmissionpolicybindings",
    describe::<MutatingAdmissionPolicyBinding>,
);
pub(super) static MUTATING_WEBHOOKS: Rules = Rules::new(
    "admissionregistration.k8s.io",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
    describe::<MutatingWebhookConfiguration>,
);
pub(super) static VALIDATING_POLICY: Rules = Rules::new(
    "admissionregistration.k8s.io",
    "ValidatingAdmissionPolicy",
    "validatingadmissionpolicies",
    describe::<ValidatingAdmissionPolicy>,
);
pub(super) static VALIDATING_BINDING: Rules = Rules::new(
    "admissionregistration.k8s.io",
    "ValidatingAdmissionPolicyBinding",
    "validatingadmissionpolicybindings",
    describe::<ValidatingAdmissionPolicyBinding>,
);
pub(super) static VALIDATING_WEBHOOKS: Rules = Rules::new(
    "admissionregistration.k8s.io",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    describe::<ValidatingWebhookConfiguration>,
);
