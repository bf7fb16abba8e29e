//! The one way to a server that a kubeconfig names: for the commands, the shards, the agent and the operator's webhooks.
//!
//! A connection owns no task. Before a request it reads its kubeconfig and the files which that names again, if it has
//! not done so lately. So it follows a renewed token or certificate, and also a kubeconfig that comes to name others.

mod access;
mod plugin;
mod session;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use http::header::USER_AGENT;
use http::{HeaderValue, Request, Response, StatusCode};
use hyper::body::Incoming;
use parking_lot::Mutex;
use url::{Position, Url};

use self::access::Access;
pub(crate) use self::access::server_url;
use self::session::Session;
use crate::answer::within;
use crate::{Answer, Failure, Target};

/// How long a reading of the files counts.
const FRESH: Duration = Duration::from_secs(1);
/// How long it counts once the server has answered 401. Many requests get that at once, and one reading serves all.
const FRESH_IF_REFUSED: Duration = Duration::from_millis(100);

/// The name of this program to servers, where no other is needed.
pub const WARREN: &str = concat!("warren/", env!("CARGO_PKG_VERSION"));

type ReadTarget = dyn Fn() -> Result<Target> + Send + Sync;

pub struct Connection {
    read_target: Box<ReadTarget>,
    user_agent: HeaderValue,
    patience: Duration,
    reading: Mutex<Reading>,
}

struct Reading {
    session: Arc<Session>,
    time: Instant,
    was_refused: bool,
    /// Why the files could not be used last time, so that it is logged once.
    fault: Option<String>,
}

impl Connection {
    /// Nothing is dialled yet. The server may be silent for `patience`, before its answer and within it.
    pub fn new(user_agent: &'static str, patience: Duration, read_target: Box<ReadTarget>) -> Result<Self> {
        let session = Arc::new(Session::new(Access::read(&read_target()?)?)?);
        let reading = Mutex::new(Reading { session, time: Instant::now(), was_refused: false, fault: None });
        Ok(Self { read_target, user_agent: HeaderValue::from_static(user_agent), patience, reading })
    }

    pub fn url(&self) -> Url {
        self.session().access.server.clone()
    }

    /// Runs the credential plugin, if there is one, so that no request's deadline has to cover a person's typing.
    pub async fn log_in(&self) -> Result<()> {
        self.session().log_in().await.map(drop)
    }

    /// Returns the answer whatever its status. The request's path goes after that of the server's URL.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Answer, Failure> {
        Ok(Answer::new(self.send_for_relay(request).await?, self.patience))
    }

    /// Like [`Connection::send`], for an answer that is passed on unread, or that switches protocols.
    pub(crate) async fn send_for_relay(&self, request: Request<Bytes>) -> Result<Response<Incoming>, Failure> {
        let session = self.session();
        let url = format!("{}{}", session.access.server.path().trim_end_matches('/'), request.uri());
        Box::pin(self.exchange(&session, &url, request)).await
    }

    /// Like [`Connection::send`], but to the server's URL exactly as it is written.
    pub(crate) async fn send_to_url(&self, request: Request<Bytes>) -> Result<Answer, Failure> {
        let session = self.session();
        let path = &session.access.server[Position::BeforePath..Position::AfterQuery];
        Ok(Answer::new(self.exchange(&session, path, request).await?, self.patience))
    }

    async fn exchange(
        &self,
        session: &Session,
        path: &str,
        mut request: Request<Bytes>,
    ) -> Result<Response<Incoming>, Failure> {
        let login = session.log_in().await.map_err(|error| Failure::Unreachable(format!("{error:#}")))?;
        let server = &session.access.server;
        let url = format!("{}://{}{path}", server.scheme(), &server[Position::BeforeHost..Position::AfterPort]);
        *request.uri_mut() = url.parse().map_err(|error| Failure::Unreachable(format!("{url:?}: {error}")))?;
        request.headers_mut().extend(login.headers.clone());
        request.headers_mut().insert(USER_AGENT, self.user_agent.clone());
        let response = within(self.patience, login.transport.send(request)).await??;
        if response.status() == StatusCode::UNAUTHORIZED {
            session.forget(&login);
            self.reading.lock().was_refused = true;
        }
        Ok(response)
    }

    fn session(&self) -> Arc<Session> {
        let mut reading = self.reading.lock();
        if reading.time.elapsed() >= if reading.was_refused { FRESH_IF_REFUSED } else { FRESH } {
            let fault = self.reread(&mut reading.session).err().map(|error| format!("{error:#}"));
            if let Some(fault) = fault.as_ref().filter(|_| fault != reading.fault) {
                tracing::warn!("cannot reload, so the previous credentials stay in use: {fault}");
            }
            reading.fault = fault;
            reading.time = Instant::now();
            reading.was_refused = false;
        }
        Arc::clone(&reading.session)
    }

    fn reread(&self, session: &mut Arc<Session>) -> Result<()> {
        let access = Access::read(&(self.read_target)()?)?;
        if access != session.access {
            *session = Arc::new(Session::new(access)?);
            let server = &session.access.server;
            tracing::info!("reloaded the credentials for {}", &server[Position::BeforeHost..Position::AfterPort]);
        }
        Ok(())
    }
}
