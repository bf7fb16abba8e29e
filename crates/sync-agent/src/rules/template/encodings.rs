//! Functions of encodings, hashes and keys.

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_rs::cipher::{AES_256, DecryptionContext, PaddedBlockDecryptingKey, UnboundCipherKey};
use aws_lc_rs::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512, digest};
use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use data_encoding::BASE32;
use warren_meta::go;

use super::functions::{Definition, of};
use super::value::Value;
use crate::hash;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("b64enc", 1, |a| of(BASE64_STANDARD.encode(a[0].bytes()))),
    ("b64dec", 1, |a| Ok(Value::from_bytes(&base64(&a[0])?))),
    ("b32enc", 1, |a| of(BASE32.encode(&a[0].bytes()))),
    ("b32dec", 1, |a| Ok(Value::from_bytes(&BASE32.decode(on_one_line(&a[0]).as_bytes())?))),
    ("toJson mustToJson", 1, |a| of(go::json(&a[0].to_json()))),
    ("toRawJson mustToRawJson", 1, |a| of(a[0].to_json().to_string())),
    ("toPrettyJson mustToPrettyJson", 1, |a| of(go::escape_for_html(&format!("{:#}", a[0].to_json())))),
    ("fromJson", 1, |a| Ok(Value::from_untyped_json(&serde_json::from_str(&a[0].text()).unwrap_or_default()))),
    ("mustFromJson", 1, |a| Ok(Value::from_untyped_json(&serde_json::from_str(&a[0].text())?))),
    ("sha1sum", 1, |a| sum(&SHA1_FOR_LEGACY_USE_ONLY, &a[0])),
    ("sha256sum", 1, |a| sum(&SHA256, &a[0])),
    ("sha512sum", 1, |a| sum(&SHA512, &a[0])),
    ("adler32sum", 1, |a| of(adler32(&a[0].bytes()).to_string())),
    ("shortHash", 1, |a| of(hash::short_sha1(&a[0].text()))),
    ("sha3sum", 1, |a| of(hash::sha3(&a[0].text()))),
    ("sha3short", 1, |a| {
        let length = a.get(1).map_or(hash::SHORT, Value::count);
        ensure!(length > 0, "the length comes after the text, and must be positive");
        of(hash::sha3(&a[0].text()).chars().take(length).collect::<String>())
    }),
    ("decryptAES", 2, |a| decrypt(&a[0].bytes(), base64(&a[1])?)),
    ("derivePassword", 5, |a| derive_password(a[0].int().try_into()?, &a[1].text(), &a[2].bytes(), &a[3], &a[4])),
    ("buildCustomCert", 2, |a| {
        Ok(Value::dict([("Cert", pem(&a[0], "CERTIFICATE")?), ("Key", pem(&a[1], "PRIVATE KEY")?)]))
    }),
];

fn on_one_line(value: &Value) -> String {
    value.text().replace(['\r', '\n'], "")
}

fn base64(value: &Value) -> Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(on_one_line(value))?)
}

fn sum(algorithm: &'static Algorithm, value: &Value) -> Result<Value> {
    of(hex::encode(digest(algorithm, &value.bytes())))
}

fn adler32(bytes: &[u8]) -> u32 {
    const MODULUS: u32 = 65_521;
    let mut low = 1;
    let mut high = 0;
    for byte in bytes {
        low = (low + u32::from(*byte)) % MODULUS;
        high = (high + low) % MODULUS;
    }
    high << 16 | low
}

fn pem(encoded: &Value, label: &str) -> Result<Value> {
    let text = Value::from_bytes(&base64(encoded)?);
    ensure!(text.text().contains(&format!("{label}-----")), "expected a {label} in PEM");
    Ok(text)
}

/// The key is the password, cut or filled with zeros. The data starts with its initialization vector.
fn decrypt(password: &[u8], mut data: Vec<u8>) -> Result<Value> {
    if data.is_empty() {
        return of("");
    }
    let mut key = password.to_vec();
    key.resize(32, 0);
    let (vector, sealed) = data.split_first_chunk_mut::<16>().context("the data is too short")?;
    let key = UnboundCipherKey::new(&AES_256, &key).and_then(PaddedBlockDecryptingKey::cbc_pkcs7);
    let plain = key.and_then(|key| key.decrypt(sealed, DecryptionContext::Iv128((*vector).into())));
    Ok(Value::from_bytes(plain.map_err(|_| anyhow!("the password or the data is wrong"))?))
}

/// The Master Password algorithm, in its third version.
fn derive_password(counter: u32, kind: &str, password: &[u8], user: &Value, site: &Value) -> Result<Value> {
    let shapes = match kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        _ => anyhow::bail!("there is no type of password {kind:?}"),
    };
    let scoped = |name: &Value| {
        [b"com.lyndir.masterpassword", &(name.bytes().len() as u32).to_be_bytes()[..], &name.bytes()].concat()
    };
    let mut key = [0; 64];
    let cost = scrypt::Params::new(15, 8, 2, key.len()).map_err(anyhow::Error::msg)?;
    scrypt::scrypt(password, &scoped(user), &cost, &mut key).map_err(anyhow::Error::msg)?;
    let seed =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &[scoped(site), counter.to_be_bytes().into()].concat());

    let shapes: Vec<&str> = shapes.split(' ').collect();
    let shape = shapes[usize::from(seed.as_ref()[0]) % shapes.len()];
    let letters = shape.bytes().zip(&seed.as_ref()[1..]).map(|(class, choice)| {
        let options = password_letters(class).as_bytes();
        char::from(options[usize::from(*choice) % options.len()])
    });
    of(letters.collect::<String>())
}

fn password_letters(class: u8) -> &'static str {
    match class {
        b'C' => "BCDFGHJKLMNPQRSTVWXYZ",
        b'v' => "aeiou",
        b'c' => "bcdfghjklmnpqrstvwxyz",
        b'a' => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        b'n' => "0123456789",
        b'o' => "@&%?,=[]_:-+*$#!'^~;()/.",
        _ => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}
