//! One case's requests to one server.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use warren_harness::{Client, Server, Watch, eventually};
use warren_meta::Object;

use super::answer::{self, Masks};
use super::case::{Case, Step, Variables};
use super::request;
use crate::support::CRDS;

pub const ADMIN: &str = "admin";

/// A server, and the URL at which it looks like a cluster.
pub struct Side {
    pub server: Server,
    pub url: String,
    /// These replace a case's own.
    pub variables: Variables,
    /// Whether warnings and the messages of a 422 are left out of its answers.
    pub ignores_wording: bool,
}

impl Side {
    pub async fn client(&self, user: &str) -> Result<Client> {
        match user {
            // On a connection of its own, since the reference closes it after a 401.
            "nobody" => {
                Client::from_kubeconfig(&self.server.kubeconfig(), None).await?.at(&self.url).with_token("none")
            }
            _ => Ok(self.server.user(user)?.at(&self.url)),
        }
    }
}

pub struct Session<'a> {
    side: &'a Side,
    case: &'a Case,
    bodies: Vec<Value>,
    masks: Masks,
    /// The number of bodies, and the masks, before the last step.
    before: (usize, Masks),
    watch: Option<Watch>,
}

impl<'a> Session<'a> {
    pub fn new(side: &'a Side, case: &'a Case) -> Self {
        Self { side, case, bodies: Vec::new(), masks: Masks::default(), before: Default::default(), watch: None }
    }

    /// The step as this server got it, and the answer as it is compared.
    pub async fn take(&mut self, written: &Value) -> Result<(Step, Value)> {
        self.before = (self.bodies.len(), self.masks.clone());
        let variables = self.case.variables.clone().into_iter().chain(self.side.variables.clone()).collect();
        let step = Step::parse(written, &variables, &self.bodies)?;
        let mut answer = self.perform(&step).await?;
        self.bodies.push(answer["body"].clone());
        if step.quiet {
            ensure!(answer["code"].as_u64() < Some(300) || !step.until.is_null(), "it failed: {answer}");
            return Ok((step, Value::Null));
        }
        if !step.pick.is_empty() {
            answer["body"] = answer::pick(&answer["body"], &step.pick).clone();
        }
        if self.side.ignores_wording {
            answer::remove_wording(&mut answer);
        }
        if step.timeless {
            answer::remove_clocks(&mut answer["body"]);
        }
        self.masks.note_name(answer["body"]["details"]["name"].text(), step.body["metadata"]["generateName"].text());
        self.masks.apply(&mut answer, step.unmasked);
        Ok((step, answer))
    }

    /// Forgets the answer to the last step, and gets another.
    pub async fn retake(&mut self, written: &Value) -> Result<Value> {
        self.bodies.truncate(self.before.0);
        self.masks.clone_from(&self.before.1);
        Ok(self.take(written).await?.1)
    }

    async fn perform(&mut self, step: &Step) -> Result<Value> {
        let with = |verb: &str, path: &str, body| Step { verb: verb.into(), path: path.into(), body, ..step.clone() };
        let plain = |verb: &str, path: &str| Step { verb: verb.into(), path: path.into(), ..Step::default() };
        let definition = || request::definition(step, &format!("{}.example.com", self.id()));
        match step.verb.as_str() {
            "WATCH" => {
                let client = self.client(step).await?;
                self.watch = Some(request::build(&client, step, self.id())?.stream().await?);
                self.events(step.body.as_u64()).await
            }
            "EVENTS" => self.events(step.body.as_u64()).await,
            "EDIT" => {
                let mut object = self.send(&plain("GET", &step.path)).await?["body"].take();
                json_patch::merge(&mut object, &step.body);
                self.send(&with("PUT", &step.path, object)).await
            }
            "DEFINE" => {
                let crd = definition();
                let answer = self.send(&with("POST", CRDS, crd.clone())).await?;
                if answer["code"] == 201 {
                    let until = json!({"status": {"conditions": [{"type": "Established", "status": "True"}]}});
                    self.send(&Step { until, ..plain("GET", &format!("{CRDS}/{}", crd.name())) }).await?;
                    let (spec, versions) = (&crd["spec"], crd["spec"]["versions"].items());
                    for version in versions.iter().filter(|version| version["served"] == true) {
                        let path = format!("/apis/{}/{}", spec["group"].text(), version["name"].text());
                        let list = format!("{path}/{}", spec["names"]["plural"].text());
                        self.send(&Step { until: json!(200), ..plain("GET", &list) }).await?;
                    }
                }
                Ok(answer)
            }
            "REDEFINE" => {
                let crd = definition();
                let patch = json!([{"op": "replace", "path": "/spec", "value": crd["spec"]}]);
                self.send(&with("JSONPATCH", &format!("{CRDS}/{}", crd.name()), patch)).await
            }
            _ => self.send(step).await,
        }
    }

    fn id(&self) -> &'a str {
        self.case.variables["id"].text()
    }

    async fn client(&self, step: &Step) -> Result<Client> {
        self.side.client(step.user.as_deref().unwrap_or(ADMIN)).await
    }

    async fn send(&self, step: &Step) -> Result<Value> {
        let client = self.client(step).await?;
        let once = async || answer::read(&request::build(&client, step, self.id())?.send().await?);
        if step.until.is_null() {
            return once().await;
        }
        eventually(&step.until.to_string(), async || {
            let answer = once().await?;
            let part = if step.until.is_number() { "code" } else { "body" };
            ensure!(answer::contains(&answer[part], &step.until), "it is still {:.1500}", answer["body"].to_string());
            Ok(answer)
        })
        .await
    }

    /// Bookmarks that only report progress come when a server likes, and are left out.
    async fn events(&mut self, count: Option<u64>) -> Result<Value> {
        let (watch, mut events) = (self.watch.as_mut().context("no watch is open")?, Vec::new());
        while Some(events.len() as u64) != count {
            let line = watch.next_line().await.with_context(|| format!("after {}", json!(events)))?;
            let Some(line) = line else { break };
            let event: Value = serde_json::from_slice(&line)?;
            if event["type"] != "BOOKMARK" || !event["object"]["metadata"]["annotations"].is_null() {
                events.push(event);
            }
        }
        Ok(json!({"code": 200, "body": events}))
    }
}
