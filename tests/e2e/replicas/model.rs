//! Random writes, deletions of trees and kills on three replicas whose workspaces sleep at once, against a plain map.
//!
//! `SEED` chooses the steps, and `ROUNDS` says how many times as many there are.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use rand::prelude::*;
use serde_json::{Value, json};
use warren_harness::{Client, MERGE_PATCH, eventually};
use warren_meta::Object;

use super::Fleet;
use crate::operations::metric;
use crate::support::*;

const STEPS: u64 = 80;
const MODELLED: &str = "/api/v1/configmaps?labelSelector=modelled";

/// The resourceVersion of each object, by its cluster and name.
type Objects = BTreeMap<(String, String), u64>;

fn key_of(object: &Value) -> (String, String) {
    (cluster_of(object).into(), object.name().into())
}

struct Model {
    random: StdRng,
    clients: Vec<Client>,
    /// The cluster of each path, root's too.
    workspaces: BTreeMap<String, String>,
    objects: Objects,
    /// What a wildcard watch has shown, and where that resumes.
    watched: Objects,
    position: u64,
}

impl Model {
    /// Returns a client of any replica.
    fn at(&mut self, path: &str) -> Client {
        self.clients.choose(&mut self.random).unwrap().workspace(path)
    }

    fn any_path(&mut self) -> String {
        self.workspaces.keys().choose(&mut self.random).unwrap().clone()
    }

    async fn add_workspace(&mut self, step: u64) -> Result<()> {
        let parent = self.any_path();
        let mut object =
            tenancy("Workspace", &format!("w{step}"), json!({"type": {"path": "root", "name": "universal"}}));
        self.at(&parent).post(WORKSPACES, &object).await?.ok()?;
        object = until_ready(&self.at(&parent), object.name()).await?;
        self.workspaces.insert(format!("{parent}:w{step}"), object["spec"]["cluster"].text().into());
        Ok(())
    }

    /// Creates, changes or deletes one object.
    async fn write(&mut self) -> Result<()> {
        let (path, name) = (self.any_path(), format!("o{}", self.random.random_range(0..4)));
        let (client, key) = (self.at(&path), (self.workspaces[&path].clone(), name.clone()));
        let url = format!("{CONFIG_MAPS}/{name}");
        let object = json!({"metadata": {"name": name, "labels": {"modelled": ""}}, "data": {"n": self.random.random::<u64>().to_string()}});
        let written = match self.objects.remove(&key) {
            Some(_) if self.random.random_bool(0.3) => return client.delete(&url).await?.ok().map(drop),
            Some(_) => client.patch(&url, MERGE_PATCH, &object).await?.ok()?,
            None => client.post(CONFIG_MAPS, &object).await?.ok()?,
        };
        self.objects.insert(key, version_of(&written));
        Ok(())
    }

    /// It does not wait for the tree to go.
    async fn delete_tree(&mut self) -> Result<()> {
        let top = self.any_path();
        let Some((parent, name)) = top.rsplit_once(':') else { return Ok(()) };
        self.at(parent).delete(&format!("{WORKSPACES}/{name}")).await?.ok()?;
        self.workspaces.retain(|path, _| *path != top && !path.starts_with(&format!("{top}:")));
        self.objects.retain(|(cluster, _), _| self.workspaces.values().any(|alive| alive == cluster));
        Ok(())
    }

    async fn await_deletions(&mut self) -> Result<()> {
        let (everywhere, alive) = (self.at("*"), BTreeSet::from_iter(self.workspaces.values().map(String::as_str)));
        eventually("just the deleted workspaces to go", async || {
            // A cluster's LogicalCluster goes last, so anything else of it would be left behind.
            for path in ["/apis/core.kcp.io/v1alpha1/logicalclusters", "/api/v1/namespaces", BINDINGS] {
                let list = everywhere.get(path).await?.ok()?;
                let found =
                    list["items"].items().iter().map(cluster_of).filter(|cluster| !cluster.starts_with("system:"));
                ensure!(BTreeSet::from_iter(found) == alive, "{path} differs");
            }
            Ok(())
        })
        .await
    }

    /// Objects are written between the pages, which all show the moment of the first.
    async fn compare_list(&mut self) -> Result<()> {
        let (everywhere, expected) = (self.at("*"), self.objects.clone());
        let (mut listed, mut token) = (Vec::new(), String::new());
        loop {
            let page = everywhere.get(&format!("{MODELLED}&limit=3&continue={token}")).await?.ok()?;
            listed.extend(page["items"].items().iter().map(|object| (key_of(object), version_of(object))));
            token = page["metadata"]["continue"].text().into();
            if token.is_empty() {
                break;
            }
            self.write().await?;
        }
        assert_eq!(listed, Vec::from_iter(expected));
        Ok(())
    }

    /// `replica` must not have restarted since the last comparison.
    async fn compare_watch(&mut self, replica: usize) -> Result<()> {
        let mark = json!({"metadata": {"name": "mark", "labels": {"modelled": ""}}});
        self.clients[replica].post(CONFIG_MAPS, &mark).await?.ok()?;
        self.clients[replica].delete(&format!("{CONFIG_MAPS}/mark")).await?.ok()?;
        let everywhere = self.clients[replica].workspace("*");
        let mut watch = everywhere.watch(&format!("{MODELLED}&resourceVersion={}", self.position)).await?;
        loop {
            let event = watch.next().await?;
            let (kind, object) = (event["type"].text(), &event["object"]);
            ensure!(kind != "ERROR" && version_of(object) > self.position, "{event}");
            self.position = version_of(object);
            let was_there = match kind {
                "DELETED" => self.watched.remove(&key_of(object)),
                _ => self.watched.insert(key_of(object), self.position),
            };
            assert_eq!(was_there.is_none(), kind == "ADDED", "{event}");
            if kind == "DELETED" && object.name() == "mark" {
                assert_eq!(self.watched, self.objects);
                return Ok(());
            }
        }
    }
}

#[tokio::test]
async fn nothing_is_lost_deleted_wrongly_or_left_behind() -> Result<()> {
    let mut fleet = Fleet::start(&[SLEEPY, "--leader-election-lease-duration=4s"]).await?;
    let clients = fleet.clients();
    let mut model = Model {
        random: StdRng::seed_from_u64(setting("SEED").unwrap_or(1)),
        position: version_of(&clients[0].get(CONFIG_MAPS).await?.ok()?),
        clients,
        workspaces: [("root".into(), "root".into())].into(),
        objects: Objects::new(),
        watched: Objects::new(),
    };
    for step in 1..=STEPS * setting("ROUNDS").unwrap_or(1) {
        match model.random.random_range(0..10) {
            0..3 => model.add_workspace(step).await?,
            3 if step % 2 == 0 => model.delete_tree().await?,
            _ => model.write().await?,
        }
        if step % 16 != 0 {
            continue;
        }
        // Every other kill is the leader's, while it has a tree to delete.
        let leader = fleet.leader(&model.clients[0]).await?;
        let killed = if step % 32 == 0 { (leader + 1) % 3 } else { leader };
        model.delete_tree().await?;
        fleet.replicas[killed].restart().await?;
        model.await_deletions().await?;
        model.compare_list().await?;
        model.compare_watch((killed + 1) % 3).await?;
    }
    let mut loads = 0.0;
    for replica in &fleet.replicas {
        loads += metric(replica, "warren_cluster_loads_total").await?;
    }
    assert!(loads > 10.0 && !model.objects.is_empty(), "too little happened");
    Ok(())
}
