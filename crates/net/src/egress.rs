//! The one client for URLs that a tenant chooses. It speaks only HTTPS, follows no redirect and uses no proxy.

mod addresses;
mod dial;
pub(crate) mod trust;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub use addresses::AddressRules;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use url::{Position, Url};
use warren_budget::{MemoryBudget, SideCache, Weighed, side_cache};

use self::dial::Dialer;

/// Pairs of host and CA bundle whose connections are kept.
const DESTINATIONS: u64 = 256;
/// What one takes without its bundle and its connections, and about what a connection takes.
const DESTINATION_BYTES: u64 = 64 << 10;
/// With fewer than the least, a busy webhook would see a handshake for many of its calls.
const IDLE_PER_DESTINATION: [u64; 2] = [8, 32];
const IDLE_TIME: Duration = Duration::from_secs(30);
const MAX_CA_BUNDLE_BYTES: usize = 512 << 10;

type Pool = Client<HttpsConnector<Dialer>, Full<Bytes>>;

pub struct Egress {
    rules: Arc<AddressRules>,
    pools: SideCache<(String, Bytes), Pool>,
}

pub struct Call<'a> {
    pub url: &'a str,
    /// The authorities to trust, in PEM. If it is empty, the system's are.
    pub ca_bundle: &'a Bytes,
    /// JSON to POST. Without it the call is a GET.
    pub body: Option<Bytes>,
    /// From resolving the name to the answer's last byte.
    pub timeout: Duration,
    pub max_answer_bytes: usize,
}

/// None of these holds a resolved address or any of the answer, since the tenant gets to read them.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the URL must be a valid https URL")]
    Url,
    #[error("unable to load root certificates: {0}")]
    CaBundle(String),
    #[error("{0}")]
    Transport(String),
    #[error("context deadline exceeded")]
    Timeout,
    #[error("the server answered with status {0}")]
    Status(StatusCode),
    #[error("the answer exceeds the limit of {0} bytes")]
    TooLarge(usize),
}

impl Egress {
    pub fn new(rules: AddressRules) -> Self {
        Self { rules: Arc::new(rules), pools: side_cache(DESTINATIONS * DESTINATION_BYTES) }
    }

    /// Returns the body of a 2xx answer. The future is boxed, so that the HTTP client is compiled only here.
    pub fn fetch<'a>(&'a self, call: Call<'a>) -> Pin<Box<dyn Future<Output = Result<Bytes, Error>> + Send + 'a>> {
        Box::pin(self.exchange(call))
    }

    async fn exchange(&self, call: Call<'_>) -> Result<Bytes, Error> {
        let url = Url::parse(call.url).ok().filter(|url| url.scheme() == "https").ok_or(Error::Url)?;
        let pool = self.pool(&url[Position::BeforeHost..Position::AfterPort], call.ca_bundle)?;
        let request = Request::builder().uri(url.as_str()).header(ACCEPT, "application/json, */*");
        let request = match call.body {
            Some(_) => request.method(Method::POST).header(CONTENT_TYPE, "application/json"),
            None => request,
        };
        let request = request.header(USER_AGENT, "warren").body(call.body.unwrap_or_default().into());
        let request = request.map_err(|_| Error::Url)?;
        let exchange = async {
            let answer = pool.request(request).await.map_err(|error| transport(&error))?;
            if !answer.status().is_success() {
                return Err(Error::Status(answer.status()));
            }
            match Limited::new(answer.into_body(), call.max_answer_bytes).collect().await {
                Ok(body) => Ok(body.to_bytes()),
                Err(error) if error.is::<LengthLimitError>() => Err(Error::TooLarge(call.max_answer_bytes)),
                Err(error) => Err(transport(&*error)),
            }
        };
        tokio::time::timeout(call.timeout, exchange).await.map_err(|_| Error::Timeout)?
    }

    fn pool(&self, authority: &str, ca_bundle: &Bytes) -> Result<Pool, Error> {
        if ca_bundle.len() > MAX_CA_BUNDLE_BYTES {
            return Err(Error::CaBundle(format!("the bundle exceeds the limit of {MAX_CA_BUNDLE_BYTES} bytes")));
        }
        // All idle connections together take about half of what the budget has for connections.
        let idle = MemoryBudget::current().connections / 2 / self.pools.capacity();
        let [least, most] = IDLE_PER_DESTINATION;
        let kept = self.pools.get_or_insert_with(&(authority.to_owned(), ca_bundle.clone()), || {
            let tls = trust::config(ca_bundle).map_err(|error| Error::CaBundle(error.to_string()))?;
            let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1();
            let value = Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_TIME)
                .pool_max_idle_per_host(idle.clamp(least, most) as usize)
                .build(connector.wrap_connector(Dialer::new(Arc::clone(&self.rules))));
            // The bundle is kept as text, as certificates and as roots.
            Ok(Weighed { value, bytes: DESTINATION_BYTES + 2 * ca_bundle.len() as u64 })
        });
        kept.map(|kept| kept.value)
    }
}

/// Returns the innermost cause of a failed call, since the outer errors only name the layer.
pub fn transport(error: &(dyn std::error::Error + 'static)) -> Error {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    Error::Transport(root.to_string())
}
