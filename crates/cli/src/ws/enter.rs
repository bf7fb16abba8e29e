//! Going to a workspace.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tokio::time::timeout;
use warren_apis::kcp::claim_key;
use warren_meta::{ClusterName, Object, WorkspacePath};

use super::context;
use crate::api::{Api, BINDINGS, WORKSPACES, refusal};
use crate::claims::resource_of;
use crate::location::{self, Location};
use crate::print::plain;
use crate::session::Session;

/// The server makes a home workspace on first use, and asks for retries meanwhile.
const HOME_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn go(session: Session, typed: &str, short: bool) -> Result<()> {
    // The shell has usually expanded `~` already.
    let in_home = env::home_dir()
        .filter(|home| home.parent().is_some())
        .and_then(|home| Some(format!("~:{}", Path::new(typed).strip_prefix(home).ok()?.display())));
    let mut target = in_home.unwrap_or_else(|| typed.replace('/', ":"));
    match target.as_str() {
        "." => return announce(session.server(), None, short),
        "-" => return go_back(session, short).await,
        _ => {}
    }
    let api = session.connect().await?;
    match target.split(':').next() {
        Some("~") => target.replace_range(..1, &format!(":{}", home(&api).await?)),
        Some("root") => {
            if !short {
                eprintln!("Note: an absolute path starts with a colon, as in ':{target}'.");
            }
            target.insert(0, ':');
        }
        _ => {}
    }
    let place = location::resolve(session.server(), &target)?;
    enter(session, &api, &place, short).await
}

pub async fn enter(session: Session, api: &Api, place: &Location, short: bool) -> Result<()> {
    let type_name = inspect(api, &place.path).await?;
    let mut session = session.reload()?;
    let (context, cluster) = (session.context.clone(), session.cluster.clone().with("server", place.to_string()));
    context::switch(&mut session, context, cluster)?;
    warn_of_claims(api, &place.path).await;
    announce(&place.to_string(), type_name.as_deref(), short)
}

async fn go_back(mut session: Session, short: bool) -> Result<()> {
    let (context, cluster) = context::previous(&session)?;
    let server = cluster.body["server"].text().to_owned();
    context::switch(&mut session, context.clone(), cluster.clone())?;
    if let Ok(place) = Location::parse(&server)
        && let Ok(api) = session.connect_as(&context, cluster, &server).await
    {
        warn_of_claims(&api, &place.path).await;
    }
    announce(&server, None, short)
}

pub fn announce(server: &str, type_name: Option<&str>, short: bool) -> Result<()> {
    match (Location::parse(server), short, type_name) {
        (Ok(place), true, _) => say!("{}", place.path)?,
        (Ok(place), false, Some(type_name)) => say!("Current workspace is '{}' (type {type_name}).", place.path)?,
        (Ok(place), false, None) => say!("Current workspace is '{}'.", place.path)?,
        (Err(_), true, _) => {}
        (Err(_), false, _) => say!("Current workspace is the URL {server:?}.")?,
    }
    Ok(())
}

/// Such as `root:universal`.
pub fn type_of(workspace: &Value) -> Option<String> {
    let reference = &workspace["spec"]["type"];
    let name = reference["name"].as_str()?;
    Some(if reference["path"].text().is_empty() { name.into() } else { format!("{}:{name}", reference["path"].text()) })
}

/// Checks that the user may enter, and finds the type if they may also see the parent.
async fn inspect(api: &Api, path: &WorkspacePath) -> Result<Option<String>> {
    let discovery = api.get(path, "apis").await;
    let denied = matches!(refusal(&discovery), Some(403 | 404))
        || discovery.with_context(|| format!("cannot enter {path}"))?["groups"].items().is_empty();
    let workspace = match path.parent() {
        Some(parent) => api.get(&parent, &format!("{WORKSPACES}/{}", path.base())).await,
        None => Ok(Value::Null),
    };
    match (denied, refusal(&workspace)) {
        (true, Some(404)) => bail!("workspace {:?} not found", path.as_str()),
        (true, _) => bail!("access to workspace {:?} denied", path.as_str()),
        _ if path.as_str() == ClusterName::ROOT.as_str() => Ok(Some("root".into())),
        _ => Ok(workspace.ok().as_ref().and_then(type_of)),
    }
}

async fn home(api: &Api) -> Result<WorkspacePath> {
    let (root, path) = (WorkspacePath::from(&ClusterName::ROOT), format!("{WORKSPACES}/~"));
    // The client pauses between its own retries, but may run out of them first.
    let made = async {
        loop {
            let home = api.get(&root, &path).await;
            if refusal(&home) != Some(429) {
                return home;
            }
        }
    };
    let home = timeout(HOME_TIMEOUT, made).await.ok().context("your home workspace is not ready")?;
    let home = home.context("cannot find your home workspace ('ws .' prints the current one)")?;
    Ok(Location::parse(home["spec"]["URL"].text())?.path)
}

/// Only advice, so a user who cannot list bindings gets none.
async fn warn_of_claims(api: &Api, path: &WorkspacePath) {
    let bindings = api.get(path, BINDINGS).await.unwrap_or_default();
    for warning in bindings["items"].items().iter().flat_map(open_claims) {
        eprintln!("Warning: {}", plain(&warning));
    }
}

fn open_claims(binding: &Value) -> impl Iterator<Item = String> {
    let verbs = |claim: &Value| Vec::from_iter(claim["verbs"].texts().collect::<BTreeSet<_>>()).join(",");
    binding["status"]["exportPermissionClaims"].items().iter().filter_map(move |asked| {
        let claim = format!("claim for {}", resource_of(asked));
        let name = binding.name();
        match binding["spec"]["permissionClaims"].items().iter().find(|answer| claim_key(answer) == claim_key(asked)) {
            None => Some(format!(
                "{claim} exported but not specified on APIBinding {name}. Answer it with `kubectl kcp claims`."
            )),
            Some(answer) if answer["state"] == "Accepted" && verbs(answer) != verbs(asked) => Some(format!(
                "{claim} on APIBinding {name} allows the verbs ({}), but the export asks for ({}).",
                verbs(answer),
                verbs(asked)
            )),
            Some(_) => None,
        }
    })
}
