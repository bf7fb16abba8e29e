//! An encrypted archive: a line that names the format, a salt, and the archive in AES-256-GCM.
//!
//! The key comes from the passphrase and the salt, so it is used once and needs no nonce. Only the client does this.

use std::num::NonZeroU32;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::pbkdf2::{self, PBKDF2_HMAC_SHA256};
use warren_meta::{Result, Status};

const NAME: &[u8] = b"encrypted Warren archive ";
const FORMAT: &[u8] = b"1\n";
const SALT_BYTES: usize = 16;
const ITERATIONS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();

pub fn is_sealed(file: &[u8]) -> bool {
    file.starts_with(NAME)
}

pub fn seal(mut archive: Vec<u8>, passphrase: &[u8]) -> Result<Vec<u8>> {
    let salt = rand::random::<[u8; SALT_BYTES]>();
    let sealed = key(passphrase, &salt).seal_in_place_append_tag(nonce(), Aad::empty(), &mut archive);
    sealed.map_err(|_| Status::too_large("the archive is too large to encrypt"))?;
    archive.splice(..0, [NAME, FORMAT, &salt].concat());
    Ok(archive)
}

pub fn open(mut file: Vec<u8>, passphrase: &[u8]) -> Result<Vec<u8>> {
    let rest = file.strip_prefix(NAME).and_then(|rest| rest.strip_prefix(FORMAT));
    let rest = rest.ok_or_else(|| Status::bad_request("the archive's encryption needs a newer Warren"))?;
    let wrong = || Status::bad_request("the passphrase is wrong, or the archive is cut short or damaged");
    let key = key(passphrase, rest.first_chunk().ok_or_else(wrong)?);
    let start = NAME.len() + FORMAT.len() + SALT_BYTES;
    let length = key.open_within(nonce(), Aad::empty(), &mut file, start..).map_err(|_| wrong())?.len();
    file.truncate(length);
    Ok(file)
}

fn key(passphrase: &[u8], salt: &[u8; SALT_BYTES]) -> LessSafeKey {
    let mut key = [0; 32];
    pbkdf2::derive(PBKDF2_HMAC_SHA256, ITERATIONS, salt, passphrase, &mut key);
    LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &key).expect("the size of the key is fixed"))
}

fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}
