//! The order of the authorizers, the webhook, warrants, and the explanation of a decision.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{JSON, MERGE_PATCH, Method};
use warren_meta::Object;

use crate::support::hook::Hook;
use crate::support::{
    CONFIG_MAPS, LOGICAL_CLUSTER, cluster_of, config_map, grant, grant_all, let_in, master, names, warren, workspace,
};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

fn review(user: &str, extra: Value) -> Value {
    let asked = json!({"verb": "list", "resource": "configmaps", "namespace": "default"});
    json!({"spec": {"user": user, "groups": ["system:authenticated"], "extra": extra, "resourceAttributes": asked}})
}

#[tokio::test(flavor = "multi_thread")]
async fn the_webhook_is_asked_in_its_turn() -> Result<()> {
    let hook = Hook::start().await?;
    let config = hook.kubeconfig("authorize")?;
    let flag = format!("--authorization-webhook-config-file={}", config.path().display());
    for (order, admin_is_denied) in
        [("AlwaysAllowGroups,AlwaysAllowPaths,RBAC,Webhook", false), ("AlwaysAllowPaths,Webhook,RBAC", true)]
    {
        let server = warren().user("ann", &["dev"]).flags([&flag, "--authorization-order", order]).start().await?;
        let team = workspace(&server.admin(), "team").await?;
        let cluster = team.get(LOGICAL_CLUSTER).await?.ok()?;
        team.get(&format!("{CONFIG_MAPS}/denied")).await?.expect(if admin_is_denied { 403 } else { 404 })?;
        master(&server).await?.get(&format!("{CONFIG_MAPS}/denied")).await?.expect(404)?;

        let ann = server.user("ann")?.workspace("root:team");
        hook.take_requests();
        for (name, code) in [("allowed", 404), ("allowed", 404), ("denied", 403), ("other", 403)] {
            ann.get(&format!("{CONFIG_MAPS}/{name}")).await?.expect(code)?;
        }
        let asked = hook.take_requests();
        assert_eq!(asked.len(), 3, "the second answer is remembered");
        assert_eq!(asked[0]["spec"]["extra"]["authorization.kcp.io/cluster-name"], json!([cluster_of(&cluster)]));
        assert_eq!(asked[0]["spec"]["group"], json!(["dev", "system:authenticated"]));
        assert_eq!(asked[0]["spec"]["resourceAttributes"]["version"], "v1");

        ann.workspace("system:admin").get(&format!("{CONFIG_MAPS}/allowed")).await?.expect(403)?;
        ann.patch("/apis/apis.kcp.io/v1alpha2/apibindings/allowed/status", MERGE_PATCH, &json!({}))
            .await?
            .expect(403)?;
    }
    Ok(())
}

#[tokio::test]
async fn a_warrant_lends_rights_within_its_scope_and_a_tenant_cannot_write_one() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let cluster = team.get(LOGICAL_CLUSTER).await?.ok()?;
    let admin_in = |cluster: &str| {
        let scopes = json!({"authentication.kcp.io/scopes": [format!("cluster:{cluster}")]});
        json!({"user": "lender", "groups": ["system:kcp:admin"], "extra": scopes}).to_string()
    };
    let nested =
        json!({"user": "between", "extra": {"authorization.kcp.io/warrant": [admin_in(cluster_of(&cluster))]}});
    for (warrant, allowed) in [
        (admin_in(cluster_of(&cluster)), true),
        (nested.to_string(), true),
        (admin_in("root"), false),
        ("{".into(), false),
    ] {
        let answer =
            team.post(REVIEWS, &review("bob", json!({"authorization.kcp.io/warrant": [warrant]}))).await?.ok()?;
        assert_eq!(answer["status"]["allowed"], allowed, "{warrant}");
    }

    grant_all(&team, "ann").await?;
    let of_masters = json!({"user": "lender", "groups": ["system:masters"]}).to_string();
    for (caller, extra, value) in [
        (server.user("ann")?, "authorization.kcp.io%2fwarrant", admin_in("root")),
        (server.user("ann")?, "authentication.kcp.io%2fcluster-name", "root".into()),
        (server.admin(), "authorization.kcp.io%2fwarrant", of_masters),
    ] {
        let caller = caller.workspace("root:team");
        let request = caller
            .request(Method::GET, CONFIG_MAPS)
            .header("impersonate-user", "system:serviceaccount:default:default");
        let refusal = request.header(&format!("impersonate-extra-{extra}"), &value).send().await?.expect(403)?.text();
        assert!(refusal.contains("would gain rights outside"), "{refusal}");
    }
    Ok(())
}

#[tokio::test]
async fn an_explanation_names_what_decided_here_and_nothing_elsewhere() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let explained = |mut review: Value| {
        review.set_annotation("warren.io/explain", "true");
        review
    };
    let last_step = async |review: Value| {
        let answer = team.post(REVIEWS, &explained(review)).await?.ok()?;
        let steps: Value = serde_json::from_str(answer.annotation("warren.io/explanation").unwrap())?;
        let last = steps.items().last().unwrap();
        assert_eq!(last["passed"], answer["status"]["allowed"]);
        anyhow::Ok(format!("{}: {}", last["step"].text(), last["detail"].text()))
    };
    assert!(last_step(review("ann", json!({}))).await?.starts_with("workspace access: no rule lets the user access"));
    let_in(&team, "ann").await?;
    assert!(
        last_step(review("ann", json!({})))
            .await?
            .starts_with("roles: no rule lets the user list resource \"configmaps\"")
    );
    grant(&team, "ann", json!({"verbs": ["list"], "apiGroups": [""], "resources": ["configmaps"]})).await?;
    let step = last_step(review("ann", json!({}))).await?;
    assert!(
        step.starts_with("roles: ClusterRoleBinding \"r") && step.contains(r#""resources":["configmaps"]"#),
        "{step}"
    );

    let mut of_admin = review("other", json!({}));
    of_admin["spec"]["groups"] = json!(["system:kcp:admin"]);
    assert_eq!(last_step(of_admin).await?, "roles: a binding that holds in every workspace allows it");
    let own = explained(json!({"spec": {"resourceAttributes": {"verb": "list", "resource": "configmaps"}}}));
    let ann = server.user("ann")?.workspace("root:team");
    ann.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &own).await?.expect(403).map(drop)
}

#[tokio::test]
async fn only_masters_get_a_deep_review() -> Result<()> {
    let server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    grant(&team, "bob", json!({"verbs": ["list"], "apiGroups": [""], "resources": ["configmaps"]})).await?;
    for (caller, allowed) in [(team, false), (master(&server).await?.workspace("root:team"), true)] {
        let request = caller.request(Method::POST, REVIEWS).header("X-Kcp-Internal-Deep-SubjectAccessReview", "true");
        let answer = request.body(JSON, review("bob", json!({})).to_string()).send().await?.ok()?;
        assert_eq!(answer["status"]["allowed"], allowed);
    }
    Ok(())
}

#[tokio::test]
async fn no_selector_widens_what_a_request_was_authorized_for() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let (team, other) = (workspace(&server.admin(), "team").await?, workspace(&server.admin(), "other").await?);
    for (place, path, name) in [
        (&team, CONFIG_MAPS, "mine"),
        (&team, CONFIG_MAPS, "private"),
        (&team, "/api/v1/namespaces/kube-system/configmaps", "mine"),
        (&other, CONFIG_MAPS, "mine"),
    ] {
        place.post(path, &config_map(name)).await?.ok()?;
    }
    let_in(&team, "ann").await?;
    let rule = json!({"verbs": ["list"], "apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["mine"]});
    grant(&team, "ann", rule).await?;
    let ann = server.user("ann")?.workspace("root:team");
    for (query, found) in [
        ("", Some(1)),
        ("&fieldSelector=metadata.name%3Dprivate", Some(1)),
        ("&fieldSelector=", Some(1)),
        ("&labelSelector=&labelSelector=x", Some(1)),
        ("&labelSelector=!x", Some(1)),
        (",metadata.name%3Dprivate", Some(0)),
        (",metadata.namespace%3Dkube-system", Some(0)),
        (",metadata.annotations.kcp.io/cluster!%3Dx", None),
    ] {
        let answer = ann.get(&format!("{CONFIG_MAPS}?fieldSelector=metadata.name%3Dmine{query}")).await?;
        assert_eq!(
            answer.ok().ok().map(|list| names(&list).iter().map(|name| assert_eq!(*name, "mine")).count()),
            found,
            "{query}"
        );
    }
    ann.get(&format!("{CONFIG_MAPS}?fieldSelector=&fieldSelector=metadata.name%3Dmine")).await?.expect(403).map(drop)
}
