use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Map, Value, json};
use warren_meta::Object;
use warren_patch::{Writer, check_managed_fields, json_patch, strategic_merge_patch};

use crate::{LATE, SCHEMA, entries, updated, widget, writer};

fn spec(rng: &mut StdRng) -> Value {
    let mut names = || {
        let mut names = vec!["p", "q", "r", "s"];
        names.shuffle(rng);
        names.split_off(rng.random_range(0..4))
    };
    let (set, keys, items) = (names(), names(), names());
    let mut spec = json!({
        "size": rng.random_range(0..2),
        "set": set,
        "args": set,
        "map": keys.iter().map(|key| (key.to_string(), json!(set[0]))).collect::<Map<_, _>>(),
        "free": {keys[0]: {set[0]: 1}},
        "items": items.iter().map(|name| json!({"name": name, "a": rng.random_range(0..2), "set": keys})).collect::<Value>(),
    });
    spec.as_object_mut().unwrap().retain(|name, _| name == "size" || rng.random_bool(0.6));
    spec
}

fn contains(object: &Value, config: &Value) -> bool {
    match config {
        Value::Object(map) => map.iter().all(|(name, value)| contains(&object[name], value)),
        Value::Array(items) => {
            let mut rest = object.items().iter();
            items.iter().all(|item| rest.any(|found| contains(found, item)))
        }
        _ => object == config,
    }
}

fn exists(value: &Value, fields: &Value) -> bool {
    fields.as_object().unwrap().iter().filter(|(step, _)| *step != ".").all(|(step, below)| {
        let found = match step.split_at(2) {
            ("f:", name) => value.get(name),
            (_, json) => value.items().iter().find(|item| contains(item, &serde_json::from_str(json).unwrap())),
        };
        found.is_some_and(|found| exists(found, below))
    })
}

#[test]
fn random_writes_keep_the_invariants() {
    for seed in 0..60 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut live = writer("a").apply(None, &widget(spec(rng)), false).unwrap();
        for _ in 0..20 {
            let writer = writer(["a", "b", "c"][rng.random_range(0..3)]);
            let later = Writer { time: LATE, ..writer };
            let config = widget(spec(rng));
            if rng.random_bool(0.3) {
                live = updated(writer, &live, &["spec"], config["spec"].clone());
            } else {
                let forced = writer.apply(Some(&live), &config, true).unwrap();
                match writer.apply(Some(&live), &config, false) {
                    Ok(object) => assert_eq!(object, forced, "seed {seed}"),
                    Err(refusal) => assert_eq!(refusal.code, 409, "seed {seed}"),
                }
                live = forced;
                assert!(contains(&live, &config), "seed {seed}");
                assert_eq!(later.apply(Some(&live), &config, false).as_ref(), Ok(&live), "seed {seed}");
            }
            assert_eq!(updated(later, &live, &["spec"], live["spec"].clone()), live, "seed {seed}");
            assert_eq!(check_managed_fields(&live), Ok(()));
            assert!(entries(&live).iter().all(|entry| exists(&live, &entry["fieldsV1"])), "seed {seed}");
        }
    }
}

#[test]
fn a_sole_manager_gets_exactly_what_it_applies() {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut live = None;
    for _ in 0..300 {
        let config = widget(spec(rng));
        live = writer("a").apply(live.as_ref(), &config, false).ok();
        assert_eq!(live, writer("a").apply(None, &config, false).ok());
    }
}

#[test]
fn patches_reach_their_target() {
    let rng = &mut StdRng::seed_from_u64(2);
    for _ in 0..300 {
        let (live, target) = (widget(spec(rng)), widget(spec(rng)));
        let mut object = live.clone();
        strategic_merge_patch(&mut object, &target, &SCHEMA).unwrap();
        assert!(contains(&object, &target), "{live} {target}");
        let back = json!(::json_patch::diff(&object, &live));
        json_patch(&mut object, &back).unwrap();
        assert_eq!(object, live);
    }
}
