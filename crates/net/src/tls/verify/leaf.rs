//! A leaf in the form that webpki takes.
//!
//! webpki refuses a leaf of version 1, and one that is marked as an authority, before it looks at anything else. Such a
//! leaf is restated as version 3 without basic constraints, and with every other field as it was. Its issuer never
//! signed those bytes, so when webpki comes to check their signature, it is given the bytes that the issuer did sign.

use rustls::pki_types::{AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm};
use yasna::{ASN1Result, BERReader, Tag};

use crate::tls::ALGORITHMS;

/// The field `[0] INTEGER 2`.
const VERSION_3: [u8; 5] = [0xa0, 3, 2, 1, 2];
/// The serial number, algorithm, issuer, validity, subject and key, which every version has.
const COMMON_FIELDS: usize = 6;
/// The first byte of the field `[3]`.
const EXTENSIONS_TAG: u8 = 0xa3;
/// The object identifier 2.5.29.19.
const BASIC_CONSTRAINTS: [u8; 5] = [6, 3, 0x55, 0x1d, 0x13];

pub(super) struct Leaf<'a> {
    der: CertificateDer<'a>,
    restatement: Option<Restatement>,
}

/// The part of a certificate that a signature covers, in both forms.
#[derive(Debug)]
struct Restatement {
    signed: Vec<u8>,
    restated: Vec<u8>,
}

impl<'a> Leaf<'a> {
    /// Returns `None` for what is no certificate.
    pub fn new(der: &'a [u8], is_usual: bool) -> Option<Self> {
        if is_usual {
            return Some(Self { der: der.into(), restatement: None });
        }
        let [signed, algorithm, signature] = elements(der)?.try_into().ok()?;
        let restated = restate(&signed)?;
        let der = sequence(&[restated.clone(), algorithm, signature]).into();
        Some(Self { der, restatement: Some(Restatement { signed, restated }) })
    }

    pub fn der(&self) -> &CertificateDer<'a> {
        &self.der
    }

    /// The algorithms with which to verify a chain that ends in this leaf.
    pub fn algorithms(&self) -> Vec<AsSigned<'_>> {
        let restatement = self.restatement.as_ref();
        ALGORITHMS.all.iter().map(|algorithm| AsSigned { algorithm: *algorithm, restatement }).collect()
    }
}

fn restate(signed: &[u8]) -> Option<Vec<u8>> {
    let fields = elements(signed)?;
    let has_version = fields.first()?.first() == Some(&VERSION_3[0]);
    let (common, rest) = fields[usize::from(has_version)..].split_at_checked(COMMON_FIELDS)?;
    let mut restated = [&[VERSION_3.to_vec()], common].concat();
    // Only version 3 has extensions.
    if fields[0] == VERSION_3
        && let Some(field) = rest.iter().find(|field| field.first() == Some(&EXTENSIONS_TAG))
    {
        let mut kept = Vec::new();
        for extension in yasna::parse_der(field, |reader| reader.read_tagged(Tag::context(3), read_elements)).ok()? {
            if *elements(&extension)?.first()? != BASIC_CONSTRAINTS {
                kept.push(extension);
            }
        }
        let kept = sequence(&kept);
        restated.push(yasna::construct_der(|writer| {
            writer.write_tagged(Tag::context(3), |writer| writer.write_der(&kept));
        }));
    }
    Some(sequence(&restated))
}

fn read_elements(reader: BERReader<'_, '_>) -> ASN1Result<Vec<Vec<u8>>> {
    reader.collect_sequence_of(|element| element.read_der())
}

/// The elements of a DER sequence, each still encoded.
fn elements(der: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(der, read_elements).ok()
}

fn sequence(elements: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|writer| elements.iter().for_each(|element| writer.next().write_der(element)));
    })
}

/// Verifies the signature of a restated leaf over its original bytes, and any other signature as it is asked to.
///
/// A peer gains nothing by sending the restated bytes as an intermediate, since they lack the mark of an authority.
#[derive(Debug)]
pub(super) struct AsSigned<'a> {
    algorithm: &'static dyn SignatureVerificationAlgorithm,
    restatement: Option<&'a Restatement>,
}

impl SignatureVerificationAlgorithm for AsSigned<'_> {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let signed = match self.restatement {
            Some(Restatement { signed, restated }) if restated == message => signed,
            _ => message,
        };
        self.algorithm.verify_signature(key, signed, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
