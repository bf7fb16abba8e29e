//! The way to a field. It lives on the stack, and becomes text only when something is wrong there.

use std::fmt::{self, Display};

#[derive(Clone, Copy)]
pub(crate) struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    step: Step<'a>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Root,
    Field(&'a str),
    /// A map's key, written like a field.
    Entry(&'a str),
    /// A map's key, written in brackets.
    Key(&'a str),
    Index(usize),
}

impl Path<'static> {
    pub const ROOT: Self = Self { parent: None, step: Step::Root };
}

impl<'a> Path<'a> {
    pub fn field(&'a self, name: &'a str) -> Self {
        Self { parent: Some(self), step: Step::Field(name) }
    }

    pub fn entry(&'a self, key: &'a str) -> Self {
        Self { parent: Some(self), step: Step::Entry(key) }
    }

    pub fn key(&'a self, key: &'a str) -> Self {
        Self { parent: Some(self), step: Step::Key(key) }
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self { parent: Some(self), step: Step::Index(index) }
    }

    /// Without keys and indexes.
    pub fn fields_only(&self) -> String {
        let steps = std::iter::successors(Some(self), |path| path.parent);
        let mut names: Vec<_> =
            steps.filter_map(|path| if let Step::Field(name) = path.step { Some(name) } else { None }).collect();
        names.reverse();
        names.join(".")
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(parent) = self.parent else { return Ok(()) };
        match self.step {
            Step::Root => Ok(()),
            Step::Field(name) | Step::Entry(name) if parent.parent.is_none() => f.write_str(name),
            Step::Field(name) | Step::Entry(name) => write!(f, "{parent}.{name}"),
            Step::Key(key) => write!(f, "{parent}[{key}]"),
            Step::Index(index) => write!(f, "{parent}[{index}]"),
        }
    }
}
