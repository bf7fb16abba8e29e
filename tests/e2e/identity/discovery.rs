//! How another service verifies a service account's token, and how long such a token may last.

use std::fs;
use std::process::Command;

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{DecodingKey, Validation, decode, decode_header};
use rcgen::{KeyPair, PKCS_ECDSA_P384_SHA384, PKCS_RSA_SHA256};
use warren_harness::{Launch, Server};
use warren_meta::Object;

use super::*;
use crate::support::{Files, WARREN, warren, workspace};

pub const CONFIGURATION: &str = "/.well-known/openid-configuration";
const KEYS: &str = "/openid/v1/jwks";

/// Does what a service does that knows only the issuer's URL, and returns the token's claims.
pub async fn verify(verifier: &Client, token: &str) -> Result<Value> {
    let configuration = verifier.get(CONFIGURATION).await?.ok()?;
    let url = configuration["jwks_uri"].text();
    ensure!(url.starts_with(&verifier.at("").url()), "{url} is elsewhere");
    let keys: JwkSet = serde_json::from_value(verifier.at(url).get("").await?.ok()?)?;
    let header = decode_header(token)?;
    let mut validation = Validation::new(header.alg);
    validation.set_issuer(&[configuration["issuer"].text()]);
    validation.validate_aud = false;
    let key = DecodingKey::from_jwk(keys.find(&header.kid.unwrap()).unwrap())?;
    Ok(decode::<Value>(token, &key, &validation)?.claims)
}

/// What a server answers about its issuer, and to requests for a short and a long token.
async fn transcript(server: &Server) -> Result<Vec<Value>> {
    let admin = server.admin();
    let token = eventually("the namespace", async || robot(&admin).await).await?;
    let mut seen = vec![json!(decode_header(&token)?.kid)];
    for path in [CONFIGURATION, KEYS] {
        for client in [admin.with_token(&token)?, server.user("ann")?, admin.without_token()] {
            let answer = client.at("").get(path).await?;
            seen.push(answer.status.into());
            if answer.status == 200 {
                let mut document = answer.json()?;
                if let Some(keys) = document.get_mut("keys").and_then(Value::as_array_mut) {
                    keys.sort_by_key(Value::to_string);
                    keys.dedup();
                }
                let headers = ["content-type", "cache-control"].map(|name| answer.headers[name].to_str().unwrap());
                seen.push(json!([headers, document]));
            }
        }
    }
    for seconds in [7200, 7201] {
        let answer = request_token(&admin, json!({"expirationSeconds": seconds})).await?;
        let (warning, granted) = (answer.headers.get("warning").map(|text| text.to_str().unwrap()), answer.json()?);
        let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(granted["status"]["token"].text())?;
        let lifetime = claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap();
        seen.push(json!([warning, granted["spec"]["expirationSeconds"], lifetime]));
    }
    Ok(seen)
}

#[tokio::test]
async fn the_documents_and_the_longest_lifetime_are_those_of_kube_apiserver() -> Result<()> {
    let (files, signer) = (Files::new(), KeyPair::generate_for(&PKCS_RSA_SHA256)?);
    let others = signer.public_key_pem() + &KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384)?.public_key_pem();
    let flags = [
        files.flag("service-account-signing-key-file", signer.serialize_pem()),
        files.flag("service-account-key-file", others),
        "--service-account-jwks-uri=https://keys.example/jwks".into(),
        "--service-account-max-token-expiration=2h".into(),
    ];
    let theirs = Launch::kube_apiserver().user("ann", &[]).flags(&flags).start().await?;
    let own_key = fs::read_to_string(theirs.root_directory().join("sa.pub"))?;
    let same = [
        format!("--service-account-key-file={}", files.save("sa.pub", own_key)),
        format!("--service-account-issuer={}", theirs.admin().url()),
    ];
    let ours = warren().user("ann", &[]).flags(flags).flags(same).start().await?;
    let seen = transcript(&ours).await?;
    assert_eq!(seen.last().unwrap()[2], 7200);
    assert_eq!(seen, transcript(&theirs).await?);

    let mut command = Command::new(WARREN);
    command.current_dir(files.0.path()).args(["start", "--bind-address=127.0.0.1"]);
    let refusal = command.arg("--service-account-max-token-expiration=59m").output()?;
    assert!(String::from_utf8(refusal.stderr)?.contains("from 1h"));
    Ok(())
}

#[tokio::test]
async fn a_stranger_verifies_a_token_once_the_operator_opens_the_documents() -> Result<()> {
    let mut server = warren().start().await?;
    let team = workspace(&server.admin(), "team").await?;
    let token = robot(&team).await?;
    let claims = verify(&team.with_token(&token)?, &token).await?;
    assert_eq!(claims["sub"], ROBOT);
    assert_eq!(verify(&server.admin().at(""), &token).await?, claims);
    team.at("").without_token().get(KEYS).await?.expect(403)?;

    let open = format!("/healthz,/readyz,/livez,/version,{CONFIGURATION},{KEYS}");
    server.process.command.arg(format!("--authorization-always-allow-paths={open}"));
    server.restart().await?;
    assert_eq!(verify(&server.admin().at("").without_token(), &token).await?, claims);
    Ok(())
}
