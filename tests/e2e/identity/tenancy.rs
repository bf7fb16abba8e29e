use warren_harness::Method;

use super::*;
use crate::support::{CONFIG_MAPS, WORKSPACES, config_map, let_in, master, until_ready, warren, workspace};

fn local_robot() -> Value {
    json!({"kind": "ServiceAccount", "namespace": "default", "name": "robot"})
}

#[tokio::test]
async fn an_account_belongs_to_its_workspace() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let (home, other) = (workspace(&server.admin(), "home").await?, workspace(&server.admin(), "other").await?);
    let (token, namesake) = (robot(&home).await?, robot(&other).await?);
    let marker = home.post(CONFIG_MAPS, &config_map("here")).await?.ok()?;
    let cluster = marker["metadata"]["annotations"]["kcp.io/cluster"].as_str().unwrap();
    let global = format!("system:kcp:serviceaccount:{cluster}:default:robot");
    let (at_home, abroad) = (home.with_token(&token)?, other.with_token(&token)?);
    let list = |resource| rule("list", "", resource);

    assert_eq!(knock(&home, &token).await?, 200);
    at_home.get(CONFIG_MAPS).await?.expect(403)?;
    grant(&home, "read", local_robot(), json!([rule("get", "", "configmaps")])).await?;
    at_home.at("").get(&format!("{CONFIG_MAPS}/here")).await?.expect(200)?;

    grant(&other, "namesake", local_robot(), json!([access(), list("configmaps")])).await?;
    grant(&other, "all", json!({"kind": "Group", "name": "system:serviceaccounts"}), json!([access()])).await?;
    other.with_token(&namesake)?.get(CONFIG_MAPS).await?.expect(200)?;
    assert_eq!(knock(&other, &token).await?, 403);
    assert_eq!(review(&other, &token, &[]).await?["user"]["username"], global);
    abroad.workspace("*").get(CONFIG_MAPS).await?.expect(403)?;

    grant(&other, "by-name", user(&global), json!([access(), list("secrets")])).await?;
    let origin = json!({"kind": "Group", "name": format!("system:cluster:{cluster}")});
    grant(&other, "by-origin", origin, json!([list("serviceaccounts")])).await?;
    abroad.get("/api/v1/secrets").await?.expect(200)?;
    abroad.get(ACCOUNTS).await?.expect(200)?;
    abroad.get(CONFIG_MAPS).await?.expect(403)?;

    // Whoever is impersonated, or asked about, under the plain name is the local account.
    grant(&other, "ann", user("ann"), json!([access(), rule("impersonate", "", "serviceaccounts")])).await?;
    let ann = other.with_token(server.token("ann")?)?;
    let as_robot = |path| ann.request(Method::GET, path).header("Impersonate-User", ROBOT).send();
    as_robot(CONFIG_MAPS).await?.expect(200)?;
    as_robot("/api/v1/secrets").await?.expect(403)?;
    let question = json!({"spec": {"user": ROBOT, "resourceAttributes": {"verb": "get", "resource": "configmaps"}}});
    let answer = home.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &question).await?.ok()?;
    assert_eq!(answer["status"]["allowed"], true);
    Ok(())
}

#[tokio::test]
async fn an_account_passes_required_groups_and_owns_the_workspaces_that_it_creates() -> Result<()> {
    let server = warren().user("ann", &[]).start().await?;
    let shard_admin = master(&server).await?;
    let metadata = json!({"name": "closed", "annotations": {"authorization.kcp.io/required-groups": "staff"}});
    let closed = json!({"apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace", "metadata": metadata});
    shard_admin.post(WORKSPACES, &closed).await?.ok()?;
    until_ready(&shard_admin, "closed").await?;
    let closed = shard_admin.workspace("root:closed");
    let_in(&closed, "ann").await?;
    server.user("ann")?.workspace("root:closed").get("/api").await?.expect(403)?;
    assert_eq!(knock(&closed, &robot(&closed).await?).await?, 200);

    let parent = workspace(&server.admin(), "parent").await?;
    let creator = parent.with_token(&robot(&parent).await?)?;
    grant(&parent, "create", local_robot(), json!([rule("*", "tenancy.kcp.io", "workspaces")])).await?;
    let child = workspace(&creator, "child").await?;
    let namesake = robot(&child).await?;
    child.with_token(&namesake)?.get(CONFIG_MAPS).await?.expect(403).map(drop)
}
