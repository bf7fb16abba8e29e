//! Create, update and patch. They differ only in how the wanted object comes about; the way from there is one.

mod commit;
mod hidden;
mod identity;

use std::sync::Arc;

use serde_json::Value;
use warren_admission::{Change, Operation};
use warren_apis::{Kind, Subresource};
use warren_catalog::{off_io_threads, off_io_threads_if, polled_off_io_threads_if};
use warren_meta::well_known::annotations;
use warren_meta::{Key, Object, Result, Status, Verb, now};
use warren_store::Record;

use self::identity::{check_create_by_update, check_name, check_namespace, check_preconditions, name_new};
use crate::edit::{self, Edit, Target};
use crate::versions::KindVersions;
use crate::{Body, Call, PatchKind, Registry, WriteOptions, claim_scope, lifecycle, scale};

/// Past this size, handling an object takes long enough to hold up other requests.
const LARGE_BYTES: usize = 64 * 1024;
const NAME_ATTEMPTS: usize = 8;

pub struct Written {
    pub record: Arc<Record>,
    pub created: bool,
}

/// One write, through all its attempts.
struct Job<'a> {
    edit: Edit,
    options: &'a WriteOptions,
    is_large: bool,
}

impl Registry {
    pub async fn create(&self, call: &mut Call, body: &Body, options: &WriteOptions) -> Result<Written> {
        let is_large = body.bytes.len() > LARGE_BYTES;
        let mut object = off_io_threads_if(is_large, || edit::decode(call, body, options))?;
        if call.subresource == Some(Subresource::Token) {
            return self.issue_token(call, object, options).await.map(|record| Written { record, created: true });
        }
        if call.kind().is_review() {
            return self.review(call, object, options).await.map(|record| Written { record, created: true });
        }
        lifecycle::forget_system_fields(&mut object);
        let generates_name = object.name().is_empty();
        let job = Job { edit: Edit::Replace(object), options, is_large };
        for _ in 1..if generates_name { NAME_ATTEMPTS } else { 0 } {
            match self.write(call, &job).await {
                Err(error) if error.reason == "AlreadyExists" => {}
                outcome => return outcome,
            }
        }
        self.write(call, &job).await
    }

    pub async fn update(&self, call: &mut Call, body: &Body, options: &WriteOptions) -> Result<Written> {
        let is_large = body.bytes.len() > LARGE_BYTES;
        let edit = off_io_threads_if(is_large, || Edit::replace(call, body, options))?;
        if let Edit::Replace(object) = &edit {
            check_name(object, &call.permit.name)?;
        }
        self.write(call, &Job { edit, options, is_large }).await
    }

    pub async fn patch(
        &self,
        call: &mut Call,
        kind: PatchKind,
        body: &Body,
        options: &WriteOptions,
    ) -> Result<Written> {
        // A JSON patch can multiply its object.
        let is_large = body.bytes.len() > if kind == PatchKind::Json { LARGE_BYTES / 128 } else { LARGE_BYTES };
        let edit = off_io_threads_if(is_large, || Edit::patch(call, kind, body, options))?;
        self.write(call, &Job { edit, options, is_large }).await
    }

    /// A race that the client did not ask to hear of is run again, never answered as a conflict.
    async fn write(&self, call: &mut Call, job: &Job<'_>) -> Result<Written> {
        let warned = call.warnings.len();
        loop {
            if let Some(written) = self.attempt(call, job).await? {
                return Ok(written);
            }
            call.warnings.truncate(warned);
            call.state = self.store.snapshot();
            if call.api.is_claimed && call.accepted_claim().is_none() {
                return Err(Status::forbidden(
                    &call.api.kind.resource,
                    &call.permit.name,
                    "the permission claim was withdrawn",
                ));
            }
        }
    }

    /// `None` if the object changed meanwhile.
    async fn attempt(&self, call: &mut Call, job: &Job<'_>) -> Result<Option<Written>> {
        let mut key = call.key(&call.permit.name)?;
        let stored = find_stored(call, &job.edit, &key)?;
        let is_large = job.is_large || stored.as_ref().is_some_and(|stored| stored.size() > LARGE_BYTES);
        let (mut old, hidden) = match &stored {
            Some(stored) => self.read_for_write(&call.api, stored).await.map(|(old, hidden)| (Some(old), hidden))?,
            None => (None, None),
        };
        old.iter_mut().for_each(|old| old.remove_annotation(annotations::CLUSTER));
        let is_scale = scale::is_asked(call);
        let old_scale = old.as_ref().filter(|_| is_scale).map(|old| scale::of(&call.api, old)).transpose()?;
        let shown = old_scale.as_ref().or(old.as_ref());

        let (time, kind) = (now(), Arc::clone(call.kind()));
        let writer = edit::writer(&kind, call.subresource, &job.options.manager, &time);
        let target =
            Target { kind: &kind, key: &key, options: job.options, flat_in: call.is_flat.then_some(&*call.state) };
        let versions = KindVersions { admission: &self.admission, api: &call.api, cluster: &key.cluster };
        let edited = job.edit.apply(&writer, &target, &versions, shown, &mut call.warnings);
        let mut new = polled_off_io_threads_if(is_large, edited).await?;
        check_namespace(&mut new, &key, &call.api.kind)?;
        match (shown, call.permit.verb) {
            (None, Verb::Create) => key.name = new.name().into(),
            (None, _) => check_create_by_update(&mut new, &key, &kind)?,
            (Some(shown), verb) => check_preconditions(&new, shown, &key, &call.api.kind, verb, is_scale)?,
        }
        call.warnings.extend(warren_apis::drop_duplicate_owners(&mut new));

        let (creates, user, claim) = (stored.is_none(), Arc::clone(&call.permit.user), call.accepted_claim());
        claim.iter().filter(|_| !is_scale).try_for_each(|claim| claim_scope::enter(claim, &mut new, &key, &kind))?;
        let Call { state, api, subresource, warnings, share, .. } = call;
        let options = || job.options.to_json(creates);
        let operation = if creates { Operation::Create } else { Operation::Update };
        let (subresource, dry_run, asked) = (*subresource, job.options.dry_run, key.clone());
        let change = Change {
            state,
            user: &user,
            api,
            key: &asked,
            operation,
            subresource,
            old: shown,
            dry_run,
            options: &options,
        };
        if self.admission.mutate(&change, Some(&mut new), warnings).await? {
            new.remove_annotation(annotations::CLUSTER);
            kind.normalize(&mut new).map_err(Status::internal)?;
            check_namespace(&mut new, &key, &api.kind)?;
        }
        match shown {
            Some(shown) => lifecycle::keep_system_fields(&mut new, shown),
            None => name_new(&mut new, &mut key, &time, call.permit.verb)?,
        }
        let change = Change { key: &key, ..change };

        if let Some(parent) = old.as_ref().filter(|_| is_scale) {
            check_name(&new, &key.name)?;
            validate(&kind, &new, shown, None, false, warnings)?;
            self.admission.validate(&change, Some(&new), warnings).await?;
            new = scale::into_parent(api, &new, parent)?;
        }
        let part = subresource.filter(|_| !is_scale);
        api.kind.prepare(&mut new, old.as_ref(), part);
        validate(&api.kind, &new, old.as_ref(), part, is_large, warnings)?;
        // The nulls that validation let pass are where the schema names no type.
        if job.edit.is_apply() && has_null(&new) {
            api.kind.normalize(&mut new).map_err(Status::internal)?;
        }
        if let Some(old) = &old {
            warren_patch::keep_times_if_unchanged(old, &mut new);
        }
        if !is_scale {
            self.admission.validate(&change, Some(&new), warnings).await?;
        }

        claim.iter().try_for_each(|claim| claim_scope::check(claim, &new, &key, &api.kind))?;
        self.to_storage(&change, &mut new).await?;
        let removal = hidden::removal_by(&job.edit, &call.permit.view);
        let has_hidden = match hidden {
            Some(hidden) => Box::pin(self.keep_hidden(api, *hidden, &mut new, removal)).await?,
            None => false,
        };
        let record = match &stored {
            Some(stored) => self.commit_update(&change, share.as_ref(), stored, new, has_hidden).await?,
            None => self.commit_create(&change, share.as_ref(), new, call.permit.verb).await?,
        };
        let Some(record) = record else { return Ok(None) };
        Ok(Some(Written { record: self.answer(call, record).await?, created: creates }))
    }
}

/// The object that an update or patch starts from. `None` makes it a create, which needs that right too.
fn find_stored(call: &Call, edit: &Edit, key: &Key) -> Result<Option<Arc<Record>>> {
    if call.permit.verb == Verb::Create {
        return Ok(None);
    }
    match call.state.get(key) {
        Some(stored) if call.sees(&call.state, stored) => Ok(Some(Arc::clone(stored))),
        None if call.subresource.is_none() && edit.can_create(&call.api.kind) => {
            call.permit.to_create(&call.state).map(|_| None)
        }
        _ => Err(call.not_found(&key.name)),
    }
}

fn validate(
    kind: &Kind,
    new: &Value,
    old: Option<&Value>,
    subresource: Option<Subresource>,
    is_large: bool,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let quick = if is_large { None } else { kind.try_validate(new, old, subresource, warnings) };
    let errors = quick.unwrap_or_else(|| off_io_threads(|| kind.validate(new, old, subresource, warnings)));
    if errors.is_empty() {
        return Ok(());
    }
    Err(Status::invalid(kind.stored_as.group(), new["kind"].text(), new.name(), &errors))
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(has_null),
        Value::Array(items) => items.iter().any(has_null),
        other => other.is_null(),
    }
}
