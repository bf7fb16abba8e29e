//! Certificates of any shape, sound or faulty.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CustomExtension, DistinguishedName, DnType, DnValue, ExtendedKeyUsagePurpose,
    IsCa, Issuer, KeyUsagePurpose, NameConstraints, SignatureAlgorithm, SigningKey,
};
use warren_net::KeyPair;

pub const HOUR: Duration = Duration::from_secs(3600);

/// RSA keys are slow to make, so all certificates that have one have the same.
static RSA_KEY: LazyLock<String> =
    LazyLock::new(|| rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem());

#[derive(Debug, Clone)]
pub struct Shape {
    pub subject: Vec<(DnType, DnValue)>,
    /// It then has none of the extensions below.
    pub is_version_1: bool,
    pub is_ca: IsCa,
    pub hosts: Vec<String>,
    pub key_usages: Vec<KeyUsagePurpose>,
    pub purposes: Vec<ExtendedKeyUsagePurpose>,
    pub constraints: Option<NameConstraints>,
    pub extensions: Vec<CustomExtension>,
    /// The bytes of the number.
    pub serial: Option<Vec<u8>>,
    pub not_before: SystemTime,
    pub not_after: SystemTime,
    pub algorithm: &'static SignatureAlgorithm,
    /// Whether it has its issuer's name, and the signature of another key.
    pub is_forged: bool,
}

pub struct Certified {
    params: CertificateParams,
    pub key: rcgen::KeyPair,
    pub der: Vec<u8>,
}

impl Shape {
    /// For a client, or a server on loopback. Go takes `0.0.0.0` for another host, and so uses a proxy for it.
    pub fn leaf(name: &str) -> Self {
        Self {
            subject: vec![(DnType::CommonName, name.into())],
            is_version_1: false,
            is_ca: IsCa::NoCa,
            hosts: vec!["127.0.0.1".into(), "0.0.0.0".into(), "server.test".into()],
            key_usages: Vec::new(),
            purposes: Vec::new(),
            constraints: None,
            extensions: Vec::new(),
            serial: None,
            not_before: SystemTime::now() - 2 * HOUR,
            not_after: SystemTime::now() + 24 * HOUR,
            algorithm: &rcgen::PKCS_ECDSA_P256_SHA256,
            is_forged: false,
        }
    }

    pub fn authority(name: &str) -> Self {
        Self { is_ca: IsCa::Ca(BasicConstraints::Unconstrained), hosts: Vec::new(), ..Self::leaf(name) }
    }

    /// As `openssl x509 -req` made them before OpenSSL 3.2.
    pub fn version_1(name: &str) -> Self {
        Self { is_version_1: true, ..Self::leaf(name) }
    }

    /// As `openssl req -x509` makes them.
    pub fn marked_as_authority(name: &str) -> Self {
        Self { is_ca: IsCa::Ca(BasicConstraints::Unconstrained), ..Self::leaf(name) }
    }

    /// Without an issuer, it signs itself.
    pub fn signed_by(&self, issuer: Option<&Certified>) -> Certified {
        let params = self.params();
        let key = match self.algorithm == &rcgen::PKCS_RSA_SHA256 {
            true => rcgen::KeyPair::from_pem(&RSA_KEY).unwrap(),
            false => rcgen::KeyPair::generate_for(self.algorithm).unwrap(),
        };
        let (issuer_params, issuer_key) = issuer.map_or((&params, &key), |issuer| (&issuer.params, &issuer.key));
        let forger = rcgen::KeyPair::generate().unwrap();
        let signer = if self.is_forged { &forger } else { issuer_key };
        let mut der = params.signed_by(&key, &Issuer::from_params(issuer_params, signer)).unwrap().der().to_vec();
        if self.is_version_1 || self.serial.is_some() {
            der = resigned(&der, signer, |fields| {
                if let Some(serial) = &self.serial {
                    fields[1] = [&[2, serial.len() as u8], &serial[..]].concat();
                }
                if self.is_version_1 {
                    *fields = fields[1..7].to_vec();
                }
            });
        }
        Certified { params, key, der }
    }

    fn params(&self) -> CertificateParams {
        let mut params = CertificateParams::new(self.hosts.clone()).unwrap();
        params.distinguished_name = DistinguishedName::new();
        for (kind, value) in &self.subject {
            params.distinguished_name.push(kind.clone(), value.clone());
        }
        params.is_ca = self.is_ca;
        params.key_usages = self.key_usages.clone();
        params.extended_key_usages = self.purposes.clone();
        params.name_constraints = self.constraints.clone();
        params.not_before = self.not_before.into();
        params.not_after = self.not_after.into();
        params.custom_extensions = self.extensions.clone();
        params
    }
}

/// Changes the fields of a certificate in a way that rcgen cannot, and signs it again.
fn resigned(der: &[u8], signer: &rcgen::KeyPair, change: impl FnOnce(&mut Vec<Vec<u8>>)) -> Vec<u8> {
    let elements = |der: &[u8]| yasna::parse_der(der, |all| all.collect_sequence_of(|one| one.read_der())).unwrap();
    let sequence = |elements: &[Vec<u8>]| {
        yasna::construct_der(|der| der.write_sequence(|all| elements.iter().for_each(|one| all.next().write_der(one))))
    };
    let mut parts = elements(der);
    let mut fields = elements(&parts[0]);
    change(&mut fields);
    parts[0] = sequence(&fields);
    let signature = signer.sign(&parts[0]).unwrap();
    parts[2] = yasna::construct_der(|der| der.write_bitvec_bytes(&signature, 8 * signature.len()));
    sequence(&parts)
}

impl Certified {
    pub fn pem(&self) -> String {
        pem::encode(&pem::Pem::new("CERTIFICATE", self.der.clone()))
    }

    pub fn pair(&self) -> KeyPair {
        KeyPair { certificate: self.pem(), key: self.key.serialize_pem() }
    }
}
