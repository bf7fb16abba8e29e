//! Kills the server at random moments of each kind of deletion. The store must end as it does without the kill.
//!
//! Every round starts from a copy of the same root directory, so names and UIDs agree, and only times differ.
//! `DELETION_ROUNDS` sets the number of rounds for each kind, and `SEED` the seed of the first.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use warren_harness::{Client, Server};
use warren_meta::Object;

use super::garbage::{owned, reference_to};
use super::restarts::{create_many, force_namespace};
use crate::sharing::{bind, provider};
use crate::support::{
    BINDINGS, CONFIG_MAPS, CRDS, DirectoryCopy, EXPORTS, SECRETS, WIDGETS, WORKSPACES, config_map, establish,
    example_crd, grant_all, setting, settled, warren, widget, workspace,
};
use crate::tenancy::deletion::embedded_rows;

/// More than a few transactions can delete.
const MANY: usize = 300;
const KILLS_PER_ROUND: usize = 2;
/// What precedes the JSON of a stored value that is not encrypted.
const HEADER_BYTES: usize = 3;

/// A server with the workspace `root:team`, and a client of its admin that outlasts restarts.
async fn start() -> Result<(Server, Client)> {
    let server = warren().user("ann", &[]).start().await?;
    grant_all(&workspace(&server.admin(), "team").await?, "ann").await?;
    let team = server.user("ann")?.workspace("root:team");
    Ok((server, team))
}

/// Gives the owner many dependents, one with dependents of its own, one with a second owner, and one that is held.
async fn add_dependents(client: &Client, owner: &Value) -> Result<()> {
    let mut reference = reference_to(owner);
    reference["blockOwnerDeletion"] = true.into();
    let owners = [reference.clone()];
    create_many(client, SECRETS, "child", MANY, &owners).await?;
    let middle = client.post(CONFIG_MAPS, &owned("middle", &owners)).await?.ok()?;
    create_many(client, SECRETS, "grandchild", MANY / 3, &[reference_to(&middle)]).await?;
    let second = client.post(CONFIG_MAPS, &config_map("second")).await?.ok()?;
    client.post(SECRETS, &owned("shared", &[reference, reference_to(&second)])).await?.ok()?;
    let mut held = owned("held", &[reference_to(owner)]);
    held.add_finalizer("example.com/hold");
    client.post(SECRETS, &held).await?.ok().map(drop)
}

async fn add_widgets(client: &Client) -> Result<()> {
    for number in 1..60 {
        client.post(WIDGETS, &widget(&format!("w{number}"), 1)).await?.ok()?;
    }
    add_dependents(client, &client.post(WIDGETS, &widget("owner", 1)).await?.ok()?).await
}

/// A client that lost its answer in a kill asks again, and may find the work done.
async fn delete(client: &Client, path: &str) -> Result<()> {
    let answer = client.delete(path).await?;
    ensure!([200, 202, 404].contains(&answer.status), answer.unexpected());
    Ok(())
}

fn mask_times(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask_times),
        Value::Object(fields) => {
            // The label appears a minute after a schema's last use.
            fields.remove("warren.io/unused-since");
            for (name, field) in fields.iter_mut() {
                match name.as_str() {
                    // The entries are ordered by their times.
                    "managedFields" => {
                        mask_times(field);
                        field.as_array_mut().unwrap().sort_by_key(Value::to_string);
                    }
                    "time" | "lastTransitionTime" | "deletionTimestamp" => *field = "masked".into(),
                    _ => mask_times(field),
                }
            }
            fields.retain(|name, field| name != "labels" || *field != json!({}));
        }
        _ => {}
    }
}

/// Stops the server once its controllers are done, and reads every stored object.
async fn final_state(server: &mut Server) -> Result<BTreeMap<String, Value>> {
    settled(server).await?;
    server.note_loads();
    server.process.terminate().await?;
    let mut objects = BTreeMap::new();
    for (key, bytes) in embedded_rows(server)? {
        let mut object = serde_json::from_slice(&crate::support::json_in(&bytes[HEADER_BYTES..]))?;
        mask_times(&mut object);
        objects.insert(key, object);
    }
    Ok(objects)
}

async fn ends_alike_with_kills(mut server: Server, deletion: impl AsyncFn(&Server) -> Result<()>) -> Result<()> {
    let before = final_state(&mut server).await?;
    let copy = DirectoryCopy::of(server.root_directory())?;
    server.restart().await?;
    settled(&server).await?;
    let started = Instant::now();
    deletion(&server).await?;
    settled(&server).await?;
    let duration = started.elapsed();
    let expected = final_state(&mut server).await?;
    assert!(before.iter().filter(|(key, object)| expected.get(*key) != Some(object)).count() > MANY);

    let first = setting("SEED").unwrap_or(0);
    for seed in first..first + setting("DELETION_ROUNDS").unwrap_or(2) {
        let mut random = StdRng::seed_from_u64(seed);
        copy.put_back()?;
        server.restart().await?;
        let mut is_answered = false;
        for _ in 0..KILLS_PER_ROUND {
            // Most kills come after the answer, when the controllers do their part. The others may cut the request off.
            if !is_answered && random.random_bool(0.8) {
                deletion(&server).await?;
                is_answered = true;
            }
            // Squared, because most steps of a deletion come early.
            let moment = tokio::time::sleep(duration.mul_f64(random.random::<f64>().powi(2)));
            let ask = async {
                if !is_answered {
                    deletion(&server).await?;
                    is_answered = true;
                }
                std::future::pending::<Result<()>>().await
            };
            tokio::select! {
                failure = ask => failure?,
                () = moment => {}
            }
            server.restart().await?;
        }
        if !is_answered {
            deletion(&server).await?;
        }
        let found = final_state(&mut server).await?;
        for key in expected.keys().chain(found.keys()) {
            assert_eq!(found.get(key), expected.get(key), "{key} differs with SEED={seed}");
        }
    }
    Ok(())
}

async fn delete_an_owner(policy: &str) -> Result<()> {
    let (server, team) = start().await?;
    add_dependents(&team, &team.post(CONFIG_MAPS, &config_map("owner")).await?.ok()?).await?;
    let path = format!("{CONFIG_MAPS}/owner?propagationPolicy={policy}");
    ends_alike_with_kills(server, async |_| delete(&team, &path).await).await
}

#[tokio::test]
async fn of_an_object_in_the_background() -> Result<()> {
    delete_an_owner("Background").await
}

#[tokio::test]
async fn of_an_object_in_the_foreground() -> Result<()> {
    delete_an_owner("Foreground").await
}

#[tokio::test]
async fn of_an_object_that_orphans() -> Result<()> {
    delete_an_owner("Orphan").await
}

async fn delete_a_namespace(is_forced: bool) -> Result<()> {
    let (server, team) = start().await?;
    let namespace = team.post("/api/v1/namespaces", &json!({"metadata": {"name": "old"}})).await?.ok()?;
    create_many(&team, "/api/v1/namespaces/old/secrets", "s", 3 * MANY, &[]).await?;
    create_many(&team, SECRETS, "outside", MANY / 3, &[reference_to(&namespace)]).await?;
    let deletion = async |_: &Server| {
        delete(&team, "/api/v1/namespaces/old").await?;
        if is_forced { force_namespace(&team).await } else { Ok(()) }
    };
    ends_alike_with_kills(server, deletion).await
}

#[tokio::test]
async fn of_a_namespace() -> Result<()> {
    delete_a_namespace(false).await
}

#[tokio::test]
async fn of_a_namespace_by_force() -> Result<()> {
    delete_a_namespace(true).await
}

#[tokio::test]
async fn of_a_crd() -> Result<()> {
    let (server, team) = start().await?;
    establish(&team, &example_crd()).await?;
    add_widgets(&team).await?;
    ends_alike_with_kills(server, async |_| delete(&team, &format!("{CRDS}/widgets.example.com")).await).await
}

#[tokio::test]
async fn of_a_binding() -> Result<()> {
    let (server, team) = start().await?;
    provider(&server.admin(), "provider").await?;
    bind(&server.admin().workspace("root:team"), "provider").await?;
    add_widgets(&team).await?;
    ends_alike_with_kills(server, async |_| delete(&team, &format!("{BINDINGS}/provider")).await).await
}

#[tokio::test]
async fn of_an_export() -> Result<()> {
    let (server, _) = start().await?;
    let (provider, _) = provider(&server.admin(), "provider").await?;
    let path = format!("{EXPORTS}/widgets");
    add_dependents(&provider, &provider.get(&path).await?.ok()?).await?;
    for number in 0..5 {
        let consumer = workspace(&server.admin(), &format!("consumer{number}")).await?;
        bind(&consumer, "provider").await?;
        consumer.post(WIDGETS, &widget("kept", 1)).await?.ok()?;
    }
    ends_alike_with_kills(server, async |server| delete(&server.admin().workspace("root:provider"), &path).await).await
}

#[tokio::test]
async fn of_a_workspace() -> Result<()> {
    let (server, _) = start().await?;
    provider(&server.admin(), "provider").await?;
    let team = server.admin().workspace("root:team");
    let child = workspace(&team, "child").await?;
    let grandchild = workspace(&child, "grandchild").await?;
    bind(&team, "provider").await?;
    establish(&child, &example_crd()).await?;
    for tenant in [&team, &child] {
        let owner = tenant.post(WIDGETS, &widget("owner", 1)).await?.ok()?;
        create_many(tenant, SECRETS, "s", MANY, &[reference_to(&owner)]).await?;
    }
    create_many(&grandchild, CONFIG_MAPS, "c", MANY, &[]).await?;
    ends_alike_with_kills(server, async |server| delete(&server.admin(), &format!("{WORKSPACES}/team")).await).await
}
