//! A parsed expression. Names are resolved as far as they can be without an environment, so equal texts share one.

use std::fmt::Write;
use std::sync::Arc;

use warren_meta::SmolStr;

use super::library::Function;
use crate::pattern::Pattern;

#[derive(Debug)]
pub(crate) struct Program {
    pub source: Box<str>,
    pub root: Node,
    pub depth: usize,
    pub uses_old_self: bool,
    pub patterns: Vec<Arc<Pattern>>,
    /// About what it takes, without its patterns.
    pub memory: usize,
}

#[derive(Debug)]
pub(crate) struct Node {
    /// The byte offset that errors point at.
    pub at: u32,
    pub kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Literal(Literal),
    /// A loop's variable, counted from the outermost.
    Local(usize),
    Global(SmolStr),
    Select(Box<Node>, Box<Field>, Access),
    Index(Box<[Node; 2]>, Access),
    /// `||` if the deciding value is true, `&&` if it is false.
    Logic(Box<[Node; 2]>, bool),
    If(Box<[Node; 3]>),
    Call(Box<Call>),
    List(Box<[Entry<()>]>),
    Map(Box<[Entry<Node>]>),
    Struct(SmolStr, Box<[Entry<SmolStr>]>),
    Loop(Box<Loop>),
}

#[derive(Debug, Clone)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Box<str>),
    Bytes(Box<[u8]>),
    Type(&'static str),
    Pattern(Arc<Pattern>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Get,
    /// `has(a.b)`.
    Test,
    /// `a.?b` or `a[?b]`.
    Optional,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub written: SmolStr,
    /// The schema property that it stands for: `a__dash__b` is `a-b`.
    pub property: SmolStr,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub name: SmolStr,
    pub function: Option<&'static Function>,
    /// The first argument was written before a dot.
    pub is_method: bool,
    pub args: Box<[Node]>,
}

#[derive(Debug)]
pub(crate) struct Entry<K> {
    pub key: K,
    pub value: Node,
    /// `?value`: an optional, left out if it is empty.
    pub optional: bool,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub kind: LoopKind,
    pub range: Node,
    /// It binds an index or key, then a value.
    pub pairs: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    ToList,
    ToMap,
    ToMapEntries,
    SortBy,
    OptMap,
    OptFlatMap,
}

/// Whether CEL keeps the word for itself, so that no variable can have it as a name.
pub fn is_reserved_word(word: &str) -> bool {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop \
        package namespace return var void while";
    RESERVED.split(' ').any(|reserved| reserved == word)
}

impl Node {
    /// The nodes right below it, as they are written.
    pub fn children(&self) -> Vec<&Node> {
        match &self.kind {
            Kind::Literal(_) | Kind::Local(_) | Kind::Global(_) => Vec::new(),
            Kind::Select(operand, ..) => vec![operand],
            Kind::Index(parts, _) | Kind::Logic(parts, _) => parts.iter().collect(),
            Kind::If(parts) => parts.iter().collect(),
            Kind::Call(call) => call.args.iter().collect(),
            Kind::List(entries) => entries.iter().map(|entry| &entry.value).collect(),
            Kind::Map(entries) => entries.iter().flat_map(|entry| [&entry.key, &entry.value]).collect(),
            Kind::Struct(_, entries) => entries.iter().map(|entry| &entry.value).collect(),
            Kind::Loop(spec) => [&spec.range].into_iter().chain(&spec.filter).chain([&spec.body]).collect(),
        }
    }
}

impl Field {
    pub fn new(written: &str) -> Self {
        const ESCAPES: [(&str, &str); 4] =
            [("__underscores__", "__"), ("__dot__", "."), ("__dash__", "-"), ("__slash__", "/")];
        let word = written.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
        if let Some(word) = word.filter(|word| is_reserved_word(word)) {
            return Self { written: written.into(), property: word.into() };
        }
        if !written.contains("__") {
            return Self { written: written.into(), property: written.into() };
        }
        let (mut property, mut rest) = (String::new(), written);
        while let Some(next) = rest.chars().next() {
            let same = &rest[..next.len_utf8()];
            let (escape, plain) =
                ESCAPES.into_iter().find(|(escape, _)| rest.starts_with(escape)).unwrap_or((same, same));
            property += plain;
            rest = &rest[escape.len()..];
        }
        Self { written: written.into(), property: property.into() }
    }
}

impl Literal {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            Self::Pattern(pattern) => Some(&pattern.source),
            _ => None,
        }
    }
}

/// A byte offset, and what is wrong there.
pub(super) type Problem = (usize, String);

/// Problems, laid out as CEL's users know them: each with its line, and a caret under the place.
pub(super) fn describe(source: &str, mut problems: Vec<Problem>) -> String {
    const MAX_PROBLEMS: usize = 10;
    const MAX_LINE_BYTES: usize = 4096;
    problems.sort_by_key(|(at, _)| *at);
    let mut text = String::new();
    for (at, problem) in problems.into_iter().take(MAX_PROBLEMS) {
        let before = &source[..source.floor_char_boundary(at)];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = source[start..].split('\n').next().unwrap_or_default();
        let (row, column) = (before.matches('\n').count() + 1, before[start..].chars().count());
        _ = write!(text, "\nERROR: <input>:{row}:{}: {problem}", column + 1);
        if line.len() <= MAX_LINE_BYTES {
            let dots: String = before[start..].chars().map(|next| if next.is_ascii() { '.' } else { '．' }).collect();
            _ = write!(text, "\n | {}\n | {dots}^", line.replace('\t', " "));
        }
    }
    text.trim_start().into()
}
