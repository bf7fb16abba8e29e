use serde_json::{Value, json};
use warren_meta::Resource;
use warren_meta::well_known::resources;

use super::*;
use crate::k8s::admission::ValidatingAdmissionPolicy;
use crate::k8s::core::{ConfigMap, Namespace, ResourceQuota, Secret};
use crate::k8s::crd::CustomResourceDefinition;
use crate::k8s::rbac::ClusterRole;
use crate::kcp::apis::ApiBinding;
use crate::kcp::common::Phase;
use crate::kcp::tenancy::{Workspace, WorkspaceType};
use crate::kcp::topology::PartitionSet;

fn edited<T: Clone + PartialEq + Serialize + DeserializeOwned>(mut json: Value, change: impl FnOnce(&mut T)) -> Value {
    let mut edit = Edit::<T>::decode(&json).unwrap();
    change(&mut edit);
    edit.write_to(&mut json);
    json
}

#[test]
fn a_change_adds_no_null_no_empty_list_and_no_default() {
    let binding = json!({"spec": {"permissionClaims": [{"resource": "secrets", "all": true}]}});
    assert_eq!(edited(binding.clone(), |_: &mut ApiBinding| {}), binding);
    let labelled = edited(binding.clone(), |typed: &mut ApiBinding| typed.metadata.set_label("a", "b"));
    assert_eq!(labelled, json!({"metadata": {"labels": {"a": "b"}}, "spec": binding["spec"]}));
}

#[test]
fn unknown_fields_stay_at_every_depth() {
    let workspace = |phase: &str, name: &str| {
        json!({
            "later": 1, "metadata": {"managedFields": [{}], "finalizers": []},
            "spec": {"later": null, "type": {"name": name, "later": [2]}}, "status": {"phase": phase, "later": {}},
        })
    };
    let changed = edited(workspace("Scheduling", "a"), |typed: &mut Workspace| {
        typed.status.phase = Some(Phase::Ready);
        typed.spec.r#type.as_mut().unwrap().name = "b".into();
    });
    assert_eq!(changed, workspace("Ready", "b"));
}

#[test]
fn a_list_item_keeps_its_unknown_fields_when_it_changes_and_moves() {
    let workspace = json!({"status": {"conditions": [
        {"type": "Accessible", "status": "False", "later": 1},
        {"type": "WorkspaceScheduled", "status": "False", "reason": "Unschedulable", "later": 2},
        {"type": "Theirs", "status": "Maybe", "later": 3},
    ]}});
    let changed = edited(workspace, |typed: &mut Workspace| {
        typed.status.conditions.remove(ConditionType::Accessible);
        typed.status.conditions.report(ConditionType::WorkspaceScheduled, None, "now");
        typed.status.conditions.report(ConditionType::Ready, None, "now");
    });
    let expected = json!([
        {"type": "Ready", "status": "True", "lastTransitionTime": "now"},
        {"type": "Theirs", "status": "Maybe", "later": 3},
        {"type": "WorkspaceScheduled", "status": "True", "lastTransitionTime": "now", "later": 2},
    ]);
    assert_eq!(changed["status"]["conditions"], expected);
}

#[test]
fn an_item_without_keys_is_recognized_by_its_place() {
    let of = |export: &str| json!({"spec": {"defaultAPIBindings": [{"export": "a"}, {"export": export, "later": 1}]}});
    let changed = edited(of("b"), |typed: &mut WorkspaceType| typed.spec.default_api_bindings[1].export = "c".into());
    assert_eq!(changed, of("c"));
}

#[test]
fn a_field_that_is_emptied_goes_and_its_neighbours_stay() {
    let namespace = json!({"spec": {"finalizers": ["kubernetes"], "later": 1}});
    assert_eq!(edited(namespace, |typed: &mut Namespace| typed.spec.finalizers.clear()), json!({"spec": {"later": 1}}));
    let role = edited(json!({"rules": [{"verbs": ["get"]}]}), |typed: &mut ClusterRole| typed.rules = None);
    assert_eq!(role, json!({"rules": null}));
}

#[test]
fn the_time_of_a_condition_moves_only_with_its_status() {
    let mut conditions = Conditions::default();
    let time = |conditions: &Conditions| conditions.get(ConditionType::Ready).unwrap().last_transition_time.clone();
    conditions.report(ConditionType::Ready, Some(&Problem::new(Reason::Lost, "a")), "1");
    conditions.report(ConditionType::Ready, Some(&Problem::new(Reason::NotReady, "b")), "2");
    assert_eq!(time(&conditions).unwrap(), "1");
    conditions.report(ConditionType::Ready, None, "3");
    assert_eq!(time(&conditions).unwrap(), "3");
}

#[test]
fn unknown_words_and_whole_floats_can_be_read() {
    let status = json!({"phase": "Dormant", "conditions": [{"type": "A", "status": "", "reason": "B"}]});
    let workspace: Workspace = decode(&json!({"status": status})).unwrap();
    assert_eq!(workspace.status.phase, Some(Phase::Other("Dormant".into())));
    assert_eq!(encode(&workspace.status), status);
    let set: PartitionSet = decode(&json!({"status": {"count": 2.0}})).unwrap();
    assert_eq!(set.status.count, Some(2));
}

#[test]
fn the_nulls_in_the_stored_form_of_a_built_in_kind_can_be_read() {
    fn check<T: DeserializeOwned>(resource: &Resource) {
        for mut object in [json!({}), json!({"status": {"conditions": [{}]}, "data": {"a": null}})] {
            crate::builtin(resource).unwrap().normalize(&mut object).unwrap();
            assert_eq!(decode::<T>(&object).err(), None, "{object}");
        }
    }
    check::<Namespace>(&resources::NAMESPACES);
    check::<ConfigMap>(&resources::CONFIG_MAPS);
    check::<Secret>(&resources::SECRETS);
    check::<ResourceQuota>(&resources::RESOURCE_QUOTAS);
    check::<ClusterRole>(&resources::CLUSTER_ROLES);
    check::<CustomResourceDefinition>(&resources::CRDS);
    check::<ValidatingAdmissionPolicy>(&resources::VALIDATING_POLICIES);
}

#[test]
fn a_field_of_another_type_is_an_error() {
    assert!(decode::<Workspace>(&json!({"spec": {"cluster": 1}})).is_err());
    assert!(decode::<ApiBinding>(&json!({"status": {"boundResources": "damaged"}})).is_err());
}

#[test]
fn a_new_object_has_its_kind_and_no_empty_parts() {
    let namespace = Namespace { metadata: ObjectMeta::named("a"), ..Namespace::default() };
    assert_eq!(namespace.to_new_json(), json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}));
}
