//! Others vouch for the user: a proxy, or the token webhook.

use warren_harness::Method;

use super::*;
use crate::support::{Ca, Files, Mock, certified, kubeconfig, warren};

/// Like [`who`], with headers that name the master ann.
async fn who_with_headers(client: &Client) -> Result<Value> {
    let mut request = client.request(Method::POST, SELF_REVIEWS).body("application/json", "{}");
    for (name, value) in
        [("User", "ann"), ("Uid", "7"), ("Group", "a,b"), ("Group", "system:masters"), ("Extra-A.b%2Fc", "d")]
    {
        request = request.header(&format!("X-Remote-{name}"), value);
    }
    Ok(user_or_code(request.send().await?.json()?))
}

#[tokio::test]
async fn identity_headers_count_only_from_an_allowed_proxy() -> Result<()> {
    let (files, users, proxies) = (Files::new(), Ca::new(), Ca::new());
    let server = warren().user("bob", &[]).flags([
        &files.flag("client-ca-file", users.pem() + &proxies.pem()),
        &files.flag("requestheader-client-ca-file", proxies.pem()),
        "--requestheader-allowed-names=other,proxy",
        "--requestheader-username-headers=X-User,X-Remote-User",
        "--requestheader-uid-headers=X-Remote-Uid",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
    ]);
    let server = server.start().await?;
    let proxy = certified(&server, &proxies.issue("proxy", "system:masters")).await?;
    let groups = ["a,b", "system:masters", "system:authenticated"];
    let ann = json!({"username": "ann", "uid": "7", "groups": groups, "extra": {"a.b/c": ["d"]}});
    assert_eq!(who_with_headers(&proxy).await?, ann);

    // What the proxy passes on without a user is judged by its token, and never by the proxy's own certificate.
    assert_eq!(who(&proxy.with_token(server.token("bob")?)?).await?["username"], "bob");
    assert_eq!((who(&proxy.with_token("wrong")?).await?, who(&proxy).await?), (json!(401), json!(403)));

    for (pair, name) in [(users.issue("proxy", ""), "proxy"), (proxies.issue("unlisted", ""), "unlisted")] {
        let user = who_with_headers(&certified(&server, &pair).await?).await?;
        assert_eq!((&user["username"], &user["groups"]), (&json!(name), &json!(["system:authenticated"])));
    }
    assert_eq!(who_with_headers(&certified(&server, &Ca::new().issue("proxy", "")).await?).await?, 401);
    assert_eq!(who_with_headers(&server.user("bob")?).await?["username"], "bob");
    assert_eq!(who_with_headers(&server.admin().without_token()).await?, 403);
    Ok(())
}

#[tokio::test]
async fn the_webhook_is_asked_about_unknown_tokens_and_its_answers_are_kept() -> Result<()> {
    let hook = Mock::start(|_, _, review| {
        let user = json!({"username": "ann", "groups": ["dev"], "extra": {"a": ["b"]}});
        match review["spec"]["token"].as_str().unwrap() {
            "good" => json!({"status": {"authenticated": true, "user": user}}),
            "for-vault" => json!({"status": {"authenticated": true, "user": user, "audiences": ["vault"]}}),
            "nameless" => json!({"status": {"authenticated": true}}),
            "broken" => json!("no review"),
            _ => json!({"status": {"user": user}}),
        }
    });
    let (files, hook) = (Files::new(), hook.await?);
    let config = kubeconfig(&format!("{}/review", hook.url), &hook.authority, None);
    let mut server = warren().flags([files.flag("authentication-token-webhook-config-file", config)]).start().await?;
    let admin = server.admin();
    assert_eq!((knock(&admin, &robot(&admin).await?).await?, hook.calls()), (200, 0));
    for _ in 0..2 {
        let ann = json!({"username": "ann", "groups": ["dev", "system:authenticated"], "extra": {"a": ["b"]}});
        assert_eq!(who(&admin.with_token("good")?).await?, ann);
        for token in ["bad", "for-vault", "nameless", "broken"] {
            assert_eq!(knock(&admin, token).await?, 401, "{token}");
        }
    }
    assert_eq!(hook.calls(), 6, "only the failure is asked again");
    assert_eq!(review(&admin, "for-vault", &["other", "vault"]).await?["audiences"], json!(["vault"]));
    let (head, sent) = hook.requests.lock().unwrap().remove(0);
    assert_eq!((head.uri.path(), &sent["apiVersion"]), ("/review", &json!("authentication.k8s.io/v1beta1")));
    assert_eq!(sent["spec"], json!({"token": "good", "audiences": ["https://kcp.default.svc"]}));

    server
        .process
        .command
        .args(["--authentication-token-webhook-cache-ttl=0", "--authentication-token-webhook-version=v1"]);
    server.restart().await?;
    hook.requests.lock().unwrap().clear();
    assert_eq!(
        (knock(&server.admin(), "good").await?, knock(&server.admin(), "good").await?, hook.calls()),
        (200, 200, 2)
    );
    assert_eq!(hook.requests.lock().unwrap()[0].1["apiVersion"], "authentication.k8s.io/v1");
    Ok(())
}
