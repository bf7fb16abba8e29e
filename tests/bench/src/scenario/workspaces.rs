//! Workspaces under one parent, and what they bind.

use anyhow::Result;

use super::Outcome;
use crate::load::Bench;
use crate::report::{Fact, Unit};
use crate::tree::Tree;

pub async fn create(bench: &Bench, clients: usize, count: usize) -> Result<Outcome> {
    Ok(Tree::plant(bench).await?.grow(clients, count).await?.0.into())
}

pub async fn delete(bench: &Bench) -> Result<Outcome> {
    let tree = Tree::plant(bench).await?;
    let (_, all) = tree.grow(bench.sizes.clients.get(), bench.sizes.workspaces.get()).await?;
    let sample = tree.fell(all.clone()).await?;
    Ok(Outcome {
        sample: Some(sample),
        facts: vec![Fact::new("until all are gone", all.len() as f64 / sample.per_second, Unit::Time)],
    })
}

pub async fn bind(bench: &Bench) -> Result<Outcome> {
    let tree = Tree::plant(bench).await?;
    let (_, all) = tree.grow(bench.sizes.clients.get(), bench.sizes.workspaces.get()).await?;
    let consumers = tree.export().await?;
    let sample = tree.bind(&consumers, all.clone()).await?;
    let upgrade = Fact::new("until a new schema has reached all", tree.upgrade(&consumers, all).await?, Unit::Time);
    Ok(Outcome { sample: Some(sample), facts: vec![upgrade] })
}
