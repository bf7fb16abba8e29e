//! `/livez`, `/readyz` and `/healthz`, with Kubernetes' list of checks and its parameters `verbose` and `exclude`.

use std::collections::BTreeSet;

use axum::response::IntoResponse;
use futures_util::future::BoxFuture;
use http::StatusCode;
use http::header::X_CONTENT_TYPE_OPTIONS;
use tokio_util::sync::CancellationToken;
use warren_meta::Status;

use crate::request_log::Cause;
use crate::{Response, failure};

const PROBES: [&str; 3] = ["livez", "readyz", "healthz"];

/// A URL such as `/readyz`, or `/readyz/etcd` for one of its checks.
pub struct Probe<'a> {
    name: &'a str,
    pub check: Option<&'a str>,
}

/// One condition of being ready. It is not run if the request excludes it.
pub struct Check<'a> {
    name: &'static str,
    outcome: BoxFuture<'a, Result<(), String>>,
}

impl<'a> Check<'a> {
    pub fn new(name: &'static str, outcome: impl Future<Output = Result<(), String>> + Send + 'a) -> Self {
        Self { name, outcome: Box::pin(outcome) }
    }

    /// A check whose outcome is known already.
    pub fn unless(name: &'static str, fault: Option<String>) -> Self {
        Self::new(name, std::future::ready(fault.map_or(Ok(()), Err)))
    }

    pub fn shutdown(stopping: &'a CancellationToken) -> Self {
        Self::new("shutdown", async {
            if stopping.is_cancelled() { Err("the server is stopping".into()) } else { Ok(()) }
        })
    }
}

impl<'a> Probe<'a> {
    pub fn at(path: &'a str) -> Option<Self> {
        let path = path.strip_prefix('/')?;
        let (name, check) = path.split_once('/').map_or((path, None), |(name, check)| (name, Some(check)));
        PROBES.contains(&name).then_some(Self { name, check })
    }

    /// `/livez` has none of the `readiness` checks, since a restart would mend none of them.
    pub async fn answer(&self, query: Option<&str>, readiness: Vec<Check<'_>>) -> Response {
        let mut checks = vec![Check::unless("ping", None)];
        if self.name != "livez" {
            checks.extend(readiness);
        }
        let Some(wanted) = self.check else { return self.answer_for_all(query.unwrap_or_default(), checks).await };
        let Some(check) = checks.into_iter().find(|check| check.name == wanted) else {
            return failure(&Status::no_route());
        };
        match check.outcome.await {
            Ok(()) => text("ok".into(), None),
            Err(why) => text(format!("{why}\n"), Some(why)),
        }
    }

    /// Anybody may read this answer, so only the log gets the reasons.
    async fn answer_for_all(&self, query: &str, checks: Vec<Check<'_>>) -> Response {
        let parameters = url::form_urlencoded::parse(query.as_bytes());
        let mut excluded: BTreeSet<String> =
            parameters.filter(|(name, _)| name == "exclude").map(|(_, check)| check.into_owned()).collect();
        let mut report = String::new();
        let mut reasons = Vec::new();
        for Check { name, outcome } in checks {
            if excluded.remove(name) {
                report += &format!("[+]{name} excluded: ok\n");
            } else if let Err(why) = outcome.await {
                report += &format!("[-]{name} failed: reason withheld\n");
                reasons.push(format!("{name}: {why}"));
            } else {
                report += &format!("[+]{name} ok\n");
            }
        }
        if !excluded.is_empty() {
            let names = Vec::from_iter(excluded.iter().map(|name| format!("{name:?}"))).join(",");
            report += &format!("warn: some health checks cannot be excluded: no matches for {names}\n");
        }
        if !reasons.is_empty() {
            return text(format!("{report}{} check failed\n", self.name), Some(reasons.join("; ")));
        }
        let is_verbose = parameters.into_iter().any(|(name, _)| name == "verbose");
        text(if is_verbose { format!("{report}{} check passed\n", self.name) } else { "ok".into() }, None)
    }
}

fn text(body: String, fault: Option<String>) -> Response {
    let mut response = ([(X_CONTENT_TYPE_OPTIONS, "nosniff")], body).into_response();
    if let Some(fault) = fault {
        *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
        response.extensions_mut().insert(Cause::new(&fault));
    }
    response
}
