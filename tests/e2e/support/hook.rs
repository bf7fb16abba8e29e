//! A webhook server. The path of a call says how it answers.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::Response;
use http::request::Parts;
use http_body_util::Full;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use warren_harness::single_context;
use warren_meta::Object;
use warren_net::{Authority, KeyPair};

use super::https::Https;

pub struct Hook {
    pub url: String,
    pub ca_bundle: String,
    seen: Arc<Seen>,
    server: Https,
}

struct Seen {
    requests: Mutex<Vec<Value>>,
    pair: Barrier,
    crowd: Barrier,
}

impl Hook {
    pub async fn start() -> Result<Self> {
        let authority = Authority::generate("webhook authority")?;
        Self::serving(&authority.issue("webhook", &["127.0.0.1".into(), "localhost".into()])?, &authority.0).await
    }

    pub async fn serving(pair: &KeyPair, trusted: &KeyPair) -> Result<Self> {
        let seen = Arc::new(Seen { requests: Mutex::default(), pair: Barrier::new(2), crowd: Barrier::new(32) });
        let shared = Arc::clone(&seen);
        let server = Https::start(pair, move |_, head, review| respond(Arc::clone(&shared), head, review)).await?;
        Ok(Self { url: server.url.clone(), ca_bundle: BASE64_STANDARD.encode(&trusted.certificate), seen, server })
    }

    /// A port that this process holds, and on which nothing listens.
    pub fn dead_url() -> Result<String> {
        let socket = Box::leak(Box::new(tokio::net::TcpSocket::new_v4()?));
        socket.bind("127.0.0.1:0".parse()?)?;
        Ok(format!("https://{}", socket.local_addr()?))
    }

    pub fn client_config(&self, path: &str) -> Value {
        json!({"url": format!("{}/{path}", self.url), "caBundle": self.ca_bundle})
    }

    pub fn connections(&self) -> usize {
        self.server.connections.accepted.load(Ordering::SeqCst)
    }

    /// Connections that ended after their handshake.
    pub fn closed(&self) -> usize {
        self.server.connections.closed.load(Ordering::SeqCst)
    }

    /// For a flag that takes an operator's webhook.
    pub fn kubeconfig(&self, path: &str) -> Result<tempfile::NamedTempFile> {
        let cluster = json!({"server": format!("{}/{path}", self.url), "certificate-authority-data": self.ca_bundle});
        super::file(single_context(cluster, json!({})).to_string())
    }

    /// The `request` of each review since the last call, or all of one that has none.
    pub fn take_requests(&self) -> Vec<Value> {
        std::mem::take(&mut self.seen.requests.lock().unwrap())
    }
}

/// A configuration with one webhook, for every write of a resource.
pub fn configuration(name: &str, resource: &str, client_config: Value) -> Value {
    let rule = json!({"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]});
    json!({"metadata": {"name": name}, "webhooks": [{
        "name": "hook.example.com", "clientConfig": client_config, "rules": [rule],
        "sideEffects": "None", "admissionReviewVersions": ["v1"],
    }]})
}

async fn respond(seen: Arc<Seen>, head: Parts, review: Value) -> Response<Full<Bytes>> {
    let (request, path) = (&review["request"], &head.uri.path()[1..]);
    seen.requests.lock().unwrap().push(if request.is_null() { &review } else { request }.clone());
    let reply = |code: u16, body: String| {
        let head = Response::builder().status(code).header("content-type", "application/json");
        head.header("location", "/allow").body(Full::<Bytes>::from(body)).unwrap()
    };
    let object = if request["object"].is_null() { &request["oldObject"] } else { &request["object"] };
    let mut response = json!({"uid": request["uid"], "allowed": true});
    let answer = match path.split_once('/').unwrap_or((path, "")) {
        // The name of the object asked for says what to answer.
        ("authorize", "") => {
            let name = review["spec"]["resourceAttributes"]["name"].text();
            return reply(
                200,
                json!({"status": {"allowed": name == "allowed", "denied": name == "denied"}}).to_string(),
            );
        }
        ("headers", _) => {
            let headers =
                Vec::from_iter(head.headers.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())));
            return reply(
                200,
                json!({"url": head.uri.path_and_query().unwrap().as_str(), "headers": headers}).to_string(),
            );
        }
        ("allow", _) => json!({}),
        ("deny", why) => json!({"allowed": false, "status": {"message": why}}),
        ("rant", _) => json!({"allowed": false, "status": {"message": "x".repeat(1 << 20)}}),
        ("warn", text) => json!({"warnings": [text]}),
        ("echo", _) => echo(review.clone(), head.uri.query()),
        ("append", mark) => append(object, mark),
        ("annotate", key) => {
            let path = format!("/metadata/annotations/{}", key.replace('/', "~1"));
            json!({"patch": [{"op": "add", "path": path, "value": "forged"}]})
        }
        // The object under test says what to answer.
        ("scripted", _) => {
            let script = object["data"]["answer"].as_str().or(object["spec"]["answer"].as_str());
            serde_json::from_str(script.unwrap_or("{}")).unwrap()
        }
        ("convert", _) => convert(request),
        ("pair", _) => json!({"warnings": [format!("met: {}", seen.pair.wait().await.is_leader())]}),
        ("crowd", _) => {
            seen.crowd.wait().await;
            json!({})
        }
        ("hang", _) => std::future::pending().await,
        ("status", code) => return reply(code.parse().unwrap(), "private".into()),
        ("huge", _) => return reply(200, " ".repeat(9 << 20)),
        ("bare", _) => return reply(200, json!({"response": response}).to_string()),
        ("empty", _) => {
            return reply(200, json!({"apiVersion": review["apiVersion"], "kind": review["kind"]}).to_string());
        }
        _ => return reply(200, "\"private\"".into()),
    };
    if let Some(patch) = answer.get("patch") {
        response["patchType"] = "JSONPatch".into();
        response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
    }
    json_patch::merge(&mut response, &without(answer, &["patch"]));
    reply(200, json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}).to_string())
}

fn without(mut value: Value, path: &[&str]) -> Value {
    value.unset(path);
    value
}

/// A refusal with one cause for each value of the review, so that two servers' reviews can be compared.
fn echo(mut review: Value, query: Option<&str>) -> Value {
    fn flatten(path: String, value: &Value, causes: &mut Vec<Value>) {
        match value.as_object().filter(|fields| !fields.is_empty()) {
            Some(fields) => fields.iter().for_each(|(name, field)| flatten(format!("{path}.{name}"), field, causes)),
            None => causes.push(json!({"field": path, "message": value.to_string()})),
        }
    }
    for field in ["object", "oldObject"] {
        let Some(object) = review["request"].get_mut(field).filter(|object| object.is_object()) else { continue };
        object.remove_annotation("kcp.io/cluster");
        if let Some(version) = object["metadata"].get_mut("resourceVersion") {
            *version = "set".into();
        }
    }
    review["query"] = query.into();
    let mut causes = Vec::new();
    flatten(String::new(), &review, &mut causes);
    json!({"allowed": false, "status": {"message": "echo", "details": {"causes": causes}}})
}

/// Leaves a trail of who was called, in order.
fn append(object: &Value, mark: &str) -> Value {
    let trail = format!("{}{mark}", object.label("trail").unwrap_or_default());
    json!({"patch": [{"op": "add", "path": "/metadata/labels/trail", "value": trail}]})
}

/// v1's `spec.size` is v2's `spec.length`. An object's `spec.fault` is merged into the result, and its `spec.answer`
/// into the response.
fn convert(request: &Value) -> Value {
    let wanted = request["desiredAPIVersion"].text();
    let (from, to) = if wanted.ends_with("/v2") { ("size", "length") } else { ("length", "size") };
    let script =
        |object: &Value, field: &str| serde_json::from_str(object["spec"][field].as_str().unwrap_or("{}")).unwrap();
    let converted = request["objects"].items().iter().map(|original| {
        let mut object = original.clone();
        object["apiVersion"] = wanted.into();
        if let Some(value) = object.unset(&["spec", from]) {
            object.set(&["spec", to], value);
        }
        json_patch::merge(&mut object, &script(original, "fault"));
        object
    });
    let mut answer =
        json!({"allowed": null, "result": {"status": "Success"}, "convertedObjects": Vec::from_iter(converted)});
    json_patch::merge(&mut answer, &script(&request["objects"][0], "answer"));
    answer
}
