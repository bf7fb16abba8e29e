//! tenancy.kcp.io: the token issuers that a workspace accepts.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::rules;

const EITHER: (&str, &str) =
    ("has(self.claim) || has(self.expression)", "either claim or expression must be specified");
const NOT_BOTH: (&str, &str) =
    ("!has(self.claim) || !has(self.expression)", "claim and expression cannot both be specified");
const PREFIXED: &[(&str, &str)] = &[
    EITHER,
    NOT_BOTH,
    ("has(self.claim) || !has(self.prefix)", "prefix can only be specified when claim is specified"),
];
const CLAIM_RULE: &[(&str, &str)] = &[
    EITHER,
    NOT_BOTH,
    (
        "has(self.requiredValue) ? has(self.claim) : has(self.expression)",
        "requiredValue can only be specified when claim is specified",
    ),
    (
        "has(self.message) ? has(self.expression) : has(self.claim)",
        "message can only be specified when expression is specified",
    ),
];

/// Token issuers, for the workspaces of each type that names this object.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct WorkspaceAuthenticationConfiguration {
    /// The issuers.
    pub spec: AuthenticationSpec,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AuthenticationSpec {
    /// One for each OpenID Connect issuer.
    pub jwt: Vec<JwtAuthenticator>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JwtAuthenticator {
    /// Who signs the tokens, and for whom.
    pub issuer: Issuer,
    /// What a token's claims must satisfy.
    pub claim_validation_rules: Option<Vec<ClaimRule>>,
    /// How claims become a user.
    pub claim_mappings: ClaimMappings,
    /// What that user must satisfy.
    pub user_validation_rules: Option<Vec<UserRule>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Issuer {
    /// The value of the `iss` claim.
    pub url: String,
    /// Where the discovery document is, if not below the issuer's URL.
    #[serde(rename = "discoveryURL")]
    pub discovery_url: Option<String>,
    /// The PEM certificates that the issuer's certificate must chain to.
    pub certificate_authority: Option<String>,
    /// The accepted values of the `aud` claim.
    pub audiences: Option<Vec<String>>,
    /// MatchAny, if there are several audiences.
    pub audience_match_policy: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules(CLAIM_RULE)))]
pub struct ClaimRule {
    /// A claim that must be present.
    #[schemars(length(min = 1))]
    pub claim: Option<String>,
    /// The value that it must have.
    #[schemars(length(min = 1))]
    pub required_value: Option<String>,
    /// A CEL expression over `claims` that must be true.
    #[schemars(length(min = 1))]
    pub expression: Option<String>,
    /// What is reported if it is not.
    #[schemars(length(min = 1))]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ClaimMappings {
    /// The user's name.
    pub username: Option<PrefixedClaim>,
    /// The user's groups.
    pub groups: Option<PrefixedClaim>,
    /// The user's id.
    pub uid: Option<PlainClaim>,
    /// Further attributes of the user.
    pub extra: Option<Vec<ExtraMapping>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = rules(PREFIXED)))]
pub struct PrefixedClaim {
    /// The claim that has the value.
    #[schemars(length(min = 1))]
    pub claim: Option<String>,
    /// Put before the claim's value.
    pub prefix: Option<String>,
    /// A CEL expression over `claims` that gives the value.
    #[schemars(length(min = 1))]
    pub expression: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = rules(&[NOT_BOTH])))]
pub struct PlainClaim {
    /// The claim that has the value.
    #[schemars(length(min = 1))]
    pub claim: Option<String>,
    /// A CEL expression over `claims` that gives the value.
    #[schemars(length(min = 1))]
    pub expression: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExtraMapping {
    /// The attribute, as a path under a domain.
    pub key: String,
    /// A CEL expression over `claims` that gives its values.
    pub value_expression: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct UserRule {
    /// A CEL expression over `user` that must be true.
    pub expression: String,
    /// What is reported if it is not.
    pub message: String,
}
