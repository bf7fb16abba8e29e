//! Patterns match as the `regex` crate's do, and cost what their text does.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use warren_schema::{CheckOptions, Schema};

use crate::expressions::evaluate;
use crate::{check, object_with};

const ATOMS: &str = r"a k é ß 漢 😀 \x{80} \x{81} . \pL \p{Lu} \PL \p{Greek} \pN [^é] [a-ÿ] [^\pL1] [α-ω漢] (?i:k) (?i:é) (?i:[α-γ]) ^ $";
const LETTERS: &str = "akK\u{212a}1 \néÉßÿαΑβω漢字😀٣\u{80}\u{81}\u{82}\u{d7ff}\u{e000}\u{10ffff}";

fn random_pattern(random: &mut StdRng, depth: usize) -> String {
    let atoms = Vec::from_iter(ATOMS.split(' '));
    let piece = |_| {
        let atom = match depth > 0 && random.random_bool(0.3) {
            true => format!("{}|{}", random_pattern(random, depth - 1), random_pattern(random, depth - 1)),
            false => atoms.choose(random).unwrap().to_string(),
        };
        format!("(?:{atom}){}", ["", "", "*", "+", "?", "{2}", "{1,3}?"].choose(random).unwrap())
    };
    (0..=depth).map(piece).collect()
}

fn with_pattern(pattern: &str) -> Value {
    object_with("a", json!({"type": "string", "pattern": pattern}))
}

#[test]
fn text_beyond_ascii_matches_as_it_does_in_the_plain_engine() {
    let (mut random, letters) = (StdRng::seed_from_u64(7), Vec::from_iter(LETTERS.chars()));
    for round in 0..150 {
        let pattern = random_pattern(&mut random, round % 3);
        let plain = regex::Regex::new(&pattern).unwrap();
        let text = |length| String::from_iter((0..length).map(|_| letters.choose(&mut random).unwrap()));
        let texts = Vec::from_iter((0..20).map(text));
        let expected = texts.iter().map(|text| {
            let all = Vec::from_iter(plain.find_iter(text).map(|found| found.as_str()));
            json!([plain.is_match(text), all.first().unwrap_or(&""), all])
        });
        let calls = ["matches", "find", "findAll"].map(|name| format!("dyn(text.{name}(r'{pattern}'))"));
        let found = evaluate(&format!("object.map(text, [{}])", calls.join(", ")), &json!(texts));
        assert_eq!(found, Ok(expected.collect()), "{pattern} on {texts:?}");
    }
}

#[test]
fn a_repeated_unicode_class_is_small() {
    let checked = Schema::check_weighed(&with_pattern(r"^\p{L}{1,512}$"), "$", CheckOptions::default());
    assert!(checked.bytes < 256 << 10, "{}", checked.bytes);
    let schema = checked.value.unwrap();
    let is_valid = |text: String| schema.validate(&json!({"a": text}), None).is_empty();
    assert_eq!(["漢".repeat(512), "漢".repeat(513), "é1".into()].map(is_valid), [true, false, false]);
}

#[test]
fn only_a_new_schema_is_held_to_the_rule_on_nested_repeats() {
    for allowed in ["(a{10}){100}", "a{1000}b{1000}", "(a{1000})*(b{2}){500}", "((a{1000}){0}){5}", "(a{1000}){0,}"] {
        assert_eq!(check(&with_pattern(allowed)), [""; 0], "{allowed}");
    }
    for refused in ["(a{11}){100}", "(b|(a{11}c)){100,}", "((a{10}){10}){11}"] {
        assert!(check(&with_pattern(refused))[0].contains("invalid repeat count"), "{refused}");
        assert!(Schema::compile(&with_pattern(refused)).is_ok(), "{refused}");
    }
}
