//! Every way to prove who one is, and requests for certificates.

mod certificates;
mod delegated;
pub mod discovery;
mod files;
mod keys;
mod oidc;
mod tenancy;
mod tokens;
pub mod workspace_issuers;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, Response, eventually};

const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
const SELF_REVIEWS: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
const ROBOT: &str = "system:serviceaccount:default:robot";

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

async fn request_token(admin: &Client, spec: Value) -> Result<Response> {
    admin.post(&format!("{ACCOUNTS}/robot/token"), &json!({"spec": spec})).await
}

async fn token(admin: &Client, spec: Value) -> Result<String> {
    Ok(request_token(admin, spec).await?.expect(201)?.json()?["status"]["token"].as_str().unwrap().into())
}

/// Creates the account `robot`, and returns a token for it.
pub async fn robot(admin: &Client) -> Result<String> {
    admin.post(ACCOUNTS, &named("robot")).await?.ok()?;
    token(admin, json!({})).await
}

/// The status of a request that every user of the workspace may make.
async fn knock(at: &Client, token: &str) -> Result<u16> {
    Ok(at.with_token(token)?.get("/api").await?.status)
}

/// The user, or the code of the refusal.
pub async fn who(client: &Client) -> Result<Value> {
    Ok(user_or_code(client.post(SELF_REVIEWS, &json!({})).await?.json()?))
}

fn user_or_code(mut answer: Value) -> Value {
    if answer["kind"] == "Status" { answer["code"].take() } else { answer["status"]["userInfo"].take() }
}

/// Waits until the token is that user's, or with `None` until it gets 401.
async fn until_known_as(at: &Client, token: &str, name: Option<&str>) -> Result<()> {
    eventually("the token's standing to change", async || {
        let user = who(&at.with_token(token)?).await?;
        ensure!(name.map_or(user == 401, |name| user["username"] == name), "it is still {user}");
        Ok(())
    })
    .await
}

async fn review(admin: &Client, token: &str, audiences: &[&str]) -> Result<Value> {
    let review = json!({"spec": {"token": token, "audiences": audiences}});
    Ok(admin.post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await?.ok()?["status"].take())
}

async fn grant(admin: &Client, name: &str, subject: Value, rules: Value) -> Result<()> {
    admin.post(&format!("{RBAC}/clusterroles"), &json!({"metadata": {"name": name}, "rules": rules})).await?.ok()?;
    let binding =
        json!({"metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [subject]});
    admin.post(&format!("{RBAC}/clusterrolebindings"), &binding).await?.ok().map(drop)
}

fn rule(verb: &str, group: &str, resource: &str) -> Value {
    json!({"verbs": [verb], "apiGroups": [group], "resources": [resource]})
}

fn access() -> Value {
    json!({"verbs": ["access"], "nonResourceURLs": ["/"]})
}

fn user(name: &str) -> Value {
    json!({"kind": "User", "name": name})
}
