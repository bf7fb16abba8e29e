//! Distributed claims: a token that leaves a claim out, and says where it can be fetched (OpenID Connect Core, 5.6.2).

use serde_json::Value;

/// Where a claim is to be had.
pub(super) struct ClaimSource<'a> {
    pub endpoint: &'a str,
    pub access_token: Option<&'a str>,
}

impl<'a> ClaimSource<'a> {
    /// Returns `None` if the token has the claim itself, or names no endpoint for it.
    pub fn of(claims: &'a Value, name: &str) -> Result<Option<Self>, String> {
        let (None, Some(names)) = (claims.get(name), claims.get("_claim_names")) else { return Ok(None) };
        let Some(sources) = claims["_claim_sources"].as_object().filter(|_| names.is_object()) else {
            return Err("the token's _claim_names and _claim_sources must both be objects".into());
        };
        let Some(source) = names.get(name) else { return Ok(None) };
        let source = source.as_str().and_then(|source| sources.get(source)).filter(|source| source.is_object());
        let source = source.ok_or_else(|| format!("the token's _claim_sources lack the source of {name}"))?;
        let text = |field: &str| source[field].as_str().filter(|text| !text.is_empty());
        Ok(text("endpoint").map(|endpoint| Self { endpoint, access_token: text("access_token") }))
    }
}
