//! Calls to URLs that are found in objects and in other servers' answers. They speak only HTTPS.
//!
//! A tenant's URL is called through an [`Egress`]. That is made from address rules alone, and a [`Call`] holds only
//! bytes, so neither can bring in a proxy, a file, a client certificate or a credential plugin. The rules are applied
//! where a connection is opened, so they hold for every hop of a redirect.

mod addresses;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub use addresses::AddressRules;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::{Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rustix::process::{Resource, getrlimit};
use url::{Position, Url};
use warren_budget::{MemoryBudget, SideCache, Weighed, side_cache};

use crate::connect::{Connector, Dialer, Route, root_cause};
use crate::{Transport, client_config};

/// Pairs of host and CA bundle whose connections are kept.
const DESTINATIONS: u64 = 256;
/// So many are kept however few files there are.
const LEAST_DESTINATIONS: u64 = 4;
/// What one takes without its bundle and its connections, and about what a connection takes.
const DESTINATION_BYTES: u64 = 64 << 10;
/// With fewer than the least, a busy webhook would see a handshake for many of its calls.
const IDLE_PER_DESTINATION: [u64; 2] = [8, 32];
/// With this many, one write can still call all the webhooks that it may call at a time.
const LEAST_CALLS: u64 = 64;
const MAX_CA_BUNDLE_BYTES: usize = 512 << 10;
/// Of one call with its redirects, as in Go.
const MAX_REQUESTS: usize = 10;

/// The future is boxed, so that it is compiled only here.
type Fetching<'a> = Pin<Box<dyn Future<Output = Result<Bytes, Error>> + Send + 'a>>;

/// The client for tenants' URLs.
pub struct Egress(Destinations);

/// The client for the operator's issuers. It uses the environment's proxy, and reaches all but metadata services.
pub struct OperatorEgress(Destinations);

pub struct Call<'a> {
    pub url: &'a str,
    /// The authorities to trust, in PEM. If it is empty, the system's are.
    pub ca_bundle: &'a Bytes,
    pub content: Content<'a>,
    /// From resolving the first name to the answer's last byte.
    pub timeout: Duration,
    pub max_answer_bytes: usize,
    /// It is asked as the answer arrives, with the memory that all of it takes so far.
    pub may_hold: &'a mut (dyn FnMut(usize) -> bool + Send),
}

pub enum Content<'a> {
    /// It follows redirects. The token goes only to the host and port of the first URL.
    Get { bearer_token: Option<&'a str> },
    /// JSON. It follows no redirect.
    Post(Bytes),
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
    #[error("there is no memory for the answer")]
    NoMemory,
    #[error("a redirect must lead to a valid https URL")]
    Location,
    #[error("stopped after {MAX_REQUESTS} redirects")]
    Redirects,
}

impl Egress {
    pub fn new(rules: AddressRules) -> Self {
        Self(Destinations::new(rules, Route::Tenant))
    }

    /// Returns how many calls may be under way in the process. Each takes a file, and most files are for clients.
    pub fn most_calls() -> u64 {
        (open_files() / 16).max(LEAST_CALLS)
    }

    /// Returns the body of a 2xx answer.
    pub fn fetch<'a>(&'a self, call: Call<'a>) -> Fetching<'a> {
        Box::pin(self.0.fetch(call))
    }
}

impl Default for OperatorEgress {
    fn default() -> Self {
        Self(Destinations::new(AddressRules::for_operator(), Route::Guarded))
    }
}

impl OperatorEgress {
    /// Returns the body of a 2xx answer.
    pub fn fetch<'a>(&'a self, call: Call<'a>) -> Fetching<'a> {
        Box::pin(self.0.fetch(call))
    }
}

struct Destinations {
    rules: Arc<AddressRules>,
    route: fn(Dialer) -> Route,
    pools: SideCache<(String, Bytes), Transport>,
}

impl Destinations {
    fn new(rules: AddressRules, route: fn(Dialer) -> Route) -> Self {
        let destinations = (most_idle() / IDLE_PER_DESTINATION[0]).clamp(LEAST_DESTINATIONS, DESTINATIONS);
        Self { rules: Arc::new(rules), route, pools: side_cache(destinations * DESTINATION_BYTES) }
    }

    async fn fetch(&self, call: Call<'_>) -> Result<Bytes, Error> {
        let Call { url, ca_bundle, content, timeout, max_answer_bytes, may_hold } = call;
        let exchange = async {
            let mut answer = self.follow_redirects(url, ca_bundle, &content).await?;
            if !answer.status().is_success() {
                return Err(Error::Status(answer.status()));
            }
            let mut body = Vec::new();
            while let Some(frame) = answer.frame().await {
                let data = frame.map_err(|error| Error::Transport(root_cause(&error)))?.into_data().unwrap_or_default();
                if body.len() + data.len() > max_answer_bytes {
                    return Err(Error::TooLarge(max_answer_bytes));
                }
                body.extend_from_slice(&data);
                if !may_hold(body.capacity()) {
                    return Err(Error::NoMemory);
                }
            }
            Ok(body.into())
        };
        tokio::time::timeout(timeout, exchange).await.map_err(|_| Error::Timeout)?
    }

    async fn follow_redirects(
        &self,
        url: &str,
        ca_bundle: &Bytes,
        content: &Content<'_>,
    ) -> Result<Response<Incoming>, Error> {
        let is_https = |url: &Url| url.scheme() == "https";
        let first = Url::parse(url).ok().filter(is_https).ok_or(Error::Url)?;
        let mut url = first.clone();
        for _ in 0..MAX_REQUESTS {
            let request = request(&url, content, authority(&url) == authority(&first))?;
            let answer = self.pool(authority(&url), ca_bundle)?.send(request).await;
            let answer = answer.map_err(|error| Error::Transport(error.cause))?;
            let is_redirect = matches!(answer.status().as_u16(), 301..=303 | 307 | 308);
            if !is_redirect || matches!(content, Content::Post(_)) {
                return Ok(answer);
            }
            let location = answer.headers().get(LOCATION).and_then(|location| location.to_str().ok());
            url = location.and_then(|location| url.join(location).ok()).filter(is_https).ok_or(Error::Location)?;
        }
        Err(Error::Redirects)
    }

    fn pool(&self, authority: &str, ca_bundle: &Bytes) -> Result<Transport, Error> {
        if ca_bundle.len() > MAX_CA_BUNDLE_BYTES {
            return Err(Error::CaBundle(format!("the bundle exceeds the limit of {MAX_CA_BUNDLE_BYTES} bytes")));
        }
        // All idle connections together take about half of what the budget has for connections.
        let idle = MemoryBudget::current().connections / 2 / self.pools.capacity();
        let idle = idle.min(most_idle() / self.pools.capacity().div_ceil(DESTINATION_BYTES));
        let [least, most] = IDLE_PER_DESTINATION;
        let kept = self.pools.get_or_insert_with(&(authority.to_owned(), ca_bundle.clone()), || {
            let route = (self.route)(Dialer::new(Arc::clone(&self.rules)));
            let tls = client_config(ca_bundle, None).map_err(|error| Error::CaBundle(error.to_string()))?;
            let value = Transport::over(Connector::new(route, tls), idle.clamp(least, most) as usize);
            // The bundle is kept as text, as certificates and as roots.
            Ok(Weighed { value, bytes: DESTINATION_BYTES + 2 * ca_bundle.len() as u64 })
        });
        kept.map(|kept| kept.value)
    }
}

/// Returns the hard limit, to which a server raises its own.
fn open_files() -> u64 {
    getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX)
}

/// Returns how many idle connections there are files for.
fn most_idle() -> u64 {
    open_files() / 32
}

fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn request(url: &Url, content: &Content<'_>, is_first_server: bool) -> Result<Request<Bytes>, Error> {
    let head = Request::builder().uri(url.as_str());
    let head = head.header(ACCEPT, "application/json, */*").header(USER_AGENT, "warren");
    let request = match content {
        Content::Post(json) => head.method(Method::POST).header(CONTENT_TYPE, "application/json").body(json.clone()),
        Content::Get { bearer_token: Some(token) } if is_first_server => {
            head.header(AUTHORIZATION, format!("Bearer {token}")).body(Bytes::new())
        }
        Content::Get { .. } => head.body(Bytes::new()),
    };
    request.map_err(|_| Error::Url)
}
