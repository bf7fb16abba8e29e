//! Requests for a Pod's log, or for a connection to it. They are judged here, and answered by whoever runs the Pod.

use std::sync::Arc;

use serde_json::Value;
use warren_admission::{Change, Operation};
use warren_apis::Subresource;
use warren_apis::workloads::ConnectOptions;
use warren_catalog::{Export, runner_of};
use warren_meta::{Key, Result, Status};

use crate::{Call, Registry};

/// The parameters of a log that are passed on. `insecureSkipTLSVerifyBackend` is for the cluster's owner to use.
const LOG_OPTIONS: [&str; 9] =
    ["container", "follow", "previous", "sinceSeconds", "sinceTime", "timestamps", "tailLines", "limitBytes", "stream"];

/// A stream that may be opened.
pub struct PodStream {
    /// The export whose provider runs the Pod.
    pub runner: Arc<Export>,
    pub pod: Key,
    pub uid: String,
    pub subresource: Subresource,
    pub query: Vec<(String, String)>,
}

impl Registry {
    pub async fn admit_stream(&self, call: &mut Call, query: &[(String, String)]) -> Result<PodStream> {
        let earlier_warnings = call.warnings.len();
        loop {
            match self.attempt_stream(call, query).await {
                Ok(stream) => return Ok(stream),
                Err(error) => self.wake_for(call, error).await?,
            }
            call.warnings.truncate(earlier_warnings);
        }
    }

    async fn attempt_stream(&self, call: &mut Call, query: &[(String, String)]) -> Result<PodStream> {
        let subresource = call.subresource.ok_or_else(Status::no_route)?;
        let key = call.key(&call.permit.name)?;
        let state = Arc::clone(&call.state);
        let pod = call.find(&state, &key)?.ok_or_else(|| call.not_found(&key.name))?;
        let runner = runner_of(&state, pod)?.ok_or_else(|| {
            Status::bad_request(format_args!(
                "no cluster runs pod {}: choose a provider with `kubectl kcp bind workloads`",
                key.name
            ))
        })?;
        let query = match subresource {
            Subresource::Log => query.iter().filter(|(name, _)| LOG_OPTIONS.contains(&&**name)).cloned().collect(),
            _ => ConnectOptions::query_of(&self.admit_connection(call, subresource, &key, query).await?),
        };
        Ok(PodStream { runner, uid: pod.uid().into(), pod: key, subresource, query })
    }

    /// Returns the options as admission has left them.
    async fn admit_connection(
        &self,
        call: &mut Call,
        subresource: Subresource,
        key: &Key,
        query: &[(String, String)],
    ) -> Result<Value> {
        let options = ConnectOptions::from_query(subresource, query).map_err(Status::bad_request)?;
        let mut options = options.to_object(call.kind());
        let change = Change {
            state: &call.state,
            user: &call.permit.user,
            api: &call.api,
            key,
            operation: Operation::Connect,
            subresource: Some(subresource),
            old: None,
            dry_run: false,
            options: &|| Value::Null,
        };
        self.admission.mutate(&change, Some(&mut options), &mut call.warnings).await?;
        self.admission.validate(&change, Some(&options), &mut call.warnings).await?;
        Ok(options)
    }
}
