//! Hands events to a file or a webhook, at once or in batches.

use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use prometheus::IntCounter;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use warren_client::Webhook;

use crate::file::LogFile;
use crate::metrics;

const WEBHOOK_ATTEMPTS: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Mode {
    /// Requests never wait, and events are dropped when the buffer is full
    Batch,
    /// A request waits until its event is written
    Blocking,
    /// And fails if its first event cannot be
    BlockingStrict,
}

pub(crate) struct Batching {
    pub mode: Mode,
    pub buffer_size: usize,
    pub max_size: usize,
    pub max_wait: Duration,
    /// The time between batches, and how many may come sooner.
    pub throttle: Option<(Duration, u32)>,
}

pub(crate) enum Destination {
    File(Box<LogFile>),
    /// With the wait before its first retry.
    Webhook(Webhook, Duration),
}

/// An event, or `None` to flush, and who waits for the outcome.
type Entry = (Option<Arc<Value>>, Option<oneshot::Sender<bool>>);

pub(crate) struct Sink {
    mode: Mode,
    entries: mpsc::Sender<Entry>,
    lost: IntCounter,
}

impl Sink {
    pub fn start(destination: Destination, batching: Batching) -> Self {
        let (entries, receiver) = mpsc::channel(batching.buffer_size);
        let mode = batching.mode;
        let plugin = match destination {
            Destination::File(_) => "log",
            Destination::Webhook(..) => "webhook",
        };
        let lost = metrics::LOST.with_label_values(&[plugin]);
        tokio::spawn(run(destination, batching, receiver, lost.clone()));
        Self { mode, entries, lost }
    }

    /// False only in strict mode.
    pub async fn submit(&self, event: Arc<Value>) -> bool {
        if self.mode != Mode::Batch {
            return self.wait_for(Some(event)).await || self.mode != Mode::BlockingStrict;
        }
        if self.entries.try_send((Some(event), None)).is_err() {
            self.lost.inc();
            tracing::warn!("the audit buffer is full, and an event is dropped");
        }
        true
    }

    pub async fn flush(&self) {
        self.wait_for(None).await;
    }

    async fn wait_for(&self, event: Option<Arc<Value>>) -> bool {
        let (done, outcome) = oneshot::channel();
        self.entries.send((event, Some(done))).await.is_ok() && outcome.await == Ok(true)
    }
}

async fn run(mut destination: Destination, batching: Batching, mut entries: mpsc::Receiver<Entry>, lost: IntCounter) {
    let (mut batch, mut paid_until) = (Vec::new(), Instant::now());
    // Events that block are written as they come, but those that came together share a write.
    let limit = if batching.mode == Mode::Batch { batching.max_size } else { batching.buffer_size };
    while entries.recv_many(&mut batch, limit).await > 0 {
        let deadline = Instant::now() + batching.max_wait;
        while batch.len() < limit && batch.iter().all(|(_, waiter)| waiter.is_none()) {
            let Ok(Some(entry)) = timeout_at(deadline, entries.recv()).await else { break };
            batch.push(entry);
        }
        if let Some((interval, burst)) = batching.throttle.filter(|_| batching.mode == Mode::Batch) {
            paid_until = paid_until.max(Instant::now()) + interval;
            sleep_until(paid_until.checked_sub(interval * burst).unwrap_or_else(Instant::now)).await;
        }
        let events: Vec<&Value> = batch.iter().filter_map(|(event, _)| event.as_deref()).collect();
        let outcome = if events.is_empty() { Ok(()) } else { destination.write(&events, batching.mode).await };
        if let Err(error) = &outcome {
            lost.inc_by(events.len() as u64);
            tracing::error!(error, events = events.len(), "cannot write audit events");
        }
        for waiter in batch.drain(..).filter_map(|(_, waiter)| waiter) {
            let _ = waiter.send(outcome.is_ok());
        }
    }
}

impl Destination {
    async fn write(&mut self, events: &[&Value], mode: Mode) -> Result<(), String> {
        match self {
            Self::File(file) => tokio::task::block_in_place(|| file.append(events)).map_err(|error| error.to_string()),
            Self::Webhook(webhook, backoff) => {
                let list =
                    json!({"apiVersion": "audit.k8s.io/v1", "kind": "EventList", "metadata": {}, "items": events});
                let list = list.to_string().into_bytes();
                // A request that waits is not kept waiting for retries.
                for retry in 0..if mode == Mode::Batch { WEBHOOK_ATTEMPTS - 1 } else { 0 } {
                    if webhook.post(list.clone()).await.is_ok() {
                        return Ok(());
                    }
                    sleep(*backoff * (1 << retry)).await;
                }
                webhook.post(list).await.map(drop)
            }
        }
    }
}
