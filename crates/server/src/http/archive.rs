//! The URL at which a tree is backed up and restored.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::request::Parts;
use http::{HeaderValue, Method};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};
use tokio::time::Instant;
use warren_archive::{Backup, Objects, RestoreRequest, Restores, Upload};
use warren_archive_format::{Decoder, OBJECTS_HEADER, Outcome, SEALED_HEADER, Summary};
use warren_authz::{Action, is_operator, permits};
use warren_budget::{Charge, tree};
use warren_catalog::{View, off_io_threads};
use warren_meta::{ClusterName, Resource, Result, Status, User, WorkspacePath};
use warren_serving::Response;
use warren_store::{Snapshot, Store};

use super::audit::AuditTrail;
use super::visitor::Visitor;
use super::{media, query, reply};

/// Rights on it are granted in root, by a tree's path, so that no tenant has them for being an admin at home.
static ARCHIVES: Resource = Resource::from_static("archives.warren.io");
/// An archive may unpack to this size for a restorer who is not the operator.
const MAX_DELEGATED_BYTES: u64 = 1 << 30;

/// The right to back up or restore one tree.
pub(super) struct ArchivePermit {
    user: Arc<User>,
    /// The cluster that the URL names.
    cluster: ClusterName,
    /// The name of the workspace that a restore makes in that cluster. A restore of root has none.
    child: Option<String>,
}

pub(crate) struct Archives {
    restores: Arc<Restores>,
    /// An archive is in memory while it is restored, so one at a time is.
    turn: Arc<Mutex<()>>,
}

impl Archives {
    pub fn new(restores: Arc<Restores>) -> Self {
        Self { restores, turn: Arc::default() }
    }

    pub(super) fn answer(&self, permit: &ArchivePermit, head: &Parts, body: Incoming) -> Result<Response> {
        let ArchivePermit { user, cluster, child } = permit;
        let is_set = |name: &str| query::parameter(head, name).is_some_and(|value| value == "true");
        match head.method {
            Method::GET => backup(&self.restores.store, cluster, is_set("allowPartial")),
            Method::POST if child.is_none() && *cluster != ClusterName::ROOT => {
                Err(Status::bad_request("a restore is sent to the parent, with the workspace's name in ?name="))
            }
            Method::POST => {
                let request = RestoreRequest {
                    user: Arc::clone(user),
                    parent_and_name: child.clone().map(|name| (cluster.clone(), name)),
                    may_replace: is_set("replace"),
                    wants_clone: is_set("clone"),
                    original_is_gone: is_set("originalIsGone"),
                    allows_partial: is_set("allowPartial"),
                };
                self.restore(request, body)
            }
            _ => Err(Status::wrong_method()),
        }
    }

    /// The answer starts at once. Its lines tell the progress, and the last has the outcome or a `Status`.
    fn restore(&self, request: RestoreRequest, body: Incoming) -> Result<Response> {
        self.restores.check(&request)?;
        let busy = |_| Status::too_many_requests("another restore is under way");
        let turn = Arc::clone(&self.turn).try_lock_owned().map_err(busy)?;
        let room = self.restores.store.room();
        // The archive is in memory together with the objects that are made of it.
        let max_bytes = max_unpacked_bytes(&request.user, room.bytes.min(room.memory / 2) as u64);
        let mut decoder = Decoder::new(max_bytes);
        // The operator can restore what was stored under a higher --memory-limit.
        if !is_operator(&request.user) {
            decoder = decoder.with_check(fits_once_parsed);
        }
        let restores = Arc::clone(&self.restores);
        let (lines, mut receiver) = mpsc::unbounded_channel();
        // Once the archive is here, the restore goes on whether or not the client stays.
        tokio::spawn(async move {
            let say = |line: Value| drop(lines.send(Bytes::from(format!("{line}\n"))));
            let progress =
                |step: &str, done: usize, total: usize| say(json!({"step": step, "done": done, "total": total}));
            let mut memory = restores.store.charge_memory();
            let archive = receive(body, decoder, &mut memory, &|done| progress("sending", done, 0)).await;
            let outcome: Result<Outcome> =
                archive.and_then(|archive| off_io_threads(|| restores.restore(&request, archive, &progress)));
            drop((memory, turn));
            say(outcome.map_or_else(|status| status.to_json(), |outcome| json!({"restored": outcome})));
        });
        Ok(reply::streamed(media::JSON, stream::poll_fn(move |context| receiver.poll_recv(context))))
    }
}

fn max_unpacked_bytes(user: &User, room: u64) -> u64 {
    if is_operator(user) { room } else { room.min(MAX_DELEGATED_BYTES) }
}

fn fits_once_parsed(line: &[u8]) -> Result<()> {
    if tree::json_fits(line) { Ok(()) } else { Err(tree::too_large("a line of the archive")) }
}

/// A right on a path covers all below it. The refusal is the same whether or not the workspace exists.
pub(super) fn authorize(
    state: &Snapshot,
    head: &Parts,
    visitor: Visitor,
    audit: &mut AuditTrail,
) -> Result<ArchivePermit> {
    let Visitor { user, view } = visitor;
    let is_backup = head.method == Method::GET;
    let verb = if is_backup { "backup" } else { "restore" };
    let child = query::parameter(head, "name").filter(|_| !is_backup).map(String::from);
    let cluster = if let View::Cluster(cluster) = view { Some(cluster) } else { None };
    let addressed = cluster.as_ref().and_then(|cluster| state.listing(cluster));
    let tree = addressed.map(|listing| {
        child.as_ref().and_then(|child| listing.path.join(child)).unwrap_or_else(|| listing.path.clone())
    });

    let root = ClusterName::ROOT;
    let mut granted = None;
    for path in std::iter::successors(tree, WorkspacePath::parent) {
        if permits(state, &root, &user, &Action::on(verb, &ARCHIVES, path.as_str()))? {
            granted = Some(path);
            break;
        }
    }
    let name = granted.as_ref().map_or("", WorkspacePath::as_str);
    audit.note_decision(state, &View::Cluster(root), &user, &Action::on(verb, &ARCHIVES, name))?;
    let why = format!("User {:?} has not been granted the verb {verb:?}, in root, on such a workspace", user.name);
    let cluster = audit.note_verdict(granted.and(cluster).ok_or_else(|| Status::forbidden(&ARCHIVES, "", why)))?;
    Ok(ArchivePermit { user, cluster, child })
}

fn backup(store: &Store, top: &ClusterName, allows_partial: bool) -> Result<Response> {
    let backup = off_io_threads(|| Backup::of(store, top, allows_partial))?;
    let objects = backup.objects();
    let has_sealed = backup.has_sealed_objects();
    let mut response = reply::streamed("application/gzip", backup.into_stream().map(Bytes::from));
    response.headers_mut().insert(OBJECTS_HEADER, objects.into());
    if has_sealed {
        response.headers_mut().insert(SEALED_HEADER, HeaderValue::from_static("true"));
    }
    Ok(response)
}

async fn receive(
    mut body: Incoming,
    mut decoder: Decoder,
    memory: &mut Charge,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<(Summary, Objects)> {
    let mut objects = Objects::new();
    let upload = Upload::begin();
    let mut told_at = Instant::now();
    while let Some(frame) = upload.wait_for(body.frame()).await? {
        let frame = frame.map_err(|error| Status::bad_request(format_args!("cannot read the archive: {error}")))?;
        let mut keep = |key, object| match objects.insert(key, object) {
            None => Ok(()),
            Some(_) => Err(Status::bad_request("the archive has an object twice")),
        };
        off_io_threads(|| decoder.feed(&frame.into_data().unwrap_or_default(), &mut keep))?;
        memory.set(decoder.bytes());
        if told_at.elapsed() > Duration::from_millis(200) {
            progress(decoder.objects());
            told_at = Instant::now();
        }
    }
    Ok((decoder.finish()?, objects))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_operator_restores_more_than_1_gib() {
        let tenant = User::authenticated("ann", "", ["team"]);
        let operator = User::authenticated("admin", "", ["system:kcp:admin"]);
        assert_eq!(max_unpacked_bytes(&tenant, (1 << 30) - 1), (1 << 30) - 1);
        assert_eq!(max_unpacked_bytes(&tenant, 1 << 40), 1 << 30);
        assert_eq!(max_unpacked_bytes(&operator, 1 << 40), 1 << 40);
    }
}
