//! The hashes that kcp puts in names and labels. Clients compute them too, so they cannot change.

use sha2::{Digest, Sha224, Sha256};

const DIGITS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn sha224_hex(text: &str) -> String {
    hex::encode(Sha224::digest(text))
}

pub fn sha224_base62(text: &str) -> String {
    in_base(&Sha224::digest(text), 62)
}

/// Of the digest's first `bytes` bytes. It keeps one `0` for each leading zero byte.
pub fn sha224_base36(text: &str, bytes: usize) -> String {
    let digest = &Sha224::digest(text)[..bytes];
    "0".repeat(digest.iter().take_while(|byte| **byte == 0).count()) + &in_base(digest, 36)
}

/// Writes a big-endian integer by long division.
fn in_base(number: &[u8], base: u32) -> String {
    let mut number = number.to_vec();
    let mut digits = Vec::new();
    while number.iter().any(|byte| *byte != 0) {
        let mut carry = 0;
        for byte in &mut number {
            let part = carry * 256 + u32::from(*byte);
            (*byte, carry) = ((part / base) as u8, part % base);
        }
        digits.push(char::from(DIGITS[carry as usize]));
    }
    digits.iter().rev().collect()
}
