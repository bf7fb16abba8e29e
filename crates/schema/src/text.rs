//! The text forms that Kubernetes reads and writes, with the edges that its clients rely on.

pub(crate) mod format;
pub(crate) mod time;
pub mod url;

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits after the leading characters that satisfy `keep`.
pub(crate) fn span(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|next| !keep(next)).unwrap_or(text.len()))
}
