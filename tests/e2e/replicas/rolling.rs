//! A rolling restart under load, behind a load balancer that follows readiness.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::{join_all, try_join_all};
use serde_json::{Value, json};
use tokio::time::sleep;
use warren_harness::{Client, Signal, eventually};
use warren_meta::Object;

use super::{Fleet, until_readiness};
use crate::support::{CONFIG_MAPS, WORKSPACES, config_map, names, until_ready};

/// As a client of Kubernetes does, this tries again if the connection fails, and at no status.
async fn create(clients: &[Client], ready: &[Cell<bool>], path: &str, object: &Value) -> Result<()> {
    let mut is_retry = false;
    let send = async || {
        let number = rand::random_range(0..clients.len());
        ensure!(ready[number].get(), "not ready");
        clients[number].post(path, object).await.inspect_err(|_| is_retry = true)
    };
    let answer = eventually("an answer", send).await?;
    if is_retry && answer.status == 409 { Ok(()) } else { answer.expect(201).map(drop) }
}

#[tokio::test]
async fn a_rolling_restart_loses_nothing_and_fails_no_request() -> Result<()> {
    // The lease outlasts the test, so the controllers move only because each leader hands them over.
    let mut fleet = Fleet::start(&["--shutdown-delay-duration=5s", "--leader-election-lease-duration=1h"]).await?;
    let (clients, ready) = (fleet.clients(), [true; 3].map(Cell::new));
    let (is_done, acknowledged) = (Cell::new(false), RefCell::new(BTreeSet::new()));

    let probes = join_all(clients.iter().zip(&ready).map(async |(client, ready)| {
        while !is_done.get() {
            ready.set(client.at("").get("/readyz").await.is_ok_and(|answer| answer.status == 200));
            sleep(Duration::from_millis(100)).await;
        }
    }));
    let writers = try_join_all((0..4).map(async |writer| {
        for number in (0..).take_while(|_| !is_done.get()) {
            let name = format!("w{writer}-{number}");
            create(&clients, &ready, CONFIG_MAPS, &config_map(&name)).await?;
            acknowledged.borrow_mut().insert(name);
            sleep(Duration::from_millis(20)).await;
        }
        anyhow::Ok(())
    }));
    let restarts = async {
        for (number, replica) in fleet.replicas.iter_mut().enumerate() {
            replica.process.signal(Signal::TERM)?;
            until_readiness(&clients[number], 503).await?;
            clients[number].get(&format!("{CONFIG_MAPS}/kube-root-ca.crt")).await?.expect(200)?;
            ensure!(replica.process.exited().await?.success());

            let name = format!("without-{number}");
            let workspace =
                json!({"apiVersion": "tenancy.kcp.io/v1alpha1", "kind": "Workspace", "metadata": {"name": name}});
            create(&clients, &ready, WORKSPACES, &workspace).await?;
            let other = &clients[(number + 1) % 3];
            until_ready(other, &name).await?;
            replica.restart().await?;
        }
        is_done.set(true);
        Ok(())
    };
    tokio::try_join!(async { Ok(probes.await) }, writers, restarts)?;

    let acknowledged = acknowledged.take();
    assert!(acknowledged.len() > 20, "there was no load");
    for client in &clients {
        let list = client.get(CONFIG_MAPS).await?.ok()?;
        assert_eq!(names(&list)[1..], *Vec::from_iter(&acknowledged));
        assert!(list["items"].items()[1..].iter().all(|item| item["data"]["name"] == item.name()));
    }
    Ok(())
}
