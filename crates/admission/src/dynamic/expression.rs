//! Runs the CEL of webhooks and policies: on the I/O thread while that is cheap, and within one budget for the request.

use std::sync::atomic::Ordering;

use serde_json::Value;
use warren_authz::{Action, decide};
use warren_catalog::off_io_threads;
use warren_meta::User;
use warren_meta::wording::aggregate;
use warren_schema::cel::{self, AccessCheck, Activation, Decision, Env, Returns};
use warren_schema::limits::{INLINE_COST, MATCH_CONDITIONS_COST};

use super::configuration::NamedExpression;
use super::request::{AdmissionRequest, VersionedAttributes};

/// The most that all the expressions may cost that mutate one write, or all that validate it.
const REQUEST_COST: u64 = 50_000_000;
/// Each run is charged this, so that many trivial ones add up too.
const SET_UP_COST: u64 = 100;

/// An expression compiled when it was stored. If it no longer does, running it fails.
pub(super) struct Expression(Result<cel::Expression, String>);

impl Expression {
    pub fn compile(env: &mut Env, source: &str, returns: Returns) -> Self {
        Self(env.compile(source, returns))
    }
}

pub(super) struct ExpressionInputs<'a> {
    pub request: &'a AdmissionRequest<'a>,
    pub version: &'a VersionedAttributes<'a>,
    pub params: &'a Value,
    pub namespace: &'a Value,
}

type Outcomes = Vec<Result<Value, String>>;

impl ExpressionInputs<'_> {
    /// Returns one outcome for each expression, unless together they cost more than `limit`.
    pub fn evaluate(&self, expressions: &[&Expression], limit: u64) -> Result<Outcomes, String> {
        if expressions.is_empty() {
            return Ok(Vec::new());
        }
        let spent = || self.request.cel_cost.load(Ordering::Relaxed);
        let within = |cost: u64| match cost.saturating_sub(spent()).min(limit) {
            0 => None,
            left => self.run(expressions, left),
        };
        let is_exhausted = || spent() >= REQUEST_COST;
        let costly = || if is_exhausted() { None } else { off_io_threads(|| within(REQUEST_COST)) };
        within(INLINE_COST).or_else(costly).ok_or_else(|| match is_exhausted() {
            true => format!("the request's admission expressions together exceed the cost limit of {REQUEST_COST}"),
            false => cel::Error::OutOfBudget.to_string(),
        })
    }

    fn run(&self, expressions: &[&Expression], budget: u64) -> Option<Outcomes> {
        let Self { request, version, params, namespace } = *self;
        let change = request.change;
        let kind = &change.api.kind;
        let own = AccessCheck {
            group: kind.group.to_string(),
            resource: kind.plural.to_string(),
            subresource: request.subresource().into(),
            namespace: request.namespace().into(),
            name: change.key.name.to_string(),
            ..AccessCheck::default()
        };
        let authorizer = |check: &AccessCheck| authorize(request, check);
        let mut activation = Activation::new(budget);
        activation.bind("object", &version.object).bind("oldObject", &version.old).bind("params", params);
        activation.bind("request", &version.attributes).bind("namespaceObject", namespace);
        activation.bind_authorizer(&authorizer, &own);
        let outcomes = expressions.iter().map(|expression| match &expression.0 {
            Err(why) => Some(Err(format!("compilation error: {why}"))),
            Ok(compiled) => match activation.evaluate(compiled) {
                Ok(value) => Some(Ok(value)),
                Err(cel::Error::OutOfBudget) => None,
                Err(why) => Some(Err(format!("expression '{}' resulted in error: {why}", compiled.source()))),
            },
        });
        let outcomes: Option<Outcomes> = outcomes.collect();
        let cost = if outcomes.is_some() { budget - activation.budget_left() } else { budget };
        request.cel_cost.fetch_add(cost + SET_UP_COST, Ordering::Relaxed);
        outcomes
    }
}

/// Answers an expression's question to the authorizer, in the object's cluster.
fn authorize(request: &AdmissionRequest<'_>, check: &AccessCheck) -> Decision {
    let change = request.change;
    let account = check.service_account.as_ref();
    let account = account.map(|(namespace, name)| User::service_account(&change.key.cluster, namespace, name, ""));
    let AccessCheck { verb, group, resource, subresource, namespace, name, path, .. } = check;
    let path = Some(path.as_str()).filter(|path| !path.is_empty());
    let action = Action { verb, group, resource, subresource, namespace, name, path, ..Action::default() };
    match decide(change.state, &change.key.cluster, account.as_ref().unwrap_or(change.user), &action) {
        Ok(Ok(())) => Decision { allowed: true, ..Decision::default() },
        Ok(Err(denied)) => Decision { reason: denied.reason().into(), ..Decision::default() },
        Err(missed) => {
            request.missed.get_or_init(|| missed);
            Decision::default()
        }
    }
}

pub(super) struct MatchConditions(Vec<Expression>);

impl MatchConditions {
    pub fn compile(env: &mut Env, list: &[NamedExpression]) -> Self {
        Self(list.iter().map(|one| Expression::compile(env, &one.expression, Returns::Bool)).collect())
    }

    /// A condition that is false outweighs any that fail.
    pub fn hold(
        &self,
        request: &AdmissionRequest<'_>,
        version: &VersionedAttributes<'_>,
        params: &Value,
    ) -> Result<bool, String> {
        let inputs = ExpressionInputs { request, version, params, namespace: &Value::Null };
        let outcomes = inputs.evaluate(&Vec::from_iter(&self.0), MATCH_CONDITIONS_COST)?;
        if outcomes.contains(&Ok(false.into())) {
            return Ok(false);
        }
        let mut errors: Vec<String> = outcomes.into_iter().filter_map(Result::err).collect();
        errors.dedup();
        if errors.is_empty() { Ok(true) } else { Err(aggregate(&errors)) }
    }
}
