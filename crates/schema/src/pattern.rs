//! Regular expressions, in the RE2 dialect that Kubernetes accepts.

mod dialect;

use std::collections::HashMap;
use std::sync::Arc;

use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;

use crate::limits;
use crate::shared::Shared;

/// Each thread that runs a pattern keeps this much at most for it.
const SEARCH_CACHE_BYTES: usize = 256 << 10;
/// Folding the case of a wide class takes as long as compiling this much, though the result may be small.
const FOLDED_CLASS_BYTES: usize = 128 << 10;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: Box<str>,
    pub regex: Regex,
    /// Characters to match once repetitions are written out. Search time grows with it at worst.
    width: usize,
    pub memory: usize,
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

impl Pattern {
    pub fn new(source: &str, max_memory: usize) -> Result<Self, PatternError> {
        if source.len() > limits::PATTERN_BYTES {
            return Err(PatternError::Limit(format!(
                "exceeds the pattern size limit of {} bytes",
                limits::PATTERN_BYTES
            )));
        }
        let syntax = |problem: String| PatternError::Syntax(format!("error parsing regexp: {problem}"));
        let too_large =
            || PatternError::Limit(format!("exceeds the compiled pattern size limit of {max_memory} bytes"));
        let translated = dialect::translate(source).map_err(syntax)?;
        let folding = translated.folded_classes * FOLDED_CLASS_BYTES;
        if folding > max_memory {
            return Err(too_large());
        }
        let config = Regex::config()
            .nfa_size_limit(Some(max_memory))
            .hybrid_cache_capacity(SEARCH_CACHE_BYTES)
            .which_captures(WhichCaptures::Implicit)
            .onepass(false)
            .dfa(false);
        let parser = regex_automata::util::syntax::Config::new().nest_limit(100);
        let regex = Regex::builder().configure(config).syntax(parser).build(&translated.text).map_err(|error| {
            match error.syntax_error().map(ToString::to_string) {
                Some(message) => {
                    syntax(format!("{}: `{source}`", message.rsplit("error: ").next().unwrap_or_default()))
                }
                None => too_large(),
            }
        })?;
        Ok(Self { source: source.into(), memory: regex.memory_usage() + folding, regex, width: translated.width })
    }

    /// The fuel for one search.
    pub fn ticks(&self, text: &str) -> usize {
        (text.len() + 1).saturating_mul(1 + (self.source.len() / 4).max(self.width / 16))
    }
}

/// The patterns of one schema, which share one memory limit.
#[derive(Default, Clone)]
pub(crate) struct Patterns {
    seen: HashMap<Box<str>, Result<Arc<Pattern>, String>>,
    memory: usize,
}

impl Patterns {
    pub fn get(&mut self, source: &str) -> Result<Arc<Pattern>, String> {
        static ALL: Shared<Pattern> = Shared::new();
        if let Some(seen) = self.seen.get(source) {
            return seen.clone();
        }
        self.charge(0)?;
        let pattern = ALL.get(source, || Pattern::new(source, limits::PATTERN_MEMORY));
        self.charge(match &pattern {
            Ok(pattern) => pattern.memory,
            Err(PatternError::Syntax(_)) => FOLDED_CLASS_BYTES,
            Err(PatternError::Limit(_)) => limits::PATTERN_MEMORY,
        })?;
        let pattern = pattern.map_err(PatternError::into_message);
        self.seen.insert(source.into(), pattern.clone());
        pattern
    }

    fn charge(&mut self, memory: usize) -> Result<(), String> {
        self.memory += memory;
        if self.memory > limits::SCHEMA_PATTERN_MEMORY {
            return Err(format!(
                "exceeds the limit of {} bytes for all compiled patterns",
                limits::SCHEMA_PATTERN_MEMORY
            ));
        }
        Ok(())
    }
}
