//! Calls of CEL's functions, drawn from the grammar in `cel.yaml`.
//!
//! Each becomes a rule of a CRD that is only tried. A first request shows which rules are refused. In a second, the
//! others judge a default, always fail, and give their value as the message.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use regex::{Captures, Regex};
use serde_json::{Value, json};
use warren_harness::Client;
use warren_meta::Object;

use super::{CONCURRENT, Dice, Servers, definition, difference};
use crate::support::CRDS;

/// How often each form is the outermost.
const DRAWS: usize = 8;
/// An answer has 100 causes at most.
const BATCH: usize = 45;
const REFUSED: &str = "refused";
const TOO_COSTLY: &str = "refused for its estimated cost";

/// For each type, the forms of its expressions. `<int>` stands for an expression of that type.
type Grammar = BTreeMap<String, Vec<String>>;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new("<([a-z]+)>").unwrap());

struct Call {
    source: String,
    ty: String,
}

pub async fn differences(servers: &Servers, mut dice: Dice) -> Result<Vec<String>> {
    let grammar: Grammar = warren_meta::yaml::parse_as(include_bytes!("cel.yaml"))?;
    let mut calls = Vec::new();
    for ty in ["bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration", "ints", "strings", "other"]
    {
        for form in grammar[ty].iter().filter(|form| PLACEHOLDER.is_match(form)) {
            for draw in 0..DRAWS {
                calls.push(Call { source: fill(form, draw % 4 == 3, &grammar, &mut dice), ty: ty.into() });
            }
        }
    }
    let batches = stream::iter(calls.chunks(BATCH))
        .map(async |batch| tokio::try_join!(outcomes(&servers[0], batch), outcomes(&servers[1], batch)));
    let batches: Vec<_> = batches.buffered(CONCURRENT).try_collect().await?;
    let outcomes: Vec<_> = batches.iter().flat_map(|(reference, warren)| reference.iter().zip(warren)).collect();
    let values = outcomes.iter().filter(|(reference, _)| reference.starts_with('=')).count();
    ensure!(values > calls.len() / 2, "only {values} of {} calls have a value on the reference", calls.len());

    // The estimate is the difference `cel-checks`.
    let different =
        calls.iter().zip(outcomes).filter(|(_, (reference, warren))| reference != warren && *reference != TOO_COSTLY);
    Ok(different.map(|(call, (reference, warren))| difference(&call.source, reference, warren)).collect())
}

/// Replaces the placeholders. Unless it `nests`, it takes literals for each type that has some.
fn fill(form: &str, nests: bool, grammar: &Grammar, dice: &mut Dice) -> String {
    let replace = |found: &Captures<'_>| {
        let all = &grammar[&found[1]];
        let literals: Vec<String> = all.iter().filter(|form| !PLACEHOLDER.is_match(form)).cloned().collect();
        let chosen = dice.pick(if nests || literals.is_empty() { all } else { &literals });
        format!("({})", fill(chosen, false, grammar, dice))
    };
    PLACEHOLDER.replace_all(form, replace).into_owned()
}

async fn outcomes(server: &Client, calls: &[Call]) -> Result<Vec<String>> {
    let mut outcomes = vec![String::new(); calls.len()];
    for (at, message) in causes(server, calls, &outcomes, false).await? {
        outcomes[at] = if message.contains("estimated") { TOO_COSTLY } else { REFUSED }.into();
    }
    for (at, message) in causes(server, calls, &outcomes, true).await? {
        outcomes[at] = match message.split_once("the value ") {
            Some((_, value)) => value.into(),
            None if message.contains("failed rule") => "a value that cannot be shown".into(),
            None => "an error".into(),
        };
    }
    Ok(outcomes)
}

/// Tries a CRD with the calls that have no outcome yet. Returns the messages, each with the number of its call.
async fn causes(server: &Client, calls: &[Call], outcomes: &[String], runs: bool) -> Result<Vec<(usize, String)>> {
    let open = calls.iter().enumerate().filter(|(at, _)| outcomes[*at].is_empty());
    let properties: Value = open.map(|(at, call)| (format!("call{at}"), property(call, runs))).collect();
    let crd = definition("cel", json!({"schema": {"openAPIV3Schema": {"properties": properties}}}));
    let status = server.post(&format!("{CRDS}?dryRun=All"), &crd).await?.json()?;
    ensure!(status["kind"] != "Status" || status["code"] == 422, "{status}");
    let numbered = status["details"]["causes"].items().iter().filter_map(|cause| {
        let number = cause["field"].text().split_once("[call")?.1.split_once(']')?.0.parse().ok()?;
        Some((number, cause["message"].text().to_owned()))
    });
    Ok(numbered.collect())
}

fn property(Call { source, ty }: &Call, runs: bool) -> Value {
    let message = match ty.as_str() {
        "double" => format!("'the value =%s'.format([{source}])"),
        "bytes" => format!("'the value =%x'.format([{source}])"),
        _ => format!("'the value =%s'.format([[{source}]])"),
    };
    let mut property =
        json!({"type": "integer", "x-kubernetes-validations": [{"rule": format!("[{source}].size() == 0")}]});
    if runs {
        property["default"] = 0.into();
        property["x-kubernetes-validations"][0]["messageExpression"] = message.into();
    }
    property
}
