//! What is wrong with a document, and where.

use std::fmt::{self, Display};

use granit_parser::{ErrorKind, Marker, ScanError};

use super::MAX_DEPTH;

/// A line and a column, both counted from 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    line: u32,
    column: u32,
}

impl From<Marker> for Position {
    fn from(marker: Marker) -> Self {
        Self { line: marker.line() as u32, column: marker.col() as u32 + 1 }
    }
}

#[derive(Debug)]
pub struct Error {
    message: String,
    position: Option<Position>,
    pub(super) is_too_large: bool,
}

impl Error {
    pub(super) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), position: None, is_too_large: false }
    }

    pub(super) fn too_large(message: impl Display) -> Self {
        Self { is_too_large: true, ..Self::new(message) }
    }

    pub(super) fn too_deep() -> Self {
        Self::new(format_args!("it nests more than {MAX_DEPTH} levels"))
    }

    /// Sets the position, unless a node further down has done so.
    pub(super) fn at(mut self, position: Position) -> Self {
        self.position.get_or_insert(position);
        self
    }
}

impl From<ScanError> for Error {
    fn from(error: ScanError) -> Self {
        let position = (*error.marker()).into();
        match error.kind() {
            // The scanner reads ahead, so it can reach its own higher limit first.
            ErrorKind::RecursionLimitExceeded => Self::too_deep().at(position),
            _ => Self::new(error.info()).at(position),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some(Position { line, column }) => write!(f, "{} at line {line}, column {column}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}
