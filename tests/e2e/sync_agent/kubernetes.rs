//! With kube-apiserver and its controllers as the service cluster, and the command line and rights of the chart.

use std::process::Command;

use warren_apis::workloads;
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
    kubectl create deployment web --image web --replicas 2
    kubectl create job once --image once
    kubectl run single --image one
    kubectl create service clusterip web --tcp 80
    kubectl create -f config/examples/widget.yaml
    (kubectl create deployment wrong --image web --replicas -1 2>&1 || true) | grep 'is invalid: spec.replicas'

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

    kubectl set image pod/single single=two
    there wait --timeout 100s "$(copy pods)" --for 'jsonpath={.spec.containers[0].image}=two'
    kubectl run intruder --image one --privileged
    wait_for pod/intruder '{.metadata.annotations.syncagent\.warren\.io/error}'
    kubectl get pod intruder -o yaml | grep -o 'violates PodSecurity'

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
    let cluster = Launch::kube_apiserver().flags(["--allow-privileged"]).workload_controllers().start().await?;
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
            &["NAME READY", "web", "NAME", "single 0/1 Running", "violates PodSecurity", "sesame", "all gone"],
        )
        .await
    };
    serve.await.map(drop).map_err(|error| error.context(agent.log_tail()))
}

const EXPORT: &str = "/apis/apis.kcp.io/v1alpha2/apiexports/services";
const PODS: &str = "/api/v1/namespaces/default/pods";
const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";

/// Publishes Pods, Jobs, Deployments and autoscalers, whose copies keep their names. Returns the export that has them.
async fn publish_workloads() -> Result<(Scene, Value)> {
    let cluster = Launch::kube_apiserver().user("agent", &["system:masters"]).workload_controllers().start().await?;
    let (service, token) = (cluster.admin(), cluster.token("agent")?.to_owned());
    let scene = Scene::on(cluster, service, &token, "{}").await?;
    for (group, kind) in
        [("", "Pod"), ("batch", "Job"), ("apps", "Deployment"), ("autoscaling", "HorizontalPodAutoscaler")]
    {
        let naming = json!({"namespace": "default", "name": "$remoteName"});
        let spec = json!({"resource": {"apiGroup": group, "kind": kind}, "naming": naming}).to_string();
        scene.service.post(PUBLISHED_RESOURCES, &publication(&kind.to_lowercase(), &spec)).await?.ok()?;
    }
    let export =
        until(&scene.publishing.provider, EXPORT, |export| export["spec"]["resources"].items().len() == 5).await?;
    Ok((scene, export))
}

fn job(name: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "once", "image": "once"}]});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"spec": pod}}})
}

/// Labels an original, and returns its copy once that has the label.
async fn label_and_follow(scene: &Scene, tenant: &Client, path: &str) -> Result<Value> {
    merge(tenant, path, "metadata: {labels: {colour: red}}").await?;
    let copy = until(&scene.service, path, |copy| copy.label("colour") == Some("red")).await;
    copy.map_err(|error| error.context(scene.agent.log_tail()))
}

#[tokio::test]
async fn what_one_side_derives_does_not_make_the_other_refuse() -> Result<()> {
    let (scene, _) = publish_workloads().await?;
    let tenant = workspace(&scene.server.admin(), "tenant").await?;
    scene.publishing.bind(&tenant, 5).await?;
    let range = yaml("{metadata: {name: a}, spec: {limits: [{type: Container, defaultRequest: {cpu: 10m}}]}}");
    scene.service.post("/api/v1/namespaces/default/limitranges", &range).await?.ok()?;

    let pod = yaml(
        "{metadata: {name: spread, labels: {app: a}}, spec: {containers: [{name: a, image: a}], topologySpreadConstraints: [
           {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}]}}",
    );
    let (path, made) = (format!("{PODS}/spread"), tenant.post(PODS, &pod).await?.ok()?);
    let copy = label_and_follow(&scene, &tenant, &path).await?;
    assert_eq!(copy["spec"]["topologySpreadConstraints"], made["spec"]["topologySpreadConstraints"]);
    assert_ne!(copy["status"]["qosClass"], made["status"]["qosClass"]);
    merge(&scene.service, &format!("{path}/status"), "status: {phase: Running}").await?;
    until(&tenant, &path, |pod| pod["status"]["phase"] == "Running").await?;

    // The Job has had failures that its copy knows nothing of, as if that had been made again.
    let (path, mut suspended) = (format!("{JOBS}/once"), job("once"));
    suspended["spec"]["suspend"] = true.into();
    let made = tenant.post(JOBS, &suspended).await?.ok()?;
    assert_eq!(label_and_follow(&scene, &tenant, &path).await?["spec"]["selector"], made["spec"]["selector"]);
    merge(&tenant, &format!("{path}/status"), "status: {failed: 2}").await?;
    merge(&tenant, &path, "spec: {suspend: false}").await?;
    until(&tenant, &path, |job| job["status"]["active"] == 1 && job["status"]["failed"] == 2).await?;
    let of_job = format!("{PODS}?labelSelector=job-name=once");
    let pods = until(&scene.service, &of_job, |pods| pods["items"][0].is_object()).await?;
    let pod = format!("{PODS}/{}/status", pods["items"][0].name());
    merge(&scene.service, &pod, "status: {phase: Succeeded}").await?;
    until(&tenant, &path, |job| condition(job, "Complete")["status"] == "True").await?;

    let scaler = yaml(
        "{metadata: {name: a}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2,
          targetCPUUtilizationPercentage: 30}}",
    );
    tenant.post("/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers", &scaler).await?.ok()?;
    let path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/a";
    let copy = label_and_follow(&scene, &tenant, path).await?;
    assert_eq!(copy["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"], 30);
    Ok(())
}

#[tokio::test]
async fn a_publication_moves_to_a_marked_schema_with_the_objects_that_it_has() -> Result<()> {
    const SCHEMAS: &str = "/apis/apis.kcp.io/v1alpha1/apiresourceschemas";
    let (mut scene, mut export) = publish_workloads().await?;
    let (provider, marked) = (scene.publishing.provider.clone(), export["spec"]["resources"].clone());
    // An earlier release made the same schemas without the mark. An agent that makes none keeps to those.
    scene.agent.kill();
    for resource in export["spec"]["resources"].as_array_mut().unwrap() {
        let mut schema = provider.get(&format!("{SCHEMAS}/{}", resource["schema"].text())).await?.ok()?;
        assert_eq!(workloads::is_marked(&schema), resource["name"] != "widgets");
        if workloads::is_marked(&schema) {
            resource["schema"] = format!("old{}", schema.name()).into();
            schema.set_metadata(json!({"name": resource["schema"]}));
            provider.post(SCHEMAS, &schema).await?.ok()?;
        }
    }
    merge(&provider, EXPORT, &json!({"spec": {"resources": export["spec"]["resources"]}}).to_string()).await?;
    let (earlier, _) = scene.publishing.start(Path::new(WARREN), &["--disabled-controllers=apiresourceschema"])?;
    let tenant = workspace(&scene.server.admin(), "tenant").await?;
    scene.publishing.bind(&tenant, 5).await?;
    let pod = yaml("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}");
    let wrong = yaml(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {}}}",
    );
    for (all, object) in [(PODS, &pod), (JOBS, &job("a")), (DEPLOYMENTS, &wrong)] {
        assert_eq!(tenant.post(all, object).await?.ok()?["spec"], object["spec"]);
    }
    let [pod, job, deployment] = [PODS, JOBS, DEPLOYMENTS].map(|all| format!("{all}/a"));
    until(&tenant, &pod, |pod| pod["status"]["phase"] == "Pending").await?;
    until(&tenant, &job, |job| job["status"]["active"] == 1).await?;
    until_told(&tenant, &deployment, "is invalid").await?;
    let copies = [scene.service.get(&pod).await?.ok()?, scene.service.get(&job).await?.ok()?];

    drop(earlier);
    scene.agent.restart()?;
    let has_moved = |export: &Value| marked.items().iter().all(|one| export["spec"]["resources"].items().contains(one));
    until(&provider, EXPORT, has_moved).await?;
    until(&tenant, &pod, |pod| pod["spec"]["dnsPolicy"] == "ClusterFirst").await?;
    until(&tenant, &job, |job| job["spec"]["backoffLimit"] == 6).await?;
    until(&tenant, &deployment, |deployment| deployment["spec"]["replicas"] == 1).await?;
    for (path, before) in [&pod, &job].into_iter().zip(copies) {
        let copy = label_and_follow(&scene, &tenant, path).await?;
        assert_eq!((copy.uid(), &copy["spec"]), (before.uid(), &before["spec"]));
    }
    merge(&scene.service, &format!("{pod}/status"), "status: {phase: Running}").await?;
    until(&tenant, &pod, |pod| pod["status"]["phase"] == "Running").await?;
    merge(&tenant, &job, "spec: {suspend: true}").await?;
    until(&tenant, &job, |job| condition(job, "Suspended")["status"] == "True").await?;

    // A fault that it has is tolerated, and a further one is not.
    tenant.patch(&deployment, MERGE_PATCH, &yaml("spec: {replicas: -1}")).await?.expect(422)?;
    for path in [&pod, &job, &deployment] {
        tenant.delete(&format!("{path}?propagationPolicy=Background")).await?.ok()?;
        until_gone(&tenant, path).await?;
    }
    Ok(())
}
