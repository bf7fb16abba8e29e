//! What a tenant's URL may lead to, and what a broken webhook can hold up.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, eventually};
use warren_meta::Object;
use warren_net::{Authority, KeyPair};

use crate::identity::workspace_issuers::with_issuer;
use crate::support::hook::{Hook, configuration};
use crate::support::{CONFIG_MAPS, Ca, Files, Issuer, SECRETS, VALIDATING_WEBHOOKS, config_map, warren, workspace};

/// The message with which a create fails under this webhook. It is empty if the create works.
async fn outcome(client: &Client, client_config: Value) -> Result<String> {
    client.post(VALIDATING_WEBHOOKS, &configuration("probe", "configmaps", client_config)).await?.ok()?;
    let answer = client.post(&format!("{CONFIG_MAPS}?dryRun=All"), &config_map("a")).await?.json()?;
    client.delete(&format!("{VALIDATING_WEBHOOKS}/probe")).await?.ok()?;
    Ok(answer["message"].text().into())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_denied_address_is_never_dialled() -> Result<()> {
    let hook = Hook::start().await?;
    let server = warren().flags(["--egress-deny-cidrs", "127.0.0.0/8,::1/128"]).start().await?;
    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"] {
        let config = json!({"url": hook.url.replace("127.0.0.1", host) + "/allow", "caBundle": hook.ca_bundle});
        let message = outcome(&server.admin(), config).await?;
        assert!(message.contains("this server's egress rules deny the address"), "{host}: {message}");
    }
    assert_eq!(hook.connections(), 0);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_behind_a_proxy_calls_loopback_only_if_a_flag_opens_it() -> Result<()> {
    let (hook, issuer, files) = (Hook::start().await?, Issuer::start().await?, Files::new());
    let proxies = files.flag("requestheader-client-ca-file", Ca::new().pem());
    let flags =
        [&proxies, "--requestheader-username-headers=X-Remote-User", "--feature-gates=WorkspaceAuthentication=true"];
    let mut server = warren().flags(flags).start().await?;
    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"] {
        let config = json!({"url": hook.url.replace("127.0.0.1", host) + "/allow", "caBundle": hook.ca_bundle});
        let message = outcome(&server.admin(), config).await?;
        assert!(message.contains("--egress-allow-cidrs"), "{host}: {message}");
    }
    let (shop, _) = with_issuer(&server.admin(), "shop", issuer.entry("sso:")).await?;
    let review = json!({"spec": {"token": issuer.token(json!({}))}});
    let review = shop.post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await?.ok()?;
    assert!(review["status"]["error"].text().contains("--egress-allow-cidrs"), "{review}");
    assert_eq!((hook.connections(), issuer.mock.calls()), (0, 0));

    server.process.command.arg("--egress-allow-cidrs=127.0.0.1/32");
    server.restart().await?;
    assert_eq!(outcome(&server.admin(), hook.client_config("allow")).await?, "");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_are_verified_bounded_and_direct() -> Result<()> {
    let (hook, proxy) = (Hook::start().await?, Hook::start().await?);
    let launch = warren().flags(["--egress-allow-cidrs", "127.0.0.1/32", "--egress-deny-cidrs", "127.0.0.0/8"]);
    let server = launch.env("HTTPS_PROXY", &proxy.url).env("NO_PROXY", "").start().await?;
    let admin = server.admin();
    for _ in 0..5 {
        assert_eq!(outcome(&admin, hook.client_config("allow")).await?, "");
    }
    assert_eq!((hook.connections(), proxy.connections(), hook.take_requests().len()), (1, 0, 5));

    for (path, ending) in [
        ("status/307", "the server answered with status 307 Temporary Redirect"),
        ("status/500", "the server answered with status 500 Internal Server Error"),
        ("huge", "the answer exceeds the limit of 8388608 bytes"),
        ("nonsense", "the answer is no AdmissionReview: see its line 1, column 9"),
    ] {
        let message = outcome(&admin, hook.client_config(path)).await?;
        assert!(message.ends_with(ending) && !message.contains("private"), "{path}: {message}");
        assert_eq!(hook.take_requests().len(), 1, "{path}");
    }

    let by_name = json!({"url": hook.url.replace("127.0.0.1", "localhost") + "/allow", "caBundle": hook.ca_bundle});
    assert_eq!(outcome(&admin, by_name).await?, "");
    let authority = Authority::generate("authority")?;
    let misnamed = Hook::serving(&authority.issue("other", &["other.example.com".into()])?, &authority.0).await?;
    assert!(outcome(&admin, misnamed.client_config("allow")).await?.contains("not valid for name"));
    for (host, works) in [("127.0.0.1", true), ("other.example.com", false)] {
        let pair = self_signed_authority(host)?;
        let own = Hook::serving(&pair, &pair).await?;
        assert_eq!(outcome(&admin, own.client_config("allow")).await?.is_empty(), works, "{host}");
    }

    let service = json!({"service": {"namespace": "operators", "name": "webhook"}});
    let message = outcome(&admin, service).await?;
    assert!(message.contains("service operators/webhook cannot be resolved"), "{message}");
    Ok(())
}

/// As `openssl req -x509` makes it.
fn self_signed_authority(host: &str) -> Result<KeyPair> {
    let (key, mut params) = (rcgen::KeyPair::generate()?, rcgen::CertificateParams::new([host.to_owned()])?);
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    Ok(KeyPair { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_webhook_holds_up_only_what_it_matches() -> Result<()> {
    const WAITING: usize = 20;
    let (hook, server) = (Hook::start().await?, warren().start().await?);
    let (slow, other) = (workspace(&server.admin(), "slow").await?, workspace(&server.admin(), "other").await?);
    let mut hanging = configuration("slow", "configmaps", hook.client_config("hang"));
    hanging["webhooks"][0]["timeoutSeconds"] = 30.into();
    slow.post(VALIDATING_WEBHOOKS, &hanging).await?.ok()?;
    let waiting = Vec::from_iter((0..WAITING).map(|number| {
        let slow = slow.clone();
        tokio::spawn(async move { slow.post(CONFIG_MAPS, &config_map(&format!("held-{number}"))).await })
    }));
    let mut arrived = 0;
    eventually("all calls to arrive", async || {
        arrived += hook.take_requests().len();
        ensure!(arrived == WAITING, "{arrived} have");
        Ok(())
    })
    .await?;

    other.post(CONFIG_MAPS, &config_map("a")).await?.expect(201)?;
    slow.post(SECRETS, &json!({"metadata": {"name": "a"}})).await?.expect(201)?;
    slow.delete(&format!("{VALIDATING_WEBHOOKS}/slow")).await?.ok()?;
    slow.post(CONFIG_MAPS, &config_map("a")).await?.expect(201)?;
    assert!(waiting.iter().all(|request| !request.is_finished()));

    drop(hook);
    for request in waiting {
        request.await??.expect(500)?;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn validating_webhooks_are_called_together() -> Result<()> {
    let (hook, server) = (Hook::start().await?, warren().start().await?);
    // Neither answers before the other has been called.
    for name in ["one", "two"] {
        server
            .admin()
            .post(VALIDATING_WEBHOOKS, &configuration(name, "configmaps", hook.client_config("pair")))
            .await?
            .ok()?;
    }
    let created = server.admin().post(CONFIG_MAPS, &config_map("a")).await?.expect(201)?;
    assert_eq!(created.headers.get_all("warning").iter().count(), 2);
    Ok(())
}
