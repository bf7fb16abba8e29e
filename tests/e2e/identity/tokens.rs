use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use warren_harness::MERGE_PATCH;

use super::*;
use crate::support::{SECRETS, until, until_gone, warren};

#[tokio::test]
async fn a_token_lasts_over_a_restart_but_not_beyond_its_account() -> Result<()> {
    let mut server = warren().start().await?;
    let account = server.admin().post(ACCOUNTS, &named("robot")).await?.ok()?;
    let created = Command::new("kubectl")
        .args(["create", "token", "robot", "--duration=2h", "--cache-dir"])
        .arg(server.root_directory().join("cache"))
        .env("KUBECONFIG", server.kubeconfig())
        .output()?;
    assert!(created.status.success(), "{created:?}");
    let token = String::from_utf8(created.stdout)?.trim().to_owned();
    let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(&token)?;
    assert_eq!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(), 7200);
    assert_eq!(claims["iss"], "https://kcp.default.svc");

    server.restart().await?;
    let admin = server.admin();
    let who = admin.with_token(&token)?.post(SELF_REVIEWS, &json!({})).await?.ok()?;
    let expected = json!({
        "username": ROBOT, "uid": account["metadata"]["uid"],
        "groups": ["system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"],
        "extra": {
            "authentication.kcp.io/cluster-name": ["root"], "authentication.kcp.io/scopes": ["cluster:root"],
            "authentication.kubernetes.io/credential-id": [format!("JTI={}", claims["jti"].as_str().unwrap())],
        },
    });
    assert_eq!(who["status"]["userInfo"], expected);

    admin.delete(&format!("{ACCOUNTS}/robot")).await?.ok()?;
    assert_eq!(knock(&admin, &token).await?, 401);
    request_token(&admin, json!({})).await?.expect(404)?;
    let successor = robot(&admin).await?;
    assert_eq!((knock(&admin, &token).await?, knock(&admin, &successor).await?), (401, 200));
    Ok(())
}

#[tokio::test]
async fn a_token_keeps_to_its_audiences_and_its_secret() -> Result<()> {
    let server = warren().start().await?;
    let admin = server.admin();
    let plain = robot(&admin).await?;
    let for_vault = token(&admin, json!({"audiences": ["vault", "db"]})).await?;
    assert_eq!(knock(&admin, &for_vault).await?, 401);
    let reviewed = review(&admin, &for_vault, &["mail", "vault"]).await?;
    assert_eq!((&reviewed["user"]["username"], &reviewed["audiences"]), (&json!(ROBOT), &json!(["vault"])));
    assert_eq!(review(&admin, &plain, &[]).await?["audiences"], json!(["https://kcp.default.svc"]));
    for (token, audiences) in [(&for_vault, &[][..]), (&plain, &["vault"])] {
        let refused = review(&admin, token, audiences).await?;
        assert!(refused["authenticated"].is_null() && refused["error"].to_string().contains("audiences"), "{refused}");
    }

    let bound_to = |kind, uid| json!({"boundObjectRef": {"apiVersion": "v1", "kind": kind, "name": "tie", "uid": uid}});
    request_token(&admin, bound_to("Secret", "")).await?.expect(404)?;
    admin.post(SECRETS, &named("tie")).await?.ok()?;
    request_token(&admin, bound_to("Secret", "other")).await?.expect(409)?;
    request_token(&admin, bound_to("ConfigMap", "")).await?.expect(400)?;
    request_token(&admin, json!({"expirationSeconds": 599})).await?.expect(422)?;
    request_token(&admin, json!({"audiences": ["a".repeat(5000)]})).await?.expect(422)?;
    admin.post(&format!("{ACCOUNTS}/robot/token"), &named("default")).await?.expect(422)?;
    admin.post(&format!("{ACCOUNTS}/robot/token"), &json!({"metadata": {"namespace": "other"}})).await?.expect(400)?;

    let bound = token(&admin, bound_to("Secret", "")).await?;
    assert_eq!(knock(&admin, &bound).await?, 200);
    admin.delete(&format!("{SECRETS}/tie")).await?.ok()?;
    assert_eq!(knock(&admin, &bound).await?, 401);
    admin.post(SECRETS, &named("tie")).await?.ok()?;
    assert_eq!((knock(&admin, &bound).await?, knock(&admin, &plain).await?), (401, 200));
    Ok(())
}

#[tokio::test]
async fn a_token_secret_is_filled_and_goes_with_its_account() -> Result<()> {
    let server = warren().start().await?;
    let admin = server.admin();
    robot(&admin).await?;
    for (name, account) in [("token", "robot"), ("stray", "nobody")] {
        let metadata = json!({"name": name, "annotations": {"kubernetes.io/service-account.name": account}});
        admin
            .post(SECRETS, &json!({"metadata": metadata, "type": "kubernetes.io/service-account-token"}))
            .await?
            .ok()?;
    }
    until_gone(&admin, &format!("{SECRETS}/stray")).await?;
    let path = format!("{SECRETS}/token");
    let filled = async |key: &str| {
        let secret = until(&admin, &path, |secret| secret["data"]["token"].is_string()).await?;
        anyhow::Ok(String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap())?)?)
    };
    let first = filled("token").await?;
    assert_eq!(filled("namespace").await?, "default");
    assert!(filled("ca.crt").await?.starts_with("-----BEGIN CERTIFICATE-----"));
    assert_eq!(review(&admin, &first, &[]).await?["user"]["username"], ROBOT);
    assert!(review(&admin, &first, &["vault"]).await?["authenticated"].is_null());

    admin.patch(&path, MERGE_PATCH, &json!({"data": {"token": null}})).await?.ok()?;
    let second = filled("token").await?;
    assert_eq!((knock(&admin, &first).await?, knock(&admin, &second).await?), (401, 200));

    admin.delete(&format!("{ACCOUNTS}/robot")).await?.ok()?;
    assert_eq!(knock(&admin, &second).await?, 401);
    until_gone(&admin, &path).await
}
