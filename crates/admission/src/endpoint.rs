//! Sends a review to a webhook, for admission or conversion, and checks that the answer is to that review.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use warren_budget::{MemoryBudget, tree};
use warren_catalog::off_io_threads_if;
use warren_fairness::{Held, Share};
use warren_meta::Status;
use warren_meta::wording::group_version_kind;
use warren_net::egress::{Call, Content, Egress};

const MAX_ANSWER_BYTES: usize = 8 << 20;
/// The buffers of a call's connection take about this much.
const CONNECTION_BYTES: usize = 64 << 10;
/// Parsing more than this holds up other requests.
const LARGE_BYTES: usize = 64 << 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WebhookClientConfig {
    url: Option<String>,
    service: ServiceReference,
    /// The bundle is PEM in base64.
    ca_bundle: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceReference {
    namespace: String,
    name: String,
}

/// Reads a field that only explains an answer. If it has another shape, it counts as missing, and the answer stands.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(field: D) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(field)?).unwrap_or_default())
}

pub(crate) struct WebhookEndpoint {
    /// The URL, or why there is none.
    url: Result<String, String>,
    ca_bundle: Bytes,
    kind: &'static str,
    api_version: String,
}

pub(crate) enum WebhookFailure {
    /// Nothing readable came back.
    Call(String),
    /// What came back is no valid answer to the review.
    Answer(String),
    /// The caller has used up its share. No `failurePolicy` forgives that, or a caller could evade a webhook by it.
    Refused(Box<Status>),
}

impl From<Status> for WebhookFailure {
    fn from(refusal: Status) -> Self {
        Self::Refused(refusal.into())
    }
}

pub(crate) struct WebhookAnswer<T> {
    /// The review's `response`, if it has one.
    pub response: Option<T>,
    /// The response counts for the caller while this lasts.
    pub held: Held,
}

/// A review that is ready to be sent.
pub(crate) struct EncodedReview {
    uid: String,
    body: Bytes,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OutgoingReview<'a, T> {
    api_version: &'a str,
    kind: &'a str,
    request: OutgoingRequest<'a, T>,
}

#[derive(Serialize)]
struct OutgoingRequest<'a, T> {
    uid: &'a str,
    #[serde(flatten)]
    rest: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AnsweredReview<T> {
    api_version: Option<String>,
    kind: Option<String>,
    response: Option<ReviewResponse<T>>,
}

#[derive(Deserialize)]
struct ReviewResponse<T> {
    uid: Option<String>,
    #[serde(flatten)]
    rest: T,
}

impl WebhookEndpoint {
    /// `versions` lists the versions of the review that the webhook takes, its favourite first.
    pub fn new(config: &WebhookClientConfig, group: &str, kind: &'static str, versions: &[String]) -> Self {
        let known = versions.iter().map(String::as_str).find(|version| ["v1", "v1beta1"].contains(version));
        let version = known.unwrap_or("v1");
        let url = config.url.clone().ok_or_else(|| {
            let ServiceReference { namespace, name } = &config.service;
            format!(
                "service {namespace}/{name} cannot be resolved, as a workspace has no Services: use clientConfig.url"
            )
        });
        // The bundle was decoded once already, when the object was stored.
        let ca_bundle = BASE64_STANDARD.decode(&config.ca_bundle).unwrap_or_default().into();
        Self { url, ca_bundle, kind, api_version: format!("{group}/{version}") }
    }

    /// v1beta1 asks less of an answer.
    pub fn is_v1(&self) -> bool {
        self.api_version.ends_with("/v1")
    }

    /// Wraps the fields of a request in a review with a new UID.
    pub fn encode(&self, request: impl Serialize) -> EncodedReview {
        let uid = uuid::Uuid::new_v4().to_string();
        let request = OutgoingRequest { uid: &uid, rest: request };
        let review = OutgoingReview { api_version: &self.api_version, kind: self.kind, request };
        let body = serde_json::to_vec(&review).expect("a request is a map with strings for keys").into();
        EncodedReview { uid, body }
    }

    /// The call, the review and the answer count for the request whose turn it is.
    pub async fn call<T: DeserializeOwned>(
        &self,
        egress: &Egress,
        review: EncodedReview,
        seconds: u64,
    ) -> Result<WebhookAnswer<T>, WebhookFailure> {
        let url = format!("{}?timeout={seconds}s", self.url.as_ref().map_err(|why| WebhookFailure::Call(why.clone()))?);
        let EncodedReview { uid, body } = review;
        let _counted = Share::current().map(|share| share.count_call(Egress::most_calls())).transpose()?;
        let _for_review = Share::hold_in_turn(CONNECTION_BYTES + body.len())?;
        let content = Content::Post(body);
        let timeout = Duration::from_secs(seconds);
        // A conversion's answer has several objects, which may have grown.
        let most = 2 * MemoryBudget::current().parsed_object();
        let max_answer_bytes = MAX_ANSWER_BYTES.min(most as usize);
        let mut held = Ok(Held::default());
        let may_hold = &mut |bytes| {
            // The earlier amount must not count beside the new one.
            held = Ok(Held::default());
            held = Share::hold_in_turn(bytes);
            held.is_ok()
        };
        let call = Call { url: &url, ca_bundle: &self.ca_bundle, content, timeout, max_answer_bytes, may_hold };
        let answer = egress.fetch(call).await;
        let held = held?;
        let answer = answer.map_err(|error| WebhookFailure::Call(format!("Post {url:?}: {error}")))?;

        let is_large = answer.len() > LARGE_BYTES;
        if off_io_threads_if(is_large, || tree::bytes_of_json(&answer)) > most {
            let why = format!("the answer takes more than {most} bytes once it is parsed, under this --memory-limit");
            return Err(WebhookFailure::Call(why));
        }
        let parse = || serde_json::from_slice::<AnsweredReview<T>>(&answer);
        let review = off_io_threads_if(is_large, parse);
        // The parser's own message would quote the answer of whatever the URL leads to.
        let review = review.map_err(|error| {
            WebhookFailure::Call(format!(
                "the answer is no {}: see its line {}, column {}",
                self.kind,
                error.line(),
                error.column()
            ))
        })?;
        let Some(ReviewResponse { uid: answered, rest }) = review.response else {
            return Ok(WebhookAnswer { response: None, held });
        };
        let [answered, api_version, kind] = [answered, review.api_version, review.kind].map(Option::unwrap_or_default);
        if self.is_v1() && answered != uid {
            return Err(WebhookFailure::Answer(format!("expected response.uid={uid:?}, got {answered:?}")));
        }
        if self.is_v1() && (api_version != self.api_version || kind != self.kind) {
            let expected = group_version_kind(&self.api_version, self.kind);
            let got = group_version_kind(&api_version, &kind);
            return Err(WebhookFailure::Answer(format!("expected webhook response of {expected}, got {got}")));
        }
        Ok(WebhookAnswer { response: Some(rest), held })
    }
}
