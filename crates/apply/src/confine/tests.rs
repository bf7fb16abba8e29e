use serde_json::{Value, json};
use warren_meta::{LabelSelector, Object};

use super::*;
use crate::bare_copy;

fn yaml(text: &str) -> Value {
    warren_meta::yaml::parse_all(text.as_bytes()).unwrap().remove(0)
}

fn home() -> Home {
    Home { workspace: "ann".into(), namespace: "shop".into() }
}

fn confined(confinement: &Confinement, original: &str) -> Result<Value, String> {
    let mut copy = bare_copy(&yaml(original));
    confinement.confine(&mut copy, &home(), None).map(|()| copy).map_err(|refusal| refusal.to_string())
}

#[test]
fn each_privilege_is_refused_by_its_field_until_the_provider_allows_it() {
    let cases = [
        ("node-ports", "spec.type", "{kind: Service, spec: {type: NodePort}}"),
        ("load-balancers", "spec.type", "{kind: Service, spec: {type: LoadBalancer}}"),
        ("external-names", "spec.type", "{kind: Service, spec: {type: ExternalName}}"),
        ("external-ips", "spec.externalIPs", "{kind: Service, spec: {externalIPs: [192.0.2.1]}}"),
        ("node-choice", "spec.nodeName", "{kind: Pod, spec: {nodeName: a}}"),
        (
            "node-choice",
            "spec.template.spec.nodeSelector",
            "{kind: Job, spec: {template: {spec: {nodeSelector: {a: b}}}}}",
        ),
        ("node-choice", "spec.tolerations", "{kind: Pod, spec: {tolerations: [{operator: Exists}]}}"),
        (
            "node-choice",
            "spec.affinity.nodeAffinity",
            "{kind: Pod, spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
               {preference: {matchFields: [{key: metadata.name}]}}]}}}}",
        ),
        ("priority-classes", "spec.priorityClassName", "{kind: Pod, spec: {priorityClassName: high}}"),
        (
            "system-priority-classes",
            "spec.jobTemplate.spec.template.spec.priorityClassName",
            "{kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {priorityClassName: system-node-critical}}}}}}",
        ),
        ("host-volumes", "spec.volumes[v].hostPath", "{kind: Pod, spec: {volumes: [{name: v, hostPath: {path: /}}]}}"),
        ("host-volumes", "spec.volumes[v].nfs", "{kind: Pod, spec: {volumes: [{name: v, nfs: {server: a}}]}}"),
        ("host-volumes", "spec.volumeName", "{kind: PersistentVolumeClaim, spec: {volumeName: theirs}}"),
        (
            "host-volumes",
            "spec.volumeClaimTemplates[*].spec.volumeName",
            "{kind: StatefulSet, spec: {volumeClaimTemplates: [{spec: {volumeName: theirs}}]}}",
        ),
        ("wildcard-hosts", "spec.rules[*].host", "{kind: Ingress, spec: {rules: [{http: {}}]}}"),
        ("wildcard-hosts", "spec.rules[*].host", "{kind: Ingress, spec: {tls: [{hosts: ['*.example.com']}]}}"),
        ("wildcard-hosts", "spec.defaultBackend", "{kind: Ingress, spec: {defaultBackend: {service: {name: a}}}}"),
    ];
    for (name, field, original) in cases {
        let others = Privilege::names().filter(|other| *other != name).map(|other| other.parse().unwrap());
        let strict = Confinement { allowed: others.collect(), ..Confinement::default() };
        assert_eq!(confined(&strict, original), Err(format!("{field}: the provider does not allow {name}")));
        let lenient = Confinement { allowed: vec![name.parse().unwrap()], ..Confinement::default() };
        assert!(confined(&lenient, original).is_ok(), "{original}");
    }
}

#[test]
fn no_privilege_lets_a_tenant_reach_another_or_the_providers_credentials() {
    let all =
        Confinement { allowed: Privilege::names().map(|name| name.parse().unwrap()).collect(), ..Default::default() };
    for (words, original) in [
        ("credential", "{kind: Pod, spec: {volumes: [{projected: {sources: [{serviceAccountToken: {path: t}}]}}]}}"),
        ("credential", "{kind: Pod, spec: {volumes: [{projected: {sources: [{podCertificate: {}}]}}]}}"),
        ("never copied", "{kind: Secret, type: kubernetes.io/service-account-token}"),
        (
            "own namespace",
            "{kind: Pod, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
               {namespaceSelector: {}}]}}}}",
        ),
        ("own namespace", "{kind: PersistentVolumeClaim, spec: {dataSourceRef: {namespace: other}}}"),
        ("annotation", "{kind: Ingress, metadata: {annotations: {nginx.ingress.kubernetes.io/server-alias: a}}}"),
        ("annotation", "{kind: Pod, metadata: {annotations: {cni.projectcalico.org/ipAddrs: a}}}"),
        ("does not admit", "{kind: NetworkPolicy, spec: {ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}]}}"),
        ("out of reach", "{kind: NetworkPolicy, spec: {egress: [{to: [{ipBlock: {cidr: 169.254.169.254/32}}]}]}}"),
        ("own policy", "{kind: NetworkPolicy, metadata: {name: warren-deny}}"),
    ] {
        let refusal = confined(&all, original).expect_err(original);
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_copy_has_no_mark_finalizer_or_token_that_its_tenant_chose() {
    let metadata =
        "{name: a, finalizers: [f], labels: {app: a, workloads.warren.io/original: b, syncagent.kcp.io/x: c}}";
    let original = format!(
        "{{kind: Deployment, metadata: {metadata}, status: {{}}, spec: {{template: {{metadata: {metadata}, spec: {{
            automountServiceAccountToken: true, nodeSelector: {{kubernetes.io/os: linux}}}}}}}}}}"
    );
    let copy = confined(&Confinement::default(), &original).unwrap();
    let metadata = json!({"name": "a", "labels": {"app": "a"}});
    let spec = json!({"automountServiceAccountToken": false, "nodeSelector": {"kubernetes.io/os": "linux"}});
    let template = json!({"metadata": metadata, "spec": spec});
    assert_eq!(copy, json!({"kind": "Deployment", "metadata": metadata, "spec": {"template": template}}));

    let account =
        "{kind: ServiceAccount, metadata: {annotations: {eks.amazonaws.com/role-arn: a}}, secrets: [{name: t}]}";
    let expected = json!({"kind": "ServiceAccount", "metadata": {}, "automountServiceAccountToken": false});
    assert_eq!(confined(&Confinement::default(), account), Ok(expected));
}

#[test]
fn a_tenants_policy_selects_its_own_namespaces_by_their_labels_and_never_anothers() {
    let confinement = Confinement::default();
    let namespace = |workspace: &str, team: &str| {
        let home = Home { workspace: workspace.into(), namespace: "shop".into() };
        let labels = json!({"team": team, marks::TRUSTED: "true", marks::WORKSPACE: "ann"});
        confinement.namespace(&home, &json!({"metadata": {"labels": labels}}), None)
    };
    let trusted = json!({"metadata": {"labels": {marks::TRUSTED: "true"}}});
    let namespaces = [namespace("ann", "red"), namespace("ann", "blue"), namespace("bob", "red"), trusted, json!({})];
    for (rule, expected) in [
        ("{}", [true, true, false, true, false]),
        ("{from: [{namespaceSelector: {}}]}", [true, true, false, true, false]),
        ("{from: [{namespaceSelector: {matchLabels: {team: red}}}]}", [true, false, false, false, false]),
        (
            "{from: [{namespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [blue]}]}}]}",
            [true, false, false, true, false],
        ),
        ("{from: [{namespaceSelector: {matchLabels: {workloads.warren.io/workspace: bob}}}]}", [false; 5]),
    ] {
        let copy = confined(&confinement, &format!("{{kind: NetworkPolicy, spec: {{ingress: [{rule}]}}}}")).unwrap();
        let peers = copy["spec"]["ingress"][0]["from"].items();
        let is_admitted = |namespace: &Value| {
            let mut selectors = peers.iter().map(|peer| LabelSelector::from_json(&peer["namespaceSelector"]).unwrap());
            selectors.any(|selector| selector.matches(|key| namespace.label(key)))
        };
        assert_eq!(namespaces.each_ref().map(is_admitted), expected, "{rule}");
    }
}
