//! Envelope encryption with a KMS v2 plugin.
//!
//! The plugin wraps one secret of ours, once for each of its keys. Every value carries that wrapped secret, so the
//! plugin is asked at a start and at a rotation, and never for a request.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use http::uri::PathAndQuery;
use parking_lot::Mutex;
use prost::Message;
use tokio::runtime::{Builder, Runtime};
use tonic::transport::{Channel, Endpoint};
use warren_meta::SmolStr;
use warren_meta::digest::sha256_hex;
use warren_store::MAX_SEALING_BYTES;

use crate::algorithm::{Algorithm, Secret, random};

const ROTATION_CHECK: Duration = Duration::from_secs(60);

pub(crate) struct Kms {
    /// `kms:<name>:`, which a hash of the plugin's key id follows.
    id_prefix: String,
    plugin: Plugin,
    current: ArcSwap<Wrapped>,
    /// By their envelope.
    unwrapped: Mutex<HashMap<Vec<u8>, Arc<Secret>>>,
}

struct Wrapped {
    id: SmolStr,
    envelope: Vec<u8>,
    secret: Arc<Secret>,
}

impl Kms {
    pub fn connect(name: &str, endpoint: String, timeout: Duration) -> Result<Arc<Self>> {
        let (id_prefix, plugin) = (format!("kms:{name}:"), Plugin::new(endpoint, timeout)?);
        plugin.key_id()?;
        let current = wrap_new_secret(&id_prefix, &plugin)?;
        let unwrapped = Mutex::new([(current.envelope.clone(), Arc::clone(&current.secret))].into());
        let kms = Arc::new(Self { id_prefix, plugin, current: ArcSwap::from_pointee(current), unwrapped });
        let followed = Arc::downgrade(&kms);
        std::thread::Builder::new().name("kms".into()).spawn(move || follow_rotations(&followed))?;
        Ok(kms)
    }

    pub fn current_id(&self) -> SmolStr {
        self.current.load().id.clone()
    }

    pub fn has_id(&self, id: &str) -> bool {
        id.starts_with(&self.id_prefix)
    }

    /// The envelope's length in two bytes, the envelope, and the sealed value.
    pub fn seal(&self, place: &str, plain: &[u8]) -> (SmolStr, Vec<u8>) {
        let Wrapped { id, envelope, secret } = &**self.current.load();
        (id.clone(), [&(envelope.len() as u16).to_be_bytes()[..], envelope, &secret.seal(place, plain)].concat())
    }

    pub fn open(&self, place: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let parts = sealed
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u16::from_be_bytes(*length).into()));
        let (envelope, body) = parts.context("the value is cut short")?;
        let mut unwrapped = self.unwrapped.lock();
        if !unwrapped.contains_key(envelope) {
            let Envelope { ciphertext, key_id, annotations } = Envelope::decode(envelope)?;
            let answer: Plaintext =
                self.plugin.call("Decrypt", DecryptRequest { ciphertext, uid: uid(), key_id, annotations })?;
            unwrapped
                .insert(envelope.into(), Arc::new(Secret { algorithm: Algorithm::AesGcm, bytes: answer.plaintext }));
        }
        unwrapped[envelope].open(place, body)
    }
}

fn uid() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn id_of(prefix: &str, key_id: &str) -> SmolStr {
    format!("{prefix}{}", &sha256_hex(key_id)[..16]).into()
}

fn wrap_new_secret(id_prefix: &str, plugin: &Plugin) -> Result<Wrapped> {
    let secret = Secret { algorithm: Algorithm::AesGcm, bytes: random::<32>().into() };
    let answer: Envelope = plugin.call("Encrypt", EncryptRequest { plaintext: secret.bytes.clone(), uid: uid() })?;
    let most = MAX_SEALING_BYTES - 512;
    ensure!(
        !answer.ciphertext.is_empty() && !answer.key_id.is_empty(),
        "the plugin's answer lacks a ciphertext or a key id"
    );
    ensure!(answer.encoded_len() <= most, "the plugin's ciphertext and annotations may have {most} bytes at most");
    Ok(Wrapped { id: id_of(id_prefix, &answer.key_id), envelope: answer.encode_to_vec(), secret: Arc::new(secret) })
}

fn follow_rotations(kms: &Weak<Kms>) {
    loop {
        std::thread::sleep(ROTATION_CHECK);
        let Some(kms) = kms.upgrade() else { return };
        let rotate = || {
            if id_of(&kms.id_prefix, &kms.plugin.key_id()?) != kms.current_id() {
                let new = wrap_new_secret(&kms.id_prefix, &kms.plugin)?;
                kms.unwrapped.lock().insert(new.envelope.clone(), Arc::clone(&new.secret));
                kms.current.store(Arc::new(new));
            }
            anyhow::Ok(())
        };
        if let Err(error) = rotate() {
            tracing::warn!(
                provider = kms.id_prefix,
                "cannot ask the KMS plugin for its key, so the last one stays: {error:#}"
            );
        }
    }
}

/// Has a runtime of its own, so that it can be called from any thread, and while the server's runtime waits for it.
struct Plugin {
    runtime: Option<Runtime>,
    channel: Channel,
}

impl Plugin {
    fn new(endpoint: String, timeout: Duration) -> Result<Self> {
        let endpoint = Endpoint::from_shared(endpoint)?.timeout(timeout).connect_timeout(timeout);
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let channel = {
            let _inside = runtime.enter();
            endpoint.connect_lazy()
        };
        Ok(Self { runtime: Some(runtime), channel })
    }

    fn key_id(&self) -> Result<String> {
        let status: StatusResponse = self.call("Status", ())?;
        ensure!(["v2", "v2beta1"].contains(&status.version.as_str()), "the plugin speaks {:?}, not v2", status.version);
        ensure!(status.healthz == "ok", "the plugin reports {:?}", status.healthz);
        Ok(status.key_id)
    }

    fn call<A: Message + Default + 'static>(&self, method: &str, request: impl Message + 'static) -> Result<A> {
        let path = PathAndQuery::try_from(format!("/v2.KeyManagementService/{method}"))?;
        let (mut client, (sender, answer)) = (tonic::client::Grpc::new(self.channel.clone()), mpsc::channel());
        self.runtime.as_ref().context("the plugin is closed")?.spawn(async move {
            let call = async {
                client.ready().await?;
                let answer = client.unary(tonic::Request::new(request), path, tonic_prost::ProstCodec::default()).await;
                answer.map_err(|status| anyhow::anyhow!("{}", status.message()))
            };
            drop(sender.send(call.await));
        });
        Ok(answer.recv()?.with_context(|| format!("the KMS plugin's {method} failed"))?.into_inner())
    }
}

impl Drop for Plugin {
    /// A runtime may not be waited for inside another.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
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
struct Envelope {
    #[prost(bytes = "vec", tag = 1)]
    ciphertext: Vec<u8>,
    #[prost(string, tag = 2)]
    key_id: String,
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
