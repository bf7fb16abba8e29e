//! The kubeconfig entries that record where the user is and was.

use anyhow::{Context, Result, ensure};
use warren_client::{Entry, Section};
use warren_meta::Object;

use crate::session::Session;

const CURRENT: &str = "workspace.kcp.io/current";
const PREVIOUS: &str = "workspace.kcp.io/previous";

/// The context and cluster that were left last.
pub fn previous(session: &Session) -> Result<(Entry, Entry)> {
    let context =
        session.config.get(Section::Contexts, PREVIOUS).ok().context("no previous workspace found in kubeconfig")?;
    let cluster = session.config.get(Section::Clusters, context.body["cluster"].text())?;
    Ok((context, cluster))
}

/// Makes `context` current, on `cluster`, and keeps the session's own as the previous one. The user's own contexts and
/// clusters are never changed.
pub fn switch(session: &mut Session, context: Entry, cluster: Entry) -> Result<()> {
    let config = &mut session.config;
    let mut left = session.context.clone();
    if [CURRENT, PREVIOUS].contains(&left.body["cluster"].text()) {
        config.put(Section::Clusters, PREVIOUS, session.cluster.clone());
        left = left.with("cluster", PREVIOUS);
    }
    config.put(Section::Contexts, PREVIOUS, left);
    config.put(Section::Clusters, CURRENT, cluster);
    config.put(Section::Contexts, CURRENT, context.with("cluster", CURRENT));
    config.set_current_context(CURRENT);
    config.save()
}

pub fn check_name(session: &Session, name: &str, overwrite: bool) -> Result<bool> {
    let exists = session.config.get(Section::Contexts, name).is_ok();
    ensure!(!name.is_empty(), "a context needs a name");
    ensure!(overwrite || !exists, "context {name:?} already exists in kubeconfig, use --overwrite to update it");
    Ok(exists)
}

/// Adds a context and a cluster called `name`, like the session's but for `server`.
pub fn create(session: Session, name: &str, server: &str, overwrite: bool, enter: bool) -> Result<()> {
    let verb = if check_name(&session, name, overwrite)? { "Updated" } else { "Created" };
    let Session { mut config, context, cluster, .. } = session;
    let switches = enter && config.current_context() != name;
    config.put(Section::Clusters, name, cluster.with("server", server));
    config.put(Section::Contexts, name, context.with("cluster", name));
    if switches {
        config.set_current_context(name);
    }
    config.save()?;
    Ok(say!("{verb} context {name:?}{}.", if switches { " and switched to it" } else { "" })?)
}
