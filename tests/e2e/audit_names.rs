//! Which object and which workspace an audit event names.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, Launch, MERGE_PATCH, Response, Server, eventually};
use warren_meta::Object;

use crate::sharing::flat::flat_url;
use crate::sharing::{accept, bind, claim, provider};
use crate::support::{Files, SECRETS, WIDGETS, warren, widget, workspace};

pub struct Audited {
    pub server: Server,
    log: String,
    _files: Files,
}

impl Audited {
    pub async fn start(launch: Launch, rules: Value) -> Result<Self> {
        let files = Files::new();
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules});
        let log = files.save("audit.log", "");
        let flags = [files.flag("audit-policy-file", policy), format!("--audit-log-path={log}")];
        Ok(Self { server: launch.flags(flags).start().await?, log, _files: files })
    }

    pub async fn event_of(&self, answer: &Response) -> Result<Value> {
        let id = answer.headers["audit-id"].to_str()?;
        eventually("the event", async || {
            let log = fs::read_to_string(&self.log)?;
            Ok(serde_json::from_str(log.lines().find(|line| line.contains(id)).unwrap_or_default())?)
        })
        .await
    }
}

/// What a server records for the same requests, with the values that differ between servers as `set`.
async fn object_refs(audited: &Audited, client: &Client) -> Result<Vec<Value>> {
    let (login, secret) = (format!("{SECRETS}/login"), json!({"metadata": {"name": "login"}}));
    eventually("the namespace", async || client.get("/api/v1/namespaces/default").await?.ok()).await?;
    let answers = [
        client.post(SECRETS, &secret).await?,
        client.post(SECRETS, &secret).await?.expect(409)?,
        client.post(SECRETS, &json!({"metadata": {"generateName": "login-"}})).await?,
        client.put(&login, &client.get(&login).await?.ok()?).await?,
        client.patch(&login, MERGE_PATCH, &json!({"metadata": {"labels": {"a": "b"}}})).await?,
        client.get(&format!("{SECRETS}?fieldSelector=metadata.name%3Dlogin")).await?,
        client.delete(&login).await?,
        client.post("/api/v1/namespaces", &json!({"metadata": {"name": "app"}})).await?,
        client.get("/api/v1/namespaces/app").await?,
    ];
    let mut references = Vec::new();
    for answer in &answers {
        let mut reference = audited.event_of(answer).await?["objectRef"].take();
        for field in ["uid", "resourceVersion"] {
            if let Some(value) = reference.get_mut(field) {
                *value = "set".into();
            }
        }
        references.push(reference);
    }
    Ok(references)
}

#[tokio::test]
async fn an_event_names_its_object_as_kube_apiserver_does() -> Result<()> {
    let rules = json!([{"level": "Metadata"}]);
    let (ours, theirs) =
        tokio::try_join!(Audited::start(warren(), rules.clone()), Audited::start(Launch::kube_apiserver(), rules))?;
    let recorded = object_refs(&ours, &ours.server.admin()).await?;
    assert_eq!(recorded[0]["name"], "login");
    assert_eq!(recorded, object_refs(&theirs, &theirs.server.admin()).await?);
    Ok(())
}

#[tokio::test]
async fn the_flat_view_and_a_backup_are_recorded_under_the_real_names() -> Result<()> {
    let rules = json!([
        {"level": "Request", "namespaces": ["default"], "resources": [{"group": "example.com"}]},
        {"level": "RequestResponse"},
    ]);
    let audited = Audited::start(warren().user("operator", &[]), rules).await?;
    let root = audited.server.admin();
    let (provider, base) = provider(&root, "provider").await?;
    let claims = json!([{"group": "rbac.authorization.k8s.io", "resource": "clusterroles", "verbs": ["*"]}]);
    claim(&provider, claims.clone()).await?;
    let tenant = workspace(&root, "tenant").await?;
    let cluster = bind(&tenant, "provider").await?;
    accept(&tenant, claims).await?;
    let flat = audited.server.user("operator")?.at(&flat_url(&base));
    let (roles, role) = ("/apis/rbac.authorization.k8s.io/v1/clusterroles", format!("{cluster}-reader"));
    let widgets = WIDGETS.replace("default", &format!("{cluster}-default"));

    for (answer, expected) in [
        (flat.post(&widgets, &widget("first", 1)).await?, ["Request", "widgets", "default", "first"]),
        (
            flat.post(roles, &json!({"metadata": {"name": role}})).await?,
            ["RequestResponse", "clusterroles", "", "reader"],
        ),
        (flat.get(&format!("{roles}/{role}")).await?, ["RequestResponse", "clusterroles", "", "reader"]),
        (tenant.get("/archive").await?, ["RequestResponse", "archives", "", "root:tenant"]),
    ] {
        assert!(answer.status < 300, "{}", answer.text());
        let event = audited.event_of(&answer).await?;
        let [resource, namespace, name] =
            ["resource", "namespace", "name"].map(|field| event["objectRef"][field].text());
        assert_eq!([event["level"].text(), resource, namespace, name], expected);
        assert_eq!(event["annotations"]["kcp.io/path"], "root:tenant");
        assert!(resource != "archives" || event["responseObject"].is_null());
    }
    Ok(())
}
