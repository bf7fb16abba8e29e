//! Checks an issuer's rules and mappings as they are written, and compiles their expressions.

use warren_meta::{FieldError, names};
use warren_schema::cel::{Env, Expression, Returns};

use super::{Mapping, Origin, Rule};
use crate::oidc::spec::{ClaimOrExpression, ClaimRule, ExtraMapping, JwtAuthenticator};

/// For all the issuers of one configuration, which so share the limits on the size of expressions.
pub(in crate::oidc) struct Compiler {
    over_claims: Env,
    over_user: Env,
    pub errors: Vec<FieldError>,
}

impl Compiler {
    pub fn new() -> Self {
        // A faulty configuration is stored too, so the limits for a new one apply each time.
        let [over_claims, over_user] = ["claims", "user"].map(|name| Env::new(&[name]).for_new_object());
        Self { over_claims, over_user, errors: Vec::new() }
    }

    pub fn memory(&self) -> u64 {
        self.over_claims.memory() + self.over_user.memory()
    }

    /// What it returns is whole only if it added no error.
    pub fn mapping(&mut self, path: &str, entry: &JwtAuthenticator) -> Option<Mapping> {
        let (mappings, at) = (&entry.claim_mappings, |field: &str| format!("{path}.claimMappings.{field}"));
        let claim_rules: Vec<Rule> = (entry.claim_validation_rules.iter().enumerate())
            .filter_map(|(index, rule)| self.claim_rule(&format!("{path}.claimValidationRules[{index}]"), rule))
            .collect();
        if mappings.username.claim.is_empty() && mappings.username.expression.is_empty() {
            self.errors.push(FieldError::required(at("username"), "a claim or an expression"));
        }
        let username = self.origin(&at("username"), &mappings.username, true);
        let groups = self.origin(&at("groups"), &mappings.groups, true);
        let uid = self.origin(&at("uid"), &mappings.uid, false);
        let extra = self.extra(&at("extra"), &mappings.extra);
        let mut user_rules = Vec::new();
        for (index, rule) in entry.user_validation_rules.iter().enumerate() {
            let compiled = self.over_user.compile(&rule.expression, Returns::Bool);
            let expression =
                self.note(format!("{path}.userValidationRules[{index}].expression"), &rule.expression, compiled);
            user_rules.extend(expression.map(|expression| Rule::Holds { expression, message: rule.message.clone() }));
        }
        let mapping = Mapping { claim_rules, username: username?, groups, uid, extra, user_rules };
        if mapping.trusts_any_email() {
            let why = "claims.email needs a check of claims.email_verified, here, in an extra or in a claim rule";
            self.errors.push(FieldError::invalid(at("username.expression"), &*mappings.username.expression, why));
        }
        Some(mapping)
    }

    fn claim_rule(&mut self, path: &str, rule: &ClaimRule) -> Option<Rule> {
        let ClaimRule { claim, required_value, expression, message } = rule;
        if !claim.is_empty() && expression.is_empty() && message.is_empty() {
            Some(Rule::Claim { name: claim.clone(), value: required_value.clone() })
        } else if !expression.is_empty() && claim.is_empty() && required_value.is_empty() {
            let expression = self.over_claims(format!("{path}.expression"), expression, Returns::Bool)?;
            Some(Rule::Holds { expression, message: message.clone() })
        } else {
            self.errors.push(FieldError::required(path, "either claim and requiredValue, or expression and message"));
            None
        }
    }

    fn origin(&mut self, path: &str, written: &ClaimOrExpression, has_prefix: bool) -> Option<Origin> {
        let ClaimOrExpression { claim, prefix, expression } = written;
        let (is_claim, is_expression) = (!claim.is_empty(), !expression.is_empty());
        let needs_prefix = is_claim && has_prefix;
        let error = if !is_claim && !is_expression {
            return None;
        } else if is_claim && is_expression {
            FieldError::forbidden(path, "claim and expression cannot both be set")
        } else if needs_prefix && prefix.is_none() {
            FieldError::required(format!("{path}.prefix"), "it may be \"\"")
        } else if !needs_prefix && prefix.is_some() {
            FieldError::forbidden(format!("{path}.prefix"), "only a claim for the username or groups has one")
        } else if is_claim {
            return Some(Origin::Claim { name: claim.clone(), prefix: prefix.clone().unwrap_or_default() });
        } else {
            return self.over_claims(format!("{path}.expression"), expression, Returns::Any).map(Origin::Expression);
        };
        self.errors.push(error);
        None
    }

    fn extra(&mut self, path: &str, mappings: &[ExtraMapping]) -> Vec<(String, Origin)> {
        let (mut extra, mut keys) = (Vec::new(), std::collections::HashSet::new());
        for (index, ExtraMapping { key, value_expression }) in mappings.iter().enumerate() {
            let why = check_extra_key(key).or_else(|| (!keys.insert(key)).then_some("is mapped twice"));
            self.errors.extend(why.map(|why| FieldError::invalid(format!("{path}[{index}].key"), &**key, why)));
            let expression =
                self.over_claims(format!("{path}[{index}].valueExpression"), value_expression, Returns::Any);
            extra.extend(expression.map(|expression| (key.clone(), Origin::Expression(expression))));
        }
        extra
    }

    fn over_claims(&mut self, path: String, source: &str, returns: Returns) -> Option<Expression> {
        let compiled = self.over_claims.compile(source, returns);
        self.note(path, source, compiled)
    }

    fn note(&mut self, path: String, source: &str, compiled: Result<Expression, String>) -> Option<Expression> {
        compiled.map_err(|why| self.errors.push(FieldError::invalid(path, source, why))).ok()
    }
}

impl Mapping {
    /// At many issuers anybody can enter another's address.
    fn trusts_any_email(&self) -> bool {
        let reads = |origin: &Origin, claim| matches!(origin, Origin::Expression(it) if it.selects("claims", claim));
        let is_checked_by_rule = self.claim_rules.iter().any(
            |rule| matches!(rule, Rule::Holds { expression, .. } if expression.selects("claims", "email_verified")),
        );
        let mut origins = self.extra.iter().map(|(_, origin)| origin).chain([&self.username]);
        reads(&self.username, "email") && !is_checked_by_rule && !origins.any(|origin| reads(origin, "email_verified"))
    }
}

fn check_extra_key(key: &str) -> Option<&'static str> {
    let (domain, rest) = key.split_once('/').unwrap_or_default();
    let is_in_path = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9') || b"/-._~%!$&'()*+,;=:".contains(&byte);
    if rest.is_empty() || !rest.bytes().all(is_in_path) || !names::dns_subdomain(domain).is_empty() {
        Some("must be a path under a domain, in lower case, such as example.com/team")
    } else if [".k8s.io", ".kubernetes.io"].iter().any(|reserved| format!(".{domain}").ends_with(reserved)) {
        Some("k8s.io, kubernetes.io and their subdomains are reserved")
    } else {
        None
    }
}
