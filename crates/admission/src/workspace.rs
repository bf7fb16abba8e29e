//! Who may create a Workspace of which type, and where.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_apis::kcp::tenancy::{Mount, TypeLimit, TypeReference, WorkspaceTypeSpec};
use warren_apis::typed::{Edit, encode};
use warren_authz::{Action, permits};
use warren_catalog::{LogicalCluster, TypeRef, WorkspaceType};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{WORKSPACE_TYPES, WORKSPACES};
use warren_meta::{Object, Result, WorkspacePath};
use warren_store::Loaded;

use crate::change::Change;
use crate::spec::{WithSpec, spec_of};

/// The fields of a Workspace's spec that no update may change. A fault in any other can thus be repaired.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FixedSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(rename = "URL", skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<TypeReference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mount: Option<Mount>,
}

/// Which workspaces a type's limit is on.
#[derive(Clone, Copy)]
enum Relative {
    Parent,
    Child,
}

impl Relative {
    fn word(self) -> &'static str {
        match self {
            Self::Parent => "parent",
            Self::Child => "child",
        }
    }

    fn limit_in(self, spec: &WorkspaceTypeSpec) -> Option<&TypeLimit> {
        match self {
            Self::Parent => spec.limit_allowed_parents.as_ref(),
            Self::Child => spec.limit_allowed_children.as_ref(),
        }
    }
}

pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) -> Result<()> {
    if !change.is(&WORKSPACES) {
        return Ok(());
    }
    if change.old.is_none() {
        set_access(change, new)?;
    }
    // Validation says best what is wrong with a malformed spec.
    let Ok(mut workspace) = Edit::<WithSpec<FixedSpec>>::decode(new) else { return Ok(()) };
    let spec = workspace.spec.get_or_insert_default();
    if change.old.is_some() {
        keep_filled_in(spec, change.old_spec().unwrap_or_default());
    } else if spec.mount.is_none() {
        let found = choose_type(change, spec)?;
        for (key, value) in &readable_spec(change, &found)?.additional_workspace_labels {
            if new.label(key).is_none() {
                new.set_label(key, value);
            }
        }
    }
    workspace.write_to(new);
    Ok(())
}

/// Gives a new workspace its owner, and the groups that its parent requires.
fn set_access(change: &Change<'_>, new: &mut Value) -> Result<()> {
    let parent = LogicalCluster::get(change.state, &change.key.cluster)?;
    let parent = parent.ok_or_else(|| change.forbidden("a system cluster has no workspaces"))?;
    if !change.user.is_master() {
        new.set_annotation(annotations::OWNER, &encode(change.user).to_string());
    }
    if !parent.required_groups.is_empty() && new.annotation(annotations::REQUIRED_GROUPS).is_none() {
        new.set_annotation(annotations::REQUIRED_GROUPS, &parent.required_groups);
    }
    Ok(())
}

/// The manifest that made the workspace lacks what the system filled in.
fn keep_filled_in(spec: &mut FixedSpec, old: FixedSpec) {
    spec.cluster = spec.cluster.take().or(old.cluster);
    spec.url = spec.url.take().or(old.url);
    if let Some(old_type) = old.r#type {
        let sent = spec.r#type.get_or_insert_default();
        if sent.name.is_empty() {
            sent.name = old_type.name;
        }
        sent.path = sent.path.take().or(old_type.path);
    }
}

/// Finds the type that a new workspace names or defaults to, and completes the reference to it.
fn choose_type(change: &Change<'_>, spec: &mut FixedSpec) -> Result<Arc<WorkspaceType>> {
    let state = change.state;
    let cluster = &change.key.cluster;
    let wanted = match spec.r#type.as_ref().filter(|named| !named.name.is_empty()) {
        Some(named) => TypeRef::from(named),
        None => default_type(change)?,
    };
    let found = match wanted.path.is_empty() {
        true => WorkspaceType::search(state, cluster, &wanted.name)?,
        false => WorkspaceType::get(state, cluster, &wanted)?,
    };
    // There is one message for both, so that nobody learns of a type that it may not use.
    let found = match found {
        Some(found) if may_use(change, &found)? => found,
        _ => return Err(unusable(change, &wanted)),
    };
    if wanted.path.is_empty() || spec.r#type.as_ref().is_none_or(|named| named.name.is_empty()) {
        let TypeRef { path, name } = found.reference(state);
        spec.r#type = Some(TypeReference { name: name.into(), path: Some(path.into()) });
    }
    Ok(found)
}

fn default_type(change: &Change<'_>) -> Result<TypeRef> {
    let parent = parent_types(change)?;
    let own = parent.first().ok_or_else(|| change.forbidden("spec.type must be set, as the parent has no type"))?;
    Ok(TypeRef::from(&readable_spec(change, own)?.default_child_workspace_type.clone().unwrap_or_default()))
}

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    if !change.is(&WORKSPACES) {
        return Ok(());
    }
    let spec = spec_of::<FixedSpec>(new)?;
    if let Some(field) = changed_field(change, &spec)? {
        return Err(change.forbidden(format_args!("spec.{field} is set by the system and cannot be changed")));
    }
    if change.old.is_some() {
        return Ok(());
    }
    let state = change.state;
    let cluster = &change.key.cluster;
    if LogicalCluster::path_of(state, cluster).join(new.name()).is_none() {
        return Err(change.forbidden(format_args!("workspaces may nest {} levels at most", WorkspacePath::MAX_DEPTH)));
    }
    let wanted = TypeRef::from(&spec.r#type.unwrap_or_default());
    if let Some(mount) = &spec.mount {
        return check_mount(change, mount, &wanted);
    }
    let found = WorkspaceType::get(state, cluster, &wanted)?.ok_or_else(|| unusable(change, &wanted))?;
    let child = found.with_bases(state)?.map_err(|why| change.forbidden(why))?;
    for base in &child {
        if !may_use(change, base)? {
            return Err(unusable(change, &base.reference(state)));
        }
    }
    let parent = parent_types(change)?;
    check_limits(change, &child, Relative::Parent, &parent)?;
    check_limits(change, &parent, Relative::Child, &child)
}

/// Returns the name of a field that the request sets and may not.
fn changed_field(change: &Change<'_>, spec: &FixedSpec) -> Result<Option<&'static str>> {
    let old = match change.old {
        Some(old) => spec_of(old)?,
        None => FixedSpec { cluster: None, url: None, ..spec.clone() },
    };
    let fields = [
        ("cluster", spec.cluster != old.cluster),
        ("URL", spec.url != old.url),
        ("type", spec.r#type != old.r#type),
        ("mount", spec.mount != old.mount),
    ];
    Ok(fields.into_iter().find_map(|(name, is_changed)| is_changed.then_some(name)))
}

fn check_mount(change: &Change<'_>, mount: &Mount, wanted: &TypeRef) -> Result<()> {
    if !wanted.name.is_empty() {
        return Err(change.forbidden("spec.type cannot be set for a mount"));
    }
    if !mount.r#ref.api_version.contains('/') {
        return Err(change.forbidden("spec.mount.ref.apiVersion must name a group and a version"));
    }
    for own in parent_types(change)? {
        allowed_relatives(change, &own, Relative::Child)?;
    }
    Ok(())
}

fn readable_spec<'a>(change: &Change<'_>, found: &'a WorkspaceType) -> Result<&'a WorkspaceTypeSpec> {
    found.spec().map_err(|_| change.forbidden(found.why_unreadable(change.state)))
}

fn may_use(change: &Change<'_>, found: &WorkspaceType) -> Loaded<bool> {
    permits(change.state, &found.cluster, change.user, &Action::on("use", &WORKSPACE_TYPES, &found.name))
}

fn unusable(change: &Change<'_>, wanted: &TypeRef) -> warren_meta::Status {
    let shown = wanted.to_string();
    let shown = shown.trim_start_matches(':');
    change.forbidden(format_args!(
        "unable to use workspace type {shown}: it does not exist, or the verb \"use\" is not granted on it"
    ))
}

/// Returns the parent's type, and then those that it extends.
fn parent_types(change: &Change<'_>) -> Result<Vec<Arc<WorkspaceType>>> {
    let state = change.state;
    let cluster = &change.key.cluster;
    let Some(own) = LogicalCluster::get(state, cluster)?.and_then(|parent| parent.workspace_type.clone()) else {
        return Ok(Vec::new());
    };
    let found = WorkspaceType::get(state, cluster, &own)?;
    let found =
        found.ok_or_else(|| change.forbidden(format_args!("the parent's workspace type {own} does not exist")))?;
    found.with_bases(state)?.map_err(|why| change.forbidden(why))
}

/// Returns the types that `own` allows for such a relative, or none if it allows any. Fails if it allows no relative.
fn allowed_relatives(change: &Change<'_>, own: &WorkspaceType, relative: Relative) -> Result<Vec<TypeRef>> {
    let Some(limit) = relative.limit_in(readable_spec(change, own)?) else { return Ok(Vec::new()) };
    if limit.none == Some(true) {
        let name = own.reference(change.state);
        return Err(change.forbidden(format_args!("workspace type {name} cannot have any {}", relative.word())));
    }
    Ok(limit.types.iter().map(TypeRef::from).collect())
}

/// Each of `limiting` that has a limit on the relative must name one of `others`.
fn check_limits(
    change: &Change<'_>,
    limiting: &[Arc<WorkspaceType>],
    relative: Relative,
    others: &[Arc<WorkspaceType>],
) -> Result<()> {
    let state = change.state;
    let role = relative.word();
    for own in limiting {
        let allowed = allowed_relatives(change, own, relative)?;
        if !allowed.is_empty() && !names_any(change, own, &allowed, others)? {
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

/// Whether one of the references in the type `own` leads to one of `others`.
fn names_any(
    change: &Change<'_>,
    own: &WorkspaceType,
    references: &[TypeRef],
    others: &[Arc<WorkspaceType>],
) -> Loaded<bool> {
    // A type of another name cannot be one of them, so its workspace may sleep on.
    for reference in references.iter().filter(|reference| others.iter().any(|other| other.name == reference.name)) {
        let found = WorkspaceType::get(change.state, &own.cluster, reference)?;
        if found.is_some_and(|found| others.iter().any(|other| Arc::ptr_eq(other, &found))) {
            return Ok(true);
        }
    }
    Ok(false)
}
