//! Scalars in each place of a document, and in each encoding.

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::{Value, json};
use warren_harness::{Client, JSON};

use super::{CONCURRENT, Dice, Servers, difference};

const YAML: &str = "application/yaml";
const DOCUMENTS: usize = 800;

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "0", "1", "7", "8", "9", "12", "41234", "_", ".", ".", "e", "E", "+", "-", "0x", "0X", "0o", "0b", "f", ":",
    "922337203685477580", "inf", "Inf", "nan", "2001-01-01",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "y", "Y", "n", "N", "yes", "Yes", "yEs", "NO", "on", "ON", "oN", "Off", "true", "True", "tRUE", "FALSE", "null",
    "Null", "nULL", "~", "", "=", "<<", "-", ".inf", "-.Inf", "+.INF", ".NaN", "7e41234", "1e400", "08", "1:30",
    "2001-12-14T21:59:43.10-05:00", "aGk=",
];
/// There is no question mark, anchor, tag or tab here, because they differ as `yaml-syntax` says.
#[rustfmt::skip]
const MARKS: &[&str] = &[
    "a", "b", "1", "é", "🐇", " ", "-", "a:", "#", " #", "'", "\"", "%", "@", "`", "*", "/", "\\n", "\\x41", "\\",
    ",", "]", "}", "---", "\u{7f}", "\u{a0}",
];
/// The last line of a document, with `$` for the scalar.
#[rustfmt::skip]
const PLACES: &[&str] = &[
    "k: $", "k: $\n", "k: $\r\n", "k: [$]", "k: [a, $, b]", "k: {a: $}", "$: v", "k: {$: v}", "k:\n  - $\n", "k: \"$\"",
    "k: '$'", "k: a\n   $", "k: |\n   a\n   $", "k: >\n   a\n   $", "k: |+\n   $\n\n", "k: >-\n   $\n   a\n",
    "k: !!str $", "k: !!int $", "k: !!float $", "k: !!bool $", "k: !!binary $", "k: [&a $, *a]",
    "k: {a: 1, <<: {a: $}}",
];

pub async fn differences(servers: &Servers, mut dice: Dice, things: &str) -> Result<Vec<String>> {
    let path = &format!("{things}?dryRun=All&fieldValidation=Ignore");
    let scalars: Vec<String> = (0..DOCUMENTS).map(|_| scalar(&mut dice)).collect();
    let documents = scalars.iter().map(|scalar| (dice.pick(PLACES).replace('$', scalar), *dice.pick(&ENCODINGS)));
    let answers = stream::iter(documents).map(async |(last_line, encoding)| {
        let head = "apiVersion: yaml.example.com/v1\nkind: Thing\nmetadata: {name: a}\nspec:\n ";
        let body = encoding.encode(&format!("{head}{last_line}"));
        let (reference, warren) = tokio::try_join!(read(&servers[0], path, &body), read(&servers[1], path, &body))?;
        anyhow::Ok((format!("{last_line:?} in {encoding:?}"), reference, warren))
    });
    let answers: Vec<_> = answers.buffered(CONCURRENT).try_collect().await?;
    let accepted = answers.iter().filter(|(_, reference, _)| reference.is_object()).count();
    ensure!(accepted > DOCUMENTS / 2, "the reference takes only {accepted} documents");

    let different = answers.iter().filter(|(_, reference, warren)| reference != warren);
    let mut found: Vec<_> = different.map(|(input, reference, warren)| difference(input, reference, warren)).collect();
    found.extend(misread_answers(servers, path, &scalars).await?);
    Ok(found)
}

fn scalar(dice: &mut Dice) -> String {
    let &(pieces, most) = dice.pick(&[(NUMBERS, 4), (NUMBERS, 2), (WORDS, 1), (MARKS, 3)]);
    let text = dice.text(pieces, most);
    // A colon at the start is one of the differences in syntax.
    text.trim_start_matches(':').into()
}

/// Returns the spec that the server finds in the body, or the code of its refusal.
async fn read(server: &Client, path: &str, body: &[u8]) -> Result<Value> {
    let answer = server.request(Method::POST, path).body(YAML, body.to_vec()).send().await?;
    Ok(if answer.status == 201 {
        json!({"spec": large_as_fractions(&answer.json()?["spec"])})
    } else {
        answer.status.into()
    })
}

/// Integers from 2^63 on are the difference `exact-numbers`.
fn large_as_fractions(value: &Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.iter().map(large_as_fractions).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), large_as_fractions(value))).collect(),
        other => other.clone(),
    }
}

/// Has Warren write each text as a key and as a value, and the reference read that.
async fn misread_answers([reference, warren]: &Servers, path: &str, texts: &[String]) -> Result<Vec<String>> {
    let entries: Vec<Value> = texts.iter().map(|text| json!({text: text})).collect();
    let thing = json!({
        "apiVersion": "yaml.example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": {"entries": entries},
    });
    let written =
        warren.request(Method::POST, path).header("accept", YAML).body(JSON, thing.to_string()).send().await?;
    let read_back = read(reference, path, &written.expect(201)?.body).await?;
    let pairs = entries.iter().enumerate().map(|(at, entry)| (entry, &read_back["spec"]["entries"][at]));
    Ok(pairs.filter(|(sent, read)| sent != read).map(|(sent, read)| difference("an answer", read, sent)).collect())
}

#[derive(Debug, Clone, Copy)]
enum Encoding {
    Utf8,
    Utf8WithMark,
    Utf16Little,
    Utf16Big,
}

const ENCODINGS: [Encoding; 4] = [Encoding::Utf8, Encoding::Utf8WithMark, Encoding::Utf16Little, Encoding::Utf16Big];

impl Encoding {
    fn encode(self, text: &str) -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithMark => marked.into(),
            Self::Utf16Little => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Big => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}
