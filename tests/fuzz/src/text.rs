//! The targets whose input is one line of text.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use warren_meta::{FieldSelector, Key, LabelSelector, WorkspacePath, parse_duration};
use warren_schema::cel::{Activation, Env, Returns};
use warren_server::route::{Route, RouteTarget};

/// A URL means the same however it is escaped, and a stored key reads back as it was written.
pub fn paths(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    if let Some(key) = Key::decode(text) {
        assert_eq!(key.encode(), text);
    }
    if let Some((path, parent)) = WorkspacePath::parse(text).and_then(|path| Some((path.clone(), path.parent()?))) {
        assert_eq!(parent.join(path.base()), Some(path));
    }
    let route = Route::parse(text).ok()?;
    if let RouteTarget::Objects(objects) = &route.target {
        assert!(!objects.resource.qualified().contains('/'), "{objects:?} would reach into another range of keys");
    }
    if !text.contains('%') {
        let escaped = text.split('/').map(|segment| utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string());
        assert_eq!(Route::parse(&Vec::from_iter(escaped).join("/")), Ok(route));
    }
    Some(())
}

/// A further term never widens a selector.
pub fn selectors(input: &[u8]) -> Option<()> {
    let text = str::from_utf8(input).ok()?;
    let _ = parse_duration(text);
    let value =
        |key: &str| [("a", "1"), ("b", "x"), ("c", "")].into_iter().find(|(own, _)| *own == key).map(|own| own.1);
    let by_labels = |text: &str| LabelSelector::parse(text).ok().map(|selector| selector.matches(value));
    let by_fields = |text: &str| {
        FieldSelector::parse(text).ok().map(|selector| selector.matches(|field, wanted| value(field) == Some(wanted)))
    };
    let narrowed = format!("a=2,{text}");
    assert_ne!(by_labels(&narrowed), Some(true));
    assert_ne!(by_fields(&narrowed), Some(true));
    let as_json = serde_json::from_str(text).ok().and_then(|json| LabelSelector::from_json(&json).ok());
    by_labels(text).or(by_fields(text)).or(as_json.map(|selector| selector.matches(value))).map(drop)
}

/// A library parses CEL. Checking and evaluation are ours, and give the same result each time.
pub fn cel(input: &[u8]) -> Option<()> {
    const BUDGET: u64 = 100_000;
    let source = str::from_utf8(input).ok()?;
    let expression = Env::new(&["o"]).with_patch_literals().compile(source, Returns::Any).ok()?;
    let object = json!({"n": i64::MAX, "f": -0.5, "s": "é/ü", "l": [3, 1, 2], "m": {"a": null, "b": [true]}});
    let evaluate = || Activation::new(BUDGET).bind("o", &object).evaluate(&expression).ok();
    assert_eq!(evaluate(), evaluate());
    Some(())
}
