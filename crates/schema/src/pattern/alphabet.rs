//! Makes a pattern's Unicode classes small.
//!
//! The engine works on bytes, where `\p{L}` takes tens of kilobytes for each repetition. But a pattern tells only a few
//! sorts of character apart. So each sort beyond ASCII gets one stand-in, in the pattern and in the text that is searched.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

const FIRST: u32 = 0x80;

/// The code points beyond ASCII of a class or a literal, each range as its start and the one after its end.
type Ranges = Vec<(u32, u32)>;

#[derive(Debug)]
pub(super) struct Alphabet {
    /// The starts of the runs that no class or literal cuts, in order. The first is [`FIRST`].
    starts: Box<[u32]>,
    /// There is one for each run.
    stand_ins: Box<[char]>,
}

/// A pattern in its own alphabet.
pub(super) struct Compressed {
    pub alphabet: Alphabet,
    pub hir: Hir,
    /// The runs that were visited.
    pub steps: usize,
}

/// Returns `None` if that would take more steps than are allowed.
pub(super) fn compress(hir: &Hir, max_steps: usize) -> Option<Compressed> {
    let mut sets = BTreeSet::new();
    collect(hir, &mut sets);
    let mut starts = Vec::from_iter(sets.iter().flatten().flat_map(|(start, end)| [*start, *end]).chain([FIRST]));
    starts.sort_unstable();
    starts.dedup();
    let steps = sets.iter().flat_map(|set| runs_of(set, &starts)).take(max_steps + 1).count();
    if steps > max_steps {
        return None;
    }
    let alphabet = Alphabet { stand_ins: stand_ins(&sets, &starts)?, starts: starts.into() };
    let hir = Rewriter { alphabet: &alphabet, classes: BTreeMap::new() }.rewrite(hir);
    Some(Compressed { alphabet, hir, steps })
}

fn beyond_ascii(class: &ClassUnicode) -> Ranges {
    let ranges = class.iter().map(|range| (u32::from(range.start()).max(FIRST), u32::from(range.end()) + 1));
    ranges.filter(|(start, end)| start < end).collect()
}

fn collect(hir: &Hir, sets: &mut BTreeSet<Ranges>) {
    match hir.kind() {
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            sets.extend(text.chars().map(u32::from).filter(|code| *code >= FIRST).map(|code| vec![(code, code + 1)]));
        }
        HirKind::Class(Class::Unicode(class)) => _ = sets.insert(beyond_ascii(class)),
        other => other.subs().iter().for_each(|sub| collect(sub, sets)),
    }
}

/// Returns the positions of the runs that a set is made of.
fn runs_of(set: &Ranges, starts: &[u32]) -> impl Iterator<Item = usize> {
    let position = move |code: u32| starts.partition_point(|start| *start < code);
    set.iter().flat_map(move |(start, end)| position(*start)..position(*end))
}

/// Runs are of one sort if each set has all of them or none. So each set in turn splits the sorts that it touches.
fn stand_ins(sets: &BTreeSet<Ranges>, starts: &[u32]) -> Option<Box<[char]>> {
    let mut sorts = vec![(0, 0); starts.len()];
    for (turn, set) in (1..).zip(sets) {
        let mut split = BTreeMap::new();
        for run in runs_of(set, starts) {
            sorts[run] = *split.entry(sorts[run]).or_insert((turn, run));
        }
    }
    let mut numbers = BTreeMap::new();
    let number = |sort: &(usize, usize)| {
        let next = FIRST + numbers.len() as u32;
        char::from_u32(*numbers.entry(*sort).or_insert(next))
    };
    sorts.iter().map(number).collect()
}

impl Alphabet {
    /// The result has one character for each of the text.
    pub fn spell<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.is_ascii() {
            return text.into();
        }
        let stand_in = |next: char| match self.starts.partition_point(|start| *start <= u32::from(next)) {
            0 => next,
            after => self.stand_ins[after - 1],
        };
        text.chars().map(stand_in).collect()
    }

    pub fn memory(&self) -> usize {
        size_of_val(&*self.starts) + size_of_val(&*self.stand_ins)
    }
}

struct Rewriter<'a> {
    alphabet: &'a Alphabet,
    /// The stand-ins of each set that has been met.
    classes: BTreeMap<Ranges, ClassUnicode>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, hir: &Hir) -> Hir {
        match hir.kind() {
            HirKind::Literal(literal) => {
                Hir::literal(self.alphabet.spell(&String::from_utf8_lossy(&literal.0)).as_bytes())
            }
            HirKind::Class(Class::Unicode(class)) => Hir::class(Class::Unicode(self.class(class))),
            HirKind::Repetition(repetition) => {
                Hir::repetition(Repetition { sub: self.rewrite(&repetition.sub).into(), ..*repetition })
            }
            HirKind::Capture(capture) => self.rewrite(&capture.sub),
            HirKind::Concat(subs) => Hir::concat(subs.iter().map(|sub| self.rewrite(sub)).collect()),
            HirKind::Alternation(subs) => Hir::alternation(subs.iter().map(|sub| self.rewrite(sub)).collect()),
            // A class of bytes has only ASCII.
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => hir.clone(),
        }
    }

    fn class(&mut self, class: &ClassUnicode) -> ClassUnicode {
        let Alphabet { starts, stand_ins } = self.alphabet;
        let stand_ins = self.classes.entry(beyond_ascii(class)).or_insert_with_key(|set| {
            let distinct = BTreeSet::from_iter(runs_of(set, starts).map(|run| stand_ins[run]));
            ClassUnicode::new(distinct.into_iter().map(|one| ClassUnicodeRange::new(one, one)))
        });
        let ascii = class.iter().take_while(|range| range.start().is_ascii());
        let ascii = ascii.map(|range| ClassUnicodeRange::new(range.start(), range.end().min('\x7f')));
        ClassUnicode::new(ascii.chain(stand_ins.iter().copied()))
    }
}
