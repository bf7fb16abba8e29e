//! A webhook of the operator's, whose URL and credentials are in a kubeconfig file.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::uri::PathAndQuery;
use http::{Request, Uri};
use http_body_util::{BodyExt, Limited};
use kube::{Client, Config};
use warren_net::egress::transport;

use crate::read_kubeconfig;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Webhook {
    client: Client,
    path: PathAndQuery,
}

impl Webhook {
    pub fn from_kubeconfig(path: &Path) -> Result<Self> {
        let mut config = Config::try_from(read_kubeconfig(path)?)?;
        // The client would put a slash after the path.
        let mut url = std::mem::take(&mut config.cluster_url).into_parts();
        let root = PathAndQuery::from_static("/");
        let path = url.path_and_query.replace(root.clone()).unwrap_or(root);
        config.cluster_url = Uri::from_parts(url)?;
        config.proxy_url = None;
        Ok(Self { client: config.try_into()?, path })
    }

    /// Returns the body of a 2xx answer. The future is boxed, so that it is compiled only here.
    pub fn post(&self, json: Vec<u8>) -> BoxFuture<'_, Result<Bytes, String>> {
        Box::pin(self.exchange(json))
    }

    async fn exchange(&self, json: Vec<u8>) -> Result<Bytes, String> {
        let request = Request::post(self.path.as_str()).header(CONTENT_TYPE, "application/json");
        let request =
            request.header(ACCEPT, "application/json").body(json.into()).map_err(|error| error.to_string())?;
        let exchange = async {
            let answer = self.client.send(request).await.map_err(|error| transport(&error).to_string())?;
            if !answer.status().is_success() {
                return Err(format!("the server answered with status {}", answer.status()));
            }
            let body = Limited::new(answer.into_body(), MAX_ANSWER_BYTES).collect().await;
            body.map(|body| body.to_bytes()).map_err(|error| error.to_string())
        };
        tokio::time::timeout(TIMEOUT, exchange).await.map_err(|_| format!("no answer within {TIMEOUT:?}"))?
    }
}
