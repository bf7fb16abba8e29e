//! Lua's patterns, with every step counted. Lua's own matcher can backtrack for years, and overflow the stack.

mod syntax;

use std::ops::Range;

use memchr::memmem;
use mlua::{Error, Result};

use self::syntax::{Item, Pattern, Repeat};

const STEPS_PER_INSTRUCTION: usize = 8;
/// The meter reads the clock, so it is told only after this many steps.
const STEPS_PER_REPORT: usize = 1_024;

#[derive(Clone)]
pub(super) enum Capture {
    Text(Range<usize>),
    Position(usize),
}

pub(super) struct Found {
    pub range: Range<usize>,
    pub captures: Vec<Capture>,
}

/// Returns the first match at or after `start`. `spend` is told of the work in instructions, and ends it by failing.
pub(super) fn find(
    text: &[u8],
    pattern: &[u8],
    start: usize,
    is_plain: bool,
    spend: &dyn Fn(u64) -> Result<()>,
) -> Result<Option<Found>> {
    if is_plain || !pattern.iter().any(|byte| b"^$*+?.([%-".contains(byte)) {
        let offset = memmem::find(&text[start..], pattern);
        spend(((pattern.len() + offset.unwrap_or(text.len() - start)) / 64) as u64)?;
        let range = offset.map(|offset| start + offset..start + offset + pattern.len());
        return Ok(range.map(|range| Found { range, captures: Vec::new() }));
    }
    let parsed = Pattern::parse(pattern).map_err(Error::runtime)?;
    let mut matcher = Matcher { text, captures: vec![Capture::Position(0); parsed.captures], steps: 0, spend };
    let last_start = if parsed.is_anchored { start } else { text.len() };
    let mut range = None;
    for start in start..=last_start {
        if let Some(end) = matcher.match_at(&parsed.items, start)? {
            range = Some(start..end);
            break;
        }
    }
    spend((pattern.len() + matcher.steps / STEPS_PER_INSTRUCTION) as u64)?;
    Ok(range.map(|range| Found { range, captures: matcher.captures }))
}

struct Matcher<'a> {
    text: &'a [u8],
    /// A pattern has no alternatives, so a match sets every capture, and nothing has to be undone after a failure.
    captures: Vec<Capture>,
    steps: usize,
    spend: &'a dyn Fn(u64) -> Result<()>,
}

impl Matcher<'_> {
    /// Returns where the items end, if they match from `at` on.
    fn match_at(&mut self, items: &[Item], at: usize) -> Result<Option<usize>> {
        self.count(1)?;
        let Some((item, rest)) = items.split_first() else { return Ok(Some(at)) };
        let ahead = &self.text[at..];
        let length = match item {
            Item::Byte(set, repeat) => {
                let is_member = |byte: &u8| set[usize::from(*byte)];
                match *repeat {
                    Repeat::Once => ahead.first().is_some_and(is_member).then_some(1),
                    Repeat::Longest { least, most } => {
                        let run = ahead.iter().take(most).take_while(|byte| is_member(byte)).count();
                        self.count(run)?;
                        return self.first_match(rest, (at + least..=at + run).rev());
                    }
                    Repeat::Shortest => {
                        let further = ahead.iter().take_while(|byte| is_member(byte)).zip(at + 1..).map(|(_, end)| end);
                        return self.first_match(rest, [at].into_iter().chain(further));
                    }
                }
            }
            Item::Open(index) => self.capture(*index, Capture::Text(at..at)),
            Item::Close(index) => {
                let (Capture::Text(Range { start, .. }) | Capture::Position(start)) = self.captures[*index];
                self.capture(*index, Capture::Text(start..at))
            }
            Item::Position(index) => self.capture(*index, Capture::Position(at)),
            Item::SameAs(index) => match self.captures[*index].clone() {
                Capture::Text(range) => {
                    self.count(range.len())?;
                    ahead.starts_with(&self.text[range.clone()]).then_some(range.len())
                }
                Capture::Position(_) => None,
            },
            Item::Balanced(first, _) if ahead.first() != Some(first) => None,
            Item::Balanced(first, last) => {
                let length = balanced_length(ahead, *first, *last);
                self.count(length.unwrap_or(ahead.len()))?;
                length
            }
            Item::Frontier(set) => {
                let is_member = |byte: Option<&u8>| set[usize::from(*byte.unwrap_or(&0))];
                (!is_member(self.text[..at].last()) && is_member(ahead.first())).then_some(0)
            }
            Item::End => ahead.is_empty().then_some(0),
        };
        match length {
            Some(length) => self.match_at(rest, at + length),
            None => Ok(None),
        }
    }

    fn first_match(&mut self, items: &[Item], starts: impl Iterator<Item = usize>) -> Result<Option<usize>> {
        for start in starts {
            if let Some(end) = self.match_at(items, start)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    /// Returns the length that a capture's bracket matches, which is zero.
    fn capture(&mut self, index: usize, capture: Capture) -> Option<usize> {
        self.captures[index] = capture;
        Some(0)
    }

    fn count(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps >= STEPS_PER_REPORT {
            (self.spend)((std::mem::take(&mut self.steps) / STEPS_PER_INSTRUCTION) as u64)?;
        }
        Ok(())
    }
}

/// `text` starts with `first`.
fn balanced_length(text: &[u8], first: u8, last: u8) -> Option<usize> {
    let mut depth = 1;
    for (offset, byte) in text.iter().enumerate().skip(1) {
        if *byte == last {
            depth -= 1;
            if depth == 0 {
                return Some(offset + 1);
            }
        } else if *byte == first {
            depth += 1;
        }
    }
    None
}
