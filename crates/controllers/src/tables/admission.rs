//! The cases of admission's steps.

use std::fs;

use serde::Deserialize;
use serde_json::Value;
use warren_admission::{Admission, Change, Operation};
use warren_meta::{Result, User};
use warren_net::egress::{AddressRules, Egress};

use super::pattern::matches;
use super::world::{Step, World, new_object};
use super::{directory, read};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    given: Vec<Step>,
    #[serde(default)]
    groups: Vec<String>,
    #[serde(default)]
    gates: bool,
    request: Step,
    refused: Option<String>,
    admitted: Option<Value>,
    warns: Option<String>,
}

fn admission(gates: bool) -> Admission {
    Admission::new(Egress::new(AddressRules::for_operator()), 0)
        .with_mounts(gates)
        .with_migrations(gates)
        .with_workspace_authentication(gates)
        .with_cached_resources(gates)
}

/// Takes the change through admission as the registry does, and returns the warnings.
async fn admit(admission: &Admission, change: &Change<'_>, new: &mut Option<Value>) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    admission.mutate(change, new.as_mut(), &mut warnings).await?;
    admission.validate(change, new.as_ref(), &mut warnings).await?;
    if change.operation == Operation::Create {
        #[expect(clippy::disallowed_types, reason = "this stands in for the registry")]
        let mut txn = warren_store::Txn::default();
        let charges = admission.guard(change, change.state, &mut txn)?;
        if let Some((limit, used)) = txn.first_reached_limit(change.state)? {
            return Err(charges.refusal(change, limit, used));
        }
    }
    Ok(warnings)
}

async fn check(mut world: World, case: &Case) -> Result<(), String> {
    world.given(&case.given)?;
    let (address, body) = world.read_step(&case.request)?;
    let (api, key) = world.resolve(address)?;
    let old = world.snapshot().get(&key).unwrap().map(|record| record.value());
    let (operation, mut new) = match old.clone() {
        None => (Operation::Create, Some(new_object(&api, &key, body)?)),
        Some(_) if body == "deleted" => (Operation::Delete, None),
        Some(mut object) => {
            warren_patch::merge_patch(&mut object, &body).map_err(|error| error.message)?;
            (Operation::Update, Some(object))
        }
    };
    let mut groups = case.groups.clone();
    groups.push("system:authenticated".into());
    let user = User { name: "ann".into(), groups, ..User::default() };
    let change = Change {
        state: world.snapshot(),
        user: &user,
        api: &api,
        key: &key,
        operation,
        subresource: None,
        old: old.as_ref(),
        dry_run: false,
        options: &|| Value::Null,
    };

    let admission = admission(case.gates);
    let (warnings, pattern) = match (admit(&admission, &change, &mut new).await, &case.refused, &case.admitted) {
        (Err(error), Some(words), None) if error.message.contains(words) => return Ok(()),
        (Ok(warnings), None, Some(pattern)) => (warnings, pattern),
        (outcome, ..) => return Err(format!("the outcome is {outcome:?}")),
    };
    match (&case.warns, &warnings[..]) {
        (None, []) => {}
        (Some(words), [warning]) if warning.contains(words) => {}
        _ => return Err(format!("the warnings are {warnings:?}")),
    }
    let Some(admitted) = new.clone() else { return Ok(()) };
    if !matches(pattern, &admitted) {
        return Err(format!("the object is {admitted}"));
    }

    let again = Change { operation: Operation::Update, old: Some(&admitted), ..change };
    admit(&admission, &again, &mut new).await.map_err(|error| format!("the second pass failed: {error}"))?;
    if new.as_ref() == Some(&admitted) { Ok(()) } else { Err(format!("the second pass made it {new:?}")) }
}

#[tokio::test]
async fn each_step_does_what_its_table_says() {
    let start = World::start().await;
    let mut failures = Vec::new();
    for file in fs::read_dir(directory().join("admission")).unwrap() {
        let file = file.unwrap();
        for case in read::<Vec<Case>>(&file.path()) {
            if let Err(why) = check(start.fork(), &case).await {
                failures.push(format!("{}: {}: {why}", file.file_name().display(), case.name));
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}
