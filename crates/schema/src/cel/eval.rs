//! Runs a program.

use std::sync::Arc;

use warren_budget::MemoryBudget;
use warren_meta::SmolStr;

use super::Authorizer;
use super::ast::{Access, Call, Entry, Field, Kind, Literal, Node, Program};
use super::env::Variable;
use super::library::{Context, MAX_ARGS, authorizer, convert};
use super::value::{ELEMENT, ELEMENT_BYTES, Entries, Fault, MAP_BYTES, Outcome, Val, fault, insert, no_overload};
use crate::fuel::{Fuel, UNIT};
use crate::limits;

/// Why a program gave no value.
#[derive(Debug, Clone)]
pub(crate) enum Failure {
    Error(String),
    /// It cost more than any one expression may.
    CallLimit,
    /// It cost more than was left.
    Budget,
}

/// What outlives one expression: the budget, and the variables computed so far.
pub(crate) struct Machine<'a> {
    pub budget: u64,
    pub(super) context: Context<'a>,
    pub(super) locals: Vec<Val<'a>>,
    pub(super) computed: Vec<(&'a Variable, Outcome<'a>)>,
}

/// The names that one program sees.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 's> {
    pub globals: &'s [(&'a str, Val<'a>)],
    pub variables: &'a [Arc<Variable>],
}

impl<'a> Machine<'a> {
    pub fn new(budget: u64) -> Self {
        let context = Context { fuel: Fuel::new(0), authorizer: None::<Authorizer> };
        let mut machine = Self { budget, context, locals: Vec::new(), computed: Vec::new() };
        machine.forget_values();
        machine
    }

    /// Says that nothing is left of the values so far.
    pub(super) fn forget_values(&mut self) {
        self.context.fuel.room = MemoryBudget::current().cel_values() as i64;
    }

    /// Runs `work` on the fuel of one expression, and charges the budget.
    pub(super) fn metered<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Failure> {
        let allowance = self.budget.min(limits::CALL_COST);
        let outer = std::mem::replace(&mut self.context.fuel, Fuel::new(allowance));
        self.context.fuel.room = outer.room;
        let result = work(self);
        let left = std::mem::replace(&mut self.context.fuel, outer);
        if result.is_ok() {
            self.context.fuel.room = left.room;
        }
        let used = allowance - left.cost_left();
        let overdrawn = used > self.budget;
        self.budget = self.budget.saturating_sub(used);
        match result {
            _ if overdrawn => Err(Failure::Budget),
            Ok(value) => Ok(value),
            Err(Fault::Error(message)) => Err(Failure::Error(message.to_string())),
            Err(Fault::OutOfFuel) if left.room < 0 => {
                let most = MemoryBudget::current().cel_values();
                Err(Failure::Error(format!("its values exceed the limit of {most} bytes under this --memory-limit")))
            }
            Err(Fault::OutOfFuel) if self.budget == 0 => Err(Failure::Budget),
            Err(Fault::OutOfFuel) => Err(Failure::CallLimit),
        }
    }

    pub(super) fn program(&mut self, program: &'a Program, scope: &Scope<'a, '_>) -> Outcome<'a> {
        let outer = std::mem::take(&mut self.locals);
        let outcome = self.eval(&program.root, scope);
        self.locals = outer;
        outcome
    }

    pub(super) fn eval(&mut self, node: &'a Node, scope: &Scope<'a, '_>) -> Outcome<'a> {
        self.context.fuel.burn(if matches!(node.kind, Kind::Literal(_) | Kind::Logic(..)) { 2 } else { UNIT })?;
        let (room, variables) = (self.context.fuel.room, self.computed.len());
        let outcome = self.value_of(node, scope);
        // What was built on the way to a truth value or a number is gone, unless a variable keeps it.
        if matches!(outcome, Ok(Val::Bool(_) | Val::Int(_))) && self.computed.len() == variables {
            self.context.fuel.room = room;
        }
        outcome
    }

    fn value_of(&mut self, node: &'a Node, scope: &Scope<'a, '_>) -> Outcome<'a> {
        match &node.kind {
            Kind::Literal(literal) => self.literal(literal),
            Kind::Local(slot) => Ok(self.locals[*slot].clone()),
            Kind::Global(name) => global(name, scope),
            Kind::Select(operand, field, access) => self.select(operand, field, *access, scope),
            Kind::Index(parts, access) => self.index(parts, *access, scope),
            Kind::Logic(sides, deciding) => self.logic(sides, *deciding, scope),
            Kind::If(parts) => {
                let branch = if self.test(&parts[0], scope)? { &parts[1] } else { &parts[2] };
                self.eval(branch, scope)
            }
            Kind::Call(call) => self.call(call, scope),
            Kind::List(entries) => self.list(entries, scope),
            Kind::Map(entries) => self.map(entries, scope, |machine, key| machine.eval(key, scope)),
            Kind::Struct(_, entries) => self.map(entries, scope, |_, key: &'a SmolStr| Ok(Val::text(key))),
            Kind::Loop(spec) => self.run_loop(spec, scope),
        }
    }

    pub(super) fn test(&mut self, node: &'a Node, scope: &Scope<'a, '_>) -> Result<bool, Fault> {
        if let Val::Bool(value) = self.eval(node, scope)? { Ok(value) } else { no_overload() }
    }

    fn literal(&mut self, literal: &'a Literal) -> Outcome<'a> {
        Ok(match literal {
            Literal::Null => Val::Null,
            Literal::Bool(value) => Val::Bool(*value),
            Literal::Int(value) => Val::Int(*value),
            Literal::Uint(value) => Val::Uint(*value),
            Literal::Double(value) => Val::Double(*value),
            Literal::String(text) => Val::text(text),
            Literal::Bytes(bytes) => {
                self.context.fuel.build(bytes.len(), bytes.len()).map(|()| Val::Bytes((**bytes).into()))?
            }
            Literal::Type(name) => Val::Type(name),
            Literal::Pattern(pattern) => Val::Pattern(pattern),
        })
    }

    /// A deciding value on either side wins over an error on the other.
    fn logic(&mut self, [left, right]: &'a [Node; 2], deciding: bool, scope: &Scope<'a, '_>) -> Outcome<'a> {
        let left = match self.test(left, scope) {
            Ok(value) if value == deciding => return Ok(Val::Bool(deciding)),
            Err(Fault::OutOfFuel) => return Err(Fault::OutOfFuel),
            undecided => undecided,
        };
        match self.test(right, scope) {
            Ok(value) if value == deciding => Ok(Val::Bool(deciding)),
            Err(Fault::OutOfFuel) => Err(Fault::OutOfFuel),
            right => left.and(right).map(Val::Bool),
        }
    }

    fn select(&mut self, operand: &'a Node, field: &Field, access: Access, scope: &Scope<'a, '_>) -> Outcome<'a> {
        if matches!(&operand.kind, Kind::Global(name) if name == "variables")
            && let Some(variable) = scope.variables.iter().find(|variable| variable.name == field.written)
        {
            self.context.fuel.burn(scope.variables.len() + self.computed.len())?;
            return deliver(Some(self.variable(variable, scope)?), access, || &field.written);
        }
        let (operand, access) = chain(self.eval(operand, scope)?, access);
        let found = match operand {
            Some(Val::Map(map)) => {
                map.field(if map.is_struct() { &field.property } else { &field.written }, &mut self.context.fuel)?
            }
            Some(Val::Check(check)) if field.written == "requestResource" => Some(authorizer::request_resource(&check)),
            _ => None,
        };
        deliver(found, access, || &field.written)
    }

    fn variable(&mut self, variable: &'a Variable, scope: &Scope<'a, '_>) -> Outcome<'a> {
        if let Some((_, outcome)) = self.computed.iter().find(|(known, _)| std::ptr::eq(*known, variable)) {
            return outcome.clone();
        }
        let scope = Scope { variables: &variable.expression.variables, ..*scope };
        let outcome = match self.metered(|machine| machine.program(&variable.expression.program, &scope)) {
            Ok(value) => Ok(value),
            Err(Failure::Error(cause)) => {
                Err(fault(format_args!("composited variable {:?} fails to evaluate: {cause}", variable.name)))
            }
            Err(_) => Err(Fault::OutOfFuel),
        };
        self.computed.push((variable, outcome.clone()));
        outcome
    }

    fn index(&mut self, [operand, index]: &'a [Node; 2], access: Access, scope: &Scope<'a, '_>) -> Outcome<'a> {
        let (operand, access) = chain(self.eval(operand, scope)?, access);
        let Some(operand) = operand else { return Ok(Val::Optional(None)) };
        let index = self.eval(index, scope)?;
        let fuel = &mut self.context.fuel;
        let shown = || convert::to_text(&index).unwrap_or_default();
        let found = match (&operand, &index) {
            (Val::Map(map), _) => map.get(&index, fuel)?,
            (Val::List(list), _) => {
                let at = match index {
                    Val::Int(at) => usize::try_from(at).ok(),
                    Val::Uint(at) => usize::try_from(at).ok(),
                    Val::Double(at) if at.fract() == 0.0 => (at >= 0.0).then_some(at as usize),
                    _ => return no_overload(),
                };
                match at.filter(|at| *at < list.len()) {
                    None if access == Access::Get => {
                        return Err(fault(format_args!("index out of bounds: {}", shown())));
                    }
                    at => at.map(|at| list.get(at, fuel)).transpose()?,
                }
            }
            _ => None,
        };
        deliver(found, access, shown)
    }

    fn call(&mut self, call: &'a Call, scope: &Scope<'a, '_>) -> Outcome<'a> {
        let Some(function) = call.function.filter(|_| call.args.len() <= MAX_ARGS) else { return no_overload() };
        let mut args: [Val; MAX_ARGS] = Default::default();
        for (at, arg) in call.args.iter().enumerate() {
            // The fallback of an optional that has a value is never evaluated.
            if at == 1 && matches!(args[0], Val::Optional(Some(_))) && matches!(function.name, "or" | "orValue") {
                break;
            }
            args[at] = self.eval(arg, scope)?;
        }
        let result = function.call(&mut self.context, &args[..call.args.len()])?;
        self.context.fuel.hold(result.own_bytes())?;
        Ok(result)
    }

    fn entry<K>(&mut self, entry: &'a Entry<K>, scope: &Scope<'a, '_>) -> Result<Option<Val<'a>>, Fault> {
        match self.eval(&entry.value, scope)? {
            value if !entry.optional => Ok(Some(value)),
            Val::Optional(value) => Ok(value.as_deref().cloned()),
            _ => no_overload(),
        }
    }

    fn list(&mut self, entries: &'a [Entry<()>], scope: &Scope<'a, '_>) -> Outcome<'a> {
        self.context.fuel.build(ELEMENT + 2 * entries.len(), ELEMENT_BYTES * (1 + entries.len()))?;
        let mut items = Vec::with_capacity(entries.len());
        for entry in entries {
            items.extend(self.entry(entry, scope)?);
        }
        Val::list(items)
    }

    fn map<K>(
        &mut self,
        entries: &'a [Entry<K>],
        scope: &Scope<'a, '_>,
        key: impl Fn(&mut Self, &'a K) -> Outcome<'a>,
    ) -> Outcome<'a> {
        self.context.fuel.build(20 * ELEMENT, MAP_BYTES)?;
        let mut map = Entries::new();
        for entry in entries {
            let key = key(self, &entry.key)?;
            if let Some(value) = self.entry(entry, scope)? {
                insert(&mut map, key, value, &mut self.context.fuel)?;
            }
        }
        Val::map(map)
    }
}

fn global<'a>(name: &str, scope: &Scope<'a, '_>) -> Outcome<'a> {
    let found = scope.globals.iter().find(|(known, _)| *known == name);
    found.map(|(_, value)| value.clone()).ok_or_else(|| fault(format_args!("no such attribute(s): {name}")))
}

/// After one optional step, every later step is optional too.
fn chain(operand: Val, access: Access) -> (Option<Val>, Access) {
    match operand {
        Val::Optional(inner) if access == Access::Test => (inner.as_deref().cloned(), access),
        Val::Optional(inner) => (inner.as_deref().cloned(), Access::Optional),
        plain => (Some(plain), access),
    }
}

fn deliver<'a, K: std::fmt::Display>(found: Option<Val<'a>>, access: Access, key: impl FnOnce() -> K) -> Outcome<'a> {
    match access {
        Access::Get => found.ok_or_else(|| fault(format_args!("no such key: {}", key()))),
        Access::Test => Ok(Val::Bool(found.is_some())),
        Access::Optional => Val::optional(found),
    }
}
