//! The targets whose input is an object, or an object and then a change to it.

use std::sync::LazyLock;

use serde_json::{Value, json};
use warren_apis::{builtins, workloads};
use warren_meta::Object;
use warren_patch::{Writer, check_managed_fields, json_patch, merge_patch, strategic_merge_patch};
use warren_schema::Schema;

/// Every way in which maps and lists merge, under names that are short enough to be found by chance.
static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let set = json!({
        "type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set",
        "x-kubernetes-patch-strategy": "merge",
    });
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "properties": {
        "apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": free, "f": free, "s": set,
        "a": {"type": "object", "additionalProperties": {"type": "string"}, "x-kubernetes-map-type": "atomic"},
        "l": {
            "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"],
            "x-kubernetes-patch-strategy": "merge,retainKeys", "x-kubernetes-patch-merge-key": "k",
            "items": {"type": "object", "properties": {"k": {"type": "string"}, "v": {"type": "integer"}, "s": set}},
        },
    }});
    Schema::compile(&schema).expect("a valid schema")
});

fn object_and_change(input: &[u8]) -> Option<(Value, Value)> {
    let mut values = serde_json::Deserializer::from_slice(input).into_iter::<Value>();
    Some((values.next()?.ok().filter(Value::is_object)?, values.next()?.ok()?))
}

/// The change as each of the three patches. A merge patch does nothing more the second time.
pub fn patches(input: &[u8]) -> Option<()> {
    let (object, patch) = object_and_change(input)?;
    let listed = json_patch(&mut object.clone(), &patch).ok();
    let strategic = strategic_merge_patch(&mut object.clone(), &patch, &SCHEMA).ok();
    let mut once = object;
    if merge_patch(&mut once, &patch).is_ok() {
        let mut twice = once.clone();
        assert_eq!((merge_patch(&mut twice, &patch), twice), (Ok(()), once));
    }
    listed.or(strategic)
}

/// The change as an update and as an apply. Whatever `managedFields` a client sends, valid ones are stored.
pub fn managed_fields(input: &[u8]) -> Option<()> {
    let (mut live, mut change) = object_and_change(input).filter(|(_, change)| change.is_object())?;
    let writer = |manager| Writer {
        schema: &SCHEMA,
        api_version: "v",
        kind: "K",
        subresource: "",
        reset: &[],
        blank: None,
        manager,
        time: "2030-01-01T00:00:00Z",
    };
    for object in [&mut live, &mut change] {
        object.set(&["apiVersion"], "v");
        object.set(&["kind"], "K");
    }
    writer("a").record_update(None, &mut live);
    let mut updated = change.clone();
    writer("b").record_update(Some(&live), &mut updated);
    let applied = writer("kubectl").apply(Some(&live), &change, true).ok();
    if let Ok(unforced) = writer("kubectl").apply(Some(&live), &change, false) {
        assert_eq!(Some(unforced), applied);
    }
    for stored in [&live, &updated].into_iter().chain(&applied) {
        assert_eq!(check_managed_fields(stored), Ok(()));
    }
    applied.map(drop)
}

/// The first byte chooses a built-in kind. What its body decodes to can be normalized once for all, and validated.
pub fn protobuf(input: &[u8]) -> Option<()> {
    let (choice, body) = input.split_first()?;
    let kind = builtins().iter().chain(workloads::kinds()).cycle().nth(usize::from(*choice))?;
    let mut object = kind.decode_protobuf(body).ok()?;
    kind.normalize(&mut object).ok()?;
    let mut again = object.clone();
    assert_eq!((kind.normalize(&mut again), &again), (Ok(Vec::new()), &object));
    kind.prepare(&mut object, None, None);
    kind.validate(&object, None, None, &mut Vec::new());
    Some(())
}
