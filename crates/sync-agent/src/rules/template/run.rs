//! Runs a parsed template. The parser's own interpreter has neither methods nor dictionaries that can change.

use anyhow::{Context, Result, bail, ensure};
use gotmpl::parse::{BranchNode, Expr, ListNode, Node, Number, PipeNode, SmolStr, TemplateNode};

use super::functions;
use super::value::{MAX_BYTES, Value};

/// The turns of all loops together. A call of a named template counts as one.
const MAX_TURNS: usize = 100_000;
/// Blocks and calls of named templates inside each other.
const MAX_DEPTH: usize = 200;

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

pub(super) struct Run<'t> {
    templates: &'t gotmpl::Template,
    /// What an action prints for a missing value.
    missing: &'static str,
    /// The innermost is the last.
    variables: Vec<(SmolStr, Value)>,
    output: Vec<u8>,
    turns: usize,
    depth: usize,
}

impl<'t> Run<'t> {
    pub fn new(templates: &'t gotmpl::Template, missing: &'static str) -> Self {
        Self { templates, missing, variables: Vec::new(), output: Vec::new(), turns: 0, depth: 0 }
    }

    pub fn output_of(mut self, body: &ListNode, data: &Value) -> Result<Vec<u8>> {
        self.template(body, data)?;
        Ok(self.output)
    }

    /// A template sees none of its caller's variables.
    fn template(&mut self, body: &ListNode, dot: &Value) -> Result<()> {
        let outer = std::mem::replace(&mut self.variables, vec![("$".into(), dot.clone())]);
        self.list(body, dot)?;
        self.variables = outer;
        Ok(())
    }

    fn list(&mut self, list: &ListNode, dot: &Value) -> Result<Flow> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, "it nests more than {MAX_DEPTH} blocks and templates");
        let mut flow = Flow::Next;
        for node in &list.nodes {
            flow = self.node(node, dot)?;
            if flow != Flow::Next {
                break;
            }
        }
        self.depth -= 1;
        Ok(flow)
    }

    fn node(&mut self, node: &Node, dot: &Value) -> Result<Flow> {
        match node {
            Node::Text(text) => self.write(text.text.as_bytes())?,
            Node::Action(action) => {
                let value = self.pipe(&action.pipe, dot)?;
                if action.pipe.decl.is_empty() {
                    self.print(&value)?;
                }
            }
            Node::If(branch) => return self.choose(branch, dot, false),
            Node::With(branch) => return self.choose(branch, dot, true),
            Node::Range(branch) => return self.range(branch, dot),
            Node::Template(call) => self.call_template(call, dot)?,
            Node::List(list) => return self.list(list, dot),
            Node::Break(_) => return Ok(Flow::Break),
            Node::Continue(_) => return Ok(Flow::Continue),
            Node::Define(_) => {}
        }
        Ok(Flow::Next)
    }

    fn print(&mut self, value: &Value) -> Result<()> {
        value.check_size()?;
        if matches!(value, Value::Nil) { self.write(self.missing.as_bytes()) } else { self.write(&value.bytes()) }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        ensure!(self.output.len() + bytes.len() <= MAX_BYTES, "the output is longer than {MAX_BYTES} bytes");
        self.output.extend(bytes);
        Ok(())
    }

    fn take_turns(&mut self, turns: usize) -> Result<()> {
        self.turns += turns;
        ensure!(self.turns <= MAX_TURNS, "its loops take more than {MAX_TURNS} turns");
        Ok(())
    }

    fn call_template(&mut self, call: &TemplateNode, dot: &Value) -> Result<()> {
        self.take_turns(1)?;
        let body =
            self.templates.lookup(&call.name).with_context(|| format!("there is no template {:?}", call.name))?;
        let dot = call.pipe.as_ref().map(|pipe| self.pipe(pipe, dot)).transpose()?;
        self.template(body, &dot.unwrap_or_default())
    }

    fn choose(&mut self, branch: &BranchNode, dot: &Value, sets_dot: bool) -> Result<Flow> {
        let outer = self.variables.len();
        let value = self.pipe(&branch.pipe, dot)?;
        let flow = match (value.is_empty(), &branch.else_body) {
            (false, _) => self.list(&branch.body, if sets_dot { &value } else { dot })?,
            (true, Some(body)) => self.list(body, dot)?,
            (true, None) => Flow::Next,
        };
        self.variables.truncate(outer);
        Ok(flow)
    }

    fn range(&mut self, branch: &BranchNode, dot: &Value) -> Result<Flow> {
        let outer = self.variables.len();
        let over = self.commands(&branch.pipe, dot)?;
        let entries: Box<dyn Iterator<Item = (Value, Value)>> = match &over {
            Value::Dict(_) => Box::new(over.entries().into_iter().map(|(key, value)| (key.into(), value))),
            Value::List(_) | Value::Nil => Box::new((0..).map(Value::Int).zip(over.items().iter().cloned())),
            Value::Int(count) => Box::new((0..*count).map(|number| (number.into(), number.into()))),
            other => bail!("range cannot iterate over a value of the kind {}", other.kind()),
        };
        let mut has_run = false;
        for (key, item) in entries {
            has_run = true;
            self.take_turns(1)?;
            for (name, value) in branch.pipe.decl.iter().rev().zip([item.clone(), key]) {
                self.bind(name, value, branch.pipe.is_assign)?;
            }
            let flow = self.list(&branch.body, &item)?;
            self.variables.truncate(outer);
            if flow == Flow::Break {
                break;
            }
        }
        let Some(body) = branch.else_body.as_ref().filter(|_| !has_run) else { return Ok(Flow::Next) };
        for name in &branch.pipe.decl {
            self.bind(name, over.clone(), branch.pipe.is_assign)?;
        }
        let flow = self.list(body, dot)?;
        self.variables.truncate(outer);
        Ok(flow)
    }

    fn variable(&mut self, name: &str) -> Result<&mut Value> {
        let found = self.variables.iter_mut().rfind(|(known, _)| known == name);
        found.map(|(_, value)| value).with_context(|| format!("there is no variable {name}"))
    }

    fn bind(&mut self, name: &SmolStr, value: Value, exists: bool) -> Result<()> {
        if exists {
            *self.variable(name)? = value;
        } else {
            self.variables.push((name.clone(), value));
        }
        Ok(())
    }

    fn pipe(&mut self, pipe: &PipeNode, dot: &Value) -> Result<Value> {
        let value = self.commands(pipe, dot)?;
        for name in &pipe.decl {
            self.bind(name, value.clone(), pipe.is_assign)?;
        }
        Ok(value)
    }

    fn commands(&mut self, pipe: &PipeNode, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for command in &pipe.commands {
            let (word, written) = command.args.split_first().context("a command is empty")?;
            piped = Some(match word {
                Expr::Identifier(_, name) if name == "and" || name == "or" => {
                    self.logic(name == "and", written, piped, dot)?
                }
                _ => {
                    let arguments = written.iter().map(|argument| self.word(argument, &[], dot));
                    let arguments = arguments.chain(piped.map(Ok)).collect::<Result<Vec<_>>>()?;
                    self.word(word, &arguments, dot)?
                }
            });
        }
        Ok(piped.unwrap_or_default())
    }

    /// `and` and `or` give the first argument that decides, and do not look at the rest.
    fn logic(&mut self, stops_at_empty: bool, written: &[Expr], piped: Option<Value>, dot: &Value) -> Result<Value> {
        let mut last = Value::Nil;
        for argument in written {
            last = self.word(argument, &[], dot)?;
            if last.is_empty() == stops_at_empty {
                return Ok(last);
            }
        }
        Ok(piped.unwrap_or(last))
    }

    fn word(&mut self, word: &Expr, arguments: &[Value], dot: &Value) -> Result<Value> {
        let (start, path): (Value, &[SmolStr]) = match word {
            Expr::Identifier(_, name) => {
                let function = functions::find(name)?;
                self.take_turns(function.turns())?;
                return function.call(arguments);
            }
            Expr::Field(_, path) => (dot.clone(), path),
            Expr::Variable(_, name, path) => (self.variable(name)?.clone(), path),
            Expr::Chain(_, inner, path) => (self.word(inner, &[], dot)?, path),
            Expr::Pipe(_, pipe) => (self.pipe(pipe, dot)?, &[]),
            Expr::Dot(_) => (dot.clone(), &[]),
            Expr::String(_, text) => ((**text).into(), &[]),
            Expr::Number(_, Number::Int(number)) => ((*number).into(), &[]),
            Expr::Number(_, Number::Float(number)) => ((*number).into(), &[]),
            Expr::Number(_, Number::Uint(number)) => bail!("{number} is too large"),
            Expr::Bool(_, truth) => ((*truth).into(), &[]),
            Expr::Nil(_) => (Value::Nil, &[]),
        };
        let Some((last, way)) = path.split_last() else {
            ensure!(arguments.is_empty(), "only a function or a method takes arguments");
            return Ok(start);
        };
        member(&way.iter().try_fold(start, |value, name| member(&value, name, &[]))?, last, arguments)
    }
}

/// Reads a field, or calls a method.
fn member(value: &Value, name: &str, arguments: &[Value]) -> Result<Value> {
    arguments.iter().try_for_each(Value::check_size)?;
    let found = match value {
        Value::Nil | Value::Dict(_) if arguments.is_empty() => Some(value.get(name).unwrap_or_default()),
        Value::Gjson(result) => result.method(name, arguments),
        Value::Version(version) => version.method(name, arguments)?,
        Value::Time(time) => time.method(name, arguments)?,
        _ => None,
    };
    found.with_context(|| format!("a {} has no .{name} with {} arguments", value.kind_and_type().1, arguments.len()))
}
