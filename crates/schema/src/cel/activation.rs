//! Evaluates expressions over JSON values, on one shared budget.

use std::fmt::{self, Display};

use serde_json::Value;

use super::eval::{Failure, Machine, Scope};
use super::library::authorizer;
use super::value::Val;
use super::{AccessCheck, Authorizer, Expression};
use crate::fuel::Fuel;

/// The values for one request. It is not `Send`: make it, use it and drop it between two awaits.
pub struct Activation<'a> {
    machine: Machine<'a>,
    globals: Vec<(&'a str, Val<'a>)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// The expression failed, or alone cost more than [`crate::limits::CALL_COST`].
    Failed(String),
    /// The shared budget is spent. If it was only [`crate::limits::INLINE_COST`], start again off the I/O threads.
    OutOfBudget,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed(message) => message,
            Self::OutOfBudget => super::rule::OUT_OF_BUDGET,
        })
    }
}

impl std::error::Error for Error {}

impl<'a> Activation<'a> {
    /// `budget` is a cost such as [`crate::limits::OBJECT_COST`].
    pub fn new(budget: u64) -> Self {
        Self { machine: Machine::new(budget), globals: Vec::new() }
    }

    pub fn budget_left(&self) -> u64 {
        self.machine.budget
    }

    /// Sets or replaces a name's value. Variables are then computed anew.
    pub fn bind(&mut self, name: &'a str, value: &'a Value) -> &mut Self {
        self.set(name, Val::from_json(value, None, &mut Fuel::new(0)).unwrap_or_default())
    }

    /// `request` is what `authorizer.requestResource` asks about; its verb is ignored. Each check costs 350,000, so
    /// an expression can make two.
    pub fn bind_authorizer(&mut self, authorizer: Authorizer<'a>, request: &'a AccessCheck) -> &mut Self {
        self.machine.context.authorizer = Some(authorizer);
        self.set("authorizer", authorizer::root(request))
    }

    fn set(&mut self, name: &'a str, value: Val<'a>) -> &mut Self {
        self.machine.computed.clear();
        self.globals.retain(|(known, _)| *known != name);
        self.globals.push((name, value));
        self
    }

    pub fn evaluate(&mut self, expression: &'a Expression) -> Result<Value, Error> {
        let scope = Scope { globals: &self.globals, variables: &expression.variables };
        let result = self.machine.metered(|machine| {
            let value = machine.program(&expression.program, &scope)?;
            value.to_json(&mut machine.context.fuel)
        });
        result.map_err(|failure| match failure {
            Failure::Error(message) => Error::Failed(message),
            Failure::CallLimit => Error::Failed(super::rule::OVER_CALL_LIMIT.into()),
            Failure::Budget => Error::OutOfBudget,
        })
    }
}
