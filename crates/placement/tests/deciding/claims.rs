use serde_json::{Value, json};
use warren_apis::typed::{PartialObject, encode};
use warren_placement::claim::{self, Claim, Policy};
use warren_placement::kinds::binding::BindingSpec;

use crate::support::fields;

const BY_KIND: &str = "";
const BY_LABEL: &str = "labelSelector: {matchLabels: {app: web}}";
const BY_NAME: &str = "name: web";

/// `path` is `namespace/name`, and a cluster-wide policy's is `/name`.
fn policy(path: &str, selector: &str, spec: &str) -> Policy {
    let (namespace, name) = path.split_once('/').unwrap();
    let metadata =
        format!("namespace: '{namespace}', name: {name}, labels: {{propagationpolicy.karmada.io/permanent-id: id}}");
    let selector = format!("{{apiVersion: apps/v1, kind: Deployment, {selector}}}");
    Policy::new(fields(&format!("metadata: {{{metadata}}}, spec: {{resourceSelectors: [{selector}], {spec}}}")))
        .unwrap()
}

fn template() -> PartialObject {
    fields("apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web, labels: {app: web}}")
}

fn described(claim: Claim) -> String {
    match claim {
        Claim::Kept(policy) => format!("kept {}", policy.metadata.name),
        Claim::Taken(policy) => format!("taken {}", policy.metadata.name),
        Claim::Preempted { by, from } => format!("{} preempts {}", by.metadata.name, from.metadata.name),
        Claim::Unclaimed => "unclaimed".into(),
    }
}

#[test]
fn the_strongest_policy_claims_a_free_template() {
    let cases = [
        (policy("/a", BY_NAME, "priority: 9"), policy("shop/b", BY_KIND, ""), "taken b"),
        (policy("shop/a", BY_NAME, ""), policy("shop/b", BY_KIND, "priority: 1"), "taken b"),
        (policy("shop/a", BY_LABEL, ""), policy("shop/b", BY_NAME, ""), "taken b"),
        (policy("shop/a", BY_KIND, ""), policy("shop/b", BY_LABEL, ""), "taken b"),
        (policy("shop/b", BY_KIND, ""), policy("shop/a", BY_KIND, ""), "taken a"),
        (policy("bank/a", BY_NAME, ""), policy("/b", "namespace: bank", ""), "unclaimed"),
        (
            policy("shop/a", "name: db", ""),
            policy("/b", "name: web, labelSelector: {matchLabels: {x: z}}", ""),
            "taken b",
        ),
    ];
    for (first, second, expected) in cases {
        assert_eq!(described(claim::decide(&template(), [&first, &second])), expected, "{first:?} {second:?}");
    }
}

#[test]
fn a_claim_stays_unless_it_is_preempted_or_no_longer_matches() {
    let cases = [
        (policy("shop/a", BY_KIND, ""), policy("shop/b", BY_NAME, "priority: 9"), "kept a"),
        (policy("shop/a", BY_KIND, ""), policy("shop/b", BY_NAME, "preemption: Always"), "kept a"),
        (policy("shop/a", BY_KIND, ""), policy("shop/b", BY_NAME, "preemption: Always, priority: 1"), "b preempts a"),
        (policy("shop/a", BY_KIND, ""), policy("/b", BY_NAME, "preemption: Always, priority: 1"), "kept a"),
        (policy("/a", BY_KIND, "priority: 9"), policy("shop/b", BY_NAME, "preemption: Always"), "b preempts a"),
        (policy("/a", BY_KIND, ""), policy("shop/b", BY_NAME, ""), "kept a"),
        (policy("shop/a", "name: db", ""), policy("/b", BY_KIND, ""), "taken b"),
    ];
    for (holder, other, expected) in cases {
        let mut template = template();
        holder.mark(&mut template.metadata);
        assert_eq!(described(claim::decide(&template, [&other, &holder])), expected, "{holder:?} {other:?}");
    }
}

#[test]
fn a_new_claim_replaces_the_old_and_a_release_leaves_nothing() {
    let mut metadata = template().metadata;
    policy("shop/a", BY_KIND, "").mark(&mut metadata);
    policy("/b", BY_KIND, "").mark(&mut metadata);
    assert_eq!(encode(&metadata.annotations), json!({"clusterpropagationpolicy.karmada.io/name": "b"}));
    assert!(claim::is_claimed(&metadata));
    claim::release(&mut metadata);
    assert_eq!(metadata, template().metadata);
}

#[test]
fn a_binding_gets_its_groups_and_keeps_its_own_suspension() {
    let spec = "suspension: {dispatching: true}, placement: {workloadAffinity: {affinity: {groupByLabelKey: app}}}";
    let mut binding: BindingSpec = fields("suspension: {scheduling: true}");
    policy("shop/a", BY_KIND, spec).configure(&template().metadata, &mut binding);
    assert_eq!(encode(&binding.suspension), json!({"dispatching": true, "scheduling": true}));
    assert_eq!(encode(&binding.workload_affinity_groups), json!({"affinityGroup": "app=web"}));
}

#[test]
fn a_lazy_policy_waits_for_an_edit_by_the_user() {
    let lazy = policy("shop/a", BY_KIND, "activationPreference: Lazy");
    let before: Value = fields("metadata: {name: web}, spec: {replicas: 1}");
    let seen = claim::fingerprint(&before);
    let cases = [
        ("metadata: {name: web, resourceVersion: '2'}, spec: {replicas: 1}, status: {replicas: 1}", true),
        ("metadata: {name: web, annotations: {propagationpolicy.karmada.io/name: a}}, spec: {replicas: 1}", true),
        ("metadata: {name: web, labels: {new: label}}, spec: {replicas: 1}", false),
        ("metadata: {name: web}, spec: {replicas: 2}", false),
    ];
    for (after, waits) in cases {
        assert_eq!(claim::waits_for_edit(&lazy, &fields(after), Some(&seen)), waits, "{after}");
    }
    assert!(!claim::waits_for_edit(&lazy, &before, None));
    assert!(!claim::waits_for_edit(&policy("shop/a", BY_KIND, ""), &before, Some(&seen)));
}
