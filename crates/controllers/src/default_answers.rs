//! Accepts an export's permission claims in a default binding, on its consumer's behalf.
//!
//! The system changes only answers that it gave itself. One that the consumer has rejected, narrowed or removed stays
//! so, whatever the export does next. To tell them apart, the binding has an annotation with a hash of each claim that
//! the system has answered, and a hash of that answer. Comparing with the export would not do: a provider could adopt
//! the consumer's narrow answer as its claim, and then widen it.

use std::collections::{BTreeMap, HashMap, HashSet};

use warren_apis::kcp::apis::{AnsweredClaim, ApiBinding, ClaimState, PermissionClaim};
use warren_apis::typed::encode;
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::annotations::DEFAULT_ANSWERS;

const HASH_LENGTH: usize = 16;

pub(crate) fn answer_claims(binding: &mut ApiBinding, asked: &[PermissionClaim]) {
    let recorded = binding.metadata.remove_annotation(DEFAULT_ANSWERS);
    let pairs = recorded.as_deref().unwrap_or_default().split(',').filter_map(|pair| pair.split_once('='));
    let mut given: BTreeMap<String, String> = pairs.map(|(claim, answer)| (claim.into(), answer.into())).collect();
    let acceptances = Vec::from_iter(asked.iter().map(|claim| claim.clone().answer(ClaimState::Accepted)));
    let wanted: HashMap<String, &AnsweredClaim> =
        acceptances.iter().map(|answer| (claim_hash(answer), answer)).collect();

    let mut answers = Vec::new();
    let mut answered = HashSet::new();
    for answer in std::mem::take(&mut binding.spec.permission_claims) {
        let claim = claim_hash(&answer);
        let is_the_systems = match given.get(&claim) {
            Some(own) => *own == answer_hash(&answer),
            // A binding that has no record yet is the system's where it accepts just what is asked.
            None => recorded.is_none() && wanted.get(&claim) == Some(&&answer),
        };
        if !is_the_systems {
            answers.push(answer);
        } else if let Some(&current) = wanted.get(&claim) {
            given.insert(claim.clone(), answer_hash(current));
            answers.push(current.clone());
        } else {
            given.remove(&claim);
        }
        answered.insert(claim);
    }
    for answer in acceptances {
        let claim = claim_hash(&answer);
        // A claim that the system has answered, and that is no longer listed, was removed by the consumer.
        if given.contains_key(&claim) {
            continue;
        }
        if answered.contains(&claim) {
            given.insert(claim, String::new());
        } else {
            given.insert(claim, answer_hash(&answer));
            answers.push(answer);
        }
    }

    binding.spec.permission_claims = answers;
    if !given.is_empty() {
        let pairs = Vec::from_iter(given.iter().map(|(claim, answer)| format!("{claim}={answer}")));
        binding.metadata.set_annotation(DEFAULT_ANSWERS, &pairs.join(","));
    }
}

fn claim_hash(answer: &AnsweredClaim) -> String {
    hash(&answer.claim.key().join("/"))
}

/// Clients differ in whether they write a claim's empty group and identity, so those do not count.
fn answer_hash(answer: &AnsweredClaim) -> String {
    hash(&encode(&(&answer.state, &answer.claim.verbs, &answer.selector)).to_string())
}

fn hash(text: &str) -> String {
    sha224_base62(text).chars().take(HASH_LENGTH).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use warren_apis::typed::decode;

    use super::*;

    /// The hashes are stored, so the text that they are made from must never change.
    #[test]
    fn an_answer_is_hashed_as_its_json_with_sorted_keys() {
        let selector = json!({"matchLabels": {}, "matchExpressions": [{"operator": "Exists", "key": "a"}]});
        let answer = json!({"resource": "secrets", "state": "Accepted", "verbs": ["get"], "selector": selector});
        let text = r#"["Accepted",["get"],{"matchExpressions":[{"key":"a","operator":"Exists"}],"matchLabels":{}}]"#;
        assert_eq!(answer_hash(&decode(&answer).unwrap()), hash(text));
    }
}
