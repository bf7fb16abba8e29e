//! Sealing one value. Stored values must keep opening, so nothing here may change.
//!
//! A value is a random salt and a ciphertext. Its own key is derived from the secret, the salt and the place where it
//! is stored. So no key is used twice, a secret never wears out, and a value that is moved elsewhere does not open.

use anyhow::{Context, Result, anyhow};
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::cipher::{
    AES_256, DecryptionContext, EncryptionContext, PaddedBlockDecryptingKey, PaddedBlockEncryptingKey, UnboundCipherKey,
};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::{hkdf, hmac};
use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead, KeyInit};

const SALT_BYTES: usize = 24;
const MAC_BYTES: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Algorithm {
    AesGcm,
    /// With an HMAC over the ciphertext, since CBC alone cannot tell that a value was altered.
    AesCbc,
    Secretbox,
}

pub(crate) struct Secret {
    pub algorithm: Algorithm,
    pub bytes: Vec<u8>,
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has randomness");
    bytes
}

impl Secret {
    pub fn seal(&self, place: &str, plain: &[u8]) -> Vec<u8> {
        let salt = random::<SALT_BYTES>();
        [&salt[..], &self.encrypt(&salt, place, plain).expect("the sizes of keys are fixed")].concat()
    }

    pub fn open(&self, place: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let (salt, body) = sealed.split_at_checked(SALT_BYTES).context("the value is cut short")?;
        self.decrypt(salt, place, body).map_err(|_| anyhow!("the secret is wrong, or the value was altered or moved"))
    }

    fn derive(&self, salt: &[u8], place: &str, purpose: &str) -> Result<[u8; 32], Unspecified> {
        let mut key = [0; 32];
        let secret = hkdf::Salt::new(hkdf::HKDF_SHA256, salt).extract(&self.bytes);
        secret.expand(&[purpose.as_bytes(), b"\0", place.as_bytes()], hkdf::HKDF_SHA256)?.fill(&mut key).map(|()| key)
    }

    fn gcm(&self, salt: &[u8], place: &str) -> Result<(LessSafeKey, Nonce), Unspecified> {
        let key = UnboundKey::new(&AES_256_GCM, &self.derive(salt, place, "aesgcm")?)?;
        Ok((LessSafeKey::new(key), Nonce::assume_unique_for_key([0; 12])))
    }

    fn cbc(&self, salt: &[u8], place: &str) -> Result<(UnboundCipherKey, hmac::Key), Unspecified> {
        let key = UnboundCipherKey::new(&AES_256, &self.derive(salt, place, "aescbc")?)?;
        Ok((key, hmac::Key::new(hmac::HMAC_SHA256, &self.derive(salt, place, "hmac")?)))
    }

    fn secretbox(&self, salt: &[u8], place: &str) -> Result<XSalsa20Poly1305, Unspecified> {
        Ok(XSalsa20Poly1305::new(&self.derive(salt, place, "secretbox")?.into()))
    }

    fn encrypt(&self, salt: &[u8], place: &str, plain: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let mut body = plain.to_vec();
        match self.algorithm {
            Algorithm::AesGcm => {
                let (key, nonce) = self.gcm(salt, place)?;
                key.seal_in_place_append_tag(nonce, Aad::empty(), &mut body)?;
            }
            Algorithm::AesCbc => {
                let (key, mac) = self.cbc(salt, place)?;
                PaddedBlockEncryptingKey::cbc_pkcs7(key)?
                    .less_safe_encrypt(&mut body, EncryptionContext::Iv128([0; 16].into()))?;
                body.extend_from_slice(hmac::sign(&mac, &body).as_ref());
            }
            Algorithm::Secretbox => {
                return self.secretbox(salt, place)?.encrypt(&[0; 24].into(), plain).map_err(|_| Unspecified);
            }
        }
        Ok(body)
    }

    fn decrypt(&self, salt: &[u8], place: &str, body: &[u8]) -> Result<Vec<u8>, Unspecified> {
        match self.algorithm {
            Algorithm::AesGcm => {
                let (key, nonce) = self.gcm(salt, place)?;
                Ok(key.open_in_place(nonce, Aad::empty(), &mut body.to_vec())?.to_vec())
            }
            Algorithm::AesCbc => {
                let (key, mac) = self.cbc(salt, place)?;
                let (body, tag) = body.split_last_chunk::<MAC_BYTES>().ok_or(Unspecified)?;
                hmac::verify(&mac, body, tag)?;
                let key = PaddedBlockDecryptingKey::cbc_pkcs7(key)?;
                Ok(key.decrypt(&mut body.to_vec(), DecryptionContext::Iv128([0; 16].into()))?.to_vec())
            }
            Algorithm::Secretbox => {
                self.secretbox(salt, place)?.decrypt(&[0; 24].into(), body).map_err(|_| Unspecified)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    /// As format 1 sealed "kept" at "a/secrets/n/x" under 32 bytes of 7.
    const STORED: [(Algorithm, &str); 3] = [
        (Algorithm::AesGcm, "phjS1Z9UfoKRmXMfPmA6A4Iry5Ui/gZhVw6OK8MBiK/EMKCNDnE+bclBsXo="),
        (
            Algorithm::AesCbc,
            "K+dQyt0EcBiYzSbZCAgQHoQAzPhgTFbXfhRQY604U9/OQe/Io+dJYAhDZyWtkdQxYVSTqtOFicaYOxvecWySV4P5cUjrMgRa",
        ),
        (Algorithm::Secretbox, "7ulEfkC0v1oEQhSCxdE+NT9R7QlC1s51f+QxGy5rokqrAnxfPZjnqN2+geM="),
    ];

    #[test]
    fn a_value_opens_only_unaltered_at_its_place_with_its_secret() {
        for (algorithm, _) in STORED {
            let secret = Secret { algorithm, bytes: vec![7; 32] };
            let sealed = secret.seal("a/secrets/n/x", b"kept");
            assert_eq!(secret.open("a/secrets/n/x", &sealed).unwrap(), b"kept");
            assert_ne!(secret.seal("a/secrets/n/x", b"kept"), sealed);
            assert!(secret.open("b/secrets/n/x", &sealed).is_err());
            assert!(Secret { algorithm, bytes: vec![8; 32] }.open("a/secrets/n/x", &sealed).is_err());
            for at in 0..sealed.len() {
                let mut altered = sealed.clone();
                altered[at] ^= 1;
                assert!(
                    secret.open("a/secrets/n/x", &altered).is_err()
                        && secret.open("a/secrets/n/x", &sealed[..at]).is_err()
                );
            }
        }
    }

    #[test]
    fn opens_format_1() {
        for (algorithm, stored) in STORED {
            let secret = Secret { algorithm, bytes: vec![7; 32] };
            assert_eq!(secret.open("a/secrets/n/x", &BASE64_STANDARD.decode(stored).unwrap()).unwrap(), b"kept");
        }
    }
}
