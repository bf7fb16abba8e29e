//! Who may create a Workspace of which type, and where.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_authz::{Action, permits};
use warren_catalog::{LogicalCluster, TypeRef, WorkspaceType};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{WORKSPACE_TYPES, WORKSPACES};
use warren_meta::{Object, Result, WorkspacePath};

use crate::Change;

type Types = Vec<Arc<WorkspaceType>>;

pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) -> Result<()> {
    if !change.is(&WORKSPACES) {
        return Ok(());
    }
    if let Some(old) = change.old {
        // The manifest that made the workspace lacks what the system filled in.
        for path in [&["spec", "cluster"][..], &["spec", "URL"], &["spec", "type", "name"], &["spec", "type", "path"]] {
            let at = |object: &Value| path.iter().fold(object, |value, step| &value[step]).clone();
            if at(new).is_null() && !at(old).is_null() {
                new.set(path, at(old));
            }
        }
        return Ok(());
    }
    let (state, cluster) = (change.state, &change.key.cluster);
    let parent =
        LogicalCluster::get(state, cluster).ok_or_else(|| change.forbidden("a system cluster has no workspaces"))?;
    if !change.user.is_master() {
        new.set_annotation(annotations::OWNER, &json!(change.user).to_string());
    }
    if !parent.required_groups.is_empty() && new.annotation(annotations::REQUIRED_GROUPS).is_none() {
        new.set_annotation(annotations::REQUIRED_GROUPS, &parent.required_groups);
    }

    if new["spec"]["mount"].is_object() {
        return Ok(());
    }
    let mut wanted = TypeRef::from_json(&new["spec"]["type"]);
    if wanted.name.is_empty() {
        let default =
            parent_types(change)?.first().map(|own| TypeRef::from_json(&own.spec["defaultChildWorkspaceType"]));
        wanted = default.ok_or_else(|| change.forbidden("spec.type must be set, as the parent has no type"))?;
    }
    let found = match wanted.path.is_empty() {
        true => WorkspaceType::search(state, cluster, &wanted.name),
        false => WorkspaceType::get(state, cluster, &wanted),
    };
    // One message for both, so that nobody learns of a type that it may not use.
    let found = found.filter(|found| may_use(change, found)).ok_or_else(|| unusable(change, &wanted))?;
    let reference = found.reference(state);
    if wanted.path.is_empty() || new["spec"]["type"].is_null() {
        new.set(&["spec", "type"], json!({"name": reference.name, "path": reference.path}));
    }
    for (key, value) in found.spec["additionalWorkspaceLabels"].as_object().into_iter().flatten() {
        if new.label(key).is_none() {
            new.set_label(key, value.text());
        }
    }
    Ok(())
}

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if !change.is(&WORKSPACES) {
        return Ok(());
    }
    let fixed: &[&str] = if change.old.is_some() { &["cluster", "URL", "type", "mount"] } else { &["cluster", "URL"] };
    if let Some(field) = fixed.iter().find(|field| new["spec"][field] != change.before()["spec"][field]) {
        return Err(change.forbidden(format_args!("spec.{field} is set by the system and cannot be changed")));
    }
    if change.old.is_some() {
        return Ok(());
    }
    let (state, cluster) = (change.state, &change.key.cluster);
    if LogicalCluster::path_of(state, cluster).join(new.name()).is_none() {
        return Err(change.forbidden(format_args!("workspaces may nest {} levels at most", WorkspacePath::MAX_DEPTH)));
    }
    if new["spec"]["mount"].is_object() {
        return check_mount(change, &new["spec"]);
    }
    let wanted = TypeRef::from_json(&new["spec"]["type"]);
    let found = WorkspaceType::get(state, cluster, &wanted).ok_or_else(|| unusable(change, &wanted))?;
    let child = found.with_bases(state).map_err(|why| change.forbidden(why))?;
    if let Some(closed) = child.iter().find(|base| !may_use(change, base)) {
        return Err(unusable(change, &closed.reference(state)));
    }
    let parent = parent_types(change)?;
    check_limit(change, &child, "limitAllowedParents", "parent", &parent)?;
    check_limit(change, &parent, "limitAllowedChildren", "child", &child)
}

fn check_mount(change: &Change<'_>, spec: &Value) -> Result<()> {
    if !spec["type"]["name"].text().is_empty() {
        return Err(change.forbidden("spec.type cannot be set for a mount"));
    }
    if !spec["mount"]["ref"]["apiVersion"].text().contains('/') {
        return Err(change.forbidden("spec.mount.ref.apiVersion must name a group and a version"));
    }
    match parent_types(change)?.iter().find(|own| own.spec["limitAllowedChildren"]["none"] == true) {
        Some(own) => {
            Err(change.forbidden(format_args!("workspace type {} cannot have any child", own.reference(change.state))))
        }
        None => Ok(()),
    }
}

fn may_use(change: &Change<'_>, found: &WorkspaceType) -> bool {
    permits(change.state, &found.cluster, change.user, &Action::on("use", &WORKSPACE_TYPES, &found.name))
}

fn unusable(change: &Change<'_>, wanted: &TypeRef) -> warren_meta::Status {
    let shown = wanted.to_string();
    let shown = shown.trim_start_matches(':');
    change.forbidden(format_args!(
        "unable to use workspace type {shown}: it does not exist, or the verb \"use\" is not granted on it"
    ))
}

fn parent_types(change: &Change<'_>) -> Result<Types> {
    let (state, cluster) = (change.state, &change.key.cluster);
    let Some(own) = LogicalCluster::get(state, cluster).and_then(|parent| parent.workspace_type.clone()) else {
        return Ok(Types::new());
    };
    let found = WorkspaceType::get(state, cluster, &own);
    let found =
        found.ok_or_else(|| change.forbidden(format_args!("the parent's workspace type {own} does not exist")))?;
    found.with_bases(state).map_err(|why| change.forbidden(why))
}

/// Each of `limiting` that has the limit must name one of `others`.
fn check_limit(change: &Change<'_>, limiting: &Types, limit: &str, role: &str, others: &Types) -> Result<()> {
    let state = change.state;
    for own in limiting {
        if own.spec[limit]["none"] == true {
            return Err(
                change.forbidden(format_args!("workspace type {} cannot have any {role}", own.reference(state)))
            );
        }
        let allowed: Vec<TypeRef> = own.spec[limit]["types"].items().iter().map(TypeRef::from_json).collect();
        let mut found = allowed.iter().filter_map(|reference| WorkspaceType::get(state, &own.cluster, reference));
        if !allowed.is_empty() && !found.any(|allowed| others.iter().any(|other| Arc::ptr_eq(other, &allowed))) {
            let list = |types: Vec<TypeRef>| types.iter().map(TypeRef::to_string).collect::<Vec<_>>().join(" ");
            let implemented = list(others.iter().map(|other| other.reference(state)).collect());
            return Err(change.forbidden(format_args!(
                "workspace type {} only allows [{}] {role} workspaces, but the {role} type only implements [{implemented}]",
                own.reference(state),
                list(allowed),
            )));
        }
    }
    Ok(())
}
