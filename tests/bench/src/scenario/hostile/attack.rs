//! Runs the attacks of `attacks.yaml`, each time in a new workspace that it then deletes.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};
use warren_harness::{Client, JSON, MERGE_PATCH, Method, within};

use crate::tree::{WORKSPACES, workspace};

/// So many requests of one step are under way at a time.
const CLIENTS: usize = 16;
/// The attacker does not wait as long as `Retry-After` says.
const REFUSAL_PAUSE: Duration = Duration::from_millis(10);
/// These answers show a fault of the server, or a mistake in the attack.
const UNEXPECTED: [u16; 6] = [400, 405, 415, 500, 503, 504];
/// These count as the status of a request that got none, and of a connection that was opened.
const NO_ANSWER: u16 = 0;
const OPENED: u16 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Attack {
    pub name: String,
    steps: Vec<Step>,
}

/// How often, what to do, a path, and a body or null.
#[derive(Deserialize)]
struct Step(usize, Action, String, Value);

/// What the last five open stays open until the attack ends.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Action {
    Get,
    Post,
    Patch,
    Delete,
    /// A get on a connection of its own, whose answer is not read.
    Stall,
    /// The same on one connection for each hundred.
    StallMany,
    /// A thousand gets without a login on a new connection, whose refusals are not read.
    StallRefusals,
    /// A connection with no request.
    Connect,
    /// The head of a chunked post in root, with no body.
    Announce,
}

pub(super) struct Attacker {
    home: Client,
    end: Instant,
    /// No step goes on for longer, so that each attack gets to its last.
    step_time: Duration,
    answers: RefCell<BTreeMap<u16, usize>>,
}

/// One run through an attack.
struct Run<'a> {
    attacker: &'a Attacker,
    client: Client,
    held: RefCell<Vec<Box<dyn Any>>>,
    readers: Vec<Client>,
}

impl Attacker {
    pub fn new(home: Client, length: Duration) -> Self {
        Self { home, end: Instant::now() + length, step_time: length / 4, answers: RefCell::default() }
    }

    /// Returns how often it got each status.
    pub fn answers(&self) -> BTreeMap<u16, usize> {
        self.answers.borrow().clone()
    }

    pub async fn repeat(&self, attack: &Attack) -> Result<()> {
        while Instant::now() < self.end {
            self.run(attack).await.with_context(|| attack.name.clone())?;
        }
        Ok(())
    }

    async fn run(&self, attack: &Attack) -> Result<()> {
        let name = format!("a{:08x}", rand::random::<u32>());
        let client = self.home.workspace(&format!("root:hostile:{name}")).apart();
        // The attacker's own load may get it refused or cut off, at any of these steps.
        if !self.home.post(WORKSPACES, &workspace(&name)).await.is_ok_and(|answer| answer.status == 201) {
            sleep(20 * REFUSAL_PAUSE).await;
            return Ok(());
        }
        let is_usable = async || client.get("/api/v1/namespaces/default").await?.expect(200);
        if within(self.step_time, "the workspace", is_usable).await.is_ok() {
            let readers = Vec::from_iter((0..200).map(|_| client.slow_reader()));
            let run = Run { attacker: self, client, held: RefCell::default(), readers };
            for step in &attack.steps {
                run.take(step).await?;
            }
            if !run.held.borrow().is_empty() {
                sleep(self.step_time.min(self.end.saturating_duration_since(Instant::now()))).await;
            }
        }
        let path = format!("{WORKSPACES}/{name}");
        let delete = async || {
            let answer = self.home.delete(&path).await?;
            ensure!([200, 404].contains(&answer.status), answer.unexpected());
            Ok(())
        };
        within(Duration::from_secs(120), "the attacker's delete", delete).await
    }
}

impl Run<'_> {
    async fn take(&self, Step(times, action, path, body): &Step) -> Result<()> {
        let (path, body) = (fill_in(path), if body.is_null() { String::new() } else { fill_in(&body.to_string()) });
        let next = Cell::new(0);
        let client = async || {
            while next.get() < *times {
                let number = next.replace(next.get() + 1);
                let [path, body] = [&path, &body].map(|text| text.replace("$n", &number.to_string()));
                let (status, text) =
                    self.send(*action, number, &path, body).await.unwrap_or((NO_ANSWER, String::new()));
                ensure!(!UNEXPECTED.contains(&status), "{path:.200} got {status}: {text}");
                *self.attacker.answers.borrow_mut().entry(status).or_default() += 1;
                if [NO_ANSWER, 429, 507].contains(&status) {
                    sleep(REFUSAL_PAUSE).await;
                }
            }
            Ok(())
        };
        let all = try_join_all((0..CLIENTS).map(|_| client()));
        timeout(self.attacker.step_time, all).await.map_or(Ok(()), |outcome| outcome.map(drop))
    }

    /// Returns the status, and the start of an error's text.
    async fn send(&self, action: Action, number: usize, path: &str, body: String) -> Result<(u16, String)> {
        let (method, content_type) = match action {
            Action::Get => (Method::GET, ""),
            Action::Post => (Method::POST, JSON),
            Action::Patch => (Method::PATCH, MERGE_PATCH),
            Action::Delete => (Method::DELETE, ""),
            _ => return Ok((self.hold(action, number, path).await?, String::new())),
        };
        let answer = self.client.request(method, path).body(content_type, body).send().await?;
        let text = if answer.status < 300 { String::new() } else { format!("{:.500}", answer.text()) };
        Ok((answer.status, text))
    }

    async fn hold(&self, action: Action, number: usize, path: &str) -> Result<u16> {
        let stall = async |client: &Client| {
            let answer = client.request(Method::GET, path).unread().await?;
            let status = answer.status().as_u16();
            self.keep((client.clone(), answer));
            anyhow::Ok(status)
        };
        match action {
            Action::Stall => stall(&self.client.slow_reader()).await,
            Action::StallMany => stall(&self.readers[number / 100 % self.readers.len()]).await,
            Action::StallRefusals => {
                let stranger = self.client.without_token().slow_reader();
                for _ in 1..1000 {
                    stall(&stranger).await?;
                }
                stall(&stranger).await
            }
            Action::Announce => {
                let headers = "Content-Type: application/json\r\nTransfer-Encoding: chunked\r\n";
                self.keep(self.client.workspace("root").begin(Method::POST, path, headers).await?);
                Ok(OPENED)
            }
            _ => {
                let stranger = self.client.apart();
                stranger.connect().await?;
                self.keep(stranger);
                Ok(OPENED)
            }
        }
    }

    fn keep(&self, open: impl Any) {
        self.held.borrow_mut().push(Box::new(open));
    }
}

fn fill_in(text: &str) -> String {
    text.replace("$megabyte", &"x".repeat(1_000_000))
        .replace("$long", &"x".repeat(10_000))
        .replace(r#""$maps""#, &format!("[{}{{}}]", r#"{"":0},"#.repeat(8000)))
}
