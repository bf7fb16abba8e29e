//! Envelope encryption with a KMS v2 plugin.
//!
//! The plugin wraps one secret of ours, once for each of its keys. Every value carries that wrapped secret, so the
//! plugin is asked at a start and at a rotation, and never for a request.

mod plugin;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use prost::Message;
use warren_meta::SmolStr;
use warren_meta::digest::sha256_hex;
use warren_store::MAX_SEALING_BYTES;

use self::plugin::{Envelope, Plugin};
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
            let bytes = self.plugin.decrypt(Envelope::decode(envelope)?)?;
            unwrapped.insert(envelope.into(), Arc::new(Secret { algorithm: Algorithm::AesGcm, bytes }));
        }
        unwrapped[envelope].open(place, body)
    }
}

fn id_of(prefix: &str, key_id: &str) -> SmolStr {
    format!("{prefix}{}", &sha256_hex(key_id)[..16]).into()
}

fn wrap_new_secret(id_prefix: &str, plugin: &Plugin) -> Result<Wrapped> {
    let secret = Secret { algorithm: Algorithm::AesGcm, bytes: random::<32>().into() };
    let answer = plugin.encrypt(secret.bytes.clone())?;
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
