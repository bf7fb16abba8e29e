//! From text to a [`Program`].

use std::collections::HashMap;
use std::sync::Arc;

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, SourceInfo};
use cel::parser::Parser;

use super::ast::{Access, Call, Entry, Field, Kind, Literal, Loop, LoopKind, Node, Program, describe};
use super::library;
use crate::limits;
use crate::pattern::{Pattern, Patterns};
use crate::shared::Shared;

/// The generated parser needs far more stack than a worker has. Only the pages that it touches are ever real.
const PARSER_STACK_BYTES: usize = 256 << 20;

const TYPE_NAMES: &str = "int uint double bool string bytes list map null_type type optional_type \
    google.protobuf.Timestamp google.protobuf.Duration net.IP net.CIDR";

/// The expressions of one schema or policy, which share limits.
#[derive(Default, Clone)]
pub(crate) struct Programs {
    seen: HashMap<Box<str>, Result<Arc<Program>, String>>,
    bytes: usize,
    pub patterns: Patterns,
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
        // Even the shortest expression takes a thread to parse.
        self.bytes += source.len().max(64);
        if self.bytes > limits::TOTAL_EXPRESSION_BYTES {
            return Err(format!("exceeds the limit of {} bytes for all expressions", limits::TOTAL_EXPRESSION_BYTES));
        }
        let program = ALL.get(source, || parse_on_own_stack(source, &mut self.patterns)).and_then(|program| {
            // Whether a schema is within its limits must not depend on who compiled the program first.
            program.patterns.iter().try_for_each(|pattern| self.patterns.get(&pattern.source).map(drop))?;
            Ok(program)
        });
        self.seen.insert(source.into(), program.clone());
        program
    }
}

fn parse_on_own_stack(source: &str, patterns: &mut Patterns) -> Result<Program, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("cel-parser".into()).stack_size(PARSER_STACK_BYTES);
        let parsing = thread.spawn_scoped(scope, || parse(source, patterns));
        let parsing = parsing.map_err(|error| format!("cannot start the parser: {error}"))?;
        parsing.join().unwrap_or_else(|_| Err("the parser failed on this expression".into()))
    })
}

fn too_deep() -> String {
    format!("exceeds the expression depth limit of {} levels", limits::EXPRESSION_DEPTH)
}

fn parse(source: &str, patterns: &mut Patterns) -> Result<Program, String> {
    let parser = Parser::new().enable_optional_syntax(true).max_recursion_depth(limits::EXPRESSION_DEPTH as u16);
    let (parsed, info) = parser.parse_with_source_info(source).map_err(|failure| {
        if failure.errors.iter().any(|error| format!("{} {:?}", error.msg, error.source).contains("ecursion limit")) {
            return too_deep();
        }
        let offset = |(row, column): (isize, isize)| {
            let start: usize = source.split_inclusive('\n').take(row.max(1) as usize - 1).map(str::len).sum();
            source[start..].char_indices().nth(column.max(1) as usize - 1).map_or(source.len(), |(at, _)| start + at)
        };
        describe(source, failure.errors.into_iter().take(10).map(|error| (offset(error.pos), error.msg)).collect())
    })?;
    let mut lower = Lower { source, info: &info, patterns, locals: Vec::new(), depth: 0, found: Found::default() };
    let root = lower.node(&parsed)?;
    let Found { depth, uses_old_self, patterns } = lower.found;
    Ok(Program { source: source.into(), root, depth, uses_old_self, patterns })
}

#[derive(Default)]
struct Found {
    depth: usize,
    uses_old_self: bool,
    patterns: Vec<Arc<Pattern>>,
}

/// Turns the parser's tree into ours.
struct Lower<'a> {
    source: &'a str,
    info: &'a SourceInfo,
    patterns: &'a mut Patterns,
    locals: Vec<&'a str>,
    depth: usize,
    found: Found,
}

type Lowered<T> = Result<T, String>;

impl<'a> Lower<'a> {
    fn offset(&self, expr: &IdedExpr) -> u32 {
        self.info.offset_for(expr.id).map_or(0, |(start, _)| start)
    }

    fn problem(&self, expr: &IdedExpr, problem: impl Into<String>) -> String {
        describe(self.source, vec![(self.offset(expr) as usize, problem.into())])
    }

    fn node(&mut self, expr: &'a IdedExpr) -> Lowered<Node> {
        self.depth += 1;
        self.found.depth = self.found.depth.max(self.depth);
        if self.depth > limits::EXPRESSION_DEPTH {
            return Err(too_deep());
        }
        let kind = self.kind(expr)?;
        self.depth -= 1;
        Ok(Node { at: self.offset(expr), kind })
    }

    /// `a.b.c`, unless `a` is a loop's variable.
    fn dotted_name(&self, expr: &IdedExpr) -> Option<String> {
        match &expr.expr {
            Expr::Ident(name) if !self.locals.contains(&name.as_str()) => Some(name.trim_start_matches('.').into()),
            Expr::Select(select) if !select.test => Some(self.dotted_name(&select.operand)? + "." + &select.field),
            _ => None,
        }
    }

    fn kind(&mut self, expr: &'a IdedExpr) -> Lowered<Kind> {
        if let Some(name) = self.dotted_name(expr).and_then(|name| TYPE_NAMES.split(' ').find(|known| *known == name)) {
            return Ok(Kind::Literal(Literal::Type(name)));
        }
        Ok(match &expr.expr {
            Expr::Unspecified => return Err(self.problem(expr, "unsupported syntax")),
            Expr::Literal(literal) => Kind::Literal(match literal {
                LiteralValue::Null => Literal::Null,
                LiteralValue::Boolean(value) => Literal::Bool(**value),
                LiteralValue::Int(value) => Literal::Int(**value),
                LiteralValue::UInt(value) => Literal::Uint(**value),
                LiteralValue::Double(value) => Literal::Double(**value),
                LiteralValue::String(value) => Literal::String(value.inner().into()),
                LiteralValue::Bytes(value) => Literal::Bytes(value.inner().into()),
            }),
            Expr::Ident(name) => match self.locals.iter().rposition(|local| local == name) {
                Some(slot) => Kind::Local(slot),
                None => {
                    let name = name.trim_start_matches('.');
                    self.found.uses_old_self |= name == "oldSelf";
                    Kind::Global(name.into())
                }
            },
            Expr::Select(select) => {
                let access = if select.test { Access::Test } else { Access::Get };
                Kind::Select(self.node(&select.operand)?.into(), Field::new(&select.field).into(), access)
            }
            Expr::Call(call) => self.call(call)?,
            Expr::Comprehension(expanded) => self.expanded_loop(expr, expanded)?,
            Expr::List(list) => {
                let entries = list.elements.iter().enumerate().map(|(at, item)| {
                    Ok(Entry {
                        key: (),
                        value: self.node(item)?,
                        optional: list.optional_indices.binary_search(&at).is_ok(),
                    })
                });
                Kind::List(entries.collect::<Lowered<_>>()?)
            }
            Expr::Map(map) => {
                let mut entries = Vec::new();
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        let (key, value) = (self.node(&entry.key)?, self.node(&entry.value)?);
                        entries.push(Entry { key, value, optional: entry.optional });
                    }
                }
                Kind::Map(entries.into())
            }
            Expr::Struct(literal) => {
                let mut entries = Vec::new();
                for entry in &literal.entries {
                    if let EntryExpr::StructField(field) = &entry.expr {
                        let key = Field::new(&field.field).property;
                        entries.push(Entry { key, value: self.node(&field.value)?, optional: field.optional });
                    }
                }
                Kind::Struct(literal.type_name.as_str().into(), entries.into())
            }
        })
    }

    fn call(&mut self, call: &'a CallExpr) -> Lowered<Kind> {
        let name = call.func_name.trim_start_matches('.');
        Ok(match (name, call.target.as_deref(), &call.args[..]) {
            ("_&&_" | "_||_", _, [a, b]) => Kind::Logic([self.node(a)?, self.node(b)?].into(), name == "_||_"),
            ("_?_:_", _, [a, b, c]) => Kind::If([self.node(a)?, self.node(b)?, self.node(c)?].into()),
            ("_[_]", _, [a, b]) => Kind::Index([self.node(a)?, self.node(b)?].into(), Access::Get),
            ("_[?_]", _, [a, b]) => Kind::Index([self.node(a)?, self.node(b)?].into(), Access::Optional),
            ("_?._", _, [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }]) => {
                Kind::Select(self.node(operand)?.into(), Field::new(field.inner()).into(), Access::Optional)
            }
            (_, Some(range), args) if let Some((kind, variables)) = loop_shape(name, args.len()) => {
                let names = args[..variables].iter().map(|arg| match &arg.expr {
                    Expr::Ident(name) => Ok(name.as_str()),
                    _ => Err(self.problem(arg, "argument must be a simple name")),
                });
                let names = names.collect::<Lowered<Vec<_>>>()?;
                if matches!(names[..], [first, second] if first == second) {
                    return Err(self.problem(&args[1], format!("duplicate variable name: {}", names[0])));
                }
                let filter = (args.len() == variables + 2).then(|| &args[variables]);
                self.make_loop(kind, range, &names, filter, &args[args.len() - 1])?
            }
            (_, target, args) => {
                let qualified = target.and_then(|target| Some(self.dotted_name(target)? + "." + name));
                match qualified.filter(|qualified| library::find(qualified).is_some()) {
                    Some(qualified) => self.function(&qualified, None, args)?,
                    None => self.function(name, target, args)?,
                }
            }
        })
    }

    fn function(&mut self, name: &str, target: Option<&'a IdedExpr>, args: &'a [IdedExpr]) -> Lowered<Kind> {
        let mut args = target.into_iter().chain(args).map(|arg| self.node(arg)).collect::<Lowered<Box<[_]>>>()?;
        if let ("matches" | "find" | "findAll", Some(Node { at, kind: Kind::Literal(literal) })) =
            (name, args.get_mut(1))
            && let Literal::String(source) = literal
        {
            let pattern = self.patterns.get(source).map_err(|problem| {
                let cause = if problem.starts_with("exceeds") { format!(": {problem}") } else { String::new() };
                describe(self.source, vec![(*at as usize, format!("invalid {name} argument{cause}"))])
            })?;
            self.found.patterns.push(pattern.clone());
            *literal = Literal::Pattern(pattern);
        }
        Ok(Kind::Call(
            Call { name: name.into(), function: library::find(name), is_method: target.is_some(), args }.into(),
        ))
    }

    /// The parser expands the standard macros to folds. Undoing that lets them run without an accumulator.
    fn expanded_loop(&mut self, expr: &IdedExpr, fold: &'a ComprehensionExpr) -> Lowered<Kind> {
        fn parts(expr: &IdedExpr) -> (&str, &[IdedExpr]) {
            if let Expr::Call(call) = &expr.expr { (&call.func_name, &call.args) } else { ("", &[]) }
        }
        let (filter, step) = match parts(&fold.loop_step) {
            ("_?_:_", [filter, step, _]) => (Some(filter), step),
            _ => (None, &fold.loop_step),
        };
        let (kind, filter, body) = match (parts(step), filter) {
            (("_&&_", [_, body]), _) => (LoopKind::All, None, body),
            (("_||_", [_, body]), _) => (LoopKind::Exists, None, body),
            (("_+_", [_, IdedExpr { expr: Expr::List(list), .. }]), _) if let [body] = &list.elements[..] => {
                (LoopKind::ToList, filter, body)
            }
            (("_+_", _), Some(body)) => (LoopKind::ExistsOne, None, body),
            _ => return Err(self.problem(expr, "unsupported macro")),
        };
        self.make_loop(kind, &fold.iter_range, &[&fold.iter_var], filter, body)
    }

    fn make_loop(
        &mut self,
        kind: LoopKind,
        range: &'a IdedExpr,
        names: &[&'a str],
        filter: Option<&'a IdedExpr>,
        body: &'a IdedExpr,
    ) -> Lowered<Kind> {
        let range = self.node(range)?;
        self.locals.extend(names);
        let (filter, body) = (filter.map(|filter| self.node(filter)).transpose()?, self.node(body)?);
        self.locals.truncate(self.locals.len() - names.len());
        Ok(Kind::Loop(Loop { kind, range, pairs: names.len() == 2, filter, body }.into()))
    }
}

/// The macros that the parser does not know, each with its number of variables.
fn loop_shape(name: &str, args: usize) -> Option<(LoopKind, usize)> {
    Some(match (name, args) {
        ("all", 3) => (LoopKind::All, 2),
        ("exists", 3) => (LoopKind::Exists, 2),
        ("existsOne" | "exists_one", 3) => (LoopKind::ExistsOne, 2),
        ("transformList", 3 | 4) => (LoopKind::ToList, 2),
        ("transformMap", 3 | 4) => (LoopKind::ToMap, 2),
        ("transformMapEntry", 3 | 4) => (LoopKind::ToMapEntries, 2),
        ("sortBy", 2) => (LoopKind::SortBy, 1),
        ("optMap", 2) => (LoopKind::OptMap, 1),
        ("optFlatMap", 2) => (LoopKind::OptFlatMap, 1),
        _ => return None,
    })
}
