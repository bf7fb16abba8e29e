//! Finds an expression's type, its mistakes and its worst-case cost, in one pass.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use warren_meta::SmolStr;

use super::ast::{Access, Call, Entry, Field, Kind, Literal, Loop, LoopKind, Node, Program, describe};
use super::env::Variable;
use super::estimate;
use super::types::{BOOL, DYN, INT, Ty};
use super::value::Val;
use crate::limits;
use crate::text::time;

/// The names that an expression may use.
#[derive(Default, Clone)]
pub(super) struct Declarations {
    pub globals: Vec<(SmolStr, Ty)>,
    /// The last of each name.
    pub variables: HashMap<SmolStr, Arc<Variable>>,
    pub patch_literals: bool,
}

pub(super) struct Checked {
    pub ty: Ty,
    pub cost: u64,
    /// Those that it uses.
    pub variables: Vec<Arc<Variable>>,
}

pub(super) fn check(program: &Program, declared: &Declarations) -> Result<Checked, String> {
    let mut checker = Checker {
        declared,
        locals: Vec::new(),
        used: BTreeMap::new(),
        problems: Vec::new(),
        cost: 0,
        in_format: false,
    };
    let ty = checker.node(&program.root);
    if !checker.problems.is_empty() {
        return Err(describe(&program.source, checker.problems));
    }
    Ok(Checked { ty, cost: checker.cost, variables: checker.used.into_values().collect() })
}

struct Checker<'a> {
    declared: &'a Declarations,
    locals: Vec<Ty>,
    used: BTreeMap<SmolStr, Arc<Variable>>,
    problems: Vec<(usize, String)>,
    cost: u64,
    /// In the arguments of `format`, where a list may mix types.
    in_format: bool,
}

impl Checker<'_> {
    fn problem(&mut self, node: &Node, problem: impl Into<String>) -> Ty {
        if self.problems.len() < limits::ERRORS {
            self.problems.push((node.at as usize, problem.into()));
        }
        Ty::Free
    }

    fn undeclared(&mut self, node: &Node, name: &str) -> Ty {
        self.problem(node, format!("undeclared reference to '{name}' (in container '')"))
    }

    fn no_overload(&mut self, node: &Node, name: &str, is_method: bool, args: &[Ty]) -> Ty {
        let (target, args) = args.split_at(usize::from(is_method));
        let target = target.first().map_or(String::new(), |target| format!("{target}."));
        let args = args.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ");
        self.problem(node, format!("found no matching overload for '{name}' applied to '{target}({args})'"))
    }

    fn mismatch(&mut self, node: &Node, wanted: &Ty, found: &Ty) -> Ty {
        self.problem(node, format!("expected type '{wanted}' but found '{found}'"))
    }

    fn expect(&mut self, node: &Node, wanted: &Ty) -> Ty {
        let found = self.node(node);
        wanted.join(&found).unwrap_or_else(|| self.mismatch(node, wanted, &found))
    }

    fn charge(&mut self, cost: u64) {
        self.cost = self.cost.saturating_add(cost);
    }

    /// Returns the cost of `check` instead of charging it.
    fn apart(&mut self, check: impl FnOnce(&mut Self) -> Ty) -> (Ty, u64) {
        let before = std::mem::take(&mut self.cost);
        (check(self), std::mem::replace(&mut self.cost, before))
    }

    fn node(&mut self, node: &Node) -> Ty {
        self.charge(match node.kind {
            Kind::Local(_) | Kind::Global(_) | Kind::Index(..) => 1,
            Kind::List(_) => 10,
            Kind::Map(_) => 30,
            _ => 0,
        });
        match &node.kind {
            Kind::Literal(literal) => literal_type(literal),
            Kind::Local(slot) => self.locals[*slot].clone(),
            Kind::Global(name) => self.global(node, name),
            Kind::Select(operand, field, access) => self.select(node, operand, field, *access),
            Kind::Index(parts, access) => self.index(node, parts, *access),
            Kind::Logic(sides, _) => {
                self.expect(&sides[0], &BOOL);
                self.expect(&sides[1], &BOOL);
                BOOL
            }
            Kind::If(parts) => self.choice(node, parts),
            Kind::Call(call) => self.call(node, call),
            Kind::List(entries) => self.list(entries),
            Kind::Map(entries) => self.map(entries),
            Kind::Struct(name, entries) => self.patch_literal(node, name, entries),
            Kind::Loop(spec) => self.repeat(spec),
        }
        .bounded()
    }

    fn global(&mut self, node: &Node, name: &str) -> Ty {
        let found = self.declared.globals.iter().rfind(|(known, _)| known == name);
        found.map_or_else(|| self.undeclared(node, name), |(_, ty)| ty.clone())
    }

    fn variable(&mut self, name: &str) -> Option<Ty> {
        let variable = self.declared.variables.get(name)?;
        self.used.insert(variable.name.clone(), variable.clone());
        Some(variable.expression.ty.clone())
    }

    fn select(&mut self, node: &Node, operand: &Node, field: &Field, access: Access) -> Ty {
        if matches!(&operand.kind, Kind::Global(name) if name == "variables") && !self.declared.variables.is_empty() {
            let found = self.variable(&field.written);
            return self.selected(node, found, field, access);
        }
        let (operand, access) = chain(self.node(operand), access);
        self.charge(u64::from(access != Access::Test && !operand.is_open()));
        let found = match &operand {
            Ty::Object { schema, is_resource } => Ty::field(schema, *is_resource, &field.property),
            Ty::Map(_, value, _) => Some(Ty::clone(value)),
            Ty::Free => Some(Ty::Free),
            Ty::Dyn(_) | Ty::Plain("JSONPatch" | "Object") => Some(DYN),
            Ty::Plain("kubernetes.authorization.Authorizer") if field.written == "requestResource" => {
                Some(Ty::Plain("kubernetes.authorization.ResourceCheck"))
            }
            _ => return self.problem(node, format!("type '{operand}' does not support field selection")),
        };
        self.selected(node, found, field, access)
    }

    fn selected(&mut self, node: &Node, found: Option<Ty>, field: &Field, access: Access) -> Ty {
        deliver(found.unwrap_or_else(|| self.problem(node, format!("undefined field '{}'", field.written))), access)
    }

    fn index(&mut self, node: &Node, [operand, index]: &[Node; 2], access: Access) -> Ty {
        let args = [self.node(operand), self.node(index)];
        let name = if access == Access::Get { "_[_]" } else { "_[?_]" };
        match chain(args[0].clone(), access) {
            (Ty::List(item, _), access) if INT.join(&args[1]).is_some() => deliver(Ty::clone(&item), access),
            (Ty::Map(key, value, _), access) if key.join(&args[1]).is_some() => deliver(Ty::clone(&value), access),
            (open, access) if open.is_open() => deliver(DYN, access),
            _ => self.no_overload(node, name, false, &args),
        }
    }

    fn choice(&mut self, node: &Node, [condition, yes, no]: &[Node; 3]) -> Ty {
        let condition = self.node(condition);
        let ((yes, yes_cost), (no, no_cost)) = (self.apart(|this| this.node(yes)), self.apart(|this| this.node(no)));
        self.charge(yes_cost.max(no_cost));
        BOOL.join(&condition)
            .and(yes.join(&no))
            .unwrap_or_else(|| self.no_overload(node, "_?_:_", false, &[condition, yes, no]))
    }

    fn call(&mut self, node: &Node, call: &Call) -> Ty {
        let outer = self.in_format;
        self.in_format |= call.name == "format";
        let mut args = Vec::new();
        for arg in &call.args {
            args.push(self.node(arg));
        }
        self.in_format = outer;
        self.resolve(node, call, &args)
    }

    fn resolve(&mut self, node: &Node, call: &Call, args: &[Ty]) -> Ty {
        let Some(function) = call.function else { return self.undeclared(node, &call.name) };
        if let [arg @ Node { kind: Kind::Literal(Literal::String(text)), .. }] = &call.args[..]
            && ((call.name == "duration" && time::parse_duration(text).is_none())
                || (call.name == "timestamp"
                    && time::parse_timestamp(text)
                        .is_none_or(|(nanos, offset)| Val::timestamp(nanos, offset).is_err())))
        {
            self.problem(arg, format!("invalid {} argument", call.name));
        }
        let results = function.signatures.iter().filter_map(|signature| signature.apply(call.is_method, args));
        let Some(result) = results.reduce(|a, b| a.join(&b).unwrap_or(DYN)) else {
            return self.no_overload(node, &call.name, call.is_method, args);
        };
        let (cost, size) = estimate::call(&call.name, args);
        self.charge(cost);
        match size {
            Some(size) => result.sized(size),
            None => result,
        }
    }

    /// Widens `common`, the type of a literal's elements so far, by one more.
    fn element(&mut self, common: Ty, node: &Node, optional: bool) -> Ty {
        let found = match self.node(node) {
            Ty::Optional(inner) if optional => Ty::clone(&inner),
            found if optional && !found.is_open() => self.mismatch(node, &Ty::Optional(found.clone().into()), &found),
            found => found,
        };
        common.join(&found).unwrap_or_else(|| {
            if self.in_format {
                DYN
            } else {
                self.mismatch(node, &common, &found);
                DYN
            }
        })
    }

    fn list(&mut self, entries: &[Entry<()>]) -> Ty {
        let item = entries.iter().fold(Ty::Free, |item, entry| self.element(item, &entry.value, entry.optional));
        Ty::List(item.into(), entries.len() as u64)
    }

    fn map(&mut self, entries: &[Entry<Node>]) -> Ty {
        let (mut key, mut value) = (Ty::Free, Ty::Free);
        for entry in entries {
            key = self.element(key, &entry.key, false);
            value = self.element(value, &entry.value, entry.optional);
        }
        Ty::Map(key.into(), value.into(), entries.len() as u64)
    }

    fn patch_literal(&mut self, node: &Node, name: &str, entries: &[Entry<SmolStr>]) -> Ty {
        let is_patch = name == "JSONPatch";
        if !(self.declared.patch_literals && (is_patch || name.split('.').next() == Some("Object"))) {
            return self.undeclared(node, name);
        }
        for entry in entries {
            let common = match entry.key.as_str() {
                "op" | "path" | "from" if is_patch => Ty::String(0),
                key if is_patch && key != "value" => self.problem(&entry.value, format!("undefined field '{key}'")),
                _ => DYN,
            };
            self.element(common, &entry.value, entry.optional);
        }
        Ty::Plain(if is_patch { "JSONPatch" } else { "Object" })
    }

    /// The types of a loop's first variable when it has two, of its second, and of its only one.
    fn loop_variables(&mut self, spec: &Loop, range: &Ty) -> [Ty; 3] {
        let on_optional = matches!(spec.kind, LoopKind::OptMap | LoopKind::OptFlatMap);
        match range {
            Ty::Optional(inner) if on_optional => [DYN, DYN, Ty::clone(inner)],
            Ty::List(item, _) if !on_optional => [INT, Ty::clone(item), Ty::clone(item)],
            Ty::Map(key, value, _) if !on_optional => [Ty::clone(key), Ty::clone(value), Ty::clone(key)],
            _ if range.is_open() => [DYN, DYN, DYN],
            _ => {
                if on_optional {
                    self.no_overload(&spec.range, "hasValue", true, std::slice::from_ref(range));
                } else {
                    let rule = "cannot be range of a comprehension (must be list, map, or dynamic)";
                    self.problem(&spec.range, format!("expression of type '{range}' {rule}"));
                }
                [Ty::Free, Ty::Free, Ty::Free]
            }
        }
    }

    fn repeat(&mut self, spec: &Loop) -> Ty {
        let range = self.node(&spec.range);
        let [key, value, only] = self.loop_variables(spec, &range);
        let outer = self.locals.len();
        self.locals.extend(if spec.pairs { vec![key.clone(), value] } else { vec![only] });
        let (body, each) = self.apart(|this| {
            if let Some(filter) = &spec.filter {
                this.expect(filter, &BOOL);
            }
            match spec.kind {
                LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => this.expect(&spec.body, &BOOL),
                LoopKind::ToMapEntries => this.expect(&spec.body, &Ty::Map(Ty::Free.into(), Ty::Free.into(), 0)),
                LoopKind::OptFlatMap => this.expect(&spec.body, &Ty::Optional(Ty::Free.into())),
                _ => this.node(&spec.body),
            }
        });
        self.locals.truncate(outer);
        self.charge(estimate::repeat(spec, range.size(), each));
        match spec.kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => BOOL,
            LoopKind::ToList => Ty::List(body.into(), range.size()),
            LoopKind::ToMap => Ty::Map(key.into(), body.into(), range.size()),
            LoopKind::ToMapEntries => body.sized(range.size()),
            LoopKind::SortBy => range.sized(0),
            LoopKind::OptMap => Ty::Optional(body.into()),
            LoopKind::OptFlatMap => body,
        }
    }
}

fn literal_type(literal: &Literal) -> Ty {
    match literal {
        Literal::Null => Ty::Plain("null"),
        Literal::Bool(_) => BOOL,
        Literal::Int(_) => INT,
        Literal::Uint(_) => Ty::Plain("uint"),
        Literal::Double(_) => Ty::Plain("double"),
        Literal::String(_) | Literal::Pattern(_) => {
            Ty::String(literal.text().map_or(0, |text| text.chars().count() as u64))
        }
        Literal::Bytes(bytes) => Ty::Bytes(bytes.len() as u64),
        Literal::Type(_) => Ty::Plain("type"),
    }
}

/// After one optional step, every later step is optional too.
fn chain(operand: Ty, access: Access) -> (Ty, Access) {
    match operand {
        Ty::Optional(inner) => (Ty::clone(&inner), if access == Access::Test { access } else { Access::Optional }),
        plain => (plain, access),
    }
}

fn deliver(found: Ty, access: Access) -> Ty {
    match access {
        Access::Get => found,
        Access::Test => BOOL,
        Access::Optional => Ty::Optional(found.into()),
    }
}
