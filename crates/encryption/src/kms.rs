//! Envelope encryption with a KMS v2 plugin.
//!
//! The plugin wraps one secret of ours, once for each of its keys. Every value carries that wrapped secret, so the
//! plugin is needed at a start and at a rotation, and never for a request.

mod plugin;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use prost::Message;
use warren_meta::SmolStr;
use warren_meta::digest::sha256_hex;

use self::plugin::{Envelope, Plugin};
use crate::algorithm::{Algorithm, Secret, random};

const CHECK_WHILE_HEALTHY: Duration = Duration::from_secs(10);
const CHECK_WHILE_FAILING: Duration = Duration::from_secs(1);
/// Kubernetes allows 32 KiB of annotations, and 1 KiB each for the ciphertext and the key's id. The rest is for framing.
const MAX_ENVELOPE_BYTES: usize = 48 << 10;
/// A value's salt, its tag and its key's id take less than this.
const BYTES_BESIDE_ENVELOPE: usize = 512;

pub(crate) struct Kms {
    /// `kms:<name>:`, which a hash of the plugin's key id follows.
    id_prefix: String,
    plugin: Plugin,
    current: ArcSwap<Wrapped>,
    /// By their envelope.
    unwrapped: Mutex<HashMap<Vec<u8>, Arc<Wrapped>>>,
    /// Why the last check of the plugin failed.
    fault: Mutex<Option<String>>,
}

struct Wrapped {
    id: SmolStr,
    envelope: Vec<u8>,
    secret: Secret,
}

impl Kms {
    /// Waits for as long as `patience` for a plugin that is not there yet, or not healthy.
    pub fn connect(name: &str, endpoint: &str, timeout: Duration, patience: Duration) -> Result<Arc<Self>> {
        let id_prefix = format!("kms:{name}:");
        let plugin = Plugin::new(name, endpoint, timeout)?;
        await_health(&plugin, patience)?;
        let current = wrap_new_secret(&id_prefix, &plugin)?;
        let unwrapped = Mutex::new([(current.envelope.clone(), Arc::clone(&current))].into());
        let kms = Arc::new(Self { id_prefix, plugin, current: current.into(), unwrapped, fault: None.into() });
        let followed = Arc::downgrade(&kms);
        std::thread::Builder::new().name("kms".into()).spawn(move || follow_plugin(&followed))?;
        Ok(kms)
    }

    pub fn current_id(&self) -> SmolStr {
        self.current.load().id.clone()
    }

    pub fn has_id(&self, id: &str) -> bool {
        id.starts_with(&self.id_prefix)
    }

    pub fn fault(&self) -> Option<String> {
        self.fault.lock().as_ref().map(|why| format!("{}: {why}", self.plugin.name))
    }

    pub fn seal(&self, place: &str, plain: &[u8]) -> (SmolStr, Vec<u8>) {
        self.current.load().seal(place, plain)
    }

    pub fn seal_with_each_secret(&self, place: &str, plain: &[u8]) -> Vec<(SmolStr, Vec<u8>)> {
        self.unwrapped.lock().values().map(|wrapped| wrapped.seal(place, plain)).collect()
    }

    pub fn open(&self, place: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let parts = sealed
            .split_first_chunk()
            .and_then(|(length, rest)| rest.split_at_checked(u16::from_be_bytes(*length).into()));
        let (envelope, body) = parts.context("the value is cut short")?;
        let mut unwrapped = self.unwrapped.lock();
        if !unwrapped.contains_key(envelope) {
            let decoded = Envelope::decode(envelope)?;
            let id = id_of(&self.id_prefix, &decoded.key_id);
            let secret = Secret { algorithm: Algorithm::AesGcm, bytes: self.plugin.decrypt(decoded)? };
            unwrapped.insert(envelope.into(), Arc::new(Wrapped { id, envelope: envelope.into(), secret }));
        }
        unwrapped[envelope].secret.open(place, body)
    }

    /// Asks the plugin how it is, and follows it to a new key.
    fn check(&self) -> Result<()> {
        if id_of(&self.id_prefix, &self.plugin.key_id()?) != self.current_id() {
            let new = wrap_new_secret(&self.id_prefix, &self.plugin)?;
            self.unwrapped.lock().insert(new.envelope.clone(), Arc::clone(&new));
            self.current.store(new);
        }
        Ok(())
    }
}

impl Wrapped {
    /// The envelope's length in two bytes, the envelope, and the sealed value.
    fn seal(&self, place: &str, plain: &[u8]) -> (SmolStr, Vec<u8>) {
        let Self { id, envelope, secret } = self;
        (id.clone(), [&(envelope.len() as u16).to_be_bytes()[..], envelope, &secret.seal(place, plain)].concat())
    }
}

fn id_of(prefix: &str, key_id: &str) -> SmolStr {
    format!("{prefix}{}", &sha256_hex(key_id)[..16]).into()
}

fn await_health(plugin: &Plugin, patience: Duration) -> Result<()> {
    let started = Instant::now();
    let mut has_told = false;
    while let Err(error) = plugin.key_id() {
        if started.elapsed() >= patience {
            return Err(error);
        }
        if !std::mem::replace(&mut has_told, true) {
            tracing::warn!(provider = plugin.name, "waiting up to {patience:?} for the KMS plugin: {error:#}");
        }
        sleep(CHECK_WHILE_FAILING);
    }
    Ok(())
}

fn wrap_new_secret(id_prefix: &str, plugin: &Plugin) -> Result<Arc<Wrapped>> {
    let secret = Secret { algorithm: Algorithm::AesGcm, bytes: random::<32>().into() };
    let answer = plugin.encrypt(secret.bytes.clone())?;
    ensure!(
        !answer.ciphertext.is_empty() && !answer.key_id.is_empty(),
        "the plugin's answer lacks a ciphertext or a key id"
    );
    let envelope = answer.encode_to_vec();
    ensure!(
        envelope.len() <= MAX_ENVELOPE_BYTES,
        "the plugin's ciphertext and annotations may have {MAX_ENVELOPE_BYTES} bytes at most"
    );
    warren_store::leave_room_for_sealing(envelope.len() + BYTES_BESIDE_ENVELOPE);
    Ok(Arc::new(Wrapped { id: id_of(id_prefix, &answer.key_id), envelope, secret }))
}

fn follow_plugin(kms: &Weak<Kms>) {
    let mut is_failing = false;
    loop {
        sleep(if is_failing { CHECK_WHILE_FAILING } else { CHECK_WHILE_HEALTHY });
        let Some(kms) = kms.upgrade() else { return };
        let fault = kms.check().err().map(|error| format!("{error:#}"));
        let provider = &kms.plugin.name;
        match &fault {
            Some(why) if !is_failing => tracing::warn!(provider, "the KMS plugin fails, so its last key stays: {why}"),
            None if is_failing => tracing::info!(provider, "the KMS plugin is healthy again"),
            _ => {}
        }
        is_failing = fault.is_some();
        *kms.fault.lock() = fault;
    }
}
