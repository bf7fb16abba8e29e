//! Regular expressions, in the RE2 dialect that Kubernetes accepts.

mod alphabet;
pub(crate) mod dialect;
mod scratch;

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::iter::Searcher;
use regex_automata::util::syntax;
use warren_budget::MemoryBudget;

use self::alphabet::{Alphabet, Compressed};
use crate::limits;
use crate::shared::Shared;

/// The states that one search builds in each direction take this much at most.
const SEARCH_CACHE_BYTES: usize = 256 << 10;
/// What the engine takes for a pattern and does not report.
const ENGINE_BYTES: usize = 6 << 10;
/// Folding the case of a wide class takes as long as compiling this much, though the result may be small.
const FOLDED_CLASS_BYTES: usize = 128 << 10;
/// A class such as `\p{L}` takes this much until the alphabet is known.
const UNICODE_CLASS_BYTES: usize = 8 << 10;
/// One step in finding the alphabet takes as long as compiling this much.
const STEP_BYTES: usize = 4;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: Box<str>,
    id: usize,
    alphabet: Alphabet,
    /// It matches text that is spelled in the alphabet.
    regex: Regex,
    /// Characters to match once repetitions are written out. Search time grows with it at worst.
    width: usize,
    memory: usize,
    /// Its memory, and the work of building it in the same unit.
    pub cost: usize,
}

pub(crate) enum PatternError {
    Syntax(String),
    Limit(String),
}

impl PatternError {
    pub fn into_message(self) -> String {
        let (Self::Syntax(message) | Self::Limit(message)) = self;
        message
    }
}

fn syntax_error(problem: String) -> PatternError {
    PatternError::Syntax(format!("error parsing regexp: {problem}"))
}

impl Pattern {
    pub fn new(source: &str, max_cost: usize) -> Result<Self, PatternError> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        if source.len() > limits::PATTERN_BYTES {
            return Err(PatternError::Limit(format!(
                "exceeds the pattern size limit of {} bytes",
                limits::PATTERN_BYTES
            )));
        }
        let too_large = || PatternError::Limit(format!("exceeds the compiled pattern size limit of {max_cost} bytes"));
        let translated = dialect::translate(source).map_err(syntax_error)?;
        let classes = translated.folded_classes * FOLDED_CLASS_BYTES + translated.unicode_classes * UNICODE_CLASS_BYTES;
        if classes > max_cost {
            return Err(too_large());
        }
        let hir = syntax::parse_with(&translated.text, &syntax::Config::new().nest_limit(100)).map_err(|error| {
            syntax_error(format!("{}: `{source}`", error.to_string().rsplit("error: ").next().unwrap_or_default()))
        })?;
        let Compressed { alphabet, hir, steps } =
            alphabet::compress(&hir, max_cost / STEP_BYTES).ok_or_else(too_large)?;
        let config = Regex::config()
            .nfa_size_limit(Some(max_cost))
            .hybrid_cache_capacity(SEARCH_CACHE_BYTES)
            .which_captures(WhichCaptures::Implicit)
            .pool_capacity(1)
            .onepass(false)
            .dfa(false);
        let regex = Regex::builder().configure(config).build_from_hir(&hir).map_err(|_| too_large())?;
        let memory = ENGINE_BYTES + regex.memory_usage() + alphabet.memory() + 2 * source.len();
        let (id, cost) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), memory + classes + steps * STEP_BYTES);
        Ok(Self { source: source.into(), id, alphabet, regex, width: translated.width, memory, cost })
    }

    /// The fuel for one search.
    pub fn ticks(&self, text: &str) -> usize {
        (text.len() + 1).saturating_mul(1 + (self.source.len() / 4).max(self.width / 16))
    }

    pub fn is_match(&self, text: &str) -> bool {
        let spelled = self.alphabet.spell(text);
        let input = Input::new(&*spelled).earliest(true);
        scratch::with_cache(self.id, &self.regex, |cache| self.regex.search_half_with(cache, &input).is_some())
    }

    /// Visits the place of each match in turn, until `visit` breaks off.
    pub fn each_match<B>(&self, text: &str, mut visit: impl FnMut(Range<usize>) -> ControlFlow<B>) -> Option<B> {
        let spelled = self.alphabet.spell(text);
        // Matches come in order, so one walk along both spellings finds all their places.
        let offsets = spelled.char_indices().zip(text.char_indices());
        let mut offsets = offsets.map(|((in_spelled, _), (in_text, _))| (in_spelled, in_text)).peekable();
        let mut in_text = |wanted: usize| {
            while offsets.next_if(|(in_spelled, _)| *in_spelled < wanted).is_some() {}
            offsets.peek().map_or(text.len(), |(_, in_text)| *in_text)
        };
        scratch::with_cache(self.id, &self.regex, |cache| {
            let searcher = Searcher::new(Input::new(&*spelled));
            let mut found = searcher.into_matches_iter(|input| Ok(self.regex.search_with(cache, input))).infallible();
            found.try_for_each(|next| visit(in_text(next.start())..in_text(next.end()))).break_value()
        })
    }
}

/// The patterns of one schema, which share one limit.
#[derive(Default, Clone)]
pub(crate) struct Patterns {
    /// Whether they are yet to be stored, and so held to stricter rules than those that must keep working.
    pub are_new: bool,
    pub memory: usize,
    seen: HashMap<Box<str>, Result<Arc<Pattern>, String>>,
    cost: usize,
}

impl Patterns {
    pub fn get(&mut self, source: &str) -> Result<Arc<Pattern>, String> {
        static ALL: Shared<Pattern> = Shared::new();
        if let Some(seen) = self.seen.get(source) {
            return seen.clone();
        }
        self.charge(0)?;
        if self.are_new && source.len() <= limits::PATTERN_BYTES {
            dialect::check_nested_repeats(source).map_err(|problem| syntax_error(problem).into_message())?;
        }
        // The builder takes several times as much as what it builds.
        let max_cost = limits::PATTERN_MEMORY.min(self.limit() / 2);
        let pattern = ALL.get(source, || Pattern::new(source, max_cost));
        self.charge(match &pattern {
            Ok(pattern) => pattern.cost,
            Err(PatternError::Syntax(_)) => FOLDED_CLASS_BYTES,
            Err(PatternError::Limit(_)) => max_cost,
        })?;
        self.memory += pattern.as_ref().map_or(0, |pattern| pattern.memory);
        let pattern = pattern.map_err(PatternError::into_message);
        self.seen.insert(source.into(), pattern.clone());
        pattern
    }

    fn limit(&self) -> usize {
        let budget = MemoryBudget::current();
        let affordable = if self.are_new { budget.compiled_object() } else { budget.limit / 8 };
        limits::SCHEMA_PATTERN_MEMORY.min(affordable as usize)
    }

    fn charge(&mut self, cost: usize) -> Result<(), String> {
        self.cost += cost;
        match self.limit() {
            limit if self.cost <= limit => Ok(()),
            limits::SCHEMA_PATTERN_MEMORY => {
                Err(format!("exceeds the limit of {} bytes for all compiled patterns", limits::SCHEMA_PATTERN_MEMORY))
            }
            limit => {
                Err(format!("exceeds the limit of {limit} bytes for all compiled patterns under this --memory-limit"))
            }
        }
    }
}
