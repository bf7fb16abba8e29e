//! Those of tokens, issuers and rights.

use std::sync::{Arc, Mutex};

use jsonwebtoken::dangerous::insecure_decode_claims;
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::*;
use crate::identity::robot;

/// Why a token is refused. Empty if it is accepted.
pub(super) async fn objection(client: &Client, token: &str) -> Result<String> {
    let review = json!({"spec": {"token": token}});
    let answer = client.post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await?.ok()?;
    let status = &answer["status"];
    let why = if status["authenticated"] == true { "" } else { status["error"].as_str().unwrap_or("refused") };
    Ok(why.to_owned())
}

/// Publishes its key after `others`, and pads its discovery document and its key set with so many bytes.
async fn padded_issuer(others: usize, padding: [usize; 2]) -> Result<Issuer> {
    let (own, other) = (Issuer::new_key(), Issuer::new_key());
    let keys = many(others + 1, |at| Issuer::public(if at == others { &own } else { &other }));
    let mock = Mock::start(move |url, path, _| match path {
        "/keys" => json!({"keys": keys, "padding": "x".repeat(padding[1])}),
        _ => json!({"issuer": url, "jwks_uri": format!("{url}/keys"), "padding": "x".repeat(padding[0])}),
    });
    Ok(Issuer { mock: mock.await?, key: Arc::new(Mutex::new(own)) })
}

/// A token of `under` is accepted. One of each of `over` is refused with these words.
async fn check_issuers(words: &str, under: Issuer, over: [Issuer; 2]) -> Result<()> {
    let (files, entries) = (Files::new(), [&under, &over[0], &over[1]].map(|issuer| issuer.entry("")));
    let server = capped(warren().flags([files.flag("authentication-config", authentication_config(&entries))])).await?;
    assert_eq!(objection(&server.admin(), &under.token(json!({}))).await?, "");
    for issuer in &over {
        let why = objection(&server.admin(), &issuer.token(json!({}))).await?;
        assert!(why.contains(words), "{why}");
    }
    Ok(())
}

#[tokio::test]
async fn of_an_issuers_documents() -> Result<()> {
    let over = [padded_issuer(0, [1 << 20, 0]).await?, padded_issuer(0, [0, 1 << 20]).await?];
    check_issuers("limit of 131072 bytes", padded_issuer(0, [130_800; 2]).await?, over).await
}

#[tokio::test]
async fn of_the_keys_tried_on_a_token() -> Result<()> {
    let over = [padded_issuer(8, [0; 2]).await?, padded_issuer(500, [0; 2]).await?];
    check_issuers("none of the issuer's keys", padded_issuer(7, [0; 2]).await?, over).await
}

#[tokio::test]
async fn of_a_service_account_token() -> Result<()> {
    let server = capped(warren()).await?;
    let client = &server.admin();
    let claims: Value = insecure_decode_claims(robot(client).await?)?;
    let key = rcgen::KeyPair::from_pem(&std::fs::read_to_string(server.root_directory().join("sa.key"))?)?;
    let key = EncodingKey::from_ec_der(key.serialized_der());
    let padded = |bytes: usize| {
        let mut claims = claims.clone();
        claims["jti"] = "x".repeat(bytes).into();
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &key).unwrap()
    };
    // Base64 makes four bytes of three.
    let sized_token = |bytes: usize| padded((bytes - padded(0).len()) / 4 * 3);
    assert_eq!(objection(client, &sized_token(16 << 10)).await?, "");
    assert_ne!(objection(client, &sized_token(60 << 10)).await?, "");
    Ok(())
}

#[tokio::test]
async fn of_what_an_issuer_says() -> Result<()> {
    let (files, issuer) = (Files::new(), Issuer::start().await?);
    let mut entry = issuer.entry("");
    entry["claimMappings"]["groups"] = json!({"claim": "groups", "prefix": "p".repeat(1000)});
    entry["claimValidationRules"] = json!([{"expression": "lists.range(int(claims.work)).all(a, a >= 0)"}]);
    let server = capped(warren().flags([files.flag("authentication-config", authentication_config(&[entry]))])).await?;
    // A client is told only that its token is refused.
    let why_not = async |groups: usize, work: usize| {
        let token = issuer.token(json!({"groups": many(groups, |at| json!(at.to_string())), "work": work}));
        objection(&server.admin(), &token).await
    };
    assert_eq!(why_not(120, 100_000).await?, "");
    assert!(why_not(5000, 1).await?.contains("131072 bytes"));
    let costly = why_not(1, 1_000_000_000).await?;
    assert!(costly.contains("cost"), "{costly}");
    Ok(())
}

#[tokio::test]
async fn of_the_escalation_check() -> Result<()> {
    let server = capped(warren().user("ann", &[])).await?;
    let_in(&server.admin(), "ann").await?;
    grant(&server.admin(), "ann", json!({"verbs": ["get", "create"], "apiGroups": ["*"], "resources": ["*"]})).await?;
    let ann = server.user("ann")?;
    let role = async |side| {
        let names = many(side, |at| json!(format!("n{at}")));
        create(
            &ann,
            ROLES,
            json!({"metadata": {"name": "r"}, "rules": [{"verbs": ["get"], "apiGroups": names, "resources": names}]}),
        )
        .await
    };
    check("50000000 comparisons", [400, 20_000], role).await
}
