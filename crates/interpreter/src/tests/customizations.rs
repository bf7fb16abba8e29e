use serde_json::{Value, json};
use warren_apis::typed::encode;

use super::{object, references, typed, yaml};
use crate::api::customization::{Operation, ResourceInterpreterCustomization};
use crate::{AggregatedStatusItem, Error, Interpreter, validate_customization};

fn with_source(name: &str, operation: Operation, source: &str) -> ResourceInterpreterCustomization {
    let spec = json!({
        "target": {"apiVersion": "apps/v1", "kind": "Deployment"},
        "customizations": {operation.field(): {"luaScript": source}},
    });
    serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap()
}

/// The function's arguments are `a` and `b`.
fn customization(name: &str, operation: Operation, body: &str) -> ResourceInterpreterCustomization {
    with_source(name, operation, &format!("function {}(a, b) {body} end", operation.function()))
}

fn deployment() -> Value {
    object("apps/v1 Deployment", "spec: {replicas: 3, paused: false}, status: {replicas: 1}")
}

/// Returns the operation's outcome as JSON. Of a manifest, that is its spec.
fn outcome(customizations: &[ResourceInterpreterCustomization], operation: Operation) -> Result<Value, Error> {
    let interpreter = Interpreter::new(customizations, references);
    let mut object = deployment();
    Ok(match operation {
        Operation::Retention => {
            interpreter.retain(&mut object, &yaml("{spec: {paused: true}}"))?;
            object["spec"].take()
        }
        Operation::ReplicaResource => {
            let replicas = interpreter.replicas(&object)?.unwrap();
            json!([replicas.count, replicas.requirements])
        }
        Operation::ComponentResource => encode(&interpreter.components(&object)?),
        Operation::ReplicaRevision => {
            interpreter.revise_replicas(&mut object, 2, None)?;
            object["spec"].take()
        }
        Operation::StatusReflection => interpreter.reflect_status(&object)?,
        Operation::StatusAggregation => {
            let items: Vec<AggregatedStatusItem> = typed("[{clusterName: m, health: Healthy, status: {replicas: 4}}]");
            interpreter.aggregate_status(&object, &items)?.into()
        }
        Operation::HealthInterpretation => interpreter.is_healthy(&object)?.into(),
        Operation::DependencyInterpretation => encode(&interpreter.dependencies(&object)?),
    })
}

#[test]
fn a_script_beats_the_built_in_rule_for_its_operation_alone() {
    for (operation, body, expected) in [
        (Operation::Retention, "a.spec.paused = b.spec.paused return a", "{replicas: 3, paused: true}"),
        (
            Operation::ReplicaResource,
            "return a.spec.replicas * 2, {resourceRequest = {cpu = 0.25, memory = '1024Mi'}, nodeClaim = {}}",
            "[6, {resourceRequest: {cpu: 250m, memory: 1Gi}}]",
        ),
        (Operation::ComponentResource, "return {{name = 'c', replicas = 2}}", "[{name: c, replicas: 2}]"),
        (Operation::ReplicaRevision, "a.spec = {size = b} return a", "{size: 2}"),
        (Operation::StatusReflection, "return {pods = a.status.replicas}", "{pods: 1}"),
        (
            Operation::StatusAggregation,
            "a.status = {[b[1].clusterName] = b[1].health .. b[1].status.replicas} return a",
            "{m: Healthy4}",
        ),
        (Operation::HealthInterpretation, "return a.status.replicas == 1", "true"),
        (
            Operation::DependencyInterpretation,
            "return {{apiVersion = 'v1', kind = 'Secret', labelSelector = {matchLabels = {a = 'b'}}}}",
            "[{apiVersion: v1, kind: Secret, labelSelector: {matchLabels: {a: b}}}]",
        ),
    ] {
        let mut customizations = [customization("c", operation, body)];
        assert_eq!(outcome(&customizations, operation), Ok(yaml(expected)));
        for other in Operation::ALL.into_iter().filter(|other| *other != operation) {
            assert_eq!(outcome(&customizations, other), outcome(&[], other));
        }
        customizations[0].spec.target.api_version = "apps/v2".into();
        assert_eq!(outcome(&customizations, operation), outcome(&[], operation));
    }
}

#[test]
fn the_first_script_by_name_wins_but_dependencies_add_up() {
    let health = |name, body| customization(name, Operation::HealthInterpretation, body);
    let both = [health("b", "return false"), health("a", "return true")];
    assert_eq!(outcome(&both, Operation::HealthInterpretation), Ok(true.into()));

    let secret = |name: &str| format!("return {{{{apiVersion = 'v1', kind = 'Secret', name = '{name}'}}}}");
    let all = [secret("t"), secret("s"), secret("t"), "return {}".into()];
    let all = all.map(|body| customization("c", Operation::DependencyInterpretation, &body));
    let expected = yaml("[{apiVersion: v1, kind: Secret, name: s}, {apiVersion: v1, kind: Secret, name: t}]");
    assert_eq!(outcome(&all, Operation::DependencyInterpretation), Ok(expected));
}

#[test]
fn a_failure_names_the_customization_and_the_cause() {
    let many =
        "local all = {} for i = 1, 1001 do all[i] = {apiVersion = 'v1', kind = 'A', name = 'a' .. i} end return all";
    for (operation, body, expected) in [
        (Operation::HealthInterpretation, "return a.b.c", "luaScript:1: attempt to index field 'b'"),
        (Operation::HealthInterpretation, "return 1", "expected a boolean"),
        (Operation::HealthInterpretation, "end InterpretHealth = nil do", "defines no function InterpretHealth"),
        (Operation::ReplicaResource, "return -1", "a number from 0"),
        (Operation::ReplicaResource, "return 2^31", "a number from 0"),
        (Operation::ReplicaResource, "return 1, {resourceRequest = {cpu = '-1'}}", "is negative"),
        (Operation::ComponentResource, "return {{name = 'c', replicas = -1}}", "negative number"),
        (Operation::ComponentResource, "return {{name = string.format('%33s', '')}}", "at most 32 characters"),
        (Operation::ReplicaRevision, "return nil", "expected a table"),
        (Operation::ReplicaRevision, "a.kind = 'ClusterRole' return a", "must stay as they are"),
        (Operation::Retention, "a.metadata.namespace = 'kube-system' return a", "must stay as they are"),
        (Operation::StatusReflection, "return 'fine'", "expected a table"),
        (Operation::StatusAggregation, "a.status = 1 return a", "expected a table"),
        (Operation::DependencyInterpretation, "return {{name = 's'}}", "an apiVersion and a kind"),
        (Operation::DependencyInterpretation, "return {{apiVersion = 'v1', kind = 'A'}}", "a name or a labelSelector"),
        (Operation::DependencyInterpretation, many, "at most 1000 dependencies"),
    ] {
        let error = outcome(&[customization("mine", operation, body)], operation).unwrap_err().to_string();
        let start = format!("{} of the ResourceInterpreterCustomization mine failed: ", operation.function());
        assert!(error.starts_with(&start) && error.contains(expected), "{body}: {error}");
    }
}

#[test]
fn a_customization_is_refused_with_the_field() {
    let stored = [Operation::Retention, Operation::DependencyInterpretation].map(|one| customization("old", one, ""));
    for (name, operation, source, expected) in [
        ("new", Operation::StatusReflection, "while true do end", ""),
        ("new", Operation::StatusReflection, "\nfunction (", "does not compile: luaScript:2:"),
        ("new", Operation::StatusReflection, "\u{1b}LuaQ\0", "attempt to load a binary chunk"),
        ("new", Operation::StatusReflection, &format!("return {}", "(".repeat(30_000)), "too many syntax levels"),
        ("new", Operation::StatusReflection, &format!("--{}", "é".repeat(20_000)), "Too long"),
        ("new", Operation::Retention, "return", "the customization old already has"),
        ("old", Operation::Retention, "return", ""),
        ("new", Operation::DependencyInterpretation, "return", ""),
    ] {
        let errors = validate_customization(&with_source(name, operation, source), &stored);
        assert_eq!(errors.len(), usize::from(!expected.is_empty()), "{expected}: {errors:?}");
        for error in errors {
            assert_eq!(error.path, format!("spec.customizations.{}.luaScript", operation.field()));
            assert!(error.message().contains(expected), "{error}");
        }
    }
}
