//! Either side, or the agent, goes away. So does a tenant.

use anyhow::Result;
use warren_harness::Signal;

use super::Scene;
use crate::support::*;

const INSTALL: &str = r#"
    kubectl create configmap settings --from-literal a=b
    kubectl create deployment web --image=web
    kubectl set env deployment/web --from configmap/settings
    kubectl create service clusterip doomed --tcp 80
    apply '
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}'
    kubectl rollout status deployment/web --timeout 100s
    prints Bound field pvc/data .status.phase
    prints 1 eval 'real get pods -o name | wc -l'
"#;
const UIDS: &str = "real get deployments,pods,pvc,configmaps -o 'jsonpath={.items[*].metadata.uid}'";
const MIRRORS: &str = "kubectl get replicasets,pods -o 'jsonpath={.items[*].metadata.uid}'";

#[tokio::test]
async fn nothing_is_deleted_while_a_side_is_away_and_volumes_outlast_an_unbinding() -> Result<()> {
    let mut scene = Scene::new(&["--keep-unbound-pods=0s"]).await?;
    let ann = scene.tenant("ann").await?;
    scene.run(&ann, INSTALL).await?;
    let before = [scene.run(&ann, UIDS).await?, scene.run(&ann, MIRRORS).await?];

    // The agent starts while Warren is away, and then sees what has changed without it.
    scene.hosting.agent.kill();
    scene.run(&ann, "kubectl delete service doomed").await?;
    scene.server.process.kill();
    scene.hosting.agent.restart()?;
    until_logged(&scene.hosting.agent, "cannot reach the server", 1).await?;
    scene.server.restart().await?;
    scene.run(&ann, r#"prints "" real get services -o name"#).await?;

    // While Warren is away, the cluster can still replace a Pod. Its mirror and its token follow.
    scene.run(&ann, "kubectl create deployment healing --image=a; kubectl rollout status deployment/healing").await?;
    scene.server.process.kill();
    let heals = "real delete pods -l app=healing; prints Running real get pods -l app=healing -o 'jsonpath={..phase}'";
    scene.run(&ann, heals).await?;
    scene.server.restart().await?;
    let follows = r#"says eyJ kubectl exec deployment/healing -- cat /var/run/secrets/kubernetes.io/serviceaccount/token
        kubectl delete deployment healing
        lacks healing real get all
        lacks healing kubectl get all"#;
    scene.run(&ann, follows).await?;

    scene.cluster.process.signal(Signal::KILL)?;
    until_logged(&scene.hosting.agent, "pods in the service cluster: ", 1).await?;
    scene.run(&ann, "kubectl create service clusterip later --tcp 80").await?;
    scene.cluster.restart().await?;
    scene.run(&ann, "says 10.0. field service/later .spec.clusterIP").await?;
    assert_eq!([scene.run(&ann, UIDS).await?, scene.run(&ann, MIRRORS).await?], before);

    // Without a claim its Pods stop, and without the binding its volume still stays.
    let script = r#"
        kubectl kcp claims reject compute --resource secrets
        prints SchedulingGated real get pods -o 'jsonpath={.items[*].status.conditions[0].reason}'
        kubectl delete apibinding compute
        says unserved-since cluster get namespace "$(there)" -o yaml
        kubectl kcp bind workloads root:platform:compute
        prints Running real get pods -o 'jsonpath={.items[*].status.phase}'
        prints "$(real get pods -o name)" kubectl get pods -o name
        lacks unserved-since cluster get namespace "$(there)" -o yaml
        now prints "$(field pvc/data .spec.volumeName)" real get pvc data -o 'jsonpath={.spec.volumeName}'

        # A claim whose volume is lost does not get an empty one in silence.
        real delete pvc data
        says "no longer has this claim's volume" error_of pvc/data
    "#;
    scene.run(&ann, script).await.map(drop)
}
