//! Where an issuer's URLs may lead, for a tenant and for the operator.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::Response;
use http::request::Parts;
use http_body_util::Full;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use serde_json::{Value, json};
use warren_harness::{Client, eventually};
use warren_meta::Object;

use crate::identity::workspace_issuers::with_issuer;
use crate::support::{
    CONFIG_MAPS, Certified, Files, ForwardProxy, Https, Issuer, Shape, authentication_config, warren,
};

/// A server whose answers a test sets path by path.
struct Site {
    https: Https,
    /// A string is a body, `{"to": url}` a redirect, and anything else a JSON document.
    pages: Arc<Mutex<Value>>,
    /// The `Authorization` headers that it got.
    tokens: Arc<Mutex<Vec<String>>>,
}

/// Two sites on different addresses of loopback, and a key for the issuers on them.
struct Sites {
    near: Site,
    far: Site,
    certificate: Certified,
    key: rcgen::KeyPair,
}

impl Site {
    async fn start(certificate: &Certified, host: &str) -> Result<Self> {
        let (pages, tokens) = (Arc::new(Mutex::new(json!({}))), Arc::<Mutex<Vec<String>>>::default());
        let (shown, kept) = (Arc::clone(&pages), Arc::clone(&tokens));
        let respond = move |_, head: Parts, _| {
            kept.lock().unwrap().extend(head.headers.get("authorization").map(|token| token.to_str().unwrap().into()));
            let page = shown.lock().unwrap()[head.uri.path()].clone();
            let head = match page["to"].as_str() {
                Some(url) => Response::builder().status(302).header("location", url),
                None => Response::builder(),
            };
            let body = page.as_str().map_or_else(|| page.to_string(), String::from);
            std::future::ready(head.body(Full::<Bytes>::from(body)).unwrap())
        };
        let acceptor = warren_net::acceptor(&certificate.pair(), false, false)?;
        Ok(Self { https: Https::start_with(acceptor, host, respond).await?, pages, tokens })
    }

    /// Returns the page's URL.
    fn put(&self, path: &str, page: Value) -> String {
        self.pages.lock().unwrap()[path] = page;
        format!("{}{path}", self.https.url)
    }
}

impl Sites {
    async fn start() -> Result<Self> {
        let hosts = ["127.0.0.1", "127.0.0.2", "0.0.0.0"].map(String::from).into();
        let certificate = Shape { hosts, ..Shape::leaf("sites") }.signed_by(None);
        let (near, far) =
            (Site::start(&certificate, "127.0.0.1").await?, Site::start(&certificate, "127.0.0.2").await?);
        let sites = Self { near, far, certificate, key: Issuer::new_key() };
        for site in [&sites.near, &sites.far] {
            site.put("/keys", json!({"keys": [Issuer::public(&sites.key)]}));
        }
        Ok(sites)
    }

    /// Publishes an issuer on a site, and returns its URL.
    fn issuer(&self, site: &Site, name: &str, keys_url: &str) -> String {
        let url = format!("{}/{name}", site.https.url);
        site.put(&format!("/{name}/.well-known/openid-configuration"), json!({"issuer": url, "jwks_uri": keys_url}));
        url
    }

    fn entry(&self, issuer: &str) -> Value {
        json!({
            "issuer": {"url": issuer, "audiences": ["warren"], "certificateAuthority": self.certificate.pem()},
            "claimMappings": {"username": {"claim": "sub", "prefix": ""}, "groups": {"claim": "groups", "prefix": ""}},
        })
    }

    fn token(&self, issuer: &str, more: Value) -> String {
        let mut claims = json!({"iss": issuer, "aud": "warren", "sub": "ann", "exp": get_current_timestamp() + 3600});
        json_patch::merge(&mut claims, &more);
        jsonwebtoken::encode(
            &Header::new(Algorithm::ES256),
            &claims,
            &EncodingKey::from_ec_der(self.key.serialized_der()),
        )
        .unwrap()
    }
}

fn groups_at(endpoint: &str) -> Value {
    json!({"_claim_names": {"groups": "a"}, "_claim_sources": {"a": {"endpoint": endpoint, "access_token": "secret"}}})
}

async fn review(client: &Client, token: &str) -> Result<Value> {
    let review = json!({"spec": {"token": token}});
    Ok(client.post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await?.ok()?["status"].take())
}

#[tokio::test]
async fn a_tenants_issuer_passes_the_egress_rules_at_every_hop_and_gets_no_proxy() -> Result<()> {
    let (sites, proxy) = (Sites::start().await?, ForwardProxy::start(None).await?);
    let Sites { near, far, .. } = &sites;
    let launch = warren().flags(["--feature-gates=WorkspaceAuthentication=true", "--egress-deny-cidrs=127.0.0.2/32"]);
    let server = launch.env("HTTPS_PROXY", &proxy.address).env("NO_PROXY", "").env("no_proxy", "").start().await?;
    let [near_keys, far_keys] = [near, far].map(|site| format!("{}/keys", site.https.url));
    let redirect = |path: &str, to: &str| near.put(path, json!({"to": to}));
    let far_issuer = sites.issuer(far, "far", &far_keys);
    // The operator's client would take the proxy for this host.
    let sound = sites.issuer(near, "sound", &redirect("/moved", &near_keys.replace("127.0.0.1", "0.0.0.0")));
    let claim =
        |site: &Site, path: &str, issuer: &str| site.put(path, sites.token(issuer, json!({"groups": "dev"})).into());
    let far_claim = claim(far, "/claim", &sound);
    redirect("/gone/.well-known/openid-configuration", &format!("{far_issuer}/.well-known/openid-configuration"));

    let denied = "egress rules deny the address";
    let (sound_shop, _) = with_issuer(&server.admin(), "sound", sites.entry(&sound)).await?;
    let status = review(&sound_shop, &sites.token(&sound, groups_at(&claim(near, "/claim", &sound)))).await?;
    assert_eq!(status["user"]["groups"], json!(["dev", "system:authenticated"]), "{status}");
    for endpoint in
        [far_claim.clone(), redirect("/moved-claim", &far_claim), claim(near, "/foreign-claim", &far_issuer)]
    {
        let status = review(&sound_shop, &sites.token(&sound, groups_at(&endpoint))).await?;
        assert!(status["error"].text().contains(denied), "{endpoint}: {status}");
    }
    // The far issuer was the first of the other issuers.
    for number in 2..=9 {
        let other = sites.issuer(near, &format!("other-{number}"), &near_keys);
        let endpoint = claim(near, &format!("/claim-{number}"), &other);
        let status = review(&sound_shop, &sites.token(&sound, groups_at(&endpoint))).await?;
        assert_eq!(status["error"].text().contains("8 other issuers at most"), number == 9, "{status}");
        assert_eq!(status["authenticated"] == true, number < 9, "{status}");
    }
    for (name, issuer, why) in [
        ("discovery", format!("{}/gone", near.https.url), denied),
        ("named", sites.issuer(near, "named", &far_keys), denied),
        ("keys", sites.issuer(near, "keys", &redirect("/far-keys", &far_keys)), denied),
        (
            "plain",
            sites.issuer(near, "plain", &redirect("/plain", &near_keys.replace("https", "http"))),
            "valid https URL",
        ),
        ("circle", sites.issuer(near, "circle", &redirect("/circle", "/circle")), "stopped after 10 redirects"),
    ] {
        let (shop, _) = with_issuer(&server.admin(), name, sites.entry(&issuer)).await?;
        let status = review(&shop, &sites.token(&issuer, json!({}))).await?;
        assert!(status["error"].text().contains(why), "{name}: {status}");
    }
    assert_eq!((far.https.connections.accepted.load(Ordering::SeqCst), proxy.take_connections()), (0, vec![]));
    Ok(())
}

#[tokio::test]
async fn the_operators_issuer_is_reached_through_the_environments_proxy() -> Result<()> {
    let (files, sites, proxy) = (Files::new(), Sites::start().await?, ForwardProxy::start(None).await?);
    let url = sites.near.https.url.replace("127.0.0.1", "0.0.0.0");
    sites.near.put("/.well-known/openid-configuration", json!({"issuer": url, "jwks_uri": format!("{url}/keys")}));
    let config = files.flag("authentication-config", authentication_config(&[sites.entry(&url)]));
    for (scheme, exempt, expected) in
        [("http", "", Some("tunnel")), ("socks5", "", Some("socks")), ("http", "0.0.0.0", None)]
    {
        let launch = warren().flags([&config]).env("HTTPS_PROXY", format!("{scheme}://ann:pass@{}", proxy.address));
        let server = launch.env("NO_PROXY", exempt).env("no_proxy", "").start().await?;
        assert_eq!(review(&server.admin(), &sites.token(&url, json!({}))).await?["authenticated"], true);
        let expected = expected.map(|protocol| format!("{protocol} {} ann:pass", &url["https://".len()..]));
        assert_eq!(proxy.take_connections().pop(), expected);
    }
    Ok(())
}

#[tokio::test]
async fn distributed_groups_are_fetched_again_and_their_access_token_stays_with_its_host() -> Result<()> {
    let (files, sites) = (Files::new(), Sites::start().await?);
    let issuer = sites.issuer(&sites.near, "a", &format!("{}/keys", sites.near.https.url));
    let config = files.flag("authentication-config", authentication_config(&[sites.entry(&issuer)]));
    let server = warren().flags([config]).start().await?;
    let publish = |claims: Value| sites.far.put("/claim", sites.token(&issuer, claims).into());
    let token = sites.token(&issuer, groups_at(&sites.near.put("/claim", json!({"to": publish(json!({}))}))));
    for group in ["before", "after"] {
        eventually("the groups to count", async || {
            publish(json!({"groups": group, "exp": get_current_timestamp() + 2}));
            let status = review(&server.admin(), &token).await?;
            ensure!(status["user"]["groups"][0] == group, "{status}");
            Ok(())
        })
        .await?;
    }
    assert_eq!((&*sites.near.tokens.lock().unwrap()[0], sites.far.tokens.lock().unwrap().len()), ("Bearer secret", 0));
    Ok(())
}

#[tokio::test]
async fn a_watch_ends_with_a_token_whose_expiry_is_a_string() -> Result<()> {
    let (files, issuer) = (Files::new(), Issuer::start().await?);
    let config = files.flag("authentication-config", authentication_config(&[issuer.entry("")]));
    let server = warren().flags([config]).start().await?;
    let mut watch = eventually("a brief token to arrive in time", async || {
        let claims = json!({"groups": "system:kcp:admin", "exp": (get_current_timestamp() + 3).to_string()});
        server.admin().with_token(&issuer.token(claims))?.watch(CONFIG_MAPS).await
    })
    .await?;
    while watch.next_line().await?.is_some() {}
    Ok(())
}
