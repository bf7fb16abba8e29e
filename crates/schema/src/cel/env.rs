//! Compiles expressions against declared names.

use std::sync::Arc;

use warren_meta::SmolStr;

use super::Programs;
use super::ast::{Kind, Program};
use super::checker::{Declarations, check};
use super::constants;
use super::types::{BOOL, DYN, Ty};
use crate::{Schema, limits};

/// How the error starts when an expression has the right types, and converts a constant that cannot be converted.
pub const INSTANTIATION_FAILED: &str = "program instantiation failed";

/// What expressions may refer to. All that one `Env` compiles shares the limits on total size, so make one for each
/// policy or configuration.
#[derive(Default, Clone)]
pub struct Env {
    declared: Declarations,
    programs: Programs,
}

/// The type that an expression must be known to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Any,
    Bool,
    String,
    StringOrNull,
    /// An `Object{...}`.
    Object,
    /// A list of `JSONPatch{...}`.
    JsonPatches,
}

#[derive(Debug, Clone)]
pub struct Expression {
    pub(super) program: Arc<Program>,
    /// Those that it uses. Each was defined before it, so there are no cycles.
    pub(super) variables: Vec<Arc<Variable>>,
    pub(super) ty: Ty,
    depth: usize,
}

#[derive(Debug)]
pub(crate) struct Variable {
    pub name: SmolStr,
    pub expression: Expression,
}

impl Env {
    /// Declares names whose values may be any JSON.
    pub fn new(names: &[&str]) -> Self {
        let globals = names.iter().map(|name| ((*name).into(), DYN)).collect();
        Self { declared: Declarations { globals, ..Declarations::default() }, ..Self::default() }
    }

    /// Holds what it compiles to the limits for an object that is yet to be stored.
    pub fn for_new_object(mut self) -> Self {
        self.programs.patterns.are_new = true;
        self
    }

    /// Makes it compile no pattern, which is slow and says nothing of types. Its expressions are not for running.
    pub fn for_types_alone(mut self) -> Self {
        self.programs.skips_patterns = true;
        self
    }

    pub fn without_variables(mut self) -> Self {
        self.declared.variables.clear();
        self
    }

    /// Returns about what the programs and patterns take that it has compiled.
    pub fn memory(&self) -> u64 {
        self.programs.memory()
    }

    /// Declares a name whose fields are checked against `schema`.
    pub fn with_typed(mut self, name: &str, schema: &Arc<Schema>) -> Self {
        self.declared.globals.push((name.into(), Ty::of(schema, false).unwrap_or(DYN)));
        self
    }

    /// Declares `authorizer` and `authorizer.requestResource`.
    pub fn with_authorizer(mut self) -> Self {
        self.declared.globals.push(("authorizer".into(), Ty::Plain("kubernetes.authorization.Authorizer")));
        self
    }

    /// Allows `Object{...}`, `Object.spec{...}` and `JSONPatch{...}`, which evaluate to JSON objects.
    pub fn with_patch_literals(mut self) -> Self {
        self.declared.patch_literals = true;
        self
    }

    /// Takes back a declaration, as a policy's message expressions need for `authorizer`.
    pub fn without(mut self, name: &str) -> Self {
        self.declared.globals.retain(|(known, _)| known != name);
        self
    }

    /// Defines `variables.<name>` for later expressions. An [`super::Activation`] computes it on first use, once.
    pub fn define(&mut self, name: &str, source: &str) -> Result<(), String> {
        let expression = self.compile(source, Returns::Any)?;
        self.declared.variables.insert(name.into(), Arc::new(Variable { name: name.into(), expression }));
        Ok(())
    }

    /// The error is the detail for an `Invalid` field error. Compiling may be slow: keep it off the I/O threads.
    pub fn compile(&mut self, source: &str, returns: Returns) -> Result<Expression, String> {
        let failed = |problem: String| format!("compilation failed: {problem}");
        let program = self.programs.get(source).map_err(failed)?;
        let checked = check(&program, &self.declared).map_err(failed)?;
        let depth = program.depth + checked.variables.iter().map(|used| used.expression.depth).max().unwrap_or(0);
        if depth > limits::EXPRESSION_DEPTH {
            let limit = limits::EXPRESSION_DEPTH;
            return Err(failed(format!("with its variables, exceeds the expression depth limit of {limit} levels")));
        }
        let is = |wanted: &Ty| !matches!(checked.ty, Ty::Dyn(_)) && wanted.join(&checked.ty).is_some();
        let (fits, wanted) = match returns {
            Returns::Any => (true, ""),
            Returns::Bool => (is(&BOOL), "bool"),
            Returns::String => (is(&Ty::String(0)), "string"),
            Returns::StringOrNull => {
                (is(&Ty::String(0)) || matches!(checked.ty, Ty::Plain("null")), "one of [string null_type]")
            }
            Returns::Object => (is(&Ty::Plain("Object")), "Object"),
            Returns::JsonPatches => (is(&Ty::List(Ty::Plain("JSONPatch").into(), 0)), "list(JSONPatch)"),
        };
        if !fits {
            return Err(format!("must evaluate to {wanted} but got {}", checked.ty));
        }
        // What is stored already runs, and fails only if it gets that far.
        if self.programs.patterns.are_new {
            constants::check(&program).map_err(|problem| format!("{INSTANTIATION_FAILED}: {problem}"))?;
        }
        Ok(Expression { program, variables: checked.variables, ty: checked.ty, depth })
    }
}

impl Expression {
    pub fn source(&self) -> &str {
        &self.program.source
    }

    /// Whether it reads `<name>.<field>`, such as `claims.email`.
    pub fn selects(&self, name: &str, field: &str) -> bool {
        let mut pending = vec![&self.program.root];
        while let Some(node) = pending.pop() {
            if let Kind::Select(operand, selected, _) = &node.kind
                && matches!(&operand.kind, Kind::Global(global) if global == name && selected.written == field)
            {
                return true;
            }
            pending.extend(node.children());
        }
        false
    }
}
