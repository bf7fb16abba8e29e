use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::{EncodingKey, Header};
use warren_harness::{Process, free_port};

use super::*;
use crate::support::{Ca, Files, Issuer, authentication_config, warren};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[tokio::test]
async fn a_user_logs_in_at_a_real_provider() -> Result<()> {
    let (files, ca, port) = (Files::new(), Ca::new(), free_port()?);
    let (issuer, pair, authority) =
        (format!("https://127.0.0.1:{port}"), ca.issue("provider", ""), files.save("ca", ca.pem()));
    let node = |script: &str| {
        let mut node = Command::new("node");
        node.arg(format!("{REPOSITORY}/tests/interop/oidc/{script}.mjs")).env("NODE_EXTRA_CA_CERTS", &authority);
        node
    };
    let login = |client: &str, account: &str| {
        let output = node("login").args([&issuer, client, account]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    };
    // The server starts while its issuer is still down.
    let flags = ["--oidc-issuer-url", &issuer, "--oidc-client-id=warren", "--oidc-ca-file", &authority];
    let mut server = warren().flags(flags).start().await?;
    let mut command = node("provider");
    command.arg(format!("{REPOSITORY}/.tools/oidc/node_modules/oidc-provider/lib/index.js")).arg(port.to_string());
    command.args([files.save("certificate", pair.certificate), files.save("key", pair.key)]);
    let mut provider = Process::start(command, files.0.path().join("log"))?;
    let token = provider.ready(async || login("warren", "ann")).await?;

    let expected = json!({"username": format!("{issuer}#ann"), "groups": ["system:authenticated"]});
    assert_eq!(who(&server.admin().with_token(&token)?).await?, expected);
    assert_eq!(knock(&server.admin(), &login("another", "ann")?).await?, 401);

    server.process.command.args([
        "--oidc-username-claim=email",
        "--oidc-groups-claim=groups",
        "--oidc-groups-prefix=sso:",
    ]);
    server.restart().await?;
    let expected = json!({"username": "ann@example.com", "groups": ["sso:dev", "system:authenticated"]});
    assert_eq!(who(&server.admin().with_token(&token)?).await?, expected);
    assert_eq!(knock(&server.admin(), &login("warren", "unverified")?).await?, 401);

    for flags in
        [["--oidc-required-claim", "sub=ann"], ["--oidc-username-prefix", "-"], ["--oidc-signing-algs", "ES256"]]
    {
        server.process.command.args(flags);
    }
    server.restart().await?;
    assert_eq!(review(&server.admin(), &token, &[]).await?["error"], "the token must be signed with one of ES256");
    server.process.command.arg("--oidc-signing-algs=RS256");
    server.restart().await?;
    assert_eq!(
        (knock(&server.admin(), &token).await?, knock(&server.admin(), &login("warren", "bob")?).await?),
        (200, 401)
    );
    Ok(())
}

#[tokio::test]
async fn an_id_token_that_is_wrong_in_any_way_gets_401() -> Result<()> {
    let (files, issuer, stranger) = (Files::new(), Issuer::start().await?, Issuer::start().await?);
    let config = files.flag("authentication-config", authentication_config(&[issuer.entry("sso:")]));
    let server = warren().flags([config]).start().await?;
    let admin = server.admin();
    let good = issuer.token(json!({"aud": ["other", "warren"], "groups": "dev"}));
    assert_eq!(who(&admin.with_token(&good)?).await?["groups"], json!(["sso:dev", "system:authenticated"]));
    assert_eq!(review(&admin, &good, &[]).await?["audiences"], json!(["https://kcp.default.svc"]));
    assert_eq!(review(&admin, &good, &["vault"]).await?["authenticated"], Value::Null);

    let (claims, now) = (issuer.claims(json!({})), jsonwebtoken::get_current_timestamp());
    let part = |value: &Value| BASE64_URL_SAFE_NO_PAD.encode(value.to_string());
    let secret = EncodingKey::from_secret(issuer.key.lock().unwrap().public_key_raw())?;
    let pieces: Vec<_> = good.split('.').collect();
    for (fault, token) in [
        ("expired", issuer.token(json!({"exp": now - 1}))),
        ("endless", issuer.token(json!({"exp": null}))),
        ("early", issuer.token(json!({"nbf": now + 1800}))),
        ("audience", issuer.token(json!({"aud": "https://kcp.default.svc"}))),
        ("no audience", issuer.token(json!({"aud": null}))),
        ("issuer", issuer.token(json!({"iss": stranger.mock.url}))),
        ("no name", issuer.token(json!({"sub": ""}))),
        ("groups", issuer.token(json!({"groups": [1]}))),
        ("key", stranger.token(json!({"iss": issuer.mock.url}))),
        ("other claims", [pieces[0], &part(&claims), pieces[2]].join(".")),
        ("alg none", format!("{}.{}.", part(&json!({"alg": "none"})), part(&claims))),
        ("no signature", format!("{}.{}.", pieces[0], pieces[1])),
        ("HMAC by the public key", jsonwebtoken::encode(&Header::default(), &claims, &secret)?),
        ("no object", format!("{}.{}.", part(&json!([])), part(&json!(7)))),
    ] {
        assert_eq!(knock(&admin, &token).await?, 401, "{fault}");
    }
    assert_eq!(stranger.mock.calls(), 0);

    let brief = eventually("a brief token to arrive in time", async || {
        let brief = issuer.token(json!({"exp": jsonwebtoken::get_current_timestamp() + 5}));
        admin.with_token(&brief)?.get("/api").await?.expect(200).map(|_| brief)
    })
    .await?;
    until_known_as(&admin, &brief, None).await
}

#[tokio::test]
async fn rules_and_expressions_make_the_user() -> Result<()> {
    let (files, issuer) = (Files::new(), Issuer::start().await?);
    let example = crate::support::yaml(include_str!("../../../config/examples/authentication-config.yaml"));
    let mut entry = example["jwt"][0].clone();
    entry["issuer"]["url"] = json!("https://issuer.invalid");
    entry["issuer"]["discoveryURL"] = json!(format!("{}/elsewhere", issuer.mock.url));
    entry["issuer"]["certificateAuthority"] = json!(issuer.mock.authority);
    let costly = "!has(claims.n) || claims.n.all(a, claims.n.all(b, claims.n.all(c, a + b + c >= 0)))";
    entry["claimValidationRules"].as_array_mut().unwrap().push(json!({"expression": costly}));
    let mut config = authentication_config(&[entry]);
    config["anonymous"] = json!({"enabled": true, "conditions": [{"path": "/clusters/root/api"}]});
    let server = warren().flags([files.flag("authentication-config", config)]).start().await?;
    let admin = server.admin();
    let token = |changes: Value| {
        let mut claims = json!({
            "iss": "https://issuer.invalid", "aud": "kubectl", "sub": "17", "hd": "example.com", "jti": "j",
            "email": "ann@example.com", "email_verified": true, "roles": "dev,ops", "tenant": "blue",
        });
        json_patch::merge(&mut claims, &changes);
        issuer.token(claims)
    };

    let extra = json!({"example.com/tenant": ["blue"], "authentication.kubernetes.io/credential-id": ["JTI=j"]});
    let groups = ["dev", "ops", "system:authenticated"];
    let expected = json!({"username": "ann@example.com", "uid": "17", "groups": groups, "extra": extra});
    assert_eq!(who(&admin.with_token(&token(json!({})))?).await?, expected);
    assert_eq!(who(&admin.with_token(&token(json!({"tenant": null, "jti": null})))?).await?["extra"], Value::Null);
    for (changes, why) in [
        (json!({"hd": "other.example"}), "the claim hd"),
        (json!({"email_verified": false}), "the address must be verified"),
        (json!({"roles": "dev,system:masters"}), "system groups are not for users"),
        (json!({"roles": 7}), "the expression for groups failed"),
        (json!({"n": vec![1; 1000]}), "cost"),
    ] {
        let answer = review(&admin, &token(changes), &[]).await?;
        assert!(answer["error"].as_str().is_some_and(|error| error.contains(why)), "{why}: {answer}");
    }

    admin.without_token().get("/api").await?.expect(403)?;
    admin.without_token().get("/apis").await?.expect(401).map(drop)
}

#[tokio::test]
async fn keys_rotate_and_forged_tokens_cause_few_fetches() -> Result<()> {
    let (files, issuer, forger) = (Files::new(), Issuer::start().await?, Issuer::start().await?);
    let config = files.flag("authentication-config", authentication_config(&[issuer.entry("")]));
    let server = warren().flags([config]).start().await?;
    let (admin, old, started) = (server.admin(), issuer.token(json!({})), std::time::Instant::now());
    assert_eq!(knock(&admin, &old).await?, 200);
    for _ in 0..20 {
        assert_eq!(knock(&admin, &forger.token(json!({"iss": issuer.mock.url}))).await?, 401);
    }
    *issuer.key.lock().unwrap() = Issuer::new_key();
    let new = issuer.token(json!({}));
    until_known_as(&admin, &new, Some("ann")).await?;
    assert_eq!(knock(&admin, &old).await?, 401);
    assert!(issuer.mock.calls() as u64 <= 2 * (1 + started.elapsed().as_secs() / 5));

    let unseen = issuer.token(json!({"sub": "bob"}));
    drop(issuer);
    assert_eq!(knock(&admin, &unseen).await?, 200, "known keys outlast the issuer");
    Ok(())
}

#[tokio::test]
async fn an_issuer_that_hangs_holds_up_only_its_own_users() -> Result<()> {
    let (files, issuer, silent) =
        (Files::new(), Issuer::start().await?, tokio::net::TcpListener::bind("127.0.0.1:0").await?);
    let (mut entry, url) = (issuer.entry(""), format!("https://{}", silent.local_addr()?));
    entry["issuer"]["url"] = json!(url);
    let config = files.flag("authentication-config", authentication_config(&[entry, issuer.entry("")]));
    let server = warren().flags([config]).start().await?;
    let (admin, stuck) = (server.admin(), issuer.token(json!({"iss": url})));
    let others = async {
        let held = silent.accept().await?;
        assert_eq!(knock(&admin, &issuer.token(json!({}))).await?, 200);
        anyhow::Ok(held)
    };
    let (waiting, _held) =
        tokio::try_join!(futures_util::future::try_join_all((0..8).map(|_| knock(&admin, &stuck))), others)?;
    assert_eq!(waiting, [401; 8]);
    assert_eq!(server.process.logs().matches("cannot fetch the issuer's discovery document").count(), 1);
    Ok(())
}
