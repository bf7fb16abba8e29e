//! With kube-apiserver and its controllers as the service cluster, and the command line and rights of the chart.

use std::process::Command;

use warren_harness::{Launch, free_port};

use super::*;

const VALUES: &str = "
apiExportEndpointSliceName: services
kcpKubeconfig: kcp
rules:
  - apiGroups: ['', apps, batch, example.com]
    resources: [pods, services, secrets, deployments, jobs, widgets]
    verbs: [get, list, watch, create, update, delete]
";

const TENANT: &str = r#"
    kubectl ws :root:tenant
    there() { kubectl --kubeconfig "$SERVICE" -n "$NAMESPACE" "$@"; }
    eventually() { until "$@" > /dev/null 2>&1; do sleep 0.1; done; }
    copy() { there get "$1" -l syncagent.kcp.io/agent-name -o name | grep .; }
    wait_for() { kubectl wait --timeout 100s "$1" --for "jsonpath=$2"; }
    apply() { kubectl "$@" --dry-run=client -o yaml | kubectl apply -f -; }
    apply create deployment web --image web --replicas 2
    apply create job once --image once
    apply run single --image one
    apply create service clusterip web --tcp 80
    kubectl create -f config/examples/widget.yaml

    wait_for deployment/web '{.status.replicas}=2'
    kubectl scale deployment web --replicas 3
    wait_for deployment/web '{.status.replicas}=3'
    wait_for job/once '{.status.active}=1'
    wait_for pod/single '{.status.phase}=Pending'
    there patch "$(copy pods)" --subresource status --type merge -p '{"status": {"phase": "Running", "hostIP": "10.0.0.1", "hostIPs": [{"ip": "10.0.0.1"}]}}'
    wait_for pod/single '{.status.hostIPs[0].ip}=10.0.0.1'
    kubectl label pod single colour=red
    there wait --timeout 100s "$(copy pods)" --for 'jsonpath={.metadata.labels.colour}=red'
    eventually copy services
    there patch "$(copy services)" --subresource status --type merge -p '{"status": {"conditions": [{"type": "Up", "status": "True", "reason": "Up", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}}'
    kubectl wait --timeout 100s service/web --for condition=Up
    kubectl get deployments
    kubectl get pods

    kubectl patch pod single -p '{"spec": {"hostname": "immutable"}}'
    wait_for pod/single '{.metadata.annotations.syncagent\.warren\.io/error}'
    kubectl get pod single -o yaml | grep -o 'pod updates may not change'

    eventually copy widgets
    there create secret generic "$(basename "$(copy widgets)")-login" --from-literal password=sesame
    there patch "$(copy widgets)" --subresource status --type merge -p '{"status": {"phase": "Ready"}}'
    wait_for widget/first '{.status.phase}=Ready'
    eventually kubectl get secret first-login
    kubectl get secret first-login -o 'jsonpath={.data.password}' | base64 -d; echo

    kubectl delete deployments,jobs,pods,services,widgets --all
    none() { test -z "$("$@" -o name)"; }
    eventually none there get deployments,replicasets,jobs,pods,services,widgets
    none kubectl get secrets
    echo all gone
"#;

#[tokio::test]
async fn workloads_and_custom_resources_run_there_and_report_here() -> Result<()> {
    let cluster = Launch::kube_apiserver().workload_controllers().start().await?;
    let (server, service) = (warren().user("sync-agent", &[]).start().await?, cluster.admin());
    let (chart, files) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/warren-sync-agent"), Files::new());
    let install = format!(
        "export KUBECONFIG=.kcp/admin.kubeconfig
         kubectl create namespace agent
         kubectl label namespace agent pod-security.kubernetes.io/warn=restricted
         helm lint --strict {chart} --values {values}
         helm install agent {chart} --namespace agent --values {values}
         kubectl create -f config/examples/widgets-crd.yaml
         established crd --all
         kubectl create -f config/examples/published-widgets.yaml
         kubectl create token agent -n agent",
        values = files.save("values.yaml", VALUES),
    );
    let installed = shell(cluster.root_directory(), &install).await?;
    assert!(!installed.contains("PodSecurity"), "{installed}");
    for (group, kind) in [("", "Pod"), ("", "Service"), ("apps", "Deployment"), ("batch", "Job")] {
        let spec = json!({"resource": {"apiGroup": group, "kind": kind}}).to_string();
        service.post(PUBLISHED_RESOURCES, &publication(&kind.to_lowercase(), &spec)).await?.ok()?;
    }
    let kubeconfig = cluster.kubeconfig_for(&service.url(), installed.lines().last().unwrap())?;
    let publishing = Publishing::new(&server, workspace(&server.admin(), "provider").await?, &kubeconfig).await?;
    let deployment = service.get("/apis/apps/v1/namespaces/agent/deployments/agent").await?.ok()?;
    let mut command = Command::new(WARREN);
    command.arg("sync-agent").env("KUBECONFIG", publishing.path("service"));
    for flag in deployment["spec"]["template"]["spec"]["containers"][0]["args"].texts() {
        let local = flag.replace("/etc/kcp/kubeconfig", &publishing.path("kcp").to_string_lossy());
        command.arg(match local.split_once("=:") {
            Some((name, _)) => format!("{name}=127.0.0.1:{}", free_port()?),
            None => local,
        });
    }
    let agent = Process::start(command, publishing.path("agent.log"))?;

    let tenant = workspace(&server.admin(), "tenant").await?;
    let serve = async {
        publishing.bind(&tenant, 5).await?;
        let namespace = cluster_name(&tenant).await?;
        let script = format!("SERVICE={} NAMESPACE={namespace}\n{TENANT}", cluster.kubeconfig().display());
        expect_on(
            &server,
            &script,
            &["NAME READY", "web", "NAME", "single Running", "pod updates may not change", "sesame", "all gone"],
        )
        .await
    };
    serve.await.map(drop).map_err(|error| error.context(agent.log_tail()))
}
