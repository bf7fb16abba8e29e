//! Parses a pattern into items that each test a byte in constant time.

/// Matching recurses once for each item, so this also bounds the stack.
const MAX_PATTERN_BYTES: usize = 512;
const MAX_CAPTURES: usize = 32;

pub(super) type ByteSet = [bool; 256];

pub(super) enum Item {
    Byte(Box<ByteSet>, Repeat),
    /// Each of these four has the index of a capture.
    Open(usize),
    Close(usize),
    Position(usize),
    SameAs(usize),
    /// `%bxy`
    Balanced(u8, u8),
    /// `%f[set]`
    Frontier(Box<ByteSet>),
    End,
}

#[derive(Clone, Copy)]
pub(super) enum Repeat {
    Once,
    /// `?`, `*` and `+`
    Longest {
        least: usize,
        most: usize,
    },
    /// `-`
    Shortest,
}

pub(super) struct Pattern {
    pub is_anchored: bool,
    pub items: Vec<Item>,
    pub captures: usize,
}

impl Pattern {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        if text.len() > MAX_PATTERN_BYTES {
            return Err(format!("a pattern may have at most {MAX_PATTERN_BYTES} bytes"));
        }
        let mut rest = text.strip_prefix(b"^").unwrap_or(text);
        let mut pattern = Self { is_anchored: rest.len() < text.len(), items: Vec::new(), captures: 0 };
        let mut open = Vec::new();
        while !rest.is_empty() {
            let item;
            (item, rest) = pattern.next_item(rest, &mut open).map_err(|why| format!("malformed pattern: {why}"))?;
            pattern.items.push(item);
        }
        if !open.is_empty() {
            return Err("malformed pattern: a capture is not closed".into());
        }
        if pattern.captures > MAX_CAPTURES {
            return Err(format!("a pattern may have at most {MAX_CAPTURES} captures"));
        }
        Ok(pattern)
    }

    fn next_item<'a>(&mut self, text: &'a [u8], open: &mut Vec<usize>) -> Result<(Item, &'a [u8]), &'static str> {
        Ok(match text {
            [b'(', b')', rest @ ..] => {
                self.captures += 1;
                (Item::Position(self.captures - 1), rest)
            }
            [b'(', rest @ ..] => {
                open.push(self.captures);
                self.captures += 1;
                (Item::Open(self.captures - 1), rest)
            }
            [b')', rest @ ..] => (Item::Close(open.pop().ok_or("a capture is not opened")?), rest),
            [b'$'] => (Item::End, &[]),
            [b'%', b'b', first, last, rest @ ..] => (Item::Balanced(*first, *last), rest),
            [b'%', b'f', b'[', rest @ ..] => {
                let (set, rest) = bracketed(rest)?;
                (Item::Frontier(set), rest)
            }
            [b'%', b'b' | b'f', ..] => return Err("%b needs two characters, and %f a set"),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                let index = usize::from(digit - b'0').checked_sub(1);
                let index = index.filter(|index| *index < self.captures && !open.contains(index));
                (Item::SameAs(index.ok_or("there is no such capture")?), rest)
            }
            _ => {
                let (set, rest) = one_byte(text)?;
                let (repeat, rest) = repeat(rest);
                (Item::Byte(set, repeat), rest)
            }
        })
    }
}

fn one_byte(text: &[u8]) -> Result<(Box<ByteSet>, &[u8]), &'static str> {
    let mut set = Box::new([false; 256]);
    let rest = match text {
        [] | [b'%'] => return Err("it ends with %"),
        [b'[', rest @ ..] => return bracketed(rest),
        [b'.', rest @ ..] => {
            set.fill(true);
            rest
        }
        [b'%', class, rest @ ..] => {
            add_class(&mut set, *class);
            rest
        }
        [byte, rest @ ..] => {
            set[usize::from(*byte)] = true;
            rest
        }
    };
    Ok((set, rest))
}

fn repeat(text: &[u8]) -> (Repeat, &[u8]) {
    match text {
        [b'?', rest @ ..] => (Repeat::Longest { least: 0, most: 1 }, rest),
        [b'*', rest @ ..] => (Repeat::Longest { least: 0, most: usize::MAX }, rest),
        [b'+', rest @ ..] => (Repeat::Longest { least: 1, most: usize::MAX }, rest),
        [b'-', rest @ ..] => (Repeat::Shortest, rest),
        _ => (Repeat::Once, text),
    }
}

/// Reads what follows an opening bracket. A closing bracket that comes first stands for itself.
fn bracketed(text: &[u8]) -> Result<(Box<ByteSet>, &[u8]), &'static str> {
    let members = text.strip_prefix(b"^").unwrap_or(text);
    let mut set = Box::new([false; 256]);
    let mut rest = members;
    loop {
        rest = match rest {
            [] => return Err("a set is not closed"),
            [b']', after @ ..] if rest.len() < members.len() => {
                if members.len() < text.len() {
                    *set = set.map(|is_member| !is_member);
                }
                return Ok((set, after));
            }
            [b'%', class, after @ ..] => {
                add_class(&mut set, *class);
                after
            }
            [low, b'-', high, after @ ..] if *high != b']' => {
                for byte in *low..=*high {
                    set[usize::from(byte)] = true;
                }
                after
            }
            [byte, after @ ..] => {
                set[usize::from(*byte)] = true;
                after
            }
        };
    }
}

/// Adds what `%` and this byte stand for. An upper-case letter is the opposite of its lower-case one.
fn add_class(set: &mut ByteSet, class: u8) {
    let is_member: fn(&u8) -> bool = match class.to_ascii_lowercase() {
        b'a' => u8::is_ascii_alphabetic,
        b'c' => u8::is_ascii_control,
        b'd' => u8::is_ascii_digit,
        b'l' => u8::is_ascii_lowercase,
        b'p' => u8::is_ascii_punctuation,
        b's' => |byte| matches!(byte, b'\t'..=b'\r' | b' '),
        b'u' => u8::is_ascii_uppercase,
        b'w' => u8::is_ascii_alphanumeric,
        b'x' => u8::is_ascii_hexdigit,
        b'z' => |byte| *byte == 0,
        _ => {
            set[usize::from(class)] = true;
            return;
        }
    };
    for byte in 0..=u8::MAX {
        set[usize::from(byte)] |= is_member(&byte) != class.is_ascii_uppercase();
    }
}
