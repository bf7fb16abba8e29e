//! From text to a [`Program`].

use std::collections::HashMap;
use std::sync::Arc;

use warren_budget::MemoryBudget;

use super::ast::{Access, Call, Entry, Field, Kind, Literal, Loop, LoopKind, Node, Program, describe};
use super::library;
use super::syntax::{self, Form, Syntax, too_deep};
use crate::limits;
use crate::pattern::{Pattern, Patterns};
use crate::shared::Shared;

/// What a program takes without its nodes and its text, with its place in the table of shared ones.
const PROGRAM_BYTES: usize = 384;

const TYPE_NAMES: &str = "int uint double bool string bytes list map null_type type optional_type \
    google.protobuf.Timestamp google.protobuf.Duration net.IP net.CIDR";

/// The expressions of one schema or policy, which share limits.
#[derive(Default, Clone)]
pub(crate) struct Programs {
    seen: HashMap<Box<str>, Result<Arc<Program>, String>>,
    bytes: usize,
    memory: usize,
    pub patterns: Patterns,
    /// Whether patterns stay text. Such programs are shared with nobody.
    pub skips_patterns: bool,
}

impl Programs {
    pub fn get(&mut self, source: &str) -> Result<Arc<Program>, String> {
        static ALL: Shared<Program> = Shared::new();
        if let Some(seen) = self.seen.get(source) {
            return seen.clone();
        }
        if source.len() > limits::EXPRESSION_BYTES {
            return Err(format!("exceeds the expression size limit of {} bytes", limits::EXPRESSION_BYTES));
        }
        // Even the shortest expression takes some hundred bytes.
        self.bytes += source.len().max(64);
        if self.bytes > limits::TOTAL_EXPRESSION_BYTES {
            return Err(format!("exceeds the limit of {} bytes for all expressions", limits::TOTAL_EXPRESSION_BYTES));
        }
        let program = match self.skips_patterns {
            true => parse(source, None).map(Arc::new),
            false => ALL.get(source, || parse(source, Some(&mut self.patterns))),
        };
        let program = program.and_then(|program| {
            // Whether a schema is within its limits must not depend on who compiled the program first.
            program.patterns.iter().try_for_each(|pattern| self.patterns.get(&pattern.source).map(drop))?;
            self.memory += program.memory;
            if self.patterns.are_new && self.memory() > MemoryBudget::current().compiled_object() {
                return Err(limits::too_heavy());
            }
            Ok(program)
        });
        self.seen.insert(source.into(), program.clone());
        program
    }

    /// Returns what all the programs and patterns take.
    pub fn memory(&self) -> u64 {
        (self.memory + self.patterns.memory) as u64
    }
}

fn parse(source: &str, patterns: Option<&mut Patterns>) -> Result<Program, String> {
    let written = syntax::parse(source)?;
    let mut lower = Lower { source, patterns, locals: Vec::new(), depth: 0, found: Found::default() };
    let root = lower.node(&written)?;
    let Found { depth, uses_old_self, patterns, node_bytes } = lower.found;
    // The text is kept whole, as a key, and in its names and literals.
    let memory = PROGRAM_BYTES + node_bytes + 3 * source.len();
    Ok(Program { source: source.into(), root, depth, uses_old_self, patterns, memory })
}

#[derive(Default)]
struct Found {
    depth: usize,
    uses_old_self: bool,
    patterns: Vec<Arc<Pattern>>,
    node_bytes: usize,
}

/// Resolves the names and macros of an expression as it is written.
struct Lower<'a> {
    source: &'a str,
    patterns: Option<&'a mut Patterns>,
    locals: Vec<&'a str>,
    depth: usize,
    found: Found,
}

type Lowered<T> = Result<T, String>;

impl<'a> Lower<'a> {
    fn problem(&self, written: &Syntax, problem: impl Into<String>) -> String {
        describe(self.source, vec![(written.at as usize, problem.into())])
    }

    fn node(&mut self, written: &Syntax<'a>) -> Lowered<Node> {
        self.depth += 1;
        self.found.depth = self.found.depth.max(self.depth);
        if self.depth > limits::EXPRESSION_DEPTH {
            return Err(too_deep());
        }
        let kind = self.kind(written)?;
        self.depth -= 1;
        self.found.node_bytes += size_of::<Entry<()>>() + if written.parts.is_empty() { 0 } else { size_of::<Call>() };
        Ok(Node { at: written.at, kind })
    }

    /// `a.b.c`, unless `a` is a loop's variable, or the name is longer than that of any type or function.
    fn dotted_name(&self, written: &Syntax, most_steps: usize) -> Option<String> {
        match written.form {
            Form::Name(name) if self.locals.contains(&name) => None,
            Form::Name(name) | Form::RootName(name) => Some(name.into()),
            Form::Select(field, Access::Get) if most_steps > 0 => {
                Some(self.dotted_name(&written.parts[0], most_steps - 1)? + "." + field)
            }
            _ => None,
        }
    }

    fn type_name(&self, written: &Syntax) -> Option<&'static str> {
        let name = self.dotted_name(written, 2)?;
        TYPE_NAMES.split(' ').find(|known| *known == name)
    }

    fn kind(&mut self, written: &Syntax<'a>) -> Lowered<Kind> {
        if let Some(name) = self.type_name(written) {
            return Ok(Kind::Literal(Literal::Type(name)));
        }
        let parts = &written.parts[..];
        Ok(match &written.form {
            Form::Literal(literal) => Kind::Literal(literal.clone()),
            Form::Name(name) if let Some(slot) = self.locals.iter().rposition(|local| local == name) => {
                Kind::Local(slot)
            }
            Form::Name(name) | Form::RootName(name) => {
                self.found.uses_old_self |= *name == "oldSelf";
                Kind::Global((*name).into())
            }
            Form::Select(field, access) => {
                Kind::Select(self.node(&parts[0])?.into(), Field::new(field).into(), *access)
            }
            Form::Index(access) => Kind::Index(self.nodes(parts)?, *access),
            Form::If => Kind::If(self.nodes(parts)?),
            Form::Operator(symbol @ ("&&" | "||")) => Kind::Logic(self.nodes(parts)?, *symbol == "||"),
            Form::Operator(symbol) => self.function(&operator_name(symbol, parts.len()), false, parts)?,
            Form::Function(name) => self.function(name, false, parts)?,
            Form::Method(name) => self.method(written, name)?,
            Form::List => Kind::List(parts.iter().map(|item| self.entry((), item)).collect::<Lowered<_>>()?),
            Form::Map => {
                let entries = parts.chunks(2).map(|pair| self.node(&pair[0]).and_then(|key| self.entry(key, &pair[1])));
                Kind::Map(entries.collect::<Lowered<_>>()?)
            }
            Form::Struct(name) => {
                let entries = parts.chunks(2).map(|pair| {
                    let key = Field::new(self.simple_name(&pair[0])?).property;
                    self.entry(key, &pair[1])
                });
                Kind::Struct((**name).into(), entries.collect::<Lowered<_>>()?)
            }
        })
    }

    fn nodes<const N: usize>(&mut self, parts: &[Syntax<'a>]) -> Lowered<Box<[Node; N]>> {
        let nodes = parts.iter().map(|part| self.node(part)).collect::<Lowered<Box<[Node]>>>()?;
        Ok(nodes.try_into().expect("the grammar gives this form that many parts"))
    }

    fn entry<K>(&mut self, key: K, value: &Syntax<'a>) -> Lowered<Entry<K>> {
        Ok(Entry { key, value: self.node(value)?, optional: value.optional })
    }

    fn simple_name(&self, written: &Syntax<'a>) -> Lowered<&'a str> {
        match written.form {
            Form::Name(name) | Form::RootName(name) => Ok(name),
            _ => Err(self.problem(written, "argument must be a simple name")),
        }
    }

    fn method(&mut self, written: &Syntax<'a>, name: &str) -> Lowered<Kind> {
        let (target, args) = (&written.parts[0], &written.parts[1..]);
        if let Some((kind, variables)) = loop_shape(name, args.len()) {
            return self.make_loop(written, kind, variables);
        }
        let qualified = self.dotted_name(target, 2).map(|namespace| namespace + "." + name);
        match qualified.filter(|qualified| library::find(qualified).is_some()) {
            Some(qualified) => self.function(&qualified, false, args),
            None => self.function(name, true, &written.parts),
        }
    }

    fn function(&mut self, name: &str, is_method: bool, args: &[Syntax<'a>]) -> Lowered<Kind> {
        let mut args = args.iter().map(|arg| self.node(arg)).collect::<Lowered<Box<[_]>>>()?;
        if let ("matches" | "find" | "findAll", Some(Node { at, kind: Kind::Literal(literal) })) =
            (name, args.get_mut(1))
            && let Literal::String(source) = literal
            && let Some(patterns) = &mut self.patterns
        {
            let pattern = patterns.get(source).map_err(|problem| {
                let cause = if problem.starts_with("exceeds") { format!(": {problem}") } else { String::new() };
                describe(self.source, vec![(*at as usize, format!("invalid {name} argument{cause}"))])
            })?;
            self.found.patterns.push(pattern.clone());
            *literal = Literal::Pattern(pattern);
        }
        Ok(Kind::Call(Call { name: name.into(), function: library::find(name), is_method, args }.into()))
    }

    fn make_loop(&mut self, written: &Syntax<'a>, kind: LoopKind, variables: usize) -> Lowered<Kind> {
        let (declared, steps) = written.parts[1..].split_at(variables);
        let names = declared.iter().map(|name| self.simple_name(name)).collect::<Lowered<Vec<_>>>()?;
        if matches!(names[..], [first, second] if first == second) {
            return Err(self.problem(&declared[1], format!("duplicate variable name: {}", names[0])));
        }
        let (filter, body) = match steps {
            // This one gathers the variable itself.
            [filter] if matches!(written.form, Form::Method("filter")) => (Some(filter), &declared[0]),
            [filter, body] => (Some(filter), body),
            _ => (None, &steps[0]),
        };
        let range = self.node(&written.parts[0])?;
        self.locals.extend(names);
        let (filter, body) = (filter.map(|filter| self.node(filter)).transpose()?, self.node(body)?);
        self.locals.truncate(self.locals.len() - variables);
        Ok(Kind::Loop(Loop { kind, range, pairs: variables == 2, filter, body }.into()))
    }
}

/// Returns what CEL calls an operator in its library and its messages.
fn operator_name(symbol: &str, operands: usize) -> String {
    match (symbol, operands) {
        ("in", _) => "@in".into(),
        (_, 1) => format!("{symbol}_"),
        _ => format!("_{symbol}_"),
    }
}

/// The macros that bind variables, each with its number of them.
fn loop_shape(name: &str, args: usize) -> Option<(LoopKind, usize)> {
    Some(match (name, args) {
        ("all", 2 | 3) => (LoopKind::All, args - 1),
        ("exists", 2 | 3) => (LoopKind::Exists, args - 1),
        ("existsOne" | "exists_one", 2 | 3) => (LoopKind::ExistsOne, args - 1),
        ("map", 2 | 3) | ("filter", 2) => (LoopKind::ToList, 1),
        ("transformList", 3 | 4) => (LoopKind::ToList, 2),
        ("transformMap", 3 | 4) => (LoopKind::ToMap, 2),
        ("transformMapEntry", 3 | 4) => (LoopKind::ToMapEntries, 2),
        ("sortBy", 2) => (LoopKind::SortBy, 1),
        ("optMap", 2) => (LoopKind::OptMap, 1),
        ("optFlatMap", 2) => (LoopKind::OptFlatMap, 1),
        _ => return None,
    })
}
