//! What a tenant cannot do to the cluster or to its neighbours.

use anyhow::Result;

use super::Scene;

const INGRESS: &str = "kubectl create ingress shop --rule 'shop.example.com/=web:80'";

const REFUSALS: &str = r#"
    says "spec.type: the provider does not allow node-ports" eval 'kubectl create service nodeport open --tcp 80; error_of service/open'
    says "does not allow node-ports" kubectl events --for service/open
    kubectl patch service open -p '{"spec": {"type": "ClusterIP"}}'
    prints "" error_of service/open
    says 10.0. field service/open .spec.clusterIP

    kubectl run placed --image=a --overrides '{"spec": {"nodeName": "stand-in"}}'
    says "spec.nodeName: the provider does not allow node-choice" error_of pod/placed
    kubectl run privileged --image=a --overrides '{"spec": {"hostPID": true}}'
    says 'violates PodSecurity "baseline' error_of pod/privileged
    kubectl create deployment networked --image=a --dry-run=client -o json |
      kubectl patch --local -f - -o json -p '{"spec": {"template": {"spec": {"hostNetwork": true}}}}' | kubectl create -f -
    says 'violates PodSecurity' field deployment/networked .status.conditions
    says 'violates PodSecurity "baseline' kubectl events
    kubectl delete deployment/networked pod/placed pod/privileged

    apply '
      apiVersion: v1
      kind: Secret
      metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}
      type: kubernetes.io/service-account-token'
    kubectl run thief --image=a --overrides '{"spec": {"volumes": [{"name": "v", "secret": {"secretName": "token"}}]}}'
    says "never copied" kubectl events --for secret/token
    now prints "" real get secrets -o name
    now lacks '"serviceAccountToken"' real get pod thief -o json
    kubectl delete pod thief

    # What the provider has put into the namespace stays the provider's.
    real create service clusterip providers --tcp 81
    kubectl create service clusterip providers --tcp 82
    says "the name is in use" error_of service/providers
    kubectl delete service providers
    says "the host shop.example.com is in use outside this workspace" error_of ingress/shop
    now prints 81 real get service providers -o 'jsonpath={.spec.ports[0].port}'
"#;

const POLICIES: &str = r#"
    kubectl run web --image=a --labels app=web
    kubectl wait --for condition=Ready pod/web --timeout 100s
    now prints '{"podSelector":{},"policyTypes":["Ingress","Egress"]}' real get networkpolicy warren-deny -o 'jsonpath={.spec}'
    apply '
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: all}
      spec: {podSelector: {matchLabels: {app: web}}, ingress: [{}]}'
    prints "$WORKSPACE" real get networkpolicy all -o 'jsonpath={..matchLabels.workloads\.warren\.io/workspace}'
    prints pod/web real get pods -l workloads.warren.io/restricted-ingress -o name
    kubectl delete networkpolicy all
    prints "" real get pods -l workloads.warren.io/restricted-ingress -o name
    real delete networkpolicy warren-deny
    says warren-deny real get networkpolicies -o name
"#;

const QUOTAS: &str = r#"
    # With the Pod of the default namespace, the provider's quota leaves room for two.
    kubectl create namespace more
    kubectl --namespace more create deployment many --image=a --replicas 5
    says "exceeded quota: warren-workspace" kubectl --namespace more events
    prints 2 kubectl --namespace more get deployment many -o 'jsonpath={.status.availableReplicas}'
    kubectl delete namespace more
    prints "" there more

    # The workspace's own quota keeps a Pod that the cluster has made from starting.
    kubectl create quota own --hard pods=1
    prints 1 field quota/own .status.used.pods
    kubectl create deployment over --image=a
    says "exceeded quota: own" kubectl events
    now says SchedulingGated real get pods -l app=over
    kubectl delete quota own
    kubectl rollout status deployment/over --timeout 100s
"#;

const BYTES: &str = r#"
    head -c 600000 /dev/zero | tr '\0' a >large
    kubectl create configmap large --from-file large
    kubectl run reader --image=a --overrides '{"spec": {"volumes": [{"name": "v", "configMap": {"name": "large"}}]}}'
    says configmap/large real get configmaps -o name
    kubectl create service clusterip late --tcp 80
    says "more than its 500000 bytes" error_of service/late
    kubectl delete pod reader
    says 10.0. field service/late .spec.clusterIP
"#;

#[tokio::test]
async fn a_tenant_is_told_what_is_refused_and_stays_within_its_namespaces_and_quota() -> Result<()> {
    let mut scene = Scene::new(&["--workspace-quota=pods=3", "--max-bytes-per-workspace=500k"]).await?;
    let (ann, bob) = (scene.tenant("ann").await?, scene.tenant("bob").await?);
    scene.run(&bob, &format!("{INGRESS}\nsays shop.example.com real get ingresses")).await?;
    scene.run(&ann, &format!("{INGRESS}\n{REFUSALS}")).await?;
    scene.run(&bob, "kubectl delete ingress shop").await?;
    for script in [POLICIES, QUOTAS, "says shop.example.com real get ingresses"] {
        scene.run(&ann, script).await?;
    }

    scene.run(&bob, &format!("{INGRESS}\nsays 'is in use' error_of ingress/shop")).await?;
    scene.hosting.agent.command.arg("--allow=shared-hosts,node-ports");
    scene.hosting.agent.restart()?;
    let allowed = r#"says shop.example.com real get ingresses
        kubectl create service nodeport open --tcp 80
        says nodePort field service/open .spec.ports
        prints "$(field service/open ..nodePort)" real get service open -o 'jsonpath={..nodePort}'"#;
    scene.run(&bob, allowed).await?;
    scene.run(&bob, BYTES).await?;

    // The provider decides who may run anything.
    let stranger = crate::support::workspace(&scene.server.admin(), "eve").await?;
    let kubeconfig = scene.kubeconfig(&crate::support::hand_over(&scene.server, &stranger, "eve").await?, "eve")?;
    let refused = format!(
        "KUBECONFIG={kubeconfig} now says 'no permission to bind' kubectl kcp bind workloads root:platform:compute"
    );
    scene.run(&ann, &refused).await.map(drop)
}
