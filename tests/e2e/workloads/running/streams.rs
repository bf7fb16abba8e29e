//! Logs, exec, cp and port-forward, by each way to a workspace, and what a Pod can do with its token.

use std::fs;
use std::path::Path;

use anyhow::Result;
use futures_util::future::try_join;
use serde_json::{Value, json};
use warren_harness::{Etcd, Hosting, LocalCluster, free_port};
use warren_meta::Object;

use super::{Scene, Tenant, run_as, start_cluster, with_tenants};
use crate::support::*;

const START: &str = r#"
    kubectl run web --image=web
    kubectl wait --for condition=Ready pod/web --timeout 100s
"#;

/// kubectl uses WebSockets, unless it is told to use SPDY.
fn every_stream() -> Result<String> {
    let (port, other_port) = (free_port()?, free_port()?);
    Ok(format!(
        r#"trap 'kill $(jobs -p)' EXIT
        now says "started web of web from web" kubectl logs web
        kubectl logs -f web >followed &
        says started cat followed
        kubectl exec web -- log a later line
        says "a later line" cat followed
        head -c 3000000 /dev/urandom >sent
        for websockets in true:{port} false:{other_port}; do
          export KUBECTL_REMOTE_COMMAND_WEBSOCKETS=${{websockets%:*}} KUBECTL_PORT_FORWARD_WEBSOCKETS=${{websockets%:*}}
          now prints typed eval 'echo typed | kubectl exec -i web -- cat'
          now says "exit code 1" kubectl exec web -- false
          kubectl cp sent web:/copied
          kubectl cp web:/copied received
          cmp sent received
          rm received
          kubectl port-forward --address 127.0.0.1 pod/web "${{websockets#*:}}:8080" >/dev/null &
          says "web port 8080" curl --silent --noproxy '*' "http://127.0.0.1:${{websockets#*:}}"
        done
        # More at once than there are tunnels waiting.
        now prints 12 eval 'seq 12 | xargs -P 12 -n 1 kubectl exec web -- echo | wc -l'"#
    ))
}

const POLICY: &str = r#"
    apply '
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: no-env}
      spec:
        matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CONNECT], resources: [pods/exec]}]}
        validations: [{expression: "object.command[0] != \"env\"", message: the environment is private}]'
    apply '
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicyBinding
      metadata: {name: no-env}
      spec: {policyName: no-env, validationActions: [Deny]}'
    now says "the environment is private" kubectl exec web -- env
    now prints fine kubectl exec web -- echo fine
"#;

const OPERATOR: &str = r#"
    kubectl apply -f config/examples/widgets-crd.yaml
    established crd/widgets.example.com
    kubectl create namespace operated
    kubectl config set-context --current --namespace operated
    kubectl create serviceaccount operator
    kubectl create role operator --verb '*' --resource widgets,configmaps
    kubectl create rolebinding operator --role operator --serviceaccount operated:operator
    kubectl create deployment operator --image=stand-in/operator --dry-run=client -o json |
      kubectl set serviceaccount --local -f - -o json operator | kubectl create -f -
    apply '{apiVersion: example.com/v1, kind: Widget, metadata: {name: first}, spec: {size: 3}}'
    prints 3 field configmap/first-report .data.size

    token() { kubectl exec deployment/operator -- cat /var/run/secrets/kubernetes.io/serviceaccount/token; }
    first=$(token)
    # A change that is refused does not keep the token from being renewed.
    kubectl annotate pods --all cni.projectcalico.org/ipAddrs=chosen
    says "does not allow this annotation" error_of "$(kubectl get pods -o name)"
    cluster --namespace "$(there operated)" annotate pods --all --overwrite workloads.warren.io/renew-tokens-at=1
    lacks "$first" token
    second=$(token)
    pod=$(kubectl get pods -o 'jsonpath={.items[0].metadata.name}')
    kubectl config set-credentials pod --token "$second"
    now says "[$pod]" kubectl --user pod auth whoami
    kubectl delete pod "$pod"
    now says Unauthorized kubectl --user pod auth whoami
"#;

#[tokio::test]
async fn streams_are_authorized_admitted_and_audited_and_an_operator_reaches_its_workspace() -> Result<()> {
    let files = Files::new();
    let log = files.0.path().join("audit.log");
    let rules = json!([{"level": "Metadata", "resources": [{"group": "", "resources": ["pods/exec", "pods/log"]}]}]);
    let policy =
        files.flag("audit-policy-file", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}));
    let launch = with_tenants(warren()).flags([policy, format!("--audit-log-path={}", log.display())]);
    let mut scene = Scene::on(launch.start().await?, &[]).await?;
    let (ann, bob) = (scene.tenant("ann").await?, scene.tenant("bob").await?);
    try_join(scene.run(&ann, &[START, &every_stream()?, POLICY].concat()), scene.run(&bob, OPERATOR)).await?;

    // Whoever may read everything may read logs, and may run nothing.
    let_in(&ann.client, "eve").await?;
    grant(&ann.client, "eve", json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]})).await?;
    let script = format!(
        r#"export KUBECONFIG={}
        now says started kubectl logs web
        now says 'cannot create resource "pods/exec"' kubectl exec web -- echo stolen"#,
        scene.kubeconfig(&ann.client, "eve")?
    );
    scene.run(&ann, &script).await?;
    let events: Vec<Value> = fs::read_to_string(&log)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    for (user, words, code) in [("ann", "command=fine", 101), ("eve", "/log", 200), ("eve", "command=stolen", 403)] {
        let is_it = |event: &Value| {
            event["user"]["username"] == user
                && event["requestURI"].text().contains(words)
                && event["responseStatus"]["code"] == code
                && event["annotations"]["kcp.io/path"] == "root:ann"
        };
        assert!(events.iter().any(is_it), "{user} {words} {code}");
    }

    scene.hosting.agent.kill();
    scene.run(&ann, "now says 'is not connected' kubectl logs web").await.map(drop)
}

#[tokio::test]
async fn streams_pass_through_a_replica_that_the_agent_is_not_connected_to() -> Result<()> {
    let (etcd, files) = (Etcd::start().await?, Files::new());
    let key = files.flag("service-account-private-key-file", rcgen::KeyPair::generate()?.serialize_pem());
    let replica = || with_tenants(warren()).flags([&key, &format!("--etcd-servers={}", etcd.url())]);
    let scene = Scene::on(replica().start().await?, &[]).await?;
    let ann = scene.tenant("ann").await?;
    scene.run(&ann, START).await?;

    // It has a certificate of its own, and leaves the shard's URLs as they are.
    let urls = format!("--shard-base-url={}", scene.server.admin().at("").url());
    let mut other = warren().flags([&key, &format!("--etcd-servers={}", etcd.url())]).user("ann", &[]);
    other = other.flags([urls.replace("base", "virtual-workspace"), urls.replace("base", "external")]);
    let other = other.start().await?;
    let client = other.user("ann")?.workspace("root:ann");
    let kubeconfig = files.save("other.kubeconfig", other.kubeconfig_for(&client.url(), other.token("ann")?)?);
    scene.run(&Tenant { client, kubeconfig, cluster: ann.cluster }, &every_stream()?).await?;

    let provider = cluster_name(&scene.hosting.provider).await?;
    let master = master(&scene.server).await?.at("");
    master.get(&format!("/services/tunnels/{provider}/compute")).await?.expect(401).map(drop)
}

#[tokio::test]
async fn streams_and_pods_tokens_pass_through_the_front_proxy_to_another_shard() -> Result<()> {
    let (site, cluster) = try_join(LocalCluster::start(Path::new(WARREN)), start_cluster()).await?;
    let on_shard = async |name: &str, shard: &str| {
        let location = json!({"location": {"selector": {"matchLabels": {"name": shard}}}});
        site.admin.post(WORKSPACES, &tenancy("Workspace", name, location)).await?.ok()?;
        until_ready(&site.admin, name).await?;
        let client = site.admin.workspace(&format!("root:{name}"));
        until(&client, LOGICAL_CLUSTER, |_| true).await.map(|_| client)
    };
    let provider = on_shard("platform", "root").await?;
    let hosting = Hosting::start(Path::new(WARREN), &site.kubeconfig(), provider, &cluster, &[]).await?;
    let client = on_shard("shop", "second").await?;
    let files = Files::new();
    let kubeconfig = files.save("kubeconfig", fs::read_to_string(site.kubeconfig())?);
    let tenant = Tenant { cluster: cluster_name(&client).await?, client, kubeconfig };
    let bind = "kubectl ws :root:shop\nsays 'now runs' kubectl kcp bind workloads root:platform:compute\n";
    for script in [&[bind, START, &every_stream()?].concat(), OPERATOR] {
        run_as(&tenant, &cluster, script).await.map_err(|error| error.context(hosting.agent.log_tail()))?;
    }
    Ok(())
}
