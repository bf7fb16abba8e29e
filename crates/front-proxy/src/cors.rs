//! Lets the pages of other origins call the API from a browser.

use clap::Args;
use http::header::{
    ACCESS_CONTROL_ALLOW_CREDENTIALS, ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS,
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS, ORIGIN, VARY,
};
use http::{HeaderMap, HeaderValue};
use regex::Regex;

#[derive(Debug, Args)]
pub(crate) struct Cors {
    /// Regular expressions for the origins whose pages may call, such as //console\.example\.com(:|$)
    #[arg(long, value_name = "REGEX,...", value_delimiter = ',', value_parser = pattern, help_heading = "Serving")]
    cors_allowed_origins: Vec<Regex>,
}

/// Unpinned, `example.com` would let `example.com.evil.net` in.
fn pattern(text: &str) -> Result<Regex, String> {
    if !(text.contains('^') || text.contains("//")) || !text.trim_end_matches(')').ends_with(['$', ':']) {
        return Err("it must pin the start of the host with ^ or //, and its end with $ or :".into());
    }
    Regex::new(text).map_err(|error| error.to_string())
}

impl Cors {
    /// The request's origin, if it is allowed.
    pub fn origin(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(ORIGIN)?;
        let text = origin.to_str().ok()?;
        self.cors_allowed_origins.iter().any(|pattern| pattern.is_match(text)).then(|| origin.clone())
    }

    pub fn allow(origin: HeaderValue, answer: &mut HeaderMap) {
        answer.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        answer.append(VARY, HeaderValue::from_static("Origin"));
        for (name, value) in [
            (ACCESS_CONTROL_ALLOW_CREDENTIALS, "true"),
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE, OPTIONS"),
            (
                ACCESS_CONTROL_ALLOW_HEADERS,
                "Authorization, Content-Type, If-Modified-Since, X-CSRF-Token, X-Requested-With",
            ),
            (ACCESS_CONTROL_EXPOSE_HEADERS, "Date, Retry-After, Warning"),
        ] {
            answer.insert(name, HeaderValue::from_static(value));
        }
    }
}
