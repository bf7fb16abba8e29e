//! Accepts an export's permission claims in a default binding, on its consumer's behalf.
//!
//! The system changes only answers that it gave itself. One that the consumer has rejected, narrowed or removed stays
//! so, whatever the export does next. To tell them apart, the binding has an annotation with a hash of each claim that
//! the system has answered, and a hash of that answer. Comparing with the export would not do: a provider could adopt
//! the consumer's narrow answer as its claim, and then widen it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};
use warren_apis::kcp::{answer_claim, claim_key};
use warren_catalog::Export;
use warren_meta::Object;
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::annotations::DEFAULT_ANSWERS;

const HASH_LENGTH: usize = 16;

pub(crate) fn answer_claims(binding: &mut Value, export: &Export) {
    let recorded = binding.annotation(DEFAULT_ANSWERS).unwrap_or_default().split(',');
    let mut given: BTreeMap<String, String> =
        recorded.filter_map(|pair| pair.split_once('=')).map(|(claim, answer)| (claim.into(), answer.into())).collect();
    let asked = export.claims_json.items().iter();
    let acceptances = Vec::from_iter(asked.map(|claim| answer_claim(claim.clone(), "Accepted")));
    let wanted: HashMap<String, &Value> = acceptances.iter().map(|answer| (claim_hash(answer), answer)).collect();

    let mut answers = Vec::new();
    let mut answered = HashSet::new();
    for answer in binding["spec"]["permissionClaims"].items() {
        let claim = claim_hash(answer);
        let is_the_systems = match given.get(&claim) {
            Some(own) => *own == answer_hash(answer),
            // A binding that has no record yet is the system's where it accepts just what is asked.
            None => binding.annotation(DEFAULT_ANSWERS).is_none() && wanted.get(&claim) == Some(&answer),
        };
        match wanted.get(&claim) {
            _ if !is_the_systems => answers.push(answer.clone()),
            Some(current) => {
                given.insert(claim.clone(), answer_hash(current));
                answers.push(Value::clone(current));
            }
            None => drop(given.remove(&claim)),
        }
        answered.insert(claim);
    }
    for answer in &acceptances {
        let claim = claim_hash(answer);
        // A claim that the system has answered, and that is no longer listed, was removed by the consumer.
        if !given.contains_key(&claim) {
            given.insert(claim.clone(), if answered.contains(&claim) { String::new() } else { answer_hash(answer) });
            answers.extend((!answered.contains(&claim)).then(|| answer.clone()));
        }
    }

    binding.unset(&["spec", "permissionClaims"]);
    if !answers.is_empty() {
        binding.set(&["spec", "permissionClaims"], answers);
    }
    binding.remove_annotation(DEFAULT_ANSWERS);
    if !given.is_empty() {
        let pairs = Vec::from_iter(given.iter().map(|(claim, answer)| format!("{claim}={answer}")));
        binding.set_annotation(DEFAULT_ANSWERS, &pairs.join(","));
    }
}

fn claim_hash(claim: &Value) -> String {
    hash(&claim_key(claim).join("/"))
}

/// Clients differ in whether they write a claim's empty group and identity, so those do not count.
fn answer_hash(answer: &Value) -> String {
    hash(&json!([answer["state"], answer["verbs"], answer["selector"]]).to_string())
}

fn hash(text: &str) -> String {
    sha224_base62(text).chars().take(HASH_LENGTH).collect()
}
