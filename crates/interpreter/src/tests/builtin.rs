use serde_json::{Value, json};
use warren_apis::typed::encode;

use super::{built_in, object, yaml};
use crate::{job_completions, manifest_of};

const FLINK: &str = "flink.apache.org/v1beta1 FlinkDeployment";
const VOLCANO: &str = "batch.volcano.sh/v1alpha1 Job";

#[test]
fn counts_replicas() {
    for (kind, spec, expected) in [
        ("apps/v1 Deployment", "{replicas: 5}", Some(5)),
        ("apps/v1 ReplicaSet", "{replicas: 0}", Some(0)),
        ("apps/v1 StatefulSet", "{}", Some(1)),
        ("batch/v1 Job", "{parallelism: 4}", Some(4)),
        ("batch/v1 Job", "{parallelism: 4, completions: 2}", Some(2)),
        ("batch/v1 Job", "{parallelism: 4, completions: 9}", Some(4)),
        ("v1 Pod", "{}", Some(1)),
        ("apps/v1 DaemonSet", "{}", None),
        ("apps.kruise.io/v1beta1 StatefulSet", "{replicas: 5}", None),
        (FLINK, "{}", Some(2)),
        (FLINK, "{jobManager: {replicas: 2}, taskManager: {replicas: 3}, job: {parallelism: 9}}", Some(5)),
        (FLINK, "{job: {parallelism: 5}}", Some(6)),
        (FLINK, "{job: {parallelism: 5}, flinkConfiguration: {taskmanager.numberOfTaskSlots: '2'}}", Some(4)),
        (FLINK, "{job: {parallelism: 5}, flinkConfiguration: {taskmanager: {numberOfTaskSlots: 5}}}", Some(2)),
    ] {
        let replicas = built_in().replicas(&object(kind, &format!("spec: {spec}"))).unwrap();
        assert_eq!(replicas.map(|replicas| replicas.count), expected, "{kind} {spec}");
    }
}

#[test]
fn finds_what_a_replica_requires() {
    for (spec, expected) in [
        ("{containers: [{name: a}]}", "~"),
        (
            "{containers: [{resources: {requests: {cpu: 100m}, limits: {cpu: 2, memory: 1Gi}}},
              {resources: {requests: {cpu: 0.5, example.com/gpu: 1, ephemeral-storage: 0}}}]}",
            "{resourceRequest: {cpu: 600m, memory: 1Gi, example.com/gpu: '1'}}",
        ),
        (
            "{containers: [{resources: {requests: {cpu: 1}}}], overhead: {cpu: 10m}, initContainers: [
              {restartPolicy: Always, resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 2}}}]}",
            "{resourceRequest: {cpu: 3010m}}",
        ),
        (
            "{nodeSelector: {disk: ssd}, tolerations: [{key: a}], priorityClassName: high,
              affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}}",
            "{priorityClassName: high, nodeClaim:
              {nodeSelector: {disk: ssd}, tolerations: [{key: a}], hardNodeAffinity: {nodeSelectorTerms: []}}}",
        ),
    ] {
        let template = object("apps/v1 Deployment", &format!("spec: {{template: {{spec: {spec}}}}}"));
        let requirements = built_in().replicas(&template).unwrap().unwrap().requirements;
        assert_eq!(json!([requirements]), yaml(&format!("[{expected}]")), "{spec}");
    }
}

#[test]
fn finds_components() {
    for (kind, spec, expected) in [
        ("apps/v1 Deployment", "{replicas: 2}", "[]"),
        (
            FLINK,
            "{jobManager: {resource: {cpu: 0.5, memory: 2048m}}, podTemplate: {spec: {nodeSelector: {a: b}}},
              taskManager: {replicas: 3, resource: {cpu: 2, memory: 1.5Gi}}}",
            "[{name: jobmanager, replicas: 1,
               replicaRequirements: {resourceRequest: {cpu: 500m, memory: 2Gi}, nodeClaim: {nodeSelector: {a: b}}}},
              {name: taskmanager, replicas: 3,
               replicaRequirements: {resourceRequest: {cpu: '2', memory: 1536Mi}, nodeClaim: {nodeSelector: {a: b}}}}]",
        ),
        (
            VOLCANO,
            "{tasks: [{replicas: 4}, {name: worker, replicas: 3, minAvailable: 2,
              template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}]}",
            "[{name: task-0, replicas: 4},
              {name: worker, replicas: 2, replicaRequirements: {resourceRequest: {cpu: '1'}}}]",
        ),
    ] {
        let components = built_in().components(&object(kind, &format!("spec: {spec}"))).unwrap();
        assert_eq!(encode(&components), yaml(expected), "{kind}");
    }
}

#[test]
fn refuses_a_custom_resource_with_unusable_values() {
    for (kind, spec, expected) in [
        (FLINK, "{taskManager: {replicas: -1}}", "-1 is not a number of replicas"),
        (FLINK, "{jobManager: {resource: {memory: plenty}}}", "plenty is not a quantity"),
        (FLINK, "{jobManager: {resource: {cpu: -1}}}", "the amount -1 is negative"),
        (VOLCANO, "{tasks: [{name: a}, {name: a}]}", "two components have the name"),
        (VOLCANO, "{tasks: [{template: {spec: {tolerations: 7}}}]}", "choice of nodes"),
    ] {
        let error = built_in().components(&object(kind, &format!("spec: {spec}"))).unwrap_err().to_string();
        assert!(error.contains(expected), "{spec}: {error}");
    }
}

#[test]
fn revises_replicas() {
    for (kind, spec, completions, expected) in [
        ("apps/v1 Deployment", "{replicas: 9}", None, "{replicas: 2}"),
        ("apps/v1 StatefulSet", "{}", None, "{replicas: 2}"),
        ("batch/v1 Job", "{parallelism: 6}", None, "{parallelism: 2}"),
        ("batch/v1 Job", "{parallelism: 6, completions: 12}", Some(12), "{parallelism: 2, completions: 4}"),
        (VOLCANO, "{completions: 12}", None, "{completions: 12}"),
    ] {
        let mut manifest = object(kind, &format!("spec: {spec}"));
        assert_eq!(job_completions(&manifest), completions, "{kind}");
        let is_revised = built_in().revise_replicas(&mut manifest, 2, completions.map(|all| all / 3)).unwrap();
        assert_eq!((is_revised, &manifest["spec"]), (spec != expected, &yaml(expected)), "{kind}");
    }
}

#[test]
fn a_manifest_loses_what_belongs_to_the_server() {
    for (kind, template, expected) in [
        (
            "v1 ConfigMap",
            "data: {a: b}, status: {}, metadata: {uid: u, generation: 2, finalizers: [f], ownerReferences: [{}],
             labels: {a: b}, annotations: {kcp.io/cluster: c, own: a}}",
            "data: {a: b}, metadata: {labels: {a: b}, annotations: {own: a}}",
        ),
        ("apps/v1 Deployment", "metadata: {annotations: {deployment.kubernetes.io/revision: '3'}}", ""),
        ("v1 Service", "spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1]}", "spec: {}"),
        ("v1 Service", "spec: {clusterIP: None}", "spec: {clusterIP: None}"),
        ("serving.knative.dev/v1 Service", "spec: {clusterIP: a}", "spec: {clusterIP: a}"),
        (
            "batch/v1 Job",
            "spec: {ttlSecondsAfterFinished: 1, selector: {matchLabels: {controller-uid: u}},
             template: {metadata: {labels: {app: a, job-name: j, batch.kubernetes.io/controller-uid: u}}}}",
            "spec: {template: {metadata: {labels: {app: a}}}}",
        ),
        ("batch/v1 Job", "spec: {manualSelector: true, selector: {}}", "spec: {manualSelector: true, selector: {}}"),
        ("v1 PersistentVolumeClaim", "metadata: {annotations: {volume.kubernetes.io/selected-node: a}}", ""),
        (
            "v1 Secret",
            "type: kubernetes.io/service-account-token, data: {token: YQ==}",
            "type: kubernetes.io/service-account-token",
        ),
        ("v1 Secret", "data: {token: YQ==}", "data: {token: YQ==}"),
        ("v1 ServiceAccount", "secrets: [{name: web-token-a}, {name: own}]", "secrets: [{name: own}]"),
    ] {
        assert_eq!(manifest_of(&object(kind, template)), object(kind, expected), "{kind} {template}");
    }
}

#[test]
fn a_labelled_deployment_keeps_the_members_replicas() {
    let copy = object("apps/v1 Deployment", "spec: {replicas: 7}");
    for (label, expected) in [("true", 7), ("false", 2)] {
        let labels = format!("{{resourcetemplate.karmada.io/retain-replicas: '{label}'}}");
        let mut manifest =
            object("apps/v1 Deployment", &format!("metadata: {{labels: {labels}}}, spec: {{replicas: 2}}"));
        built_in().retain(&mut manifest, &copy).unwrap();
        assert_eq!(manifest["spec"]["replicas"], expected);
    }
}

#[test]
fn reflects_status() {
    for (kind, copy, expected) in [
        (
            "apps/v1 Deployment",
            "metadata: {generation: 4, annotations: {resourcetemplate.karmada.io/generation: '2'}},
             status: {observedGeneration: 3, replicas: 2, collisionCount: 1,
             conditions: [{type: Available, status: 'True', lastUpdateTime: t}, {type: ReplicaFailure}]}",
            "{generation: 4, observedGeneration: 3, resourceTemplateGeneration: 2, replicas: 2,
              conditions: [{type: Available, status: 'True'}]}",
        ),
        (
            "apps/v1 StatefulSet",
            "status: {observedGeneration: 1, replicas: 2, updateRevision: r}",
            "{observedGeneration: 1, replicas: 2}",
        ),
        ("batch/v1 Job", "status: {active: 1, startTime: t, uncountedTerminatedPods: {}}", "{active: 1, startTime: t}"),
        ("v1 Service", "spec: {type: LoadBalancer}, status: {loadBalancer: {}, conditions: []}", "{loadBalancer: {}}"),
        ("v1 Service", "status: {loadBalancer: {}}", "~"),
        (FLINK, "status: {jobStatus: {jobId: j}, other: 1}", "{jobStatus: {jobId: j}}"),
        ("example.com/v1 Widget", "status: {anything: 1}", "{anything: 1}"),
        ("v1 ConfigMap", "", "~"),
    ] {
        let reflected = built_in().reflect_status(&object(kind, copy)).unwrap();
        assert_eq!(Value::from([reflected]), yaml(&format!("[{expected}]")), "{kind}");
    }
}

#[test]
fn judges_health() {
    for (kind, status, expected) in [
        ("apps/v1 Deployment", "observedGeneration: 2, updatedReplicas: 3, availableReplicas: 3", true),
        ("apps/v1 Deployment", "observedGeneration: 1, updatedReplicas: 3, availableReplicas: 3", false),
        ("apps/v1 Deployment", "observedGeneration: 2, updatedReplicas: 2, availableReplicas: 3", false),
        ("apps/v1 StatefulSet", "observedGeneration: 2, updatedReplicas: 3, availableReplicas: 2", false),
        ("apps/v1 ReplicaSet", "observedGeneration: 2, availableReplicas: 3", true),
        ("apps/v1 ReplicaSet", "observedGeneration: 2, availableReplicas: 2", false),
        ("apps/v1 DaemonSet", "observedGeneration: 2, updatedNumberScheduled: 1, numberAvailable: 1", true),
        ("apps/v1 DaemonSet", "observedGeneration: 2, desiredNumberScheduled: 1, numberAvailable: 1", false),
        ("v1 Pod", "phase: Succeeded", true),
        ("v1 Pod", "phase: Running", false),
        ("v1 Pod", "phase: Running, conditions: [{type: Ready, status: 'True'}]", true),
        ("v1 Service", "", false),
        ("v1 Service", "loadBalancer: {ingress: [{ip: 192.0.2.1}]}", true),
        ("networking.k8s.io/v1 Ingress", "loadBalancer: {ingress: [{}]}", false),
        ("v1 PersistentVolumeClaim", "phase: Bound", true),
        ("v1 PersistentVolumeClaim", "phase: Pending", false),
        ("policy/v1 PodDisruptionBudget", "currentHealthy: 1, desiredHealthy: 2", false),
        ("batch/v1 Job", "failed: 9", true),
        (FLINK, "", false),
        (FLINK, "jobManagerDeploymentStatus: READY, lifecycleState: STABLE", true),
        (FLINK, "jobStatus: {state: FAILED}", true),
        (FLINK, "jobStatus: {state: RECONCILING}, error: no node", false),
        (FLINK, "jobStatus: {state: RECONCILING}, error: it is in ImagePullBackOff", true),
        (VOLCANO, "state: {phase: Running}", true),
        (VOLCANO, "state: {phase: Failed}", false),
        (VOLCANO, "", false),
    ] {
        let fields =
            format!("metadata: {{generation: 2}}, spec: {{replicas: 3, type: LoadBalancer}}, status: {{{status}}}");
        assert_eq!(built_in().is_healthy(&object(kind, &fields)), Ok(expected), "{kind} {status}");
    }
}

#[test]
fn finds_dependencies() {
    let volumes = "volumes: [{configMap: {name: c}}, {configMap: {name: c}}, {persistentVolumeClaim: {claimName: d}}]";
    let template = format!("template: {{spec: {{{volumes}}}}}");
    for (kind, spec, expected) in [
        ("v1 Pod", "serviceAccountName: s", "ServiceAccount/s"),
        ("v1 Pod", "", ""),
        ("apps/v1 Deployment", &template, "ConfigMap/c PersistentVolumeClaim/d"),
        ("batch/v1 CronJob", &format!("jobTemplate: {{spec: {{{template}}}}}"), "ConfigMap/c PersistentVolumeClaim/d"),
        (
            "apps/v1 StatefulSet",
            &format!("{template}, volumeClaimTemplates: [{{metadata: {{name: d}}}}]"),
            "ConfigMap/c",
        ),
        ("networking.k8s.io/v1 Ingress", "tls: [{secretName: t}]", "Secret/t"),
        ("example.com/v1 Deployment", &template, ""),
    ] {
        let found = built_in().dependencies(&object(kind, &format!("spec: {{{spec}}}"))).unwrap();
        assert!(found.iter().all(|one| one.api_version == "v1" && one.namespace == "shop"));
        let names = Vec::from_iter(found.iter().map(|one| format!("{}/{}", one.kind, one.name)));
        assert_eq!(names.join(" "), expected, "{kind}");
    }
}
