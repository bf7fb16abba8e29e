//! Issuers, checked and compiled.

use std::sync::Arc;

use serde_json::Value;
use url::Url;
use warren_meta::{FieldError, Object};

use super::jwk::ALGORITHMS;
use super::keys::{Digest, Source};
use super::mapping::{Compiler, Mapping};
use super::spec::{self, JwtAuthenticator};
use crate::hash_token;
use crate::jwt::{CLOCK_SKEW_SECONDS, Jwt, audiences_of, now};

/// Of one configuration.
const MAX_ISSUERS: usize = 64;

#[derive(Default)]
pub struct Issuers {
    all: Vec<Issuer>,
    /// What their compiled expressions take.
    pub(crate) expression_bytes: u64,
}

pub(crate) struct Issuer {
    /// Equal for issuers that judge every token alike.
    pub(super) id: Digest,
    pub(super) source: Arc<Source>,
    pub(super) mapping: Mapping,
    audiences: Vec<String>,
    algorithms: Vec<String>,
}

impl Issuers {
    /// From the `spec` of a WorkspaceAuthenticationConfiguration. An entry with an error is left out.
    pub fn of_workspace(spec: &Value) -> (Self, Vec<FieldError>) {
        match spec::read::<Vec<JwtAuthenticator>>(spec["jwt"].items().into()) {
            Ok(entries) => Self::compile("spec.jwt", &entries, &ALGORITHMS),
            Err(error) => (Self::default(), vec![FieldError::forbidden("spec.jwt", error)]),
        }
    }

    pub(crate) fn compile(path: &str, entries: &[JwtAuthenticator], algorithms: &[&str]) -> (Self, Vec<FieldError>) {
        if entries.len() > MAX_ISSUERS {
            return (Self::default(), vec![FieldError::too_many(path, entries.len(), MAX_ISSUERS as u64)]);
        }
        let (mut issuers, mut compiler) = (Vec::new(), Compiler::new());
        for (at, entry) in entries.iter().enumerate() {
            let (path, known) = (format!("{path}[{at}]"), compiler.errors.len());
            if entries[..at].iter().any(|earlier| earlier.issuer.url == entry.issuer.url) {
                compiler.errors.push(FieldError::duplicate(format!("{path}.issuer.url"), &*entry.issuer.url));
            }
            check_issuer(&format!("{path}.issuer"), &entry.issuer, &mut compiler.errors);
            if let Some(mapping) = compiler.mapping(&path, entry).filter(|_| compiler.errors.len() == known) {
                issuers.push(Issuer {
                    id: hash_token(format!("{entry:?}")),
                    source: Arc::new(Source::new(&entry.issuer)),
                    mapping,
                    audiences: entry.issuer.audiences.clone(),
                    algorithms: algorithms.iter().map(|name| (*name).into()).collect(),
                });
            }
        }
        (Self { all: issuers, expression_bytes: compiler.memory() }, compiler.errors)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The one that the token says it is from.
    pub(crate) fn of(&self, jwt: &Jwt<'_>) -> Option<&Issuer> {
        self.all.iter().find(|issuer| issuer.source.url == jwt.issuer())
    }
}

impl Issuer {
    /// All that needs no key. Like Kubernetes, it asks for neither `iat` nor `sub`.
    pub(super) fn check(&self, jwt: &Jwt<'_>) -> Result<(), String> {
        let (claims, now) = (&jwt.claims, now());
        let starts_later = |start: f64| start > (now + CLOCK_SKEW_SECONDS) as f64;
        if !self.algorithms.iter().any(|name| name == jwt.header["alg"].text()) {
            Err(format!("the token must be signed with one of {}", self.algorithms.join(", ")))
        } else if !audiences_of(claims).any(|audience| self.audiences.iter().any(|own| own == audience)) {
            Err("the token is for another audience".into())
        } else if jwt.time("exp").is_none_or(|end| end <= now as f64) {
            Err("the token has expired, or does not say when it will".into())
        } else if !claims["nbf"].is_null() && jwt.time("nbf").is_none_or(starts_later) {
            Err("the token is not valid yet".into())
        } else {
            Ok(())
        }
    }
}

fn check_issuer(path: &str, issuer: &spec::Issuer, errors: &mut Vec<FieldError>) {
    let at = |field: &str| format!("{path}.{field}");
    errors.extend(check_url(at("url"), &issuer.url));
    if !issuer.discovery_url.is_empty() {
        errors.extend(check_url(at("discoveryURL"), &issuer.discovery_url));
        if issuer.discovery_url.trim_end_matches('/') == issuer.url.trim_end_matches('/') {
            let why = "must be the URL of the discovery document itself, not the issuer's";
            errors.push(FieldError::invalid(at("discoveryURL"), &*issuer.discovery_url, why));
        }
    }
    if !issuer.certificate_authority.is_empty() && warren_net::last_certificate(&issuer.certificate_authority).is_err()
    {
        errors.push(FieldError::invalid(at("certificateAuthority"), "<omitted>", "must be certificates in PEM"));
    }
    if issuer.audiences.is_empty() || issuer.audiences.iter().any(String::is_empty) {
        errors.push(FieldError::required(at("audiences"), "at least one, and none may be empty"));
    }
    match issuer.audience_match_policy.as_str() {
        "MatchAny" => {}
        "" if issuer.audiences.len() <= 1 => {}
        "" => errors.push(FieldError::required(at("audienceMatchPolicy"), "must be MatchAny for several audiences")),
        other => errors.push(FieldError::not_supported(at("audienceMatchPolicy"), other, &["MatchAny"])),
    }
}

fn check_url(path: String, text: &str) -> Option<FieldError> {
    let why = match Url::parse(text) {
        _ if text.is_empty() => return Some(FieldError::required(path, "")),
        Ok(url) if url.scheme() != "https" => "must start with https://",
        Ok(url) if !url.username().is_empty() || url.password().is_some() => "must not have a user name or password",
        Ok(url) if url.query().is_some() || url.fragment().is_some() => "must not have a query or fragment",
        Ok(_) if text.trim() == text => return None,
        _ => "must be a URL that starts with https://",
    };
    Some(FieldError::invalid(path, text, why))
}
