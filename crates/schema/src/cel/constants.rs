//! Kubernetes converts constants as it compiles, and so refuses an expression that has `int('ten')` anywhere in it.

use super::ast::{Kind, Node, Program};
use super::eval::{Failure, Machine, Scope};
use crate::limits;

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

/// Returns the error of the first conversion of a constant that fails.
pub(super) fn check(program: &Program) -> Result<(), String> {
    check_node(&program.root, &mut Machine::new(limits::CALL_COST))
}

fn check_node<'a>(node: &'a Node, machine: &mut Machine<'a>) -> Result<(), String> {
    if !matches!(node.kind, Kind::Call(_)) || !is_constant(node) {
        return node.children().into_iter().try_for_each(|child| check_node(child, machine));
    }
    machine.forget_values();
    match machine.metered(|machine| machine.eval(node, &Scope { globals: &[], variables: &[] })) {
        Err(Failure::Error(problem)) => Err(problem),
        _ => Ok(()),
    }
}

fn is_constant(node: &Node) -> bool {
    let folds = match &node.kind {
        Kind::Literal(_) | Kind::List(_) | Kind::Map(_) => true,
        Kind::Call(call) => CONVERSIONS.contains(&call.name.as_str()),
        _ => false,
    };
    folds && node.children().into_iter().all(is_constant)
}
