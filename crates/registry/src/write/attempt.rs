//! One try at a write, stage by stage, from the object as it is stored to the commit of the new one.

use std::sync::Arc;

use serde_json::Value;
use warren_admission::{Change, Operation};
use warren_apis::{Kind, Subresource};
use warren_budget::tree;
use warren_catalog::{Api, Claim, off_io_threads, polled_off_io_threads_if};
use warren_fairness::Held;
use warren_meta::well_known::annotations;
use warren_meta::{FieldError, Key, Object, Result, Status, Verb, now};
use warren_store::Record;

use super::hidden::{self, Hidden};
use super::identity::{check_create_by_update, check_name, check_namespace, check_preconditions, name_new};
use crate::body::LARGE_BYTES;
use crate::edit::{self, Edit, EditContext};
use crate::versions::KindVersions;
use crate::{Call, Registry, WriteOptions, Written, claim_scope, lifecycle, scale};

impl Registry {
    /// Returns `None` if the object changed meanwhile. It uses the edit up.
    pub(super) async fn attempt(
        &self,
        call: &Call,
        edit: &mut Edit,
        options: &WriteOptions,
        has_large_body: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Written>> {
        let key = call.key(&call.permit.name)?;
        // Every write needs its own cluster, and it is to find that out before it calls any webhook.
        call.state.open(&key.cluster)?;
        let stored = find_stored(call, edit, &key)?;
        let mut attempt = WriteAttempt {
            registry: self,
            call,
            options,
            options_for_admission: &|| options.to_json(stored.is_none()),
            claim: call.accepted_claim()?,
            time: now(),
            is_large: has_large_body || stored.is_some_and(|stored| stored.size() > LARGE_BYTES),
            key,
            stored,
            old: None,
            old_scale: None,
            hidden: None,
        };

        attempt.read_old().await?;
        let _for_old = attempt.hold(attempt.old.as_ref())?;
        let mut new = attempt.apply(edit, warnings).await?;
        let mut for_new = attempt.hold(Some(&new))?;
        attempt.check_identity(&mut new, warnings)?;
        attempt.label_for_claim(&mut new)?;
        attempt.mutate(&mut new, &mut for_new, warnings).await?;
        attempt.set_system_fields(&mut new)?;
        attempt.validate(&mut new, edit, warnings).await?;
        attempt.check_claim(&new)?;
        let has_hidden_fields = attempt.convert_for_storage(&mut new, edit).await?;
        edit.discard();
        attempt.commit(new, has_hidden_fields).await
    }
}

/// What the stages of one attempt share.
struct WriteAttempt<'a> {
    registry: &'a Registry,
    call: &'a Call,
    options: &'a WriteOptions,
    options_for_admission: &'a (dyn Fn() -> Value + Sync),
    /// The permission claim under which a provider writes.
    claim: Option<Arc<Claim>>,
    time: String,
    /// Whether the work on the object must leave the I/O threads.
    is_large: bool,
    /// A create has no name here until its body has given one.
    key: Key,
    /// It is `None` for a write that creates the object.
    stored: Option<&'a Arc<Record>>,
    /// The stored object in the request's version.
    old: Option<Value>,
    /// The Scale that stands for `old`, if the request is for that subresource.
    old_scale: Option<Value>,
    hidden: Option<Box<Hidden>>,
}

impl WriteAttempt<'_> {
    /// Counts an object that the write keeps while it waits, with the copy that a webhook or the store gets.
    fn hold(&self, object: Option<&Value>) -> Result<Held> {
        self.call.hold(object.map_or(0, |object| 2 * tree::bytes_of(object) as usize))
    }

    async fn read_old(&mut self) -> Result<()> {
        let Some(stored) = self.stored else { return Ok(()) };
        let api = &self.call.api;
        let (mut old, hidden) = self.registry.read_for_write(api, stored).await?;
        old.remove_annotation(annotations::CLUSTER);
        if scale::is_asked(self.call) {
            self.old_scale = Some(scale::of(api, &old)?);
        }
        self.old = Some(old);
        self.hidden = hidden;
        Ok(())
    }

    /// Returns the object as the request wants it, with its field owners.
    async fn apply(&self, edit: &mut Edit, warnings: &mut Vec<String>) -> Result<Value> {
        let call = self.call;
        let schema = call.kind().schema();
        let context = EditContext {
            state: &call.state,
            kind: call.kind(),
            key: &self.key,
            old: self.old_as_served(),
            naming: call.permit.view.naming(),
            options: self.options,
            writer: edit::writer(call.kind(), &schema, call.subresource, &self.options.manager, &self.time),
            versions: KindVersions::new(&self.registry.admission, &call.api, &self.key.cluster),
        };
        let applied = std::pin::pin!(edit.apply(&context, warnings));
        polled_off_io_threads_if(self.is_large, applied).await
    }

    /// Checks that the object is the one that the URL names, in the version that the client has seen.
    fn check_identity(&mut self, new: &mut Value, warnings: &mut Vec<String>) -> Result<()> {
        let call = self.call;
        check_namespace(new, &self.key, &call.api.kind)?;
        match self.old_as_served() {
            Some(old) => check_preconditions(new, old, &self.key, call)?,
            None if call.permit.verb == Verb::Create => self.key.name = new.name().into(),
            None => check_create_by_update(new, &self.key, call.kind())?,
        }
        warnings.extend(warren_apis::drop_duplicate_owners(new));
        Ok(())
    }

    fn label_for_claim(&self, new: &mut Value) -> Result<()> {
        match &self.claim {
            Some(claim) if self.old_scale.is_none() => claim_scope::enter(claim, new, &self.key, self.call.kind()),
            _ => Ok(()),
        }
    }

    async fn mutate(&self, new: &mut Value, for_new: &mut Held, warnings: &mut Vec<String>) -> Result<()> {
        let is_changed = self.registry.admission.mutate(&self.change(), Some(new), warnings).await?;
        if is_changed {
            new.remove_annotation(annotations::CLUSTER);
            self.call.kind().normalize(new).map_err(Status::internal)?;
            check_namespace(new, &self.key, &self.call.api.kind)?;
            // The object may have grown. Its earlier size must not count beside the new one.
            drop(std::mem::take(for_new));
            *for_new = self.hold(Some(new))?;
        }
        Ok(())
    }

    fn set_system_fields(&mut self, new: &mut Value) -> Result<()> {
        match self.old_as_served() {
            Some(old) => lifecycle::keep_system_fields(new, old),
            None => name_new(new, &mut self.key, &self.time, self.call.permit.verb)?,
        }
        Ok(())
    }

    /// Admission sees what the client sent, so a Scale is admitted before it becomes a change of its parent.
    async fn validate(&self, new: &mut Value, edit: &Edit, warnings: &mut Vec<String>) -> Result<()> {
        let admission = &self.registry.admission;
        if let (Some(old_scale), Some(parent)) = (&self.old_scale, &self.old) {
            check_name(new, &self.key.name)?;
            let kind = self.call.kind();
            refuse_faults(kind, new, &faults(kind, new, Some(old_scale), None, false, warnings))?;
            admission.validate(&self.change(), Some(new), warnings).await?;
            *new = scale::into_parent(&self.call.api, new, parent)?;
            return self.prepare_and_validate(new, None, edit, warnings);
        }
        self.prepare_and_validate(new, self.call.subresource, edit, warnings)?;
        admission.validate(&self.change(), Some(new), warnings).await
    }

    /// Applies the rules of the stored kind, for a write to `subresource`.
    fn prepare_and_validate(
        &self,
        new: &mut Value,
        subresource: Option<Subresource>,
        edit: &Edit,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let kind = &self.call.api.kind;
        kind.prepare(new, self.old.as_ref(), subresource);
        let mut errors = faults(kind, new, self.old.as_ref(), subresource, self.is_large, warnings);
        if !errors.is_empty() {
            let tolerated = self.tolerated_faults(subresource);
            errors.retain(|error| !tolerated.contains(error));
        }
        refuse_faults(kind, new, &errors)?;
        // The nulls that validation let pass are where the schema names no type.
        if edit.is_apply() && has_null(new) {
            kind.normalize(new).map_err(Status::internal)?;
        }
        if let Some(old) = &self.old {
            warren_patch::keep_times_if_unchanged(old, new);
        }
        Ok(())
    }

    /// An object may have been stored before its schema was marked as a built-in kind. The faults that it has already
    /// do not stop an update, or it could not even lose a finalizer.
    fn tolerated_faults(&self, subresource: Option<Subresource>) -> Vec<FieldError> {
        let Api { kind, definition, .. } = &self.call.api;
        let is_marked = kind.is_builtin() && definition.is_some() && kind.api_version == kind.storage_api_version;
        let Some(old) = self.old.as_ref().filter(|_| is_marked) else { return Vec::new() };
        faults(kind, old, Some(old), subresource, self.is_large, &mut Vec::new())
    }

    fn check_claim(&self, new: &Value) -> Result<()> {
        let Some(claim) = &self.claim else { return Ok(()) };
        claim_scope::check(claim, new, &self.key, &self.call.api.kind)
    }

    /// Converts the object to the stored version. Returns whether it keeps fields that its schema does not know.
    async fn convert_for_storage(&mut self, new: &mut Value, edit: &Edit) -> Result<bool> {
        let call = self.call;
        self.registry.to_storage(&call.api, &self.key, new).await?;
        let Some(hidden) = self.hidden.take() else { return Ok(false) };
        hidden.restore_unwritable(&call.api.kind, new, call.subresource);
        let removal = hidden::removal_by(edit, &call.permit.view);
        Box::pin(self.registry.keep_hidden(&call.api, *hidden, new, removal)).await
    }

    /// Returns `None` if the object changed meanwhile.
    async fn commit(&mut self, new: Value, has_hidden_fields: bool) -> Result<Option<Written>> {
        // No tree waits for the store.
        (self.old, self.old_scale) = (None, None);
        let change = self.change();
        let share = self.call.share.as_ref();
        let record = match self.stored {
            Some(stored) => self.registry.commit_update(&change, share, stored, new, has_hidden_fields).await?,
            None => self.registry.commit_create(&change, share, new, self.call.permit.verb).await?,
        };
        let Some(record) = record else { return Ok(None) };
        let is_stored = !self.options.dry_run && self.stored.is_none_or(|old| old.version() != record.version());
        if let Some(share) = share.filter(|_| is_stored) {
            share.note_written(record.size());
        }
        Ok(Some(Written { record: self.registry.answer(self.call, record).await?, created: self.stored.is_none() }))
    }

    /// The old object in the shape of the request's body.
    fn old_as_served(&self) -> Option<&Value> {
        self.old_scale.as_ref().or(self.old.as_ref())
    }

    /// The write as admission sees it.
    fn change(&self) -> Change<'_> {
        Change {
            state: &self.call.state,
            user: &self.call.permit.user,
            api: &self.call.api,
            key: &self.key,
            operation: if self.stored.is_some() { Operation::Update } else { Operation::Create },
            subresource: self.call.subresource,
            old: self.old_as_served(),
            dry_run: self.options.dry_run,
            options: self.options_for_admission,
        }
    }
}

/// The object that an update or patch starts from. `None` makes it a create, which needs that right too.
fn find_stored<'a>(call: &'a Call, edit: &Edit, key: &Key) -> Result<Option<&'a Arc<Record>>> {
    if call.permit.verb == Verb::Create {
        return Ok(None);
    }
    match call.state.get(key)? {
        Some(stored) if call.sees(&call.state, stored)? => Ok(Some(stored)),
        None if call.subresource.is_none() && edit.can_create(&call.api.kind) => {
            call.permit.to_create(&call.state).map(|_| None)
        }
        _ => Err(call.not_found(&key.name)),
    }
}

fn faults(
    kind: &Kind,
    new: &Value,
    old: Option<&Value>,
    subresource: Option<Subresource>,
    is_large: bool,
    warnings: &mut Vec<String>,
) -> Vec<FieldError> {
    let quick = if is_large { None } else { kind.try_validate(new, old, subresource, warnings) };
    quick.unwrap_or_else(|| off_io_threads(|| kind.validate(new, old, subresource, warnings)))
}

fn refuse_faults(kind: &Kind, new: &Value, errors: &[FieldError]) -> Result<()> {
    if errors.is_empty() {
        return Ok(());
    }
    Err(Status::invalid(kind.stored_as.group(), new["kind"].text(), new.name(), errors))
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(has_null),
        Value::Array(items) => items.iter().any(has_null),
        other => other.is_null(),
    }
}
