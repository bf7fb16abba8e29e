//! Shows the same ID tokens to Warren and to kube-apiserver.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{self, EcdsaKeyPair, KeyPair, RsaKeyPair, RsaPssSaltLength, RsaPublicKeyComponents};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use http::request::Parts;
use http::{Response, header};
use http_body_util::Full;
use serde_json::{Value, json};
use warren_harness::{Launch, Server, eventually};
use warren_meta::Object;

use super::assert_listed;
use crate::support::{Ca, Files, Https, authentication_config, warren};

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

struct Keys {
    rsa: RsaKeyPair,
    long_rsa: RsaKeyPair,
    p521: EcdsaKeyPair,
}

/// One of just over 4,096 bits. The next size that the library makes would take a minute.
async fn long_rsa_key() -> Result<RsaKeyPair> {
    let script = "const key = crypto.generateKeyPairSync('rsa', {modulusLength: 4224}).privateKey;
                  process.stdout.write(key.export({type: 'pkcs8', format: 'der'}))";
    let output = tokio::process::Command::new("node").args(["-e", script]).output().await?;
    Ok(RsaKeyPair::from_pkcs8(&output.stdout)?)
}

impl Keys {
    fn generate(long_rsa: RsaKeyPair) -> Result<Self> {
        let p521 = EcdsaKeyPair::generate(&signature::ECDSA_P521_SHA512_FIXED_SIGNING)?;
        Ok(Self { rsa: RsaKeyPair::generate(KeySize::Rsa2048)?, long_rsa, p521 })
    }

    fn published(&self) -> Value {
        let rsa = |key: &RsaKeyPair, mut entry: Value| {
            let RsaPublicKeyComponents::<Vec<u8>> { n, e } = key.public_key().into();
            json_patch::merge(&mut entry, &json!({"kty": "RSA", "n": encode(n), "e": encode(e)}));
            entry
        };
        let (x, y) = self.p521.public_key().as_ref()[1..].split_at(66);
        json!({"keys": [
            rsa(&self.rsa, json!({"kid": "marked", "alg": "RS256", "use": "sig"})),
            rsa(&self.rsa, json!({"kid": "blank", "alg": "", "use": ""})),
            rsa(&self.rsa, json!({"kid": "encrypting", "use": "enc"})),
            rsa(&self.long_rsa, json!({"kid": "long"})),
            {"kid": "p521", "kty": "EC", "crv": "P-521", "x": encode(x), "y": encode(y)},
        ]})
    }

    fn sign(&self, form: &Form, claims: &Value) -> String {
        let header = json!({"alg": form.algorithm, "kid": form.key});
        let signed = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        let encoding = match form.algorithm {
            "ES512" => {
                return format!(
                    "{signed}.{}",
                    encode(self.p521.sign(&SystemRandom::new(), signed.as_bytes()).unwrap())
                );
            }
            "RS256" => &signature::RSA_PKCS1_SHA256,
            "RS512" => &signature::RSA_PKCS1_SHA512,
            "PS256" => &signature::RSA_PSS_SHA256,
            _ => &signature::RSA_PSS_SHA512,
        };
        let key = if form.key == "long" { &self.long_rsa } else { &self.rsa };
        let mut signature = vec![0; key.public_modulus_len()];
        let encoding = encoding.copy_with_pss_salt_length(form.salt);
        key.sign(&encoding, &SystemRandom::new(), signed.as_bytes(), &mut signature).unwrap();
        format!("{signed}.{}", encode(signature))
    }
}

/// How a token is made.
#[derive(Debug, Clone, Copy)]
struct Form {
    algorithm: &'static str,
    key: &'static str,
    salt: RsaPssSaltLength,
    has_times_as_text: bool,
    /// The path of its issuer.
    issuer: &'static str,
}

const USUAL: Form = Form {
    algorithm: "RS256",
    key: "marked",
    salt: RsaPssSaltLength::Digest,
    has_times_as_text: false,
    issuer: "/plain",
};

/// Several issuers, which have the same keys, and an endpoint for distributed claims.
struct Provider {
    keys: Keys,
    /// It has none of the published keys.
    forger: Keys,
    url: OnceLock<String>,
}

impl Provider {
    fn respond(&self, head: &Parts) -> Response<Full<Bytes>> {
        let url = self.url.get().unwrap();
        let document =
            |body: Value| Response::builder().header("content-type", "application/json").body(body.to_string().into());
        let redirect =
            |code: u16, to: &str| Response::builder().status(code).header("location", to).body(Full::default());
        let answer = match head.uri.path() {
            "/moved/.well-known/openid-configuration" => redirect(301, "/discovery"),
            "/discovery" => document(json!({"issuer": format!("{url}/moved"), "jwks_uri": format!("{url}/old-keys")})),
            "/old-keys" => redirect(307, &format!("{url}/keys")),
            "/keys" => document(self.keys.published()),
            "/old-claim" => redirect(302, "/claim"),
            // The access token is the answer, so each case brings its own.
            "/claim" => match head.headers.get(header::AUTHORIZATION) {
                Some(token) => Ok(Response::new(token.as_bytes()["Bearer ".len()..].to_vec().into())),
                None => Response::builder().status(401).body(Full::default()),
            },
            path => {
                let issuer = path.trim_end_matches("/.well-known/openid-configuration");
                document(json!({"issuer": format!("{url}{issuer}"), "jwks_uri": format!("{url}/keys")}))
            }
        };
        answer.unwrap()
    }

    /// A sound token of this form, and then one for each fault.
    fn tokens(&self, form: &Form, more: &Value) -> Vec<(&'static str, String)> {
        let time = |from_now: i64| {
            let seconds = jsonwebtoken::get_current_timestamp().cast_signed() + from_now;
            if form.has_times_as_text { json!(seconds.to_string()) } else { json!(seconds) }
        };
        let claims = |changes: Value| {
            let issuer = format!("{}{}", self.url.get().unwrap(), form.issuer);
            let mut claims = json!({"iss": issuer, "aud": "warren", "sub": "ann", "exp": time(3600), "nbf": time(-9)});
            json_patch::merge(&mut claims, more);
            json_patch::merge(&mut claims, &changes);
            claims
        };
        let sign = |changes: Value| self.keys.sign(form, &claims(changes));
        let (sound, other) = (sign(json!({})), sign(json!({"sub": "eve"})));
        let altered = format!("{}.{}", other.rsplit_once('.').unwrap().0, sound.rsplit_once('.').unwrap().1);
        vec![
            ("", sound),
            ("expired", sign(json!({"exp": time(-3600)}))),
            ("endless", sign(json!({"exp": "Infinity"}))),
            ("not valid yet", sign(json!({"nbf": time(1800)}))),
            ("for another audience", sign(json!({"aud": "other"}))),
            ("altered", altered),
            ("forged", self.forger.sign(form, &claims(json!({})))),
        ]
    }
}

/// A token, and the groups that it gives on Warren and on Kubernetes. They are `None` if it is refused.
struct Case {
    name: String,
    token: String,
    groups: [Option<Vec<&'static str>>; 2],
}

fn forms(provider: &Provider) -> Vec<Case> {
    let mut cases = Vec::new();
    for form in [
        USUAL,
        Form { algorithm: "RS512", ..USUAL },
        Form { algorithm: "PS256", ..USUAL },
        Form { algorithm: "PS256", salt: RsaPssSaltLength::Max, ..USUAL },
        Form { algorithm: "PS512", salt: RsaPssSaltLength::Max, key: "long", ..USUAL },
        Form { key: "blank", ..USUAL },
        Form { key: "", ..USUAL },
        Form { key: "long", ..USUAL },
        Form { algorithm: "ES512", key: "p521", ..USUAL },
        Form { algorithm: "ES512", key: "", ..USUAL },
        Form { has_times_as_text: true, ..USUAL },
        Form { issuer: "/moved", ..USUAL },
    ] {
        for (fault, token) in provider.tokens(&form, &json!({"groups": ["dev"]})) {
            let groups = fault.is_empty().then(|| vec!["dev"]);
            cases.push(Case { name: format!("{form:?} {fault}"), token, groups: [groups.clone(), groups] });
        }
    }
    for (form, theirs) in [
        (Form { key: "unknown", ..USUAL }, None),
        (Form { key: "p521", ..USUAL }, None),
        (Form { issuer: "/stranger", ..USUAL }, None),
        (Form { key: "encrypting", ..USUAL }, Some(vec![])),
        (Form { algorithm: "PS256", salt: RsaPssSaltLength::Custom(20), ..USUAL }, Some(vec![])),
    ] {
        let token = provider.tokens(&form, &json!({})).remove(0).1;
        cases.push(Case { name: format!("{form:?}"), token, groups: [None, theirs] });
    }
    assert_listed("rare-tokens");
    cases
}

fn distributed_claims(provider: &Provider) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |name: &str, claims: Value, groups: Option<Vec<&'static str>>| {
        let token = provider.tokens(&USUAL, &claims).remove(0).1;
        cases.push(Case { name: format!("distributed: {name}"), token, groups: [groups.clone(), groups] });
    };
    let pointing = |path: &str, answer: &str| {
        let source = json!({"endpoint": format!("{}{path}", provider.url.get().unwrap()), "access_token": answer});
        json!({"_claim_names": {"groups": "a"}, "_claim_sources": {"a": source}})
    };
    let groups = json!({"groups": ["far", "away"]});
    for issuer in ["/plain", "/directory"] {
        for (fault, answer) in provider.tokens(&Form { issuer, ..USUAL }, &groups) {
            add(
                &format!("{issuer} {fault}"),
                pointing("/claim", &answer),
                fault.is_empty().then(|| vec!["far", "away"]),
            );
        }
    }
    let answer = |claims: &Value| provider.tokens(&USUAL, claims).remove(0).1;
    add("redirected", pointing("/old-claim", &answer(&groups)), Some(vec!["far", "away"]));
    add("without the claim", pointing("/claim", &answer(&json!({}))), None);
    add("no token", pointing("/claim", "words"), None);
    add("refused", pointing("/claim", ""), None);
    let mut both = pointing("/claim", &answer(&groups));
    both["groups"] = json!(["near"]);
    add("beside the claim itself", both, Some(vec!["near"]));
    add("no sources", json!({"_claim_names": {"groups": "a"}}), None);
    add("an unknown source", json!({"_claim_names": {"groups": "a"}, "_claim_sources": {"b": {}}}), None);
    add("another claim", json!({"_claim_names": {"roles": "a"}, "_claim_sources": {"a": {}}}), Some(vec![]));
    let aggregated = json!({"_claim_names": {"groups": "a"}, "_claim_sources": {"a": {"JWT": answer(&groups)}}});
    add("aggregated", aggregated, Some(vec![]));
    cases
}

/// kube-apiserver learns an issuer's keys in the background, so an acceptance is waited for.
async fn check(server: &Server, case: &Case, expected: &Option<Vec<&str>>) -> Result<()> {
    let attempt = async || {
        let review = json!({"spec": {"token": case.token}});
        let status =
            server.admin().post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await?.ok()?["status"].take();
        let groups = status["user"]["groups"].texts().filter(|group| *group != "system:authenticated");
        let groups = (status["authenticated"] == true).then(|| Vec::from_iter(groups));
        ensure!(groups == *expected, "{}: {} answers {status}", case.name, server.admin().url());
        Ok(())
    };
    if expected.is_some() { eventually("the token to count", attempt).await } else { attempt().await }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_id_token_counts_exactly_if_it_does_for_kube_apiserver() -> Result<()> {
    let long_rsa = long_rsa_key().await?;
    let (keys, forger) = (Keys::generate(long_rsa)?, Keys::generate(RsaKeyPair::generate(KeySize::Rsa2048)?)?);
    let (ca, provider) = (Ca::new(), Arc::new(Provider { keys, forger, url: OnceLock::new() }));
    let shared = Arc::clone(&provider);
    let https =
        Https::start(&ca.issue("provider", ""), move |_, head, _| std::future::ready(shared.respond(&head))).await?;
    let url = provider.url.get_or_init(|| https.url.clone());
    let entries = ["/plain", "/moved"].map(|path| {
        json!({
            "issuer": {"url": format!("{url}{path}"), "audiences": ["warren"], "certificateAuthority": ca.pem()},
            "claimMappings": {"username": {"claim": "sub", "prefix": ""}, "groups": {"claim": "groups", "prefix": ""}},
        })
    });
    let files = Files::new();
    let flag = files.flag("authentication-config", authentication_config(&entries));
    let (own, reference) =
        tokio::try_join!(warren().flags([&flag]).start(), Launch::kube_apiserver().flags([&flag]).start())?;
    for case in forms(&provider).iter().chain(&distributed_claims(&provider)) {
        tokio::try_join!(check(&own, case, &case.groups[0]), check(&reference, case, &case.groups[1]))?;
    }
    assert!(own.process.logs().contains("cannot fetch the issuer's distributed claim"));
    Ok(())
}
