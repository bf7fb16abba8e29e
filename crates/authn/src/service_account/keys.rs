//! The keys that sign and verify tokens, in the PEM forms that kcp and Kubernetes accept.

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED, ECDSA_P256_SHA256_FIXED_SIGNING, ECDSA_P384_SHA384_FIXED, ECDSA_P384_SHA384_FIXED_SIGNING,
    EcdsaKeyPair, KeyPair, ParsedPublicKey, RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, VerificationAlgorithm,
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey};
use pem::Pem;
use serde_json::{Value, json};
use warren_meta::Object;
use warren_meta::digest::sha256_hex;
use x509_parser::oid_registry::{OID_EC_P256, OID_NIST_EC_P384, OID_PKCS1_RSAENCRYPTION};
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo, X509Certificate};
use x509_parser::public_key::RSAPublicKey;

const SUPPORTED: &str = "a key must be RSA of 2048 to 8192 bits, or ECDSA on P-256 or P-384, and not encrypted";

/// Each key has one algorithm, so a token cannot choose another.
#[derive(Clone)]
pub struct VerifyingKey {
    pub(super) algorithm: Algorithm,
    pub(super) key: DecodingKey,
    /// The same whichever form of the key was read.
    pub(super) fingerprint: String,
    /// The key as a JSON Web Key.
    pub(super) jwk: Value,
}

pub struct SigningKey {
    pub(super) key: EncodingKey,
    pub(super) public: VerifyingKey,
}

impl SigningKey {
    /// A new private key, in PEM.
    pub fn generate() -> Result<String> {
        let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING)?.to_pkcs8v1()?;
        let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        Ok(pem::encode_config(&Pem::new("PRIVATE KEY", key.as_ref()), config))
    }

    /// The first private key of a file.
    pub fn from_pem(file: &[u8]) -> Result<Self> {
        Self::from_block(
            pem::parse_many(file)?.iter().find(|block| is_private(block)).context("it holds no private key")?,
        )
    }

    fn from_block(block: &Pem) -> Result<Self> {
        let der = block.contents();
        if let Ok(pair) = RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)) {
            let public = VerifyingKey::rsa(pair.public_key().as_ref())?;
            return Ok(Self { key: EncodingKey::from_rsa_pem(pem::encode(block).as_bytes())?, public });
        }
        let curves = [
            (Algorithm::ES256, &ECDSA_P256_SHA256_FIXED_SIGNING),
            (Algorithm::ES384, &ECDSA_P384_SHA384_FIXED_SIGNING),
        ];
        let found = curves
            .into_iter()
            .find_map(|(algorithm, curve)| Some((algorithm, EcdsaKeyPair::from_private_key_der(curve, der).ok()?)));
        let (algorithm, pair) = found.context(SUPPORTED)?;
        let public = VerifyingKey::ecdsa(algorithm, pair.public_key().as_ref())?;
        Ok(Self { key: EncodingKey::from_ec_der(pair.to_pkcs8v1()?.as_ref()), public })
    }
}

impl VerifyingKey {
    /// Those of every public key, private key and certificate in a file.
    pub fn from_pem(file: &[u8]) -> Result<Vec<Self>> {
        let mut keys = Vec::new();
        for block in pem::parse_many(file)? {
            keys.push(match block.tag() {
                "RSA PUBLIC KEY" => Self::rsa(block.contents())?,
                "PUBLIC KEY" => Self::from_info(&SubjectPublicKeyInfo::from_der(block.contents())?.1)?,
                "CERTIFICATE" => Self::from_info(X509Certificate::from_der(block.contents())?.1.public_key())?,
                _ if is_private(&block) => SigningKey::from_block(&block)?.public,
                _ => continue,
            });
        }
        ensure!(!keys.is_empty(), "it holds no key");
        Ok(keys)
    }

    /// The `kid` of its tokens.
    pub(super) fn id(&self) -> &str {
        self.jwk["kid"].text()
    }

    fn rsa(der: &[u8]) -> Result<Self> {
        let (_, numbers) = RSAPublicKey::from_der(der)?;
        // DER puts a zero before a number whose first bit is set.
        let unsigned = |number: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(number.strip_prefix(&[0]).unwrap_or(number));
        let jwk = json!({
            "use": "sig", "kty": "RSA", "alg": "RS256", "kid": key_id(&RSA_PKCS1_2048_8192_SHA256, der)?,
            "n": unsigned(numbers.modulus), "e": unsigned(numbers.exponent),
        });
        Ok(Self { algorithm: Algorithm::RS256, key: DecodingKey::from_rsa_der(der), fingerprint: sha256_hex(der), jwk })
    }

    fn ecdsa(algorithm: Algorithm, point: &[u8]) -> Result<Self> {
        let (curve, id) = match algorithm {
            Algorithm::ES256 => ("P-256", key_id(&ECDSA_P256_SHA256_FIXED, point)?),
            _ => ("P-384", key_id(&ECDSA_P384_SHA384_FIXED, point)?),
        };
        let coordinates = point.strip_prefix(&[4]).context("an ECDSA key must not be compressed")?;
        let (x, y) = coordinates.split_at(coordinates.len() / 2);
        let jwk = json!({
            "use": "sig", "kty": "EC", "alg": algorithm, "kid": id, "crv": curve,
            "x": BASE64_URL_SAFE_NO_PAD.encode(x), "y": BASE64_URL_SAFE_NO_PAD.encode(y),
        });
        Ok(Self { algorithm, key: DecodingKey::from_ec_der(point), fingerprint: sha256_hex(point), jwk })
    }

    fn from_info(info: &SubjectPublicKeyInfo<'_>) -> Result<Self> {
        let key = &info.subject_public_key.data;
        let algorithm = match info.algorithm.parameters.as_ref().and_then(|curve| curve.as_oid().ok()) {
            Some(curve) if curve == OID_EC_P256 => Algorithm::ES256,
            Some(curve) if curve == OID_NIST_EC_P384 => Algorithm::ES384,
            _ if info.algorithm.algorithm == OID_PKCS1_RSAENCRYPTION && info.parsed()?.key_size() >= 2040 => {
                return Self::rsa(key);
            }
            _ => bail!(SUPPORTED),
        };
        Self::ecdsa(algorithm, key)
    }
}

/// Kubernetes gives a key the same id: the hash of its SubjectPublicKeyInfo.
fn key_id(algorithm: &'static dyn VerificationAlgorithm, key: &[u8]) -> Result<String> {
    let info = ParsedPublicKey::new(algorithm, key).context(SUPPORTED)?.as_der()?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, info.as_ref())))
}

fn is_private(block: &Pem) -> bool {
    block.tag().ends_with("PRIVATE KEY")
}
