//! Tells the requests for stored objects from those whose answer is worked out and never stored.

use std::slice;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use warren_apis::Subresource;
use warren_authz::Authorized;
use warren_catalog::Api;
use warren_fairness::Share;
use warren_meta::{Result, Verb};
use warren_store::{Record, Snapshot};

use crate::waking::peek_at_each;
use crate::{Body, Call, Registry, WriteOptions, edit, home};

/// What a request for objects turns out to be.
pub enum Resolved {
    /// It is for the verbs that all kinds share.
    Stored(Call),
    Computed(ComputedObject, Call),
    /// It is for a stream of a Pod, which the cluster that runs the Pod answers.
    Stream(Call),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ComputedObject {
    /// The Workspace `~`, which stands for the caller's home.
    Home,
    /// A question about identity or rights.
    Review,
    /// A TokenRequest for a service account.
    Token,
    /// A Binding, which gives a Pod its node.
    Binding,
}

impl Registry {
    /// Does what [`Call::api_of`] does for `/clusters/*`, and lets the workspace that defines the API sleep on.
    pub async fn api_across_clusters(&self, state: &Arc<Snapshot>, permit: &Authorized) -> Result<Api> {
        let mut found = peek_at_each(&self.store, state, slice::from_ref(permit), Call::api_of).await?;
        Ok(found.remove(0))
    }

    /// Says what an authorized request for this API is. Its writes take the turns of `share`.
    pub fn resolve(
        &self,
        state: Arc<Snapshot>,
        permit: Authorized,
        api: Api,
        share: Option<Share>,
    ) -> Result<Resolved> {
        let call = Call::new(state, permit, api, share)?;
        let computed = match call.permit.verb {
            _ if call.subresource.is_some_and(Subresource::is_stream) => return Ok(Resolved::Stream(call)),
            Verb::Create if call.subresource == Some(Subresource::Binding) => ComputedObject::Binding,
            Verb::Get if self.serves_homes && home::is_asked(&call) => ComputedObject::Home,
            Verb::Create if call.subresource == Some(Subresource::Token) => ComputedObject::Token,
            Verb::Create if call.kind().is_review() => ComputedObject::Review,
            _ => return Ok(Resolved::Stored(call)),
        };
        Ok(Resolved::Computed(computed, call))
    }

    pub fn get_home<'a>(&'a self, call: &'a mut Call, version: Option<u64>) -> BoxFuture<'a, Result<Arc<Record>>> {
        Box::pin(async move {
            self.await_version(call, version).await?;
            self.home(call).await
        })
    }

    /// Answers a review, a request for a token, or a Binding.
    pub fn create_computed<'a>(
        &'a self,
        call: &'a mut Call,
        mut body: Body,
        options: &'a WriteOptions,
    ) -> BoxFuture<'a, Result<Arc<Record>>> {
        Box::pin(async move {
            let earlier_warnings = call.warnings.len();
            loop {
                let outcome = match (edit::decode(call, &mut body, options), call.subresource) {
                    (Ok(binding), Some(Subresource::Binding)) => self.bind_pod(call, binding, options).await,
                    (Ok(request), Some(Subresource::Token)) => self.issue_token(call, request, options).await.map(Some),
                    (Ok(review), _) => self.review(call, review, options).await.map(Some),
                    (Err(error), _) => Err(error),
                };
                match outcome {
                    Ok(Some(answer)) => return Ok(answer),
                    Ok(None) => self.catch_up(call).await?,
                    Err(error) => self.wake_for(call, error).await?,
                }
                call.warnings.truncate(earlier_warnings);
            }
        })
    }
}
