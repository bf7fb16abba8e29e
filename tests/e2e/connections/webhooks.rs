//! How the operator's webhooks are called, and which answers count.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::request::Parts;
use http_body_util::Full;
use serde_json::{Value, json};
use warren_harness::{Launch, Method, Process, Server, eventually, single_context};
use warren_meta::Object;

use crate::identity::who;
use crate::support::hook::configuration;
use crate::support::{
    CONFIG_MAPS, Ca, ClientCertificate, Files, ForwardProxy, Https, Mock, Shape, VALIDATING_WEBHOOKS, config_map,
    kubeconfig, until_logged, warren,
};

const TOKEN_FLAG: &str = "authentication-token-webhook-config-file";
const ACCESS_FLAG: &str = "authorization-webhook-config-file";

/// An answer to either kind of review.
fn approval(user: &str) -> Value {
    json!({"status": {"authenticated": true, "user": {"username": user}, "allowed": true}})
}

#[tokio::test]
async fn a_review_is_tried_again_after_a_fault_that_may_pass() -> Result<()> {
    let (files, ca, script) = (Files::new(), Ca::new(), Arc::new(Mutex::new(Vec::<u16>::new())));
    let (codes, calls) = (Arc::clone(&script), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&calls);
    let respond = move |_, _, _| {
        counted.fetch_add(1, Ordering::SeqCst);
        let head = http::Response::builder().status(codes.lock().unwrap().pop().unwrap_or(200));
        std::future::ready(head.body(Full::<Bytes>::from(approval("ann").to_string())).unwrap())
    };
    let hook = Https::start(&ca.issue("hook", ""), respond).await?;
    let flags = [TOKEN_FLAG, ACCESS_FLAG].map(|flag| files.flag(flag, kubeconfig(&hook.url, &ca.pem(), None)));
    let server = warren().flags(flags).start().await?;
    // The token is reviewed first, and then the access.
    for (at, (codes, status)) in
        [(&[500, 200, 200][..], 404), (&[200, 500, 429, 200], 404), (&[400], 401), (&[200, 404], 403), (&[500; 5], 401)]
            .into_iter()
            .enumerate()
    {
        *script.lock().unwrap() = codes.iter().rev().copied().collect();
        calls.store(0, Ordering::SeqCst);
        let answer = server.admin().with_token(&format!("token-{at}"))?.get(&format!("{CONFIG_MAPS}/{at}")).await?;
        assert_eq!((answer.status, calls.load(Ordering::SeqCst)), (status, codes.len()), "{codes:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_webhook_follows_its_kubeconfig_and_the_files_that_it_names() -> Result<()> {
    let (files, proxy) = (Files::new(), ForwardProxy::start(None).await?);
    let (own, stranger) = (Shape::leaf("hook").signed_by(None), Shape::leaf("hook").signed_by(None));
    let holders = [Shape::version_1("a").signed_by(None), Shape::leaf("b").signed_by(None)];
    let known = holders.each_ref().map(|holder| Some(holder.der.clone()));
    // It names the user after the credentials with which it was called.
    let respond = move |_, head: Parts, _| {
        let holder = known.iter().position(|der| *der == head.extensions.get::<ClientCertificate>().unwrap().0);
        let user = format!("{} {holder:?}", head.headers["authorization"].to_str().unwrap());
        std::future::ready(http::Response::new(Full::<Bytes>::from(approval(&user).to_string())))
    };
    let hook = Https::start(&own.pair(), respond).await?;
    let save_holder = |at: usize| {
        files.save("tls.crt", holders[at].pem());
        files.save("tls.key", holders[at].pair().key);
    };
    let config = |token_file: &str| {
        let cluster = json!({"server": hook.url, "certificate-authority": "ca", "proxy-url": format!("http://{}", proxy.address)});
        let user = json!({"token": "stale", "tokenFile": token_file, "client-certificate": "tls.crt", "client-key": "tls.key"});
        files.flag(TOKEN_FLAG, single_context(cluster, user))
    };
    save_holder(0);
    files.save("ca", stranger.pem());
    files.save("token", "first\n");
    let server = warren().flags([config("token"), "--authentication-token-webhook-cache-ttl=0".into()]).start().await?;
    let caller = server.admin().with_token("any")?;
    let until_called_with = async |credentials: &str| {
        eventually(credentials, async || {
            let user = who(&caller).await?;
            ensure!(user["username"] == credentials, "it is still {user}");
            Ok(())
        })
        .await
    };
    assert_eq!(who(&caller).await?, 401);
    files.save("ca", own.pem());
    until_called_with("Bearer first Some(0)").await?;
    assert!(!proxy.take_connections().is_empty());
    files.save("token", "second\r\n");
    save_holder(1);
    until_called_with("Bearer second Some(1)").await?;
    files.save("another", "third");
    config("another");
    until_called_with("Bearer third Some(1)").await?;
    files.save("another", "fourth");
    until_called_with("Bearer fourth Some(1)").await?;

    files.save("ca", "");
    eventually("the fault to be logged", async || {
        assert_eq!(who(&caller).await?["username"], "Bearer fourth Some(1)");
        ensure!(server.process.logs().contains("/ca is empty"));
        Ok(())
    })
    .await
}

/// As Python's own server answers: in HTTP/1.0, with no length and no closing alert. `/cut` promises more than it sends.
const PYTHON_WEBHOOK: &str = r#"
import http.server, json, ssl, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["response"] = {"uid": review.pop("request", {}).get("uid"), "allowed": True}
        review["status"] = {"authenticated": True, "user": {"username": "ann"}}
        self.send_response(200)
        if self.path.startswith("/cut"):
            self.send_header("Content-Length", "100000")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(sys.argv[1])
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(f"https://127.0.0.1:{server.server_port} is ready", flush=True)
server.serve_forever()
"#;

#[tokio::test]
async fn an_answer_may_end_with_its_connection() -> Result<()> {
    let (files, root) = (Files::new(), Shape::authority("root").signed_by(None));
    let pair = Shape::marked_as_authority("hook").signed_by(Some(&root)).pair();
    let mut python = Command::new("python3");
    python.args(["-c", PYTHON_WEBHOOK, &files.save("pair", pair.certificate + &pair.key)]);
    let hook = Process::start(python, files.0.path().join("log"))?;
    until_logged(&hook, " is ready", 1).await?;
    let url = hook.logs().split_whitespace().find(|word| word.starts_with("https://")).context("no URL")?.to_owned();
    let config = kubeconfig(&url, &root.pem(), None);
    let bundle = config["clusters"][0]["cluster"]["certificate-authority-data"].clone();
    let server = warren().flags([files.flag(TOKEN_FLAG, config)]).start().await?;
    let admin = server.admin();
    assert_eq!(who(&admin.with_token("any")?).await?["username"], "ann");
    for (name, status) in [("whole", 201), ("cut", 500)] {
        let client_config = json!({"url": format!("{url}/{name}"), "caBundle": bundle});
        admin.post(VALIDATING_WEBHOOKS, &configuration(name, "configmaps", client_config)).await?.ok()?;
        admin.post(CONFIG_MAPS, &config_map(name)).await?.expect(status)?;
    }
    Ok(())
}

/// The selectors of each review that the webhook gets for ann's requests, and for reviews about her.
async fn reviewed_selectors(launch: Launch) -> Result<Vec<Value>> {
    let (files, hook) = (Files::new(), Mock::start(|_, _, _| json!({"status": {"allowed": false}})).await?);
    let config = files.flag(ACCESS_FLAG, kubeconfig(&hook.url, &hook.authority, None));
    let launch = launch.user("ann", &[]).flags([&config, "--authorization-webhook-cache-unauthorized-ttl=1ns"]);
    let server: Server = launch.start().await?;
    let both = "labelSelector=tier+in+(b,a),app%3Dweb,!old,new,size>1,x!%3Dy&fieldSelector=metadata.namespace!%3Da,metadata.name%3Db";
    for (method, rest) in [
        (Method::GET, format!("?{both}")),
        (Method::GET, format!("?watch=true&{both}")),
        (Method::DELETE, format!("?{both}")),
        (Method::GET, format!("/a?{both}")),
        (Method::POST, format!("?{both}")),
        (Method::GET, "?labelSelector=a%3D1&labelSelector=b%3D2".into()),
        (Method::GET, "?labelSelector=%3D%3D%3D".into()),
        (Method::GET, "?labelSelector=size>1&fieldSelector=".into()),
    ] {
        let path = format!("{CONFIG_MAPS}{}", rest.replace('>', "%3E"));
        server.user("ann")?.request(method, &path).send().await?.expect(403)?;
    }
    let attributes = json!({
        "verb": "list", "resource": "configmaps", "fieldSelector": {"rawSelector": "metadata.name=a"},
        "labelSelector": {"requirements": [{"key": "app", "operator": "Exists"}]},
    });
    let review = json!({"spec": {"user": "ann", "resourceAttributes": attributes}});
    server.admin().post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?.ok()?;

    let requests = hook.requests.lock().unwrap();
    let asked = requests.iter().map(|(_, review)| &review["spec"]["resourceAttributes"]);
    let asked = asked.filter(|asked| asked["resource"].text() == "configmaps");
    Ok(asked.map(|asked| json!([asked["verb"], asked["fieldSelector"], asked["labelSelector"]])).collect())
}

#[tokio::test]
async fn an_access_review_has_the_selectors_that_kube_apiserver_sends() -> Result<()> {
    let reference = Launch::kube_apiserver().flags(["--authorization-mode=Webhook"]);
    let (ours, theirs) = tokio::try_join!(reviewed_selectors(warren()), reviewed_selectors(reference))?;
    assert_eq!(ours, theirs);
    assert_eq!((ours.len(), ours[0][2]["requirements"].items().len()), (9, 5));
    Ok(())
}
