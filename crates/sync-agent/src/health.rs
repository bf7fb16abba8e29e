//! What readiness is made of: one check for each watch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;
use warren_client::Report;

#[derive(Default)]
pub(crate) struct Health {
    /// By check: its publication, and what is wrong.
    problems: Mutex<BTreeMap<u64, (String, String)>>,
    next: AtomicU64,
    pub changed: Notify,
}

/// Counts for as long as it lives.
pub(crate) struct Check {
    health: Arc<Health>,
    number: u64,
    publication: String,
    subject: String,
}

impl Health {
    /// It fails until its first [`Report::pass`]. `publication` is empty for the agent's own.
    pub fn check(self: &Arc<Self>, publication: &str, subject: &str) -> Arc<Check> {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let check =
            Check { health: Arc::clone(self), number, publication: publication.into(), subject: subject.into() };
        check.set(Some(format!("{subject}: pending")));
        Arc::new(check)
    }

    /// Of one publication, or of all and of the agent itself.
    pub fn problems(&self, publication: Option<&str>) -> Vec<String> {
        let problems = self.problems.lock();
        let chosen = problems.values().filter(|(owner, _)| publication.is_none_or(|wanted| wanted == owner));
        chosen.map(|(_, problem)| problem.clone()).collect()
    }
}

impl Report for Check {
    fn pass(&self) {
        self.set(None);
    }

    fn fail(&self, error: &anyhow::Error) {
        let problem = format!("{}: {error:#}", self.subject);
        if self.set(Some(problem.clone())) {
            tracing::warn!("{problem}");
        }
    }
}

impl Check {
    /// Tells whether that is news.
    fn set(&self, problem: Option<String>) -> bool {
        let (mut problems, new) = (self.health.problems.lock(), problem.map(|text| (self.publication.clone(), text)));
        let is_news = problems.remove(&self.number) != new;
        problems.extend(new.map(|entry| (self.number, entry)));
        if is_news {
            self.health.changed.notify_one();
        }
        is_news
    }
}

impl Drop for Check {
    fn drop(&mut self) {
        self.pass();
    }
}
