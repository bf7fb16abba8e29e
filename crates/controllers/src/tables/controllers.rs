//! The cases of the controllers.

use serde::Deserialize;

use super::world::{Pass, Step, World};
use super::{directory, read};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    given: Vec<Step>,
    when: Vec<Step>,
    #[serde(default)]
    then: Vec<Step>,
    fails: Option<String>,
}

fn check(mut world: World, controller: &str, case: &Case) -> Result<(), String> {
    world.given(&case.given)?;
    let mut crashed = world.fork();
    for step in &case.when {
        world.write(step)?;
    }
    let expect_all = |world: &World| case.then.iter().try_for_each(|step| world.expect(step));
    if !case.then.is_empty() && expect_all(&world).is_ok() {
        return Err("all that it expects is true before the controller has run".into());
    }

    let Pass { written, unreadable } = match (world.run(|name| name == controller), &case.fails) {
        (Err(why), Some(words)) if why.contains(words) => return Ok(()),
        (outcome, _) => outcome?,
    };
    match &case.fails {
        Some(words) if !unreadable.iter().any(|why| why.contains(words)) => {
            return Err(format!("the controller did not fail with those words, and could not read {unreadable:?}"));
        }
        None if !unreadable.is_empty() => return Err(format!("the controller failed: {unreadable:?}")),
        _ => {}
    }
    if case.then.is_empty() && !written.is_empty() {
        return Err(format!("the controller wrote {written:?}"));
    }
    expect_all(&world)?;

    crashed.checkpoint();
    case.when.iter().try_for_each(|step| crashed.write(step))?;
    crashed.crash();
    crashed.run(|name| name == controller)?;
    expect_all(&crashed).map_err(|why| format!("after a crash, {why}"))?;

    world.restart();
    let written = world.run(|name| name == controller)?.written;
    if written.is_empty() { Ok(()) } else { Err(format!("the second pass wrote {written:?}")) }
}

#[tokio::test]
async fn each_does_what_its_table_says() {
    let start = World::start().await;
    let mut failures = Vec::new();
    for controller in start.controller_names() {
        let cases: Vec<Case> = read(&directory().join(format!("controllers/{controller}.yaml")));
        assert!(!cases.is_empty(), "{controller} has no case");
        for case in &cases {
            if let Err(why) = check(start.fork(), controller, case) {
                failures.push(format!("{controller}: {}: {why}", case.name));
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}
