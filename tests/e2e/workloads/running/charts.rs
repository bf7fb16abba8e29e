//! Helm's whole life cycle, and the guide.

use anyhow::Result;
use futures_util::future::try_join;

use super::{Scene, start_cluster};
use crate::support::*;

const GUIDE: &str = include_str!("../../../../docs/running-workloads.md");

/// It adds a hook, a ConfigMap and a Secret to what `helm create` writes.
const CHART: &str = r#"
    helm create demo
    cat >demo/templates/more.yaml <<'END'
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {owner: "{{ .Values.owner }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: unused}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}}
END
    cat >values.yaml <<'END'
volumes: [{name: settings, configMap: {name: settings}}]
volumeMounts: [{name: settings, mountPath: /etc/demo}]
END
"#;

const LIFE_CYCLE: &str = r#"
    helm install web ./demo -f values.yaml --set "owner=$WORKSPACE,image.tag=one" --wait --timeout 100s
    now prints "$WORKSPACE" kubectl exec deployment/web-demo -- cat /etc/demo/owner
    says "from nginx:one" kubectl logs deployment/web-demo
    helm test web --timeout 100s --logs

    helm upgrade web ./demo -f values.yaml --set "owner=new,image.tag=two" --wait --timeout 100s
    says "from nginx:two" kubectl logs deployment/web-demo
    says new kubectl exec deployment/web-demo -- cat /etc/demo/owner
    helm rollback web 1 --wait --timeout 100s
    prints "$WORKSPACE" kubectl exec deployment/web-demo -- cat /etc/demo/owner
    prints nginx:one kubectl get pods -l pod-template-hash -o 'jsonpath={.items[*].spec.containers[0].image}'

    # Objects keep their names, and only what a workload refers to is there.
    prints "$(field service/web-demo .spec.clusterIP)" real get service web-demo -o 'jsonpath={.spec.clusterIP}'
    now prints "" real get secrets -o name
    now prints "$(real get pods -o name)" kubectl get pods -o name
    now lacks "$(there)" kubectl get all,events -o yaml
"#;

const UNINSTALL: &str = r#"
    helm uninstall web --wait --timeout 100s
    kubectl delete pod web-demo-test-connection
    prints "" kubectl get all -o name
    prints "" real get all -o name
    prints configmap/kube-root-ca.crt real get configmaps -o name
    prints serviceaccount/default real get serviceaccounts -o name
"#;

#[tokio::test]
async fn two_tenants_take_the_same_release_through_its_life_and_nothing_is_left() -> Result<()> {
    let scene = Scene::new(&["--keep-unbound-pods=0s"]).await?;
    let (ann, bob) = (scene.tenant("ann").await?, scene.tenant("bob").await?);
    let life = [CHART, LIFE_CYCLE].concat();
    try_join(scene.run(&ann, &life), scene.run(&bob, &life)).await?;

    // Neither a user nor a Pod's token gets into the other's workspace, or into the cluster.
    let foreign = format!(
        r#"token=$(kubectl exec deployment/web-demo -- cat /var/run/secrets/kubernetes.io/serviceaccount/token)
        now says "system:serviceaccount:default:web-demo" kubectl --token "$token" auth whoami
        now says Forbidden kubectl --server {url} get pods web
        now says Forbidden kubectl --server {url} logs deployment/web-demo
        now says Forbidden kubectl --server {url} --token "$token" get secrets web
        now says Unauthorized cluster --token "$token" auth whoami"#,
        url = bob.client.url()
    );
    scene.run(&ann, &foreign).await?;

    scene.run(&ann, UNINSTALL).await?;
    scene.run(&bob, r#"now prints "$WORKSPACE" kubectl exec deployment/web-demo -- cat /etc/demo/owner"#).await?;
    scene.run(&bob, UNINSTALL).await?;
    scene.run(&ann, "kubectl delete apibinding compute").await?;
    scene.server.admin().delete(&format!("{WORKSPACES}/bob")).await?.ok()?;
    scene.run(&ann, r#"prints "" cluster get namespaces -l workloads.warren.io/owner -o name"#).await.map(drop)
}

#[tokio::test]
async fn the_guide_leads_from_an_empty_cluster_to_a_pods_log() -> Result<()> {
    let (server, cluster) = try_join(warren().start(), start_cluster()).await?;
    let blocks = GUIDE.split("```bash\n").skip(1).filter_map(|block| block.split_once("```"));
    let script = format!(
        "cp {} cluster.kubeconfig\ntrap 'kill $(jobs -p)' EXIT\n{}",
        cluster.kubeconfig().display(),
        String::from_iter(blocks.map(|(block, _)| block))
    );
    let expected =
        ["root:platform:compute now runs this workspace's workloads.", "STATUS: deployed", "started web of web-"];
    expect_on(&server, &script, &expected).await.map(drop)
}
