//! From the claims of a token to a user, by rules and CEL expressions.

mod compiler;

use serde_json::{Value, json};
use warren_meta::{Object, User};
use warren_schema::cel::{Activation, Expression};
use warren_schema::limits::CALL_COST;

pub(super) use self::compiler::Compiler;
use crate::jwt::note_credential;

/// A user has to fit in the headers that the front-proxy sends.
const MAX_USER_BYTES: usize = 128 << 10;

pub(super) struct Mapping {
    claim_rules: Vec<Rule>,
    username: Origin,
    groups: Option<Origin>,
    uid: Option<Origin>,
    extra: Vec<(String, Origin)>,
    user_rules: Vec<Rule>,
}

enum Rule {
    Claim { name: String, value: String },
    Holds { expression: Expression, message: String },
}

enum Origin {
    Claim { name: String, prefix: String },
    Expression(Expression),
}

impl Mapping {
    /// The claim that names the groups, unless an expression does.
    pub fn groups_claim(&self) -> Option<&str> {
        match &self.groups {
            Some(Origin::Claim { name, .. }) => Some(name),
            _ => None,
        }
    }

    /// All the expressions share one budget.
    pub fn user(&self, claims: &Value) -> Result<User, String> {
        let mut cel = Activation::new(CALL_COST);
        cel.bind("claims", claims);
        self.claim_rules.iter().try_for_each(|rule| rule.check(claims, &mut cel))?;
        if matches!(&self.username, Origin::Claim { name, .. } if name == "email")
            && claims.get("email_verified").is_some_and(|verified| verified != true)
        {
            return Err("the token's email is not verified".into());
        }
        let mut user = User { name: self.username.text("username", claims, &mut cel)?, ..User::default() };
        if let Some(uid) = &self.uid {
            user.uid = uid.text("uid", claims, &mut cel)?;
        }
        if let Some(groups) = &self.groups {
            user.groups = groups.texts("groups", claims, &mut cel)?;
        }
        for (key, origin) in &self.extra {
            user.extra.insert(key.clone(), origin.texts(key, claims, &mut cel)?);
        }
        user.extra.retain(|_, values| !values.is_empty());
        note_credential(&mut user, claims);
        if size(&user) > MAX_USER_BYTES {
            return Err(format!("the user exceeds the limit of {MAX_USER_BYTES} bytes"));
        }
        let seen_by_rules = json!({"username": user.name, "uid": user.uid, "groups": user.groups, "extra": user.extra});
        let mut cel = Activation::new(cel.budget_left());
        cel.bind("user", &seen_by_rules);
        self.user_rules.iter().try_for_each(|rule| rule.check(claims, &mut cel))?;
        Ok(crate::vouched_for(user))
    }
}

/// Roughly, in memory or as headers.
pub(super) fn size(user: &User) -> usize {
    let extras = user.extra.iter().flat_map(|(key, values)| values.iter().map(|value| key.len() + value.len()));
    [&user.name, &user.uid].into_iter().chain(&user.groups).map(String::len).chain(extras).map(|len| len + 48).sum()
}

impl Rule {
    fn check<'a>(&'a self, claims: &Value, cel: &mut Activation<'a>) -> Result<(), String> {
        match self {
            Self::Claim { name, value } if claims[name].as_str() == Some(value) => Ok(()),
            Self::Claim { name, .. } => Err(format!("the claim {name} does not have the required value")),
            Self::Holds { expression, message } => match cel.evaluate(expression) {
                Ok(Value::Bool(true)) => Ok(()),
                Ok(_) if message.is_empty() => Err(format!("the rule {} does not hold", expression.source())),
                Ok(_) => Err(message.clone()),
                Err(error) => Err(format!("the rule {} failed: {error}", expression.source())),
            },
        }
    }
}

impl Origin {
    /// With the prefix.
    fn value<'a>(&'a self, what: &str, claims: &Value, cel: &mut Activation<'a>) -> Result<(Value, &'a str), String> {
        match self {
            Self::Claim { name, prefix } => Ok((claims[name].clone(), prefix)),
            Self::Expression(expression) => Ok((
                cel.evaluate(expression).map_err(|error| format!("the expression for {what} failed: {error}"))?,
                "",
            )),
        }
    }

    fn text<'a>(&'a self, what: &str, claims: &Value, cel: &mut Activation<'a>) -> Result<String, String> {
        match self.value(what, claims, cel)? {
            (Value::String(text), prefix) if !text.is_empty() || what == "uid" => Ok(format!("{prefix}{text}")),
            _ => Err(format!("the token gives no string for {what}")),
        }
    }

    /// One string counts as a list of one. Empty ones are left out.
    fn texts<'a>(&'a self, what: &str, claims: &Value, cel: &mut Activation<'a>) -> Result<Vec<String>, String> {
        let (value, prefix) = self.value(what, claims, cel)?;
        let items = if value.is_array() { value.items() } else { std::slice::from_ref(&value) };
        if !items.iter().all(|item| item.is_string() || item.is_null()) {
            return Err(format!("the token gives neither a string nor a list of strings for {what}"));
        }
        if items.len() * prefix.len() > MAX_USER_BYTES {
            return Err(format!("the user exceeds the limit of {MAX_USER_BYTES} bytes"));
        }
        Ok(items
            .iter()
            .map(Value::text)
            .filter(|text| !text.is_empty())
            .map(|text| format!("{prefix}{text}"))
            .collect())
    }
}
