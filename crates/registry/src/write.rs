//! Create, update and patch. They differ only in how the wanted object comes about; the way from there is one.

mod attempt;
mod binding;
mod commit;
mod hidden;
mod identity;

use std::mem::take;

use futures_util::future::BoxFuture;
use warren_budget::tree;
use warren_catalog::{View, off_io_threads_if};
use warren_meta::{Object, Result, Status, Verb};

use self::identity::check_name;
use crate::edit::{self, Edit};
use crate::{Body, Call, Registry, WriteOptions, Written, lifecycle};

/// A create with `generateName` tries this many names.
const NAME_ATTEMPTS: usize = 8;

impl Registry {
    /// Creates, updates or patches, as the call's verb says.
    pub fn write<'a>(
        &'a self,
        call: &'a mut Call,
        body: Body,
        options: &'a WriteOptions,
    ) -> BoxFuture<'a, Result<Written>> {
        Box::pin(self.write_until_settled(call, body, options))
    }

    /// A race that the client did not ask to hear of is run again, never answered as a conflict. So is an
    /// attempt that meets a sleeping cluster, which happens only before its commit.
    async fn write_until_settled(&self, call: &mut Call, mut body: Body, options: &WriteOptions) -> Result<Written> {
        let is_large = edit::is_large(&body, options);
        let mut edit = self.read_edit(call, &mut body, options).await?;
        let _for_patch = match &edit {
            Edit::Patch { patch, .. } => Some(call.hold(tree::bytes_of(patch) as usize)?),
            Edit::Replace(_) => None,
        };
        let generates_name =
            call.permit.verb == Verb::Create && matches!(&edit, Edit::Replace(object) if object.name().is_empty());
        let mut names_left = if generates_name { NAME_ATTEMPTS - 1 } else { 0 };
        let warnings_of_body = call.warnings.len();
        loop {
            let mut warnings = take(&mut call.warnings);
            let outcome = self.attempt(call, &mut edit, options, is_large, &mut warnings).await;
            call.warnings = warnings;
            match outcome {
                Ok(Some(written)) => return Ok(written),
                Ok(None) => self.catch_up(call).await?,
                Err(error) if error.reason == "AlreadyExists" && names_left > 0 => names_left -= 1,
                Err(error) => self.wake_for(call, error).await?,
            }
            edit = self.read_edit(call, &mut body, options).await?;
            call.warnings.truncate(warnings_of_body);
        }
    }

    /// Moves the call to the present, in which its permission claim must still hold.
    pub async fn catch_up(&self, call: &mut Call) -> Result<()> {
        call.state = self.store.snapshot();
        self.until_awake(call, |call| check_claim_holds(call)).await
    }

    async fn read_edit(&self, call: &mut Call, body: &mut Body, options: &WriteOptions) -> Result<Edit> {
        let earlier_warnings = call.warnings.len();
        let step = |call: &mut Call| {
            call.warnings.truncate(earlier_warnings);
            let edit = edit_of(call, body, options)?;
            // The body may have led the call to a consumer, or to a later snapshot.
            check_claim_holds(call).map(|()| edit)
        };
        self.until_awake(call, step).await
    }
}

fn check_claim_holds(call: &Call) -> Result<()> {
    // A create in the flat view has no consumer until its body names one.
    let has_consumer = matches!(call.permit.view, View::Export { consumer: Some(_), .. });
    if call.api.is_claimed && has_consumer && call.accepted_claim()?.is_none() {
        let why = "the permission claim was withdrawn";
        return Err(Status::forbidden(&call.api.kind.resource, &call.permit.name, why));
    }
    Ok(())
}

fn edit_of(call: &mut Call, body: &mut Body, options: &WriteOptions) -> Result<Edit> {
    if let Some(kind) = options.patch {
        return off_io_threads_if(edit::is_large(body, options), || Edit::patch(call, kind, body, options));
    }
    let mut object = edit::decode(call, body, options)?;
    match call.permit.verb {
        Verb::Create => lifecycle::forget_system_fields(&mut object),
        _ => check_name(&object, &call.permit.name)?,
    }
    Ok(Edit::Replace(object))
}
