//! `/usage`: what a workspace and those below it use of this server, for `warren top`.

use http::request::Parts;
use http::{Method, StatusCode};
use serde::Serialize;
use serde_json::json;
use warren_budget::Derived;
use warren_catalog::{LogicalCluster, View, off_io_threads};
use warren_fairness::{Fairness, Tenant};
use warren_meta::{ClusterName, Result, Status};
use warren_serving::Response;
use warren_store::Snapshot;

use super::{media, query, reply};

const DEFAULT_ROWS: usize = 20;
const MAX_ROWS: usize = 10_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UsageRow {
    workspace: String,
    cpu: f64,
    controller_cpu: f64,
    memory: u64,
    written: f64,
    requests: f64,
    refusals: f64,
    watches: usize,
    objects: usize,
    bytes: u64,
}

pub(super) fn answer(fairness: &Fairness, state: &Snapshot, view: &View, head: &Parts) -> Result<Response> {
    let View::Cluster(top) = view else { return Err(Status::no_route()) };
    if head.method != Method::GET {
        return Err(Status::wrong_method());
    }
    let figure = figure(query::parameter(head, "sortBy").as_deref().unwrap_or("cpu"))?;
    let limit = query::parameter(head, "limit").map_or(Some(DEFAULT_ROWS), |limit| limit.parse().ok());
    let limit = limit.filter(|limit| *limit <= MAX_ROWS);
    let limit = limit.ok_or_else(|| Status::bad_request(format_args!("limit must be 0 to {MAX_ROWS}")))?;
    let rows = off_io_threads(|| {
        let keep_first = |rows: &mut Vec<UsageRow>| {
            rows.sort_by(|a, b| figure(b).total_cmp(&figure(a)).then_with(|| a.workspace.cmp(&b.workspace)));
            rows.truncate(limit);
        };
        let mut kept = Vec::new();
        // A tree may have a million workspaces, so the rows that cannot be among the first are dropped on the way.
        for row in rows(fairness, state, top) {
            kept.push(row);
            if kept.len() > 2 * MAX_ROWS {
                keep_first(&mut kept);
            }
        }
        keep_first(&mut kept);
        kept
    });
    Ok(reply::whole(StatusCode::OK, media::JSON, format!("{}\n", json!({"items": rows}))))
}

/// Root's rows include the workspaces that have no parent. They come from the directory, and wake nothing.
fn rows(fairness: &Fairness, state: &Snapshot, top: &ClusterName) -> impl Iterator<Item = UsageRow> {
    let is_all = *top == ClusterName::ROOT;
    let top = LogicalCluster::path_of(state, top);
    let row = move |cluster| {
        let path = &state.listing(cluster).filter(|listing| !listing.is_mirror)?.path;
        let below = path.as_str().strip_prefix(top.as_str());
        (is_all || below.is_some_and(|below| below.is_empty() || below.starts_with(':'))).then(|| {
            let usage = fairness.usage(&Tenant::Workspace(path.clone()));
            UsageRow {
                workspace: path.to_string(),
                cpu: usage.cores,
                controller_cpu: usage.controller_cores,
                memory: state.memory_in(cluster) + usage.memory_bytes + Derived::current().held_by(cluster),
                written: usage.written_bytes_per_second,
                requests: usage.requests_per_second,
                refusals: usage.refusals_per_second,
                watches: usage.watches,
                objects: state.objects_in(cluster),
                bytes: state.bytes_in(cluster),
            }
        })
    };
    state.clusters().filter_map(row)
}

fn figure(name: &str) -> Result<fn(&UsageRow) -> f64> {
    Ok(match name {
        "cpu" => |row| row.cpu,
        "controllers" => |row| row.controller_cpu,
        "memory" => |row| row.memory as f64,
        "written" => |row| row.written,
        "requests" => |row| row.requests,
        "refusals" => |row| row.refusals,
        "watches" => |row| row.watches as f64,
        "objects" => |row| row.objects as f64,
        "bytes" => |row| row.bytes as f64,
        _ => {
            let known = "cpu, controllers, memory, written, requests, refusals, watches, objects or bytes";
            return Err(Status::bad_request(format_args!("sortBy must be {known}")));
        }
    })
}
