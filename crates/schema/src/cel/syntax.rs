//! CEL's grammar. It reads each token once, and gives up at the first mistake.
//!
//! Depth is checked as the tree grows, so neither parsing nor dropping needs more stack than a worker has.

use super::ast::{Access, Literal, Problem, describe, is_reserved_word};
use super::token::{Class, Token, tokens};
use crate::limits::EXPRESSION_DEPTH;

/// Dotted names of types and functions are higher here than in the program, whose depth is the limit that counts.
const MAX_HEIGHT: usize = EXPRESSION_DEPTH + 4;
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 5] =
    [&["||"], &["&&"], &["<", "<=", ">=", ">", "==", "!=", "in"], &["+", "-"], &["*", "/", "%"]];

/// An expression as it is written.
pub(super) struct Syntax<'a> {
    /// The byte offset that errors point at.
    pub at: u32,
    pub form: Form<'a>,
    pub parts: Box<[Syntax<'a>]>,
    /// It is the value of an entry that starts with `?`.
    pub optional: bool,
    height: u16,
}

pub(super) enum Form<'a> {
    Literal(Literal),
    Name(&'a str),
    /// `.name`, which is never a loop's variable.
    RootName(&'a str),
    Select(&'a str, Access),
    Index(Access),
    If,
    /// It has one part or two.
    Operator(&'a str),
    Function(&'a str),
    /// The first part was written before the dot.
    Method(&'a str),
    List,
    /// The parts are a key, its value, the next key, and so on.
    Map,
    /// The parts are like a map's, with names as keys.
    Struct(Box<str>),
}

enum Failure {
    TooDeep,
    At(Problem),
}

type Parsed<T> = Result<T, Failure>;

pub(super) fn too_deep() -> String {
    format!("exceeds the expression depth limit of {EXPRESSION_DEPTH} levels")
}

pub(super) fn parse(source: &str) -> Result<Syntax<'_>, String> {
    let parsed = tokens(source).map_err(Failure::At).and_then(|tokens| {
        let mut parser = Parser { rest: &tokens, nesting: 0 };
        let whole = parser.expression()?;
        if parser.peek().class == Class::End { Ok(whole) } else { Err(parser.expected("the end")) }
    });
    parsed.map_err(|failure| match failure {
        Failure::TooDeep => too_deep(),
        Failure::At(problem) => describe(source, vec![problem]),
    })
}

fn node<'a>(at: u32, form: Form<'a>, parts: Vec<Syntax<'a>>) -> Parsed<Syntax<'a>> {
    let height = 1 + parts.iter().map(|part| part.height).max().unwrap_or(0);
    if usize::from(height) > MAX_HEIGHT {
        return Err(Failure::TooDeep);
    }
    Ok(Syntax { at, form, parts: parts.into(), optional: false, height })
}

struct Parser<'a, 't> {
    /// It always has the last token, which is the end.
    rest: &'t [Token<'a>],
    nesting: usize,
}

impl<'a> Parser<'a, '_> {
    fn peek(&self) -> Token<'a> {
        self.rest[0]
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        self.rest = &self.rest[usize::from(token.class != Class::End)..];
        token
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let is_there = self.peek().text == symbol;
        self.rest = &self.rest[usize::from(is_there)..];
        is_there
    }

    fn expected(&self, what: &str) -> Failure {
        let Token { at, text, .. } = self.peek();
        let found = if text.is_empty() { "<EOF>" } else { &text[..text.floor_char_boundary(64)] };
        Failure::At((at as usize, format!("Syntax error: expected {what} but found '{found}'")))
    }

    fn require(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("'{symbol}'"))) }
    }

    fn name(&mut self) -> Parsed<Token<'a>> {
        if self.peek().class == Class::Name { Ok(self.next()) } else { Err(self.expected("a name")) }
    }

    fn expression(&mut self) -> Parsed<Syntax<'a>> {
        self.nesting += 1;
        if self.nesting > MAX_HEIGHT {
            return Err(Failure::TooDeep);
        }
        let mut whole = self.binary(0)?;
        let at = self.peek().at;
        if self.eat("?") {
            let if_true = self.binary(0)?;
            self.require(":")?;
            whole = node(at, Form::If, vec![whole, if_true, self.expression()?])?;
        }
        self.nesting -= 1;
        Ok(whole)
    }

    /// Reads operands for as long as the operators between them are at least this tight.
    fn binary(&mut self, least: usize) -> Parsed<Syntax<'a>> {
        let mut left = self.unary()?;
        loop {
            let operator = self.peek();
            let level = OPERATORS.iter().position(|level| level.contains(&operator.text));
            let Some(level) = level.filter(|level| *level >= least) else { return Ok(left) };
            left = if matches!(operator.text, "||" | "&&") {
                self.logic(left, level)?
            } else {
                self.next();
                node(operator.at, Form::Operator(operator.text), vec![left, self.binary(level + 1)?])?
            };
        }
    }

    /// A chain of `||` or `&&` becomes a balanced tree, so that its length does not count as depth.
    fn logic(&mut self, first: Syntax<'a>, level: usize) -> Parsed<Syntax<'a>> {
        let (symbol, mut operators, mut terms) = (self.peek().text, Vec::new(), vec![first]);
        while self.peek().text == symbol {
            operators.push(self.next());
            terms.push(self.binary(level + 1)?);
        }
        balanced(&operators, &mut terms.into_iter())
    }

    /// Two equal signs in a row cancel each other.
    fn unary(&mut self) -> Parsed<Syntax<'a>> {
        let (sign, mut count) = (self.peek(), 0);
        if matches!(sign.text, "!" | "-") && !self.is_at_negative_number() {
            while self.eat(sign.text) {
                count += 1;
            }
        }
        let operand = self.member()?;
        if count % 2 == 0 { Ok(operand) } else { node(sign.at, Form::Operator(sign.text), vec![operand]) }
    }

    fn is_at_negative_number(&self) -> bool {
        matches!(self.rest, [Token { text: "-", .. }, Token { class: Class::Int | Class::Double, .. }, ..])
    }

    fn member(&mut self) -> Parsed<Syntax<'a>> {
        let mut operand = self.primary()?;
        loop {
            let at = self.peek().at;
            operand = if self.eat(".") {
                self.after_dot(at, operand)?
            } else if self.eat("[") {
                let (access, index) = (self.access(), self.expression()?);
                self.require("]")?;
                node(at, Form::Index(access), vec![operand, index])?
            } else {
                return Ok(operand);
            };
        }
    }

    fn access(&mut self) -> Access {
        if self.eat("?") { Access::Optional } else { Access::Get }
    }

    fn after_dot(&mut self, dot: u32, operand: Syntax<'a>) -> Parsed<Syntax<'a>> {
        let (access, name) = (self.access(), self.name()?.text);
        let at = self.peek().at;
        if access == Access::Get && self.eat("(") {
            node(at, Form::Method(name), self.arguments(vec![operand])?)
        } else {
            node(dot, Form::Select(name, access), vec![operand])
        }
    }

    fn arguments(&mut self, mut parts: Vec<Syntax<'a>>) -> Parsed<Vec<Syntax<'a>>> {
        let mut has_more = self.peek().text != ")";
        while has_more {
            parts.push(self.expression()?);
            has_more = self.eat(",");
        }
        self.require(")").map(|()| parts)
    }

    fn primary(&mut self) -> Parsed<Syntax<'a>> {
        let Token { class, at, text } = self.peek();
        if self.eat("(") {
            let inner = self.expression()?;
            self.require(")").map(|()| inner)
        } else if self.eat("[") {
            self.collection(at, Form::List)
        } else if self.eat("{") {
            self.collection(at, Form::Map)
        } else if class == Class::Name || text == "." {
            self.named()
        } else {
            self.literal()
        }
    }

    fn literal(&mut self) -> Parsed<Syntax<'a>> {
        let sign = if self.is_at_negative_number() { self.next().text } else { "" };
        let token = self.peek();
        let literal = match (token.class, token.text) {
            (_, "true" | "false") => Literal::Bool(token.text == "true"),
            (_, "null") => Literal::Null,
            (Class::Symbol | Class::End, _) => return Err(self.expected("an expression")),
            _ => token.literal(sign).map_err(Failure::At)?,
        };
        node(self.next().at, Form::Literal(literal), Vec::new())
    }

    /// Reads a name, a call of a function, or a struct.
    fn named(&mut self) -> Parsed<Syntax<'a>> {
        let start = self.rest;
        let is_rooted = self.eat(".");
        let name = self.name()?;
        let is_step = |pair: &&[Token]| matches!(pair, [Token { text: ".", .. }, Token { class: Class::Name, .. }]);
        let after_path = &self.rest[2 * self.rest.chunks(2).take_while(is_step).count()..];
        if after_path[0].text == "{" {
            let path = start[..start.len() - after_path.len()].iter().map(|token| token.text).collect();
            self.rest = &after_path[1..];
            return self.collection(after_path[0].at, Form::Struct(path));
        }
        if is_reserved_word(name.text) {
            return Err(Failure::At((name.at as usize, format!("reserved identifier: {}", name.text))));
        }
        let at = self.peek().at;
        if self.eat("(") {
            return call(at, name.text, self.arguments(Vec::new())?);
        }
        node(name.at, if is_rooted { Form::RootName(name.text) } else { Form::Name(name.text) }, Vec::new())
    }

    /// Reads the entries of a list, map or struct, and its closing bracket.
    fn collection(&mut self, at: u32, form: Form<'a>) -> Parsed<Syntax<'a>> {
        let end = if matches!(form, Form::List) { "]" } else { "}" };
        let mut parts = Vec::new();
        // The grammar allows a comma even after no entry.
        let mut has_more = !self.eat(",");
        while has_more && self.peek().text != end {
            let optional = self.eat("?");
            if !matches!(form, Form::List) {
                parts.push(if matches!(form, Form::Map) { self.expression()? } else { self.field_name()? });
                self.require(":")?;
            }
            parts.push(Syntax { optional, ..self.expression()? });
            has_more = self.eat(",");
        }
        self.require(end)?;
        node(at, form, parts)
    }

    fn field_name(&mut self) -> Parsed<Syntax<'a>> {
        let name = self.name()?;
        node(name.at, Form::Name(name.text), Vec::new())
    }
}

/// There is one term more than there are operators.
fn balanced<'a>(operators: &[Token<'a>], terms: &mut impl Iterator<Item = Syntax<'a>>) -> Parsed<Syntax<'a>> {
    let (before, rest) = operators.split_at(operators.len() / 2);
    let Some((middle, after)) = rest.split_first() else { return Ok(terms.next().expect("a term is left")) };
    node(middle.at, Form::Operator(middle.text), vec![balanced(before, terms)?, balanced(after, terms)?])
}

/// `has(a.b)` is no call, but a way to select.
fn call<'a>(at: u32, name: &'a str, mut arguments: Vec<Syntax<'a>>) -> Parsed<Syntax<'a>> {
    match (name, &arguments[..]) {
        ("has", &[Syntax { form: Form::Select(field, Access::Get | Access::Test), .. }]) => {
            Ok(Syntax { at, form: Form::Select(field, Access::Test), ..arguments.remove(0) })
        }
        ("has", [other]) => Err(Failure::At((other.at as usize, "invalid argument to has() macro".into()))),
        _ => node(at, Form::Function(name), arguments),
    }
}
