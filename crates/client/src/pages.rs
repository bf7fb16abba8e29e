//! The way through a list that comes in pages. The caller sends the requests.

use anyhow::Error;
use serde_json::Value;
use warren_meta::Object;

use crate::{Failure, escaped};

pub struct Pages {
    first: String,
    /// `None` after the last page.
    token: Option<String>,
    version: String,
}

impl Pages {
    /// `url` may have a query.
    pub fn new(url: &str, size: usize) -> Self {
        Self { first: with_query(url, &format!("limit={size}")), token: Some(String::new()), version: String::new() }
    }

    /// That of the next page, if there is one.
    pub fn url(&self) -> Option<String> {
        self.token.as_ref().map(|token| format!("{}&continue={}", self.first, escaped(token)))
    }

    /// Takes the answer for [`Pages::url`], and gives its items.
    pub fn turn(&mut self, mut page: Value) -> Vec<Value> {
        self.token = Some(page["metadata"]["continue"].text().to_owned()).filter(|token| !token.is_empty());
        self.version = version_of(&page).into();
        let Some(Value::Array(mut items)) = page.unset(&["items"]) else { return Vec::new() };
        // Those of built-in kinds come without a type.
        let kind = page["kind"].text().strip_suffix("List").unwrap_or_default();
        for item in &mut items {
            let fields = item.map_at(&[]);
            fields.entry("apiVersion").or_insert_with(|| page["apiVersion"].clone());
            fields.entry("kind").or_insert_with(|| kind.into());
        }
        items
    }

    /// Takes the refusal of [`Pages::url`], and returns whether the list goes on all the same, at a later version.
    pub(crate) fn resume_after(&mut self, error: &Error) -> bool {
        let Some(Failure::Refused { code: 410, continue_token: Some(token), .. }) = error.downcast_ref() else {
            return false;
        };
        self.token = Some(token.clone());
        true
    }

    /// The resourceVersion of the list.
    pub fn version(&self) -> &str {
        &self.version
    }
}

pub fn version_of(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].text()
}

pub(crate) fn with_query(url: &str, query: &str) -> String {
    format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_follows_the_token_and_gives_items_their_type() {
        let page = |token: &str, items| {
            let metadata = json!({"continue": token, "resourceVersion": "7"});
            json!({"apiVersion": "v1", "kind": "TodoListList", "metadata": metadata, "items": items})
        };
        let mut pages = Pages::new("/lists?labelSelector=a", 1);
        assert_eq!(pages.url().unwrap(), "/lists?labelSelector=a&limit=1&continue=");
        assert_eq!(pages.turn(page("a+b=", json!([{}]))), [json!({"apiVersion": "v1", "kind": "TodoList"})]);
        assert_eq!(pages.url().unwrap(), "/lists?labelSelector=a&limit=1&continue=a%2Bb%3D");
        assert!(pages.turn(page("", json!(null))).is_empty());
        assert_eq!((pages.url(), pages.version()), (None, "7"));
    }
}
