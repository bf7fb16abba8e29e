//! From bytes to the parser's events.

use std::borrow::Cow;

use granit_parser::input::{SkipTabs, WhitespaceResult, is_blank_or_breakz, is_flow};
use granit_parser::{BorrowedInput, ErrorKind, Input, Parser, StrInput, options};

use super::Error;

/// Reads UTF-8, or UTF-16 that starts with a byte order mark.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => Cow::Owned(utf16(rest, u16::from_le_bytes)?),
        [0xfe, 0xff, rest @ ..] => Cow::Owned(utf16(rest, u16::from_be_bytes)?),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            Cow::Borrowed(str::from_utf8(rest).map_err(|error| Error::new(format_args!("it is not UTF-8: {error}")))?)
        }
    };
    if let Some((offset, character)) = text.char_indices().find(|(_, character)| !is_allowed(*character)) {
        let line = text[..offset].matches('\n').count() + 1;
        return Err(Error::new(format_args!("control characters are not allowed: {character:?} at line {line}")));
    }
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, []) = bytes.as_chunks() else { return Err(Error::new("its UTF-16 has an odd number of bytes")) };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|error| Error::new(format_args!("it is not UTF-16: {error}")))
}

/// Whether a document may have the character without an escape.
fn is_allowed(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..)
}

pub(super) fn parser(text: &str) -> Parser<'_, Text<'_>> {
    let options = options! {
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        bom_inside_document_as_content: true,
        emit_comments: false,
    };
    Parser::with_options(Text(StrInput::new(text)), options)
}

/// The parser asks its input where a scalar ends and a comment starts. It has no options for these rules, so this input
/// answers as go-yaml would. The text itself stays as it is.
pub(super) struct Text<'a>(StrInput<'a>);

impl Input for Text<'_> {
    /// The dash of `[cat, -]` is a scalar. The parser would refuse it for the bracket that it sees ahead, and it still
    /// ends the scalar once it gets there.
    fn peek_nth(&self, n: usize) -> char {
        match self.0.peek_nth(n) {
            next if n == 1 && is_flow(next) && self.0.peek() == '-' => '_',
            next => next,
        }
    }

    /// Only white space makes a colon the end of a key, so `[http:, https:]` has two texts.
    fn next_can_be_plain_scalar(&self, in_flow: bool) -> bool {
        match self.peek() {
            ':' => !is_blank_or_breakz(self.0.peek_nth(1)),
            next => !(in_flow && is_flow(next)),
        }
    }

    /// A comment needs no space after a quote or a bracket.
    fn skip_ws_to_eol_blanks(&mut self, skip_tabs: SkipTabs) -> (usize, WhitespaceResult) {
        if self.look_ch() == '#' {
            (0, WhitespaceResult::new(false, true))
        } else {
            self.0.skip_ws_to_eol_blanks(skip_tabs)
        }
    }

    fn skip_ws_to_eol(&mut self, skip_tabs: SkipTabs) -> (usize, Result<WhitespaceResult, ErrorKind>) {
        let (blanks, found) = self.skip_ws_to_eol_blanks(skip_tabs);
        let comment = if self.look_ch() == '#' { self.0.skip_while_non_breakz() } else { 0 };
        (blanks + comment, Ok(found))
    }

    fn peek(&self) -> char {
        self.0.peek()
    }

    fn lookahead(&mut self, count: usize) {
        self.0.lookahead(count);
    }

    fn buflen(&self) -> usize {
        self.0.buflen()
    }

    fn bufmaxlen(&self) -> usize {
        self.0.bufmaxlen()
    }

    fn raw_read_ch(&mut self) -> char {
        self.0.raw_read_ch()
    }

    fn raw_read_non_breakz_ch(&mut self) -> Option<char> {
        self.0.raw_read_non_breakz_ch()
    }

    fn skip(&mut self) {
        self.0.skip();
    }

    fn skip_n(&mut self, count: usize) {
        self.0.skip_n(count);
    }

    fn byte_offset(&self) -> Option<usize> {
        self.0.byte_offset()
    }

    fn slice_bytes(&self, start: usize, end: usize) -> Option<&str> {
        self.0.slice_bytes(start, end)
    }
}

impl<'a> BorrowedInput<'a> for Text<'a> {
    fn slice_borrowed(&self, start: usize, end: usize) -> Option<&'a str> {
        self.0.slice_borrowed(start, end)
    }
}
