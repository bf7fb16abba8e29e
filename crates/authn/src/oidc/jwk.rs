//! One public key of an issuer, and the check of a signature with it.
//!
//! openidconnect's own keys refuse ES512, RSA over 4,096 bits and the longest PSS salt, which Kubernetes accepts.

use aws_lc_rs::signature::{self, RsaParameters, RsaPssSaltLength, RsaPublicKeyComponents, UnparsedPublicKey};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;
use warren_meta::Object;

/// None is symmetric, so a public key can never serve as a secret.
pub const ALGORITHMS: [&str; 9] = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"];

/// The first byte of a point that has both its coordinates.
const UNCOMPRESSED: u8 = 4;

#[derive(Clone)]
pub(super) struct Jwk {
    pub id: String,
    material: Material,
}

#[derive(Clone)]
enum Material {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    /// A curve has one algorithm.
    Ecdsa {
        algorithm: &'static str,
        key: UnparsedPublicKey<Vec<u8>>,
    },
}

impl Jwk {
    /// Returns `None` for a key that signs no tokens. Its `alg` is not read: issuers mark a key RS256 and sign with
    /// others too, and Kubernetes lets the operator's list of algorithms decide.
    pub fn read(key: &Value) -> Option<Self> {
        if !["", "sig"].contains(&key["use"].text()) {
            return None;
        }
        let bytes = |name: &str| BASE64_URL_SAFE_NO_PAD.decode(key[name].as_str()?.trim_end_matches('=')).ok();
        // Java writes a zero before a number whose first bit is set.
        let number = |name: &str| Some(bytes(name)?.into_iter().skip_while(|byte| *byte == 0).collect());
        let material = match key["kty"].text() {
            "RSA" => Material::Rsa(RsaPublicKeyComponents { n: number("n")?, e: number("e")? }),
            "EC" => {
                let (algorithm, verification) = match key["crv"].text() {
                    "P-256" => ("ES256", &signature::ECDSA_P256_SHA256_FIXED),
                    "P-384" => ("ES384", &signature::ECDSA_P384_SHA384_FIXED),
                    "P-521" => ("ES512", &signature::ECDSA_P521_SHA512_FIXED),
                    _ => return None,
                };
                let point = [vec![UNCOMPRESSED], bytes("x")?, bytes("y")?].concat();
                Material::Ecdsa { algorithm, key: UnparsedPublicKey::new(verification, point) }
            }
            _ => return None,
        };
        Some(Self { id: key["kid"].text().into(), material })
    }

    /// Whether it is of the type that the algorithm takes.
    pub fn fits(&self, name: &str) -> bool {
        match &self.material {
            Material::Rsa(_) => rsa_parameters(name).is_some(),
            Material::Ecdsa { algorithm, .. } => name == *algorithm,
        }
    }

    pub fn has_signed(&self, name: &str, message: &[u8], signature: &[u8]) -> bool {
        match &self.material {
            Material::Rsa(key) => rsa_parameters(name).is_some_and(|parameters| {
                let verifies = |parameters: &RsaParameters| key.verify(parameters, message, signature).is_ok();
                // The standard asks for a salt as long as the hash, but Go and OpenSSL make the longest by default.
                let longest_salt = parameters.copy_with_pss_salt_length(RsaPssSaltLength::Max);
                verifies(parameters) || (name.starts_with("PS") && verifies(&longest_salt))
            }),
            Material::Ecdsa { algorithm, key } => name == *algorithm && key.verify(message, signature).is_ok(),
        }
    }
}

fn rsa_parameters(algorithm: &str) -> Option<&'static RsaParameters> {
    Some(match algorithm {
        // Kubernetes accepts keys from 1,024 bits, and the library does for these two.
        "RS256" => &signature::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY,
        "RS512" => &signature::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY,
        "RS384" => &signature::RSA_PKCS1_2048_8192_SHA384,
        "PS256" => &signature::RSA_PSS_2048_8192_SHA256,
        "PS384" => &signature::RSA_PSS_2048_8192_SHA384,
        "PS512" => &signature::RSA_PSS_2048_8192_SHA512,
        _ => return None,
    })
}
