//! What the cluster's controllers make, as kubectl sees and steers it from the workspace.

use anyhow::Result;
use futures_util::future::try_join;

use super::Scene;

const ROLLOUTS: &str = r#"
    kubectl create deployment web --image=web:1
    kubectl rollout status deployment/web --timeout 100s
    pod=$(kubectl get pods -o name)
    now prints "$(field deployment/web .metadata.uid)" kubectl get replicasets -o 'jsonpath={..ownerReferences[0].uid}'
    now prints "$(kubectl get replicasets -o 'jsonpath={.items[0].metadata.uid}')" field "$pod" '..ownerReferences[0].uid'
    prints "stand-in Running" field "$pod" '.spec.nodeName} {.status.phase'
    says "Successfully assigned default/web-" kubectl describe "$pod"
    says ScalingReplicaSet kubectl describe deployment web

    kubectl label "$pod" role=primary
    prints "$pod" real get pods -l role=primary -o name
    kubectl delete "$pod"
    now lacks "$pod" real get pods -o name
    says pod/web- kubectl get pods -o name

    kubectl set image deployment/web web=web:2
    kubectl rollout status deployment/web --timeout 100s
    kubectl rollout undo deployment/web
    kubectl rollout status deployment/web --timeout 100s
    kubectl rollout status deployment/web --revision 3
    prints web:1 kubectl get pods -o 'jsonpath={.items[*].spec.containers[0].image}'
    # The undo has found its old ReplicaSet again, and has left nothing of the agent's in the template.
    now prints 2 eval 'real get replicasets -o name | wc -l'
    now lacks warren field deployment/web .spec.template
    kubectl rollout restart deployment/web
    kubectl rollout status deployment/web --timeout 100s
    kubectl rollout status deployment/web --revision 4

    # An autoscaler's replicas come back, and outlast the next change.
    kubectl autoscale deployment web --min=3 --max=5
    prints 3 field deployment/web .spec.replicas
    kubectl set env deployment/web A=b
    kubectl rollout status deployment/web --timeout 100s
    now prints 3 real get deployment web -o 'jsonpath={.spec.replicas}'
    kubectl delete deployment/web horizontalpodautoscaler/web --cascade=foreground
    prints "" real get all -o name
"#;

const PRUNING_AND_JOBS: &str = r#"
    service() { echo "{apiVersion: v1, kind: Service, metadata: {name: $1, labels: {set: a}}, spec: {ports: [{port: 80}]}}"; }
    printf -- '---\n%s\n' "$(service one)" "$(service two)" | kubectl apply -f -
    says service/two real get services -o name
    printf -- '---\n%s\n' "$(service one)" | kubectl apply --prune -l set=a -f -
    prints service/one real get services -o name

    kubectl create job once --image=once
    kubectl wait --for condition=Complete job/once --timeout 100s
    says "started once of once-" kubectl logs job/once
    # What has finished does not run again, and goes when its time is up.
    real delete job once
    kubectl create job failing --image=failing -- false
    kubectl patch job failing -p '{"spec": {"backoffLimit": 0}}'
    kubectl wait --for condition=Failed job/failing --timeout 100s
    now prints job.batch/failing real get jobs -o name
    kubectl patch job failing -p '{"spec": {"ttlSecondsAfterFinished": 0}}'
    prints job.batch/once kubectl get jobs -o name
    prints "" real get jobs,pods -o name

    # The cluster need not wait for the next minute to make a CronJob's Job.
    kubectl create cronjob nightly --image=nightly --schedule '0 0 1 1 *'
    says nightly real get cronjobs -o name
    real create job tonight --from cronjob/nightly
    prints "$(field cronjob/nightly .metadata.uid) 1" field job/tonight '..ownerReferences[0].uid} {.status.succeeded'
    says "started nightly of tonight-" kubectl logs job/tonight

    # A Pod that the cluster has evicted is not started again.
    kubectl run alone --image=alone
    kubectl wait --for condition=Ready pod/alone --timeout 100s
    kubectl set image pod/alone alone=alone:2
    prints alone:2 field pod/alone '.status.containerStatuses[0].image'
    real delete pod alone
    says NotFound kubectl get pod alone
"#;

const STATEFUL_SET: &str = r#"
    database='
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: db}
      spec:
        selector: {matchLabels: {app: db}}
        template:
          metadata: {labels: {app: db}}
          spec: {containers: [{name: db, image: "db:1", volumeMounts: [{name: data, mountPath: /data}]}]}
        volumeClaimTemplates:
          - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}'
    apply "$database"
    kubectl rollout status statefulset/db --timeout 100s
    prints "Bound stand-in" field pvc/data-db-0 '.status.phase} {.spec.storageClassName'
    kubectl set image statefulset/db db=db:2
    prints db:2 field pod/db-0 '.status.containerStatuses[0].image'
    kubectl rollout undo statefulset/db
    prints db:1 field pod/db-0 '.status.containerStatuses[0].image'

    running=$(real get pod db-0 -o 'jsonpath={.metadata.uid}')
    kubectl delete statefulset db --cascade=orphan
    prints "" real get statefulsets -o name
    apply "$database"
    prints "$(field statefulset/db .metadata.uid)" field pod/db-0 '..ownerReferences[0].uid'
    now prints "$running" real get pod db-0 -o 'jsonpath={.metadata.uid}'

    kubectl delete statefulset db
    says NotFound real get pod db-0
    now says Bound real get pvc data-db-0
    kubectl delete pvc data-db-0
    prints "" real get pvc -o name
"#;

const OTHER_KINDS: &str = r#"
    kubectl create namespace other
    kubectl config set-context --current --namespace other
    apply '
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: agent}
      spec:
        selector: {matchLabels: {app: agent}}
        template:
          metadata: {labels: {app: agent}}
          spec:
            containers: [{name: agent, image: "agent:1"}]
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector: {matchLabels: {app: agent}}
                matchLabelKeys: [controller-revision-hash]'
    kubectl rollout status daemonset/agent --timeout 100s
    kubectl create poddisruptionbudget agents --selector app=agent --min-available 1
    prints 1 field poddisruptionbudget/agents .status.currentHealthy
    kubectl create service clusterip fixed --tcp 80 --clusterip 192.0.2.1
    says "the cluster chooses the address, which is 10.0." error_of service/fixed

    # Whichever side deletes a Pod, both show that it is stopping. The finalizer stands for a slow container.
    for side in kubectl "cluster --namespace $(there other)"; do
      kubectl run slow --image=slow
      kubectl wait --for condition=Ready pod/slow --timeout 100s
      prints stand-in field pod/slow .spec.nodeName
      cluster --namespace "$(there other)" patch pod slow -p '{"metadata": {"finalizers": ["example.com/slow"]}}'
      $side delete pod slow --grace-period 500 --wait=false
      says deletionTimestamp kubectl get pod slow -o yaml
      says deletionTimestamp cluster --namespace "$(there other)" get pod slow -o yaml
      cluster --namespace "$(there other)" patch pod slow --type merge -p '{"metadata": {"finalizers": null}}'
      says NotFound kubectl get pod slow
    done
    says "started short of short" kubectl run short --image=short --restart=Never --attach --rm
"#;

#[tokio::test]
async fn kubectl_steers_what_the_clusters_controllers_make() -> Result<()> {
    let scene = Scene::new(&[]).await?;
    let (ann, bob) = (scene.tenant("ann").await?, scene.tenant("bob").await?);
    let first = async {
        scene.run(&ann, ROLLOUTS).await?;
        scene.run(&ann, STATEFUL_SET).await
    };
    let second = async {
        scene.run(&bob, PRUNING_AND_JOBS).await?;
        scene.run(&bob, OTHER_KINDS).await
    };
    try_join(first, second).await.map(drop)
}
