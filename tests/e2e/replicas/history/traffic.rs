//! Clients that write, read and watch a few ConfigMaps through any replica, and note what they see.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use warren_harness::{Client, JSON, MERGE_PATCH, Method, eventually};
use warren_meta::Object;

use super::check::{Change, Entry, History, KEYS, Op, Outcome};
use crate::support::{CONFIG_MAPS, config_map, version_of};

/// Shorter than most faults, so that clients give up on writes that are still under way.
const GIVE_UP: Duration = Duration::from_millis(1200);
/// After this a watcher moves on to the next replica.
const WATCH_FOR: Duration = Duration::from_millis(1300);

pub struct Traffic {
    replicas: Vec<Client>,
    started: Instant,
    last_value: Cell<u64>,
    entries: RefCell<Vec<Entry>>,
    watchers: Vec<RefCell<Watcher>>,
}

#[derive(Default)]
struct Watcher {
    position: u64,
    changes: Vec<Change>,
    connections: usize,
}

fn number(text: &Value) -> u64 {
    text.text().parse().unwrap()
}

/// `None` for the ConfigMaps that are not part of the history.
fn key_of(object: &Value) -> Option<usize> {
    object.name().strip_prefix("key-")?.parse().ok()
}

impl Traffic {
    pub async fn new(replicas: Vec<Client>, watchers: usize) -> Result<Self> {
        let position = version_of(&replicas[0].post(CONFIG_MAPS, &config_map("mark")).await?.ok()?);
        let watchers = (0..watchers).map(|_| Watcher { position, ..Watcher::default() }.into()).collect();
        Ok(Self { replicas, started: Instant::now(), last_value: 0.into(), entries: RefCell::default(), watchers })
    }

    fn fresh_value(&self) -> u64 {
        self.last_value.update(|value| value + 1);
        self.last_value.get()
    }

    pub async fn work(&self, seed: u64, pause: Duration, is_done: &Cell<bool>) -> Result<()> {
        let mut random = StdRng::seed_from_u64(seed);
        // The value and version of each object, as this client last saw them.
        let mut known = [(0, 0); KEYS];
        while !is_done.get() {
            sleep(pause.mul_f64(random.random_range(0.0..2.0))).await;
            let (key, choice) = (random.random_range(0..KEYS), random.random_range(0..10));
            let replica = &self.replicas[random.random_range(0..self.replicas.len())];
            let (name, (from, at)) = (format!("key-{key}"), known[key]);
            let (path, to) =
                (format!("{CONFIG_MAPS}/{name}"), if choice == 4 && from != 0 { 0 } else { self.fresh_value() });
            let mut object =
                json!({"metadata": {"name": name}, "data": {"from": from.to_string(), "to": to.to_string()}});
            let request = match (choice, from, to) {
                (0 | 1, ..) => replica.request(Method::GET, CONFIG_MAPS),
                (2 | 3, ..) => replica.request(Method::GET, &path),
                (_, 0, _) => replica.request(Method::POST, CONFIG_MAPS).body(JSON, object.to_string()),
                (_, _, 0) => {
                    let options = json!({"preconditions": {"resourceVersion": u64::to_string(&at)}});
                    replica.request(Method::DELETE, &path).body(JSON, options.to_string())
                }
                _ => {
                    object["metadata"]["resourceVersion"] = u64::to_string(&at).into();
                    replica.request(Method::PUT, &path).body(JSON, object.to_string())
                }
            };

            let called = self.started.elapsed().as_nanos() as i64;
            let answer = timeout(GIVE_UP, request.send()).await.ok().and_then(Result::ok);
            let mut returned = self.started.elapsed().as_nanos() as i64;
            let (status, body) =
                answer.map_or(Ok((504, Value::Null)), |answer| answer.json().map(|body| (answer.status, body)))?;
            let outcome = match status {
                200 | 201 => Outcome::Done,
                404 => Outcome::NotFound,
                409 => Outcome::Conflict,
                503 | 504 => Outcome::Unknown,
                _ => bail!("unexpected answer {status}: {body}"),
            };

            let seen = |object: &Value| (number(&object["data"]["to"]), version_of(object));
            let has_object = outcome == Outcome::Done && body["kind"] == "ConfigMap";
            if has_object || outcome == Outcome::NotFound || (outcome == Outcome::Done && to == 0) {
                known[key] = if has_object { seen(&body) } else { (0, 0) };
            }
            let op = match choice {
                0..=3 if outcome == Outcome::Unknown => continue,
                0 | 1 => {
                    known = [(0, 0); KEYS];
                    body["items"].items().iter().for_each(|item| _ = key_of(item).map(|key| known[key] = seen(item)));
                    Op::List(known.map(|(value, _)| value))
                }
                2 | 3 => Op::Get { key, found: known[key].0 },
                _ => Op::Write { key, from, to, outcome },
            };
            if outcome == Outcome::Unknown {
                // It may yet happen at any time.
                returned = i64::MAX;
            }
            let version = body["metadata"]["resourceVersion"].is_string().then(|| version_of(&body));
            self.entries.borrow_mut().push(Entry { op, version, called, returned });
        }
        Ok(())
    }

    /// For ever, and always from the last version seen. It never lists again.
    pub async fn watch(&self, watcher: usize) -> Result<()> {
        for replica in self.replicas.iter().cycle().skip(watcher) {
            let (watcher, end) = (&self.watchers[watcher], Instant::now() + WATCH_FOR);
            let path = format!("{CONFIG_MAPS}?resourceVersion={}", watcher.borrow().position);
            let Ok(Ok(mut events)) = timeout_at(end, replica.watch(&path)).await else {
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            watcher.borrow_mut().connections += 1;
            while let Ok(Ok(event)) = timeout_at(end, events.next()).await {
                let (object, mut watcher) = (&event["object"], watcher.borrow_mut());
                if event["type"] == "ERROR" {
                    // This replica has restarted or reloaded since. Another has the history.
                    ensure!(object["code"] == 410, "{event}");
                    break;
                }
                watcher.position = version_of(object);
                let Some(key) = key_of(object) else { continue };
                let (from, to) = (number(&object["data"]["from"]), number(&object["data"]["to"]));
                ensure!(event["type"] == "DELETED" || (event["type"] == "ADDED") == (from == 0), "{event}");
                let (from, to) = if event["type"] == "DELETED" { (to, 0) } else { (from, to) };
                watcher.changes.push(Change { version: version_of(object), key, from, to });
            }
        }
        unreachable!("a cycle has no end")
    }

    /// Makes a write, waits until every watcher has seen it, and returns its version.
    pub async fn await_watchers(&self) -> Result<u64> {
        let mark = async || {
            let patch = json!({"data": {"name": self.fresh_value().to_string()}});
            self.replicas[0].patch(&format!("{CONFIG_MAPS}/mark"), MERGE_PATCH, &patch).await?.ok()
        };
        let version = version_of(&eventually("a write", mark).await?);
        eventually("the watchers to catch up", async || {
            let positions: Vec<u64> = self.watchers.iter().map(|watcher| watcher.borrow().position).collect();
            ensure!(positions.iter().all(|position| *position >= version), "{positions:?} have not reached {version}");
            Ok(version)
        })
        .await
    }

    pub fn resumptions(&self) -> usize {
        self.watchers.iter().map(|watcher| watcher.borrow().connections - 1).sum()
    }

    /// With the events up to a version that all watchers have reached.
    pub fn into_history(self, last: u64) -> History {
        let changes = |watcher: RefCell<Watcher>| {
            watcher.take().changes.into_iter().filter(|change| change.version <= last).collect()
        };
        History { entries: self.entries.take(), watches: self.watchers.into_iter().map(changes).collect() }
    }
}
