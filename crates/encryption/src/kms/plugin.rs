//! The client of a KMS v2 plugin.

use std::collections::BTreeMap;
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use http::uri::PathAndQuery;
use prometheus::{HistogramVec, register_histogram_vec};
use prost::Message;
use tokio::runtime::{Builder, Runtime};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};

static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    let name = "apiserver_envelope_encryption_kms_operations_latency_seconds";
    let labels = ["provider_name", "method_name", "grpc_status_code"];
    let buckets = vec![0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0];
    register_histogram_vec!(name, "Calls of KMS plugins", &labels, buckets).expect("registered once")
});

/// Has a runtime of its own, so that it can be called from any thread, and while the server's runtime waits for it.
pub(super) struct Plugin {
    pub name: String,
    runtime: Option<Runtime>,
    channel: Channel,
}

impl Plugin {
    pub fn new(name: &str, endpoint: &str, timeout: Duration) -> Result<Self> {
        // A socket in Linux's abstract namespace is written with @, and its address has a zero byte in that place.
        let endpoint = endpoint.strip_prefix("unix:///@").map_or(endpoint.into(), |name| format!("unix://\0{name}"));
        let endpoint = Endpoint::from_shared(endpoint)?.timeout(timeout).connect_timeout(timeout);
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let channel = {
            let _inside = runtime.enter();
            endpoint.connect_lazy()
        };
        Ok(Self { name: name.into(), runtime: Some(runtime), channel })
    }

    pub fn key_id(&self) -> Result<String> {
        let status: StatusResponse = self.call("Status", ())?;
        ensure!(["v2", "v2beta1"].contains(&status.version.as_str()), "the plugin speaks {:?}, not v2", status.version);
        ensure!(status.healthz == "ok", "the plugin reports {:?}", status.healthz);
        Ok(status.key_id)
    }

    pub fn encrypt(&self, plaintext: Vec<u8>) -> Result<Envelope> {
        self.call("Encrypt", EncryptRequest { plaintext, uid: uid() })
    }

    pub fn decrypt(&self, envelope: Envelope) -> Result<Vec<u8>> {
        let Envelope { ciphertext, key_id, annotations } = envelope;
        let answer: Plaintext = self.call("Decrypt", DecryptRequest { ciphertext, uid: uid(), key_id, annotations })?;
        Ok(answer.plaintext)
    }

    fn call<A: Message + Default + 'static>(&self, method: &str, request: impl Message + 'static) -> Result<A> {
        let path = PathAndQuery::try_from(format!("/v2.KeyManagementService/{method}"))?;
        let asked = path.clone();
        let mut client = tonic::client::Grpc::new(self.channel.clone());
        let (sender, answer) = mpsc::channel();
        let started = Instant::now();
        self.runtime.as_ref().context("the plugin is closed")?.spawn(async move {
            let call = async {
                client.ready().await.map_err(|error| Status::from_error(error.into()))?;
                client.unary(Request::new(request), asked, tonic_prost::ProstCodec::default()).await
            };
            drop(sender.send(call.await));
        });
        let answer = answer.recv()?;
        let code = match answer.as_ref().map_or_else(Status::code, |_| Code::Ok) {
            Code::Ok => "OK".into(),
            other => format!("{other:?}"),
        };
        LATENCY.with_label_values(&[self.name.as_str(), path.as_str(), &code]).observe(started.elapsed().as_secs_f64());
        Ok(answer.map_err(|status| anyhow!("the KMS plugin's {method} failed: {}", status.message()))?.into_inner())
    }
}

impl Drop for Plugin {
    /// A runtime may not be waited for inside another.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn uid() -> String {
    uuid::Uuid::new_v4().to_string()
}

#[derive(Message)]
struct StatusResponse {
    #[prost(string, tag = 1)]
    version: String,
    #[prost(string, tag = 2)]
    healthz: String,
    #[prost(string, tag = 3)]
    key_id: String,
}

#[derive(Message)]
struct EncryptRequest {
    #[prost(bytes = "vec", tag = 1)]
    plaintext: Vec<u8>,
    #[prost(string, tag = 2)]
    uid: String,
}

/// The plugin's answer to Encrypt, which is also how it is stored.
#[derive(Message)]
pub(super) struct Envelope {
    #[prost(bytes = "vec", tag = 1)]
    pub ciphertext: Vec<u8>,
    #[prost(string, tag = 2)]
    pub key_id: String,
    #[prost(btree_map = "string, bytes", tag = 3)]
    annotations: BTreeMap<String, Vec<u8>>,
}

#[derive(Message)]
struct DecryptRequest {
    #[prost(bytes = "vec", tag = 1)]
    ciphertext: Vec<u8>,
    #[prost(string, tag = 2)]
    uid: String,
    #[prost(string, tag = 3)]
    key_id: String,
    #[prost(btree_map = "string, bytes", tag = 4)]
    annotations: BTreeMap<String, Vec<u8>>,
}

#[derive(Message)]
struct Plaintext {
    #[prost(bytes = "vec", tag = 1)]
    plaintext: Vec<u8>,
}
