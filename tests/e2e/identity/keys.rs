use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::dangerous::insecure_decode_claims;
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode};
use rcgen::{KeyPair, PKCS_ECDSA_P384_SHA384, PKCS_ED25519, PKCS_RSA_SHA256};

use super::*;
use crate::support::warren;

#[tokio::test]
async fn a_token_that_is_wrong_in_any_way_gets_401() -> Result<()> {
    let server = warren().start().await?;
    let admin = server.admin();
    let claims: Value = insecure_decode_claims(robot(&admin).await?)?;
    let file = server.root_directory().join("sa.key");
    assert_eq!(fs::metadata(&file)?.permissions().mode() & 0o777, 0o600);
    let own = KeyPair::from_pem(&fs::read_to_string(file)?)?;
    let stranger = KeyPair::generate_for(own.algorithm())?;
    let signed = |key: &KeyPair, field: &str, value: Value| {
        let mut claims = claims.clone();
        claims[field] = value;
        encode(&Header::new(Algorithm::ES256), &claims, &EncodingKey::from_ec_der(key.serialized_der())).unwrap()
    };
    assert_eq!(knock(&admin, &signed(&own, "jti", json!("x"))).await?, 200);

    let now = claims["iat"].as_i64().unwrap();
    let part = |value: &Value| BASE64_URL_SAFE_NO_PAD.encode(value.to_string());
    let with_secret = |secret: &[u8]| encode(&Header::default(), &claims, &EncodingKey::from_secret(secret).unwrap());
    for (fault, token) in [
        ("expired", signed(&own, "exp", json!(now - 1))),
        ("endless", signed(&own, "exp", Value::Null)),
        ("early", signed(&own, "nbf", json!(now + 1800))),
        ("audience", signed(&own, "aud", json!(["other"]))),
        ("no audience", signed(&own, "aud", Value::Null)),
        ("issuer", signed(&own, "iss", json!("https://other.example"))),
        ("no account", signed(&own, "kubernetes.io", json!({}))),
        ("key", signed(&stranger, "jti", json!("x"))),
        ("alg none", format!("{}.{}.", part(&json!({"alg": "none"})), part(&claims))),
        ("no signature", format!("{}.{}.", part(&json!({"alg": "ES256"})), part(&claims))),
        ("HMAC by the public key", with_secret(own.public_key_raw())?),
        ("HMAC by the public key's PEM", with_secret(own.public_key_pem().as_bytes())?),
    ] {
        assert_eq!(knock(&admin, &token).await?, 401, "{fault}");
    }
    Ok(())
}

#[tokio::test]
async fn keys_and_issuers_can_be_rotated() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let flag = |name: &str, file: &str, content: String| {
        fs::write(directory.path().join(file), content).unwrap();
        format!("--service-account-{name}-file={}", directory.path().join(file).display())
    };
    let (rsa, ecdsa) = (KeyPair::generate_for(&PKCS_RSA_SHA256)?, KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384)?);
    let as_windows_saves_it = format!("\u{feff}{}\r\n", rsa.serialize_pem().replace('\n', "\r\n"));
    let flags = [flag("private-key", "old.key", as_windows_saves_it), "--api-audiences=api".into()];
    let mut server = warren().flags(flags).start().await?;
    assert!(!server.root_directory().join("sa.key").exists());
    let old = robot(&server.admin()).await?;
    assert_eq!(review(&server.admin(), &old, &[]).await?["audiences"], json!(["api"]));

    server.process.command.arg(flag("signing-key", "new.key", ecdsa.serialize_pem()));
    server.restart().await?;
    assert_eq!(knock(&server.admin(), &old).await?, 401);

    server.process.command.arg(flag("key", "others.pem", KeyPair::generate()?.serialize_pem() + &rsa.public_key_pem()));
    server.process.command.args(["--service-account-issuer=new", "--service-account-issuer=https://kcp.default.svc"]);
    server.restart().await?;
    let (admin, new) = (server.admin(), token(&server.admin(), json!({})).await?);
    assert_eq!(insecure_decode_claims::<Value>(&new)?["iss"], "new");
    assert_eq!((knock(&admin, &old).await?, knock(&admin, &new).await?), (200, 200));

    server.process.command.arg(flag("key", "bad.pem", KeyPair::generate_for(&PKCS_ED25519)?.public_key_pem()));
    let refusal = format!("{:#}", server.restart().await.unwrap_err());
    assert!(refusal.contains("bad.pem") && refusal.contains("a key must be RSA"), "{refusal}");
    Ok(())
}
