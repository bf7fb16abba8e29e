//! A field path that lives on the stack and becomes text only for an error.

use std::fmt::{self, Display, Write};

/// A longer key is cut, so that an answer never grows with its request.
const MAX_SEGMENT_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Root(&'a str),
    Field(&'a Path<'a>, &'a str),
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub const EMPTY: Path<'static> = Path::Root("");

    pub fn field(&'a self, name: &'a str) -> Path<'a> {
        Path::Field(self, name)
    }

    pub fn key(&'a self, key: &'a str) -> Path<'a> {
        Path::Key(self, key)
    }

    pub fn index(&'a self, index: usize) -> Path<'a> {
        Path::Index(self, index)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Path::Root(""))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Path::Field(parent, _) | Path::Key(parent, _) | Path::Index(parent, _) = self {
            parent.write(f)?;
        }
        self.write_last_step(f)
    }

    /// What this path adds to the text of its parent.
    pub fn write_last_step(&self, out: &mut impl Write) -> fmt::Result {
        let cut = |text: &'a str| &text[..text.floor_char_boundary(MAX_SEGMENT_BYTES)];
        match *self {
            Path::Root(text) => out.write_str(text),
            Path::Field(parent, name) if parent.is_empty() => out.write_str(cut(name)),
            Path::Field(_, name) => write!(out, ".{}", cut(name)),
            Path::Key(_, key) => write!(out, "[{}]", cut(key)),
            Path::Index(_, index) => write!(out, "[{index}]"),
        }
    }
}

/// Clients know the object itself as `<nil>`. The alternate form leaves it empty.
impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() && !f.alternate() { f.write_str("<nil>") } else { self.write(f) }
    }
}
