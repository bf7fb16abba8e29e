//! Rewrites RE2 syntax for Rust's regex engine.
//!
//! The two differ at the edges: in RE2 `\d`, `\w`, `\s` and `\b` are ASCII, a stray `{` is a literal, classes do
//! not nest or intersect, and `\Q...\E` and octal escapes exist.

use std::fmt::Write;

const MAX_REPEAT: usize = 1000;

#[derive(Default)]
pub(super) struct Translated {
    pub text: String,
    pub width: usize,
    /// Classes that may be wide and are matched without regard to case.
    pub folded_classes: usize,
    pub unicode_classes: usize,
    /// The first repetition that, with those inside it, makes more than [`MAX_REPEAT`] copies.
    excessive_repeat: Option<String>,
}

enum Atom {
    Char(char),
    Class(String),
}

struct Translator<'a> {
    source: &'a str,
    rest: &'a str,
    out: Translated,
    folds: bool,
    keeps_captures: bool,
}

pub(super) fn translate(source: &str) -> Result<Translated, String> {
    Translator { source, rest: source, out: Translated::default(), folds: false, keeps_captures: false }.run()
}

/// Rewrites a pattern of Go's for the `regex` crate, with its numbered and named groups.
pub fn translate_pattern(source: &str) -> Result<String, String> {
    let translator =
        Translator { source, rest: source, out: Translated::default(), folds: false, keeps_captures: true };
    translator.run().map(|translated| translated.text)
}

/// Go refuses such a pattern, which keeps a program in step with its text. Other mistakes are left to [`translate`].
pub(super) fn check_nested_repeats(source: &str) -> Result<(), String> {
    translate(source).ok().and_then(|translated| translated.excessive_repeat).map_or(Ok(()), Err)
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    /// Names the text from `start` to here.
    fn problem(&self, what: &str, start: &str) -> String {
        format!("{what}: `{}`", &start[..start.len() - self.rest.len()])
    }

    fn run(mut self) -> Result<Translated, String> {
        let mut groups = Vec::new();
        // The width of what a repetition would apply to, and where the one just read began.
        let (mut last, mut repeated): (Option<usize>, Option<&str>) = (None, None);
        // The most copies that repetitions make of anything in that, and in the group so far.
        let (mut copies, mut most_copies) = (1_usize, 1);
        loop {
            let start = self.rest;
            if let Some(times) = self.repetition()? {
                if let Some(first) = repeated.replace(start) {
                    return Err(self.problem("invalid nested repetition operator", first));
                }
                let width = last.ok_or_else(|| self.problem("missing argument to repetition operator", start))?;
                self.out.width = self.out.width.saturating_add(width.saturating_mul(times.max(1) - 1));
                self.out.text += &start[..start.len() - self.rest.len()];
                copies = copies.saturating_mul(times);
                if copies > MAX_REPEAT && self.out.excessive_repeat.is_none() {
                    self.out.excessive_repeat = Some(self.problem("invalid repeat count", start));
                }
                continue;
            }
            (last, repeated) = (Some(1), None);
            most_copies = most_copies.max(std::mem::replace(&mut copies, 1));
            let Some(next) = self.next() else { break };
            self.out.width = self.out.width.saturating_add(1);
            match next {
                '(' => {
                    if self.group(start)? {
                        groups.push((self.out.width, std::mem::replace(&mut most_copies, 1)));
                    }
                    last = None;
                }
                ')' => {
                    let (opened, outside) = groups.pop().ok_or_else(|| format!("unexpected ): `{}`", self.source))?;
                    last = Some(self.out.width - opened);
                    copies = std::mem::replace(&mut most_copies, outside);
                    self.out.text.push(')');
                }
                '|' => {
                    last = None;
                    self.out.text.push('|');
                }
                '^' | '$' | '.' => self.out.text.push(next),
                '[' => self.class(start)?,
                '\\' if self.eat("A") => self.out.text += r"\A",
                '\\' if self.eat("z") => self.out.text += r"\z",
                '\\' if self.eat("b") => self.out.text += r"(?-u:\b)",
                '\\' if self.eat("B") => self.out.text += r"(?-u:\B)",
                '\\' if self.eat("Q") => {
                    let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                    quoted.chars().for_each(|literal| self.push(Atom::Char(literal)));
                }
                '\\' => {
                    let atom = self.escape(start)?;
                    self.push(atom);
                }
                literal => self.push(Atom::Char(literal)),
            }
        }
        if groups.is_empty() { Ok(self.out) } else { Err(format!("missing closing ): `{}`", self.source)) }
    }

    fn push(&mut self, atom: Atom) {
        match atom {
            Atom::Char(plain) if plain.is_ascii_alphanumeric() => self.out.text.push(plain),
            Atom::Char(other) => _ = write!(self.out.text, r"\x{{{:x}}}", u32::from(other)),
            Atom::Class(class) => self.out.text += &class,
        }
    }

    /// How many copies the operator here makes, if there is one.
    fn repetition(&mut self) -> Result<Option<usize>, String> {
        let start = self.rest;
        let mut times = 1;
        if !(self.eat("*") || self.eat("+") || self.eat("?")) {
            let Some((bounds, rest)) = start.strip_prefix('{').and_then(|rest| rest.split_once('}')) else {
                return Ok(None);
            };
            let number = |text: &str| {
                let plain = text.bytes().all(|byte| byte.is_ascii_digit()) && (text == "0" || !text.starts_with('0'));
                (plain && !text.is_empty()).then(|| text.parse().unwrap_or(usize::MAX))
            };
            let (min, max) = bounds.split_once(',').unwrap_or((bounds, ""));
            let (Some(min), Some(max)) = (number(min), number(if max.is_empty() { min } else { max })) else {
                return Ok(None);
            };
            self.rest = rest;
            if min > max || max > MAX_REPEAT {
                return Err(self.problem("invalid repeat count", start));
            }
            // `{0,}` is a star.
            times = if bounds == "0," { 1 } else { max };
        }
        self.eat("?");
        Ok(Some(times))
    }

    /// Whether the `(` opened a group, rather than only set flags.
    fn group(&mut self, start: &str) -> Result<bool, String> {
        if self.eat("?P<") || self.eat("?<") {
            let name = self.until(">").unwrap_or_else(|| &std::mem::take(&mut self.rest)[..0]);
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return Err(self.problem("invalid named capture", start));
            }
        } else if self.eat("?") {
            let mut flags = String::new();
            loop {
                match self.next() {
                    Some(flag @ ('i' | 'm' | 's' | 'U' | '-')) => flags.push(flag),
                    Some(')') if flags.is_empty() => return Ok(false),
                    Some(end @ (':' | ')')) => {
                        self.folds |= flags.contains('i');
                        _ = write!(self.out.text, "(?{flags}{end}");
                        return Ok(end == ':');
                    }
                    _ => return Err(self.problem("invalid or unsupported Perl syntax", start)),
                }
            }
        }
        self.out.text += if self.keeps_captures { &start[..start.len() - self.rest.len()] } else { "(?:" };
        Ok(true)
    }

    fn class(&mut self, start: &str) -> Result<(), String> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.text += opening;
        let mut first = true;
        while std::mem::take(&mut first) || !self.eat("]") {
            let item = self.rest;
            if item.starts_with("[:") && item[2..].contains(":]") {
                self.rest = &item[2..];
                let name = self.until(":]").unwrap_or_default();
                let known = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                if !known.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                    return Err(self.problem("invalid character class range", item));
                }
                _ = write!(self.out.text, "[:{name}:]");
                continue;
            }
            match self.class_atom(start)? {
                Atom::Char(low) if self.rest.starts_with('-') && !self.rest.starts_with("-]") => {
                    self.next();
                    let high = match self.class_atom(start)? {
                        Atom::Char(high) if low <= high => high,
                        _ => return Err(self.problem("invalid character class range", item)),
                    };
                    self.out.folded_classes += usize::from(self.folds && high > '\u{7ff}');
                    self.push(Atom::Char(low));
                    self.out.text.push('-');
                    self.push(Atom::Char(high));
                }
                atom => {
                    self.out.folded_classes +=
                        usize::from(self.folds && matches!(&atom, Atom::Class(c) if c.contains('^')));
                    self.push(atom);
                }
            }
        }
        self.out.text.push(']');
        Ok(())
    }

    fn class_atom(&mut self, class: &str) -> Result<Atom, String> {
        let start = self.rest;
        match self.next() {
            None => Err(self.problem("missing closing ]", class)),
            Some('\\') => self.escape(start),
            Some(literal) => Ok(Atom::Char(literal)),
        }
    }

    fn escape(&mut self, start: &str) -> Result<Atom, String> {
        let letter = self.next().ok_or("trailing backslash at end of expression: ``")?;
        let class = |set: &str| Ok(Atom::Class(format!("[{}{set}]", if letter.is_uppercase() { "^" } else { "" })));
        let is_octal = |digit: char| digit.is_digit(8);
        let code = match letter {
            'd' | 'D' => return class("0-9"),
            'w' | 'W' => return class("0-9A-Za-z_"),
            's' | 'S' => return class(r"\t\n\f\r "),
            'p' | 'P' => {
                let name =
                    if self.eat("{") { self.until("}").map(String::from) } else { self.next().map(String::from) };
                let name = name.ok_or_else(|| self.problem("invalid character class range", start))?;
                let letter = if name.starts_with('^') == (letter == 'p') { 'P' } else { 'p' };
                self.out.folded_classes += usize::from(self.folds);
                self.out.unicode_classes += 1;
                return Ok(Atom::Class(format!(r"\{letter}{{{}}}", name.trim_start_matches('^'))));
            }
            '0'..='7' if letter == '0' || self.rest.starts_with(is_octal) => {
                let more = self.rest.chars().take(2).take_while(|digit| is_octal(*digit)).count();
                self.rest = &self.rest[more..];
                u32::from_str_radix(&start[1..2 + more], 8).ok()
            }
            'x' if self.eat("{") => self.until("}").and_then(|digits| u32::from_str_radix(digits, 16).ok()),
            'x' => {
                let mut digit = || self.next()?.to_digit(16);
                digit().and_then(|high| Some(high * 16 + digit()?))
            }
            'a' => Some(7),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            _ => (letter.is_ascii() && !letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        code.and_then(char::from_u32).map(Atom::Char).ok_or_else(|| self.problem("invalid escape sequence", start))
    }
}
