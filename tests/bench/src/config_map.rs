//! The 1 KiB objects of the benchmark, and checks on answers that are cheap enough to make on every one.

use std::str;
use std::time::Duration;

use anyhow::{Context, Result};
use memchr::memmem;
use serde_json::json;
use warren_harness::{Client, JSON, Method, Response};

use crate::load::{Bench, Until};

const PAYLOAD_BYTES: usize = 1024;
/// Objects take the label `group` in turn, from this many values.
pub const GROUPS: usize = 10;

/// The JSON field whose value tells one write from all others.
pub fn payload(serial: usize) -> String {
    format!(r#""payload":"{serial:012}{}""#, "x".repeat(PAYLOAD_BYTES - 12))
}

pub fn holds(body: &[u8], serial: usize) -> bool {
    memmem::find(body, payload(serial).as_bytes()).is_some()
}

/// An error unless the answer has this status and the payload of this write.
pub fn check(response: Response, status: u16, serial: usize) -> Result<Response> {
    if response.status == status && holds(&response.body, serial) { Ok(response) } else { Err(response.unexpected()) }
}

pub fn resource_version(response: &Response) -> Result<String> {
    const FIELD: &[u8] = br#""resourceVersion":""#;
    let start = memmem::find(&response.body, FIELD).context("an answer has no resourceVersion")? + FIELD.len();
    let digits = response.body[start..].split(|byte| *byte == b'"').next().unwrap_or_default();
    Ok(str::from_utf8(digits)?.to_owned())
}

/// The ConfigMaps of a run's own namespace. Each is named after a number.
pub struct ConfigMaps<'a> {
    bench: &'a Bench,
    client: Client,
    pub path: String,
}

impl<'a> ConfigMaps<'a> {
    /// Makes the namespace and the objects `0..count`, each with its own number as its payload.
    pub async fn prepare(bench: &'a Bench, count: usize) -> Result<Self> {
        Self::prepare_in(bench, &bench.client, count).await
    }

    pub async fn prepare_in(bench: &'a Bench, client: &Client, count: usize) -> Result<Self> {
        client.post("/api/v1/namespaces", &json!({"metadata": {"name": bench.name}})).await?.ok()?;
        let maps =
            Self { bench, client: client.clone(), path: format!("/api/v1/namespaces/{}/configmaps", bench.name) };
        bench.next_serial.set(0);
        maps.fill(count).await?;
        Ok(maps)
    }

    /// Those that were prepared at this path.
    pub fn at(bench: &'a Bench, client: &Client, path: &str) -> Self {
        Self { bench, client: client.clone(), path: path.into() }
    }

    pub fn through(&self, client: &Client) -> Self {
        Self::at(self.bench, client, &self.path)
    }

    /// Creates this many more.
    pub async fn fill(&self, count: usize) -> Result<Vec<Duration>> {
        self.bench
            .drive(self.bench.sizes.clients.get(), Until::Count(count), async |_, serial| self.create(serial).await)
            .await
    }

    pub async fn create(&self, number: usize) -> Result<()> {
        let request = self.client.request(Method::POST, &self.path).body(JSON, body(number, "", number));
        check(request.send().await?, 201, number).map(drop)
    }

    /// For an object that has not been updated.
    pub async fn get(&self, number: usize) -> Result<Response> {
        check(self.client.get(&format!("{}/o{number}", self.path)).await?, 200, number)
    }

    /// Returns the new resourceVersion.
    pub async fn update(&self, number: usize, version: &str, serial: usize) -> Result<String> {
        let request = self.client.request(Method::PUT, &format!("{}/o{number}", self.path));
        resource_version(&check(request.body(JSON, body(number, version, serial)).send().await?, 200, serial)?)
    }
}

fn body(number: usize, version: &str, serial: usize) -> String {
    let (group, payload) = (number % GROUPS, payload(serial));
    let version = if version.is_empty() { String::new() } else { format!(r#""resourceVersion":"{version}","#) };
    format!(
        r#"{{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":"o{number}",{version}"labels":{{"group":"g{group}"}}}},"data":{{{payload}}}}}"#
    )
}
