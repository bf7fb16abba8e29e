//! Which requests are sent again after a 429, 503 or 504.

use std::time::Duration;

use anyhow::Result;
use http::{Request, Response};
use kube::client::Body;
use kube::client::retry::RetryPolicy;
use tokio::time::Sleep;
use tower::BoxError;
use tower::retry::Policy;

const RETRIES: u32 = 10;

/// Marks a request whose first answer counts.
#[derive(Clone)]
pub struct Once;

#[derive(Clone)]
pub struct Retries(RetryPolicy);

impl Retries {
    pub fn new() -> Result<Self> {
        Ok(Self(RetryPolicy::new(Duration::from_millis(50), Duration::from_secs(1), RETRIES, true)?))
    }
}

impl<B> Policy<Request<Body>, Response<B>, BoxError> for Retries {
    type Future = Sleep;

    fn retry(&mut self, request: &mut Request<Body>, result: &mut Result<Response<B>, BoxError>) -> Option<Sleep> {
        if request.extensions().get::<Once>().is_some() { None } else { self.0.retry(request, result) }
    }

    fn clone_request(&mut self, request: &Request<Body>) -> Option<Request<Body>> {
        Policy::<_, Response<B>, _>::clone_request(&mut self.0, request)
    }
}
