//! Cuts an expression into tokens, and reads its literals.

use super::ast::{Literal, Problem};

const LONG_SYMBOLS: [&str; 6] = ["==", "!=", "<=", ">=", "&&", "||"];
const SHORT_SYMBOLS: &[u8] = b"<>[]{}().,-!?:+*/%";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// An operator, a bracket, or one of the words `in`, `true`, `false` and `null`.
    Symbol,
    Name,
    Int,
    Uint,
    Double,
    /// A string or bytes, with its prefix and quotes.
    Quoted,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub class: Class,
    /// Its offset in bytes.
    pub at: u32,
    pub text: &'a str,
}

/// The last token is [`Class::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<Token<'_>>, Problem> {
    let (mut all, mut rest) = (Vec::new(), source);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\x0c']);
        if rest.starts_with("//") {
            rest = rest.split_once('\n').unwrap_or_default().1;
            continue;
        }
        let at = source.len() - rest.len();
        let (class, length) = first_token(rest).map_err(|why| (at, format!("Syntax error: {why}")))?;
        all.push(Token { class, at: at as u32, text: &rest[..length] });
        rest = &rest[length..];
        if class == Class::End {
            return Ok(all);
        }
    }
}

fn first_token(text: &str) -> Result<(Class, usize), String> {
    let bytes = text.as_bytes();
    let word = &text[..run(bytes, |byte| byte.is_ascii_alphanumeric() || *byte == b'_')];
    let is_prefix = ["", "r", "b", "br", "rb"].iter().any(|prefix| word.eq_ignore_ascii_case(prefix));
    Ok(match bytes {
        [] => (Class::End, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(bytes),
        _ if is_prefix && text[word.len()..].starts_with(['"', '\'']) => {
            let length = quoted_length(&bytes[word.len()..], word.contains(['r', 'R']));
            (Class::Quoted, word.len() + length.ok_or("the string has no end")?)
        }
        _ if matches!(word, "in" | "true" | "false" | "null") => (Class::Symbol, word.len()),
        _ if !word.is_empty() => (Class::Name, word.len()),
        _ if LONG_SYMBOLS.iter().any(|symbol| text.starts_with(symbol)) => (Class::Symbol, 2),
        [first, ..] if SHORT_SYMBOLS.contains(first) => (Class::Symbol, 1),
        _ => return Err(format!("unexpected character '{}'", &text[..text.ceil_char_boundary(1)])),
    })
}

/// Returns how many bytes at the start are of one sort.
fn run(bytes: &[u8], is_of_sort: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| is_of_sort(byte)).count()
}

fn number(bytes: &[u8]) -> (Class, usize) {
    let integer = |end: usize| match bytes.get(end) {
        Some(b'u' | b'U') => (Class::Uint, end + 1),
        _ => (Class::Int, end),
    };
    if matches!(bytes, [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit()) {
        return integer(2 + run(&bytes[2..], u8::is_ascii_hexdigit));
    }
    let after_digits = |start: usize| start + run(&bytes[start..], u8::is_ascii_digit);
    let whole = after_digits(0);
    let fraction = if matches!(bytes[whole..], [b'.', b'0'..=b'9', ..]) { after_digits(whole + 1) } else { whole };
    let end = match bytes[fraction..] {
        [b'e' | b'E', b'0'..=b'9', ..] => after_digits(fraction + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => after_digits(fraction + 2),
        _ => fraction,
    };
    if end == whole { integer(end) } else { (Class::Double, end) }
}

/// Returns the one or three quotes with which a string starts.
fn opening(quoted: &[u8]) -> &[u8] {
    &quoted[..if quoted.starts_with(&[quoted[0]; 3]) { 3 } else { 1 }]
}

fn quoted_length(bytes: &[u8], is_raw: bool) -> Option<usize> {
    let quotes = opening(bytes);
    let mut at = quotes.len();
    while !bytes.get(at..)?.starts_with(quotes) {
        at += match bytes.get(at)? {
            b'\n' | b'\r' if quotes.len() == 1 => return None,
            b'\\' if !is_raw => 2,
            _ => 1,
        };
    }
    Some(at + quotes.len())
}

impl Token<'_> {
    /// Reads a number, a string or bytes. `sign` is the minus before a number, or empty.
    pub fn literal(&self, sign: &str) -> Result<Literal, Problem> {
        let unsuffixed = self.text.trim_end_matches(['u', 'U']);
        let (digits, radix) = unsuffixed.strip_prefix("0x").map_or((unsuffixed, 10), |digits| (digits, 16));
        let signed = || format!("{sign}{digits}");
        let (name, literal) = match self.class {
            Class::Int => ("int", i64::from_str_radix(&signed(), radix).ok().map(Literal::Int)),
            Class::Uint => ("uint", u64::from_str_radix(digits, radix).ok().map(Literal::Uint)),
            Class::Double => {
                ("double", signed().parse().ok().filter(|value: &f64| value.is_finite()).map(Literal::Double))
            }
            _ => ("string", unquote(self.text)),
        };
        literal.ok_or_else(|| (self.at as usize, format!("invalid {name} literal")))
    }
}

fn unquote(text: &str) -> Option<Literal> {
    let (prefix, quoted) = text.split_at(text.find(['"', '\''])?);
    let quotes = opening(quoted.as_bytes()).len();
    let (mut rest, is_bytes) = (&quoted[quotes..quoted.len() - quotes], prefix.contains(['b', 'B']));
    let mut content = Vec::with_capacity(rest.len());
    if !prefix.contains(['r', 'R']) {
        while let Some((plain, escaped)) = rest.split_once('\\') {
            content.extend_from_slice(plain.as_bytes());
            let (code, length) = escape(escaped)?;
            if is_bytes && !escaped.starts_with(['u', 'U']) {
                content.push(u8::try_from(code).ok()?);
            } else {
                content.extend_from_slice(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
            }
            rest = &escaped[length..];
        }
    }
    content.extend_from_slice(rest.as_bytes());
    Some(if is_bytes {
        Literal::Bytes(content.into())
    } else {
        Literal::String(String::from_utf8(content).ok()?.into())
    })
}

/// Returns the code that the text after a backslash stands for, and how much of that text does.
fn escape(text: &str) -> Option<(u32, usize)> {
    let number = |start: usize, end: usize, radix: u32| {
        let code = text.get(start..end)?.chars().try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?));
        Some((code?, end))
    };
    match text.chars().next()? {
        '0'..='3' => number(0, 3, 8),
        'x' | 'X' => number(1, 3, 16),
        'u' => number(1, 5, 16),
        'U' => number(1, 9, 16),
        same @ ('"' | '\'' | '\\' | '?' | '`') => Some((same.into(), 1)),
        letter => Some((7 + "abtnvfr".find(letter)? as u32, 1)),
    }
}
