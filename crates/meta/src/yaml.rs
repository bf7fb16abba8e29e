//! YAML, read under one budget wherever it comes from, and written one way.

use serde::de::DeserializeOwned;
use serde_json::Value;
pub use serde_saphyr::Error;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Options, SerializeError, budget, options, ser_options};

/// Nesting of any document. JSON's parser stops at 128, and what is stored must parse again inside a list or a review.
pub const MAX_DEPTH: usize = 120;

/// About what the parser takes to keep a scalar, or the start or end of a collection.
const EVENT_BYTES: usize = 128;

/// What aliases may add grows with the document, so that a few hundred bytes cannot cost a million nodes.
fn limits(bytes: &[u8]) -> Options {
    let mut options = options! {
        budget: budget! { max_depth: MAX_DEPTH, max_nodes: 1_000_000, max_events: 2_000_000, max_total_scalar_bytes: 16 << 20 },
        legacy_octal_numbers: true,
        with_snippet: false,
    };
    options.alias_limits.max_total_replayed_events = (10_000 + 20 * bytes.len()).min(500_000);
    options
}

/// Exactly one document that is not empty.
pub fn parse(bytes: &[u8]) -> Result<Value, Error> {
    parse_as(bytes)
}

/// Like [`parse`], and an error in the document's shape names its line. The parser is compiled anew for each `T`.
pub fn parse_as<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    only(serde_saphyr::from_bytes_multiple_with_options(bytes, limits(bytes))?)
}

/// Like [`parse`], but a repeated key reaches `T`, which can report it. The parser keeps what has an anchor or is
/// merged, and that takes about `max_bytes` at most. Returns `None` for a document that is too large for that.
pub fn parse_with_duplicates<T: DeserializeOwned>(bytes: &[u8], max_bytes: usize) -> Option<Result<T, Error>> {
    let mut options = limits(bytes);
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    let max_events = max_bytes / EVENT_BYTES;
    if let Some(budget) = &mut options.budget {
        budget.max_events = budget.max_events.min(max_events);
        budget.max_recorded_anchor_events = budget.max_recorded_anchor_events.min(max_events);
        budget.max_recorded_anchor_bytes = budget.max_recorded_anchor_bytes.min(max_bytes);
    }
    match serde_saphyr::from_bytes_multiple_with_options(bytes, options) {
        Err(Error::Budget { breach: BudgetBreach::Events { events }, .. }) if events > max_events => None,
        parsed => Some(parsed.and_then(only)),
    }
}

fn only<T>(documents: Vec<T>) -> Result<T, Error> {
    let count = documents.len();
    let expected = |_| serde::de::Error::custom(format_args!("expected one YAML document, found {count}"));
    <[T; 1]>::try_from(documents).map(|[document]| document).map_err(expected)
}

/// Every document that is not empty.
pub fn parse_all(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    serde_saphyr::from_bytes_multiple_with_options(bytes, limits(bytes))
}

/// The error in words for the document's author.
pub fn explain(error: &Error) -> String {
    let text = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    text.replace("total_replayed_events=", "events added by aliases: ")
        .replace("recursion limit exceeded", &format!("it nests more than {MAX_DEPTH} levels"))
}

/// Long values stay on the line of their key, where scripts that grep a kubeconfig look for them.
pub fn to_string(value: &Value) -> Result<String, SerializeError> {
    serde_saphyr::to_string_with_options(value, ser_options! { folded_wrap_chars: usize::MAX / 2 })
}
