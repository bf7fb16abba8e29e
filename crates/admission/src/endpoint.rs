//! Sends a review to a webhook, for admission or conversion, and checks that the answer is to that review.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use warren_catalog::off_io_threads_if;
use warren_meta::Object;
use warren_meta::wording::group_version_kind;
use warren_net::egress::{Call, Egress};

const MAX_ANSWER_BYTES: usize = 8 << 20;
/// Parsing more than this holds up other requests.
const LARGE_BYTES: usize = 64 << 10;

pub(crate) struct Endpoint {
    /// Or why there is none.
    url: Result<String, String>,
    ca_bundle: Bytes,
    kind: &'static str,
    api_version: String,
}

pub(crate) enum Failure {
    /// Nothing readable came back.
    Call(String),
    Answer(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<T> {
    api_version: Option<String>,
    kind: Option<String>,
    response: Option<Response<T>>,
}

#[derive(Deserialize)]
struct Response<T> {
    uid: Option<String>,
    #[serde(flatten)]
    rest: T,
}

impl Endpoint {
    /// `versions` lists the versions of the review that the webhook takes, its favourite first.
    pub fn new(client_config: &Value, group: &str, kind: &'static str, versions: &Value) -> Self {
        let version = versions.texts().find(|version| ["v1", "v1beta1"].contains(version)).unwrap_or("v1");
        let service = &client_config["service"];
        let url = client_config["url"].as_str().map(String::from).ok_or_else(|| {
            let (namespace, name) = (service["namespace"].text(), service["name"].text());
            format!(
                "service {namespace}/{name} cannot be resolved, as a workspace has no Services: use clientConfig.url"
            )
        });
        // It was decoded once already, when the object was stored.
        let ca_bundle = BASE64_STANDARD.decode(client_config["caBundle"].text()).unwrap_or_default().into();
        Self { url, ca_bundle, kind, api_version: format!("{group}/{version}") }
    }

    /// v1beta1 asks less of an answer.
    pub fn is_v1(&self) -> bool {
        self.api_version.ends_with("/v1")
    }

    /// Gives the review's `response`, if it has one.
    pub async fn call<T: DeserializeOwned>(
        &self,
        egress: &Egress,
        mut request: Value,
        seconds: u64,
    ) -> Result<Option<T>, Failure> {
        let url = format!("{}?timeout={seconds}s", self.url.as_ref().map_err(|why| Failure::Call(why.clone()))?);
        let uid = uuid::Uuid::new_v4().to_string();
        request["uid"] = uid.as_str().into();
        let mut review = json!({"kind": self.kind, "apiVersion": self.api_version});
        review["request"] = request;
        let body = Some(review.to_string().into());
        drop(review);
        let timeout = Duration::from_secs(seconds);
        let call = Call { url: &url, ca_bundle: &self.ca_bundle, body, timeout, max_answer_bytes: MAX_ANSWER_BYTES };
        let answer = egress.fetch(call).await.map_err(|error| Failure::Call(format!("Post {url:?}: {error}")))?;

        let parse = || serde_json::from_slice::<Review<T>>(&answer);
        let review = off_io_threads_if(answer.len() > LARGE_BYTES, parse);
        // The parser's own message would quote the answer of whatever the URL leads to.
        let review = review.map_err(|error| {
            let (kind, line, column) = (self.kind, error.line(), error.column());
            Failure::Call(format!("the answer is no {kind}: see its line {line}, column {column}"))
        })?;
        let Some(Response { uid: answered, rest }) = review.response else { return Ok(None) };
        let [answered, api_version, kind] = [answered, review.api_version, review.kind].map(Option::unwrap_or_default);
        if self.is_v1() && answered != uid {
            return Err(Failure::Answer(format!("expected response.uid={uid:?}, got {answered:?}")));
        }
        if self.is_v1() && (api_version != self.api_version || kind != self.kind) {
            let (expected, got) =
                (group_version_kind(&self.api_version, self.kind), group_version_kind(&api_version, &kind));
            return Err(Failure::Answer(format!("expected webhook response of {expected}, got {got}")));
        }
        Ok(Some(rest))
    }
}
