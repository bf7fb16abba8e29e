//! Functions that change the case of words. Their results go into names, so they have Sprig's edges too.

use super::functions::{Definition, of};

pub(super) const FUNCTIONS: &[Definition] = &[
    ("upper", 1, |a| of(a[0].text().chars().map(upper).collect::<String>())),
    ("lower", 1, |a| of(a[0].text().chars().map(lower).collect::<String>())),
    ("swapcase", 1, |a| of(a[0].text().chars().map(swap).collect::<String>())),
    ("title", 1, |a| of(with_initials(&a[0].text(), ends_title_word, upper))),
    ("untitle", 1, |a| of(with_initials(&a[0].text(), char::is_whitespace, lower))),
    ("initials", 1, |a| of(a[0].text().split_whitespace().filter_map(|word| word.chars().next()).collect::<String>())),
    ("snakecase", 1, |a| of(separated(&a[0].text(), '_'))),
    ("kebabcase", 1, |a| of(separated(&a[0].text(), '-'))),
    ("camelcase", 1, |a| of(pascal_case(&a[0].text()))),
];

/// Go keeps a letter whose capital has several, such as `ß`.
fn upper(letter: char) -> char {
    let mut capital = letter.to_uppercase();
    if capital.len() == 1 { capital.next().unwrap_or(letter) } else { letter }
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn swap(letter: char) -> char {
    if letter.is_uppercase() { lower(letter) } else { upper(letter) }
}

fn ends_title_word(next: char) -> bool {
    next.is_whitespace() || (next.is_ascii() && !next.is_ascii_alphanumeric() && next != '_')
}

fn with_initials(text: &str, ends_word: fn(char) -> bool, case: fn(char) -> char) -> String {
    let words = text.split_inclusive(ends_word);
    words.flat_map(|word| word.chars().take(1).map(case).chain(word.chars().skip(1))).collect()
}

fn is_gap(next: char) -> bool {
    next.is_whitespace() || next == '_' || next == '-'
}

/// One gap between two words goes. The capitals with which a word starts become one: `HTTP_server` is `HttpServer`.
fn pascal_case(text: &str) -> String {
    let mut result = String::new();
    let mut has_word = false;
    let mut previous_is_gap = true;
    let mut in_capitals = false;
    for next in text.chars() {
        if is_gap(next) {
            result.push(next);
        } else if previous_is_gap {
            if has_word {
                result.pop();
            }
            has_word = true;
            in_capitals = next.is_uppercase();
            result.push(upper(next));
        } else {
            in_capitals &= next.is_uppercase();
            result.push(if in_capitals { lower(next) } else { next });
        }
        previous_is_gap = is_gap(next);
    }
    result
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Capital,
    Small,
    Digit,
    Gap,
    Punctuation,
    Other,
}

fn classes(text: &str) -> Vec<Class> {
    let mut classes = Vec::new();
    for next in text.chars() {
        let is_punctuation = next.is_ascii_punctuation() && !"$+<=>^`|~".contains(next);
        classes.push(match next {
            _ if is_punctuation && classes.last() == Some(&Class::Punctuation) => Class::Punctuation,
            _ if is_gap(next) => Class::Gap,
            _ if is_punctuation => Class::Punctuation,
            _ if next.is_uppercase() => Class::Capital,
            _ if next.is_lowercase() => Class::Small,
            _ if next.is_numeric() => Class::Digit,
            _ => Class::Other,
        });
    }
    classes
}

/// In small letters, with `gap` between words. `HTTPServer` has two words. A number belongs to the word before it, as
/// in `bld4_floor`, unless small letters follow, as in `http_2xx`.
fn separated(text: &str, gap: char) -> String {
    use Class::{Capital, Digit, Gap, Punctuation, Small};
    let classes = classes(text);
    let mut result = String::new();
    let mut word_has_number = false;
    for (at, next) in text.chars().enumerate() {
        let previous = at.checked_sub(1).map_or(Gap, |before| classes[before]);
        let starts_word = match (previous, classes[at]) {
            (Gap | Punctuation, _) | (_, Gap | Punctuation) | (Capital | Digit, Small) => false,
            (Capital, Capital) => classes.get(at + 1) == Some(&Small),
            (before, class) if before == class => false,
            (_, Digit) => !word_has_number && classes[at..].iter().find(|class| **class != Digit) == Some(&Small),
            _ => true,
        };
        word_has_number = classes[at] == Digit || (word_has_number && classes[at] == Small);
        result.extend(starts_word.then_some(gap));
        result.push(if classes[at] == Gap { gap } else { lower(next) });
    }
    result
}
