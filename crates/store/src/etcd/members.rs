//! Which member of etcd to talk to. All calls go to one, until another answers where it does not.

use std::time::Duration;

use etcd_client::{Client, KvClient};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::connection::client_of;
use super::options::{EtcdOptions, MAX_ANSWER_BYTES};
use crate::OpenError;
use crate::error::describe;

/// Long enough for etcd to elect a leader.
const PATIENCE: Duration = Duration::from_secs(5);
/// After this long without an answer, the next member is asked too.
pub(super) const HEDGE: Duration = Duration::from_millis(700);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// The time that is left to a call that was under way when the member or the leader changed.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Members {
    /// Each client comes with its member's URL.
    clients: Vec<(String, Client)>,
    route: watch::Sender<Route>,
}

#[derive(Clone, Copy, PartialEq)]
struct Route {
    member: usize,
    /// The term rises with each election in etcd.
    term: u64,
}

impl Members {
    /// Nothing is dialled yet.
    pub async fn connect(etcd: &EtcdOptions) -> Result<Self, OpenError> {
        let mut clients = Vec::new();
        for server in &etcd.servers {
            clients.push((server.clone(), client_of(server, etcd.tls.as_ref()).await?));
        }
        if clients.is_empty() {
            return Err(OpenError::Unreachable("no server is named".into()));
        }
        let route = Route { member: rand::random_range(0..clients.len()), term: 0 };
        Ok(Self { clients, route: watch::Sender::new(route) })
    }

    pub fn current(&self) -> (usize, &Client) {
        let member = self.route.borrow().member;
        (member, &self.clients[member].1)
    }

    pub fn all(&self) -> impl Iterator<Item = &Client> {
        self.clients.iter().map(|(_, client)| client)
    }

    pub fn kv(&self) -> KvClient {
        self.current().1.kv_client().max_decoding_message_size(MAX_ANSWER_BYTES)
    }

    /// The first answer of any member to a call that may safely be repeated. That member becomes the current one.
    pub async fn ask<T, F>(&self, call: impl Fn(KvClient) -> F) -> Result<T, OpenError>
    where
        F: Future<Output = Result<T, etcd_client::Error>>,
    {
        let attempt = |member: usize| {
            let answer = call(self.clients[member].1.kv_client());
            async move { (member, answer.await) }
        };
        let first = self.current().0;
        let started = Instant::now();
        let mut last = first;
        let mut next_at = started + HEDGE;
        let mut attempts = FuturesUnordered::from_iter([attempt(first)]);
        let mut faults = vec![None; self.clients.len()];
        while started.elapsed() < PATIENCE {
            tokio::select! {
                biased;
                Some((member, answer)) = attempts.next() => match answer {
                    Ok(answer) => {
                        self.change(first, member);
                        return Ok(answer);
                    }
                    Err(error) => {
                        faults[member] = Some(describe(&error));
                        next_at = next_at.min(Instant::now() + RETRY_PAUSE);
                    }
                },
                () = sleep_until(next_at) => {
                    (last, next_at) = ((last + 1) % self.clients.len(), Instant::now() + HEDGE);
                    attempts.push(attempt(last));
                }
            }
        }
        let told = self.clients.iter().zip(&faults).map(|((url, _), fault)| match self.clients.len() {
            1 => fault.as_deref().unwrap_or("no answer").to_owned(),
            _ => format!("{url}: {}", fault.as_deref().unwrap_or("no answer")),
        });
        Err(OpenError::Unreachable(told.collect::<Vec<_>>().join("; ")))
    }

    /// Moves on from a member that has failed, unless that has happened already.
    pub fn leave(&self, member: usize) {
        self.change(member, (member + 1) % self.clients.len());
    }

    fn change(&self, from: usize, to: usize) {
        self.route.send_if_modified(|route| {
            let moves = route.member == from && from != to;
            if moves {
                route.member = to;
            }
            moves
        });
    }

    pub fn note_term(&self, term: u64) {
        self.route.send_if_modified(|route| {
            let rises = term > route.term;
            route.term = route.term.max(term);
            rises
        });
    }

    /// Resolves once `member` is no longer the current one.
    pub async fn left(&self, member: usize) {
        // The sender is `self`'s own, so this cannot fail.
        let _ = self.route.subscribe().wait_for(|route| route.member != member).await;
    }

    /// Resolves when a write that starts now has probably been dropped. etcd itself would take 7 seconds to say so.
    pub async fn upheaval(&self) {
        let before = *self.route.borrow();
        let is_upset = |route: &Route| route.member != before.member || (before.term > 0 && route.term > before.term);
        let _ = self.route.subscribe().wait_for(is_upset).await.map(drop);
        sleep(GRACE).await;
    }
}
