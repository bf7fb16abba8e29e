//! The eight operations. For each one, a kind's script beats its built-in rule.

use std::collections::BTreeMap;

use serde_json::Value;
use warren_apis::typed::encode;
use warren_meta::Object;
use warren_meta::wording::clip;

use crate::api::customization::{Operation, ResourceInterpreterCustomization};
use crate::builtin::{self, References};
use crate::error::{Error, MAX_MESSAGE_BYTES};
use crate::lists::{add_dependencies, checked_components};
use crate::lua::Meter;
use crate::script::Script;
use crate::workload::{AggregatedStatusItem, Component, Dependency, Replicas};

/// Interprets the objects of one workspace.
pub struct Interpreter<'a> {
    customizations: Vec<&'a ResourceInterpreterCustomization>,
    references: References,
}

impl<'a> Interpreter<'a> {
    pub fn new(
        customizations: impl IntoIterator<Item = &'a ResourceInterpreterCustomization>,
        references: References,
    ) -> Self {
        let mut customizations = Vec::from_iter(customizations);
        // Two that were created at the same time can have the same script, and then the first by name wins.
        customizations.sort_by_key(|customization| &customization.metadata.name);
        Self { customizations, references }
    }

    /// Returns `None` for a kind that has no replicas.
    pub fn replicas(&self, template: &Value) -> Result<Option<Replicas>, Error> {
        let Some(script) = self.scripts(template, Operation::ReplicaResource).next() else {
            return builtin::replicas(template).map_err(bad_object);
        };
        let [count, requirements] = script.run(&[template], &[])?;
        // Karmada cuts off a fraction too.
        let count = count.as_f64().filter(|count| (0.0..=f64::from(i32::MAX)).contains(count));
        let count = count.ok_or_else(|| script.bad_result("the replicas must be a number from 0 to 2147483647"))?;
        Ok(Some(Replicas { count: count as i32, requirements: script.decode(requirements)? }))
    }

    /// Returns the parts of a workload that has several Pod templates, and otherwise nothing.
    pub fn components(&self, template: &Value) -> Result<Vec<Component>, Error> {
        let Some(script) = self.scripts(template, Operation::ComponentResource).next() else {
            return builtin::components(template).and_then(checked_components).map_err(bad_object);
        };
        let [components, _] = script.run(&[template], &[])?;
        checked_components(script.decode_list(components)?).map_err(|why| script.bad_result(why))
    }

    /// Gives a manifest one cluster's share of the replicas, and for a Job its share of [`crate::job_completions`].
    /// Returns false, and changes nothing, if the kind's replicas cannot be set.
    pub fn revise_replicas(
        &self,
        manifest: &mut Value,
        replicas: i32,
        completions: Option<i32>,
    ) -> Result<bool, Error> {
        if let Some(script) = self.scripts(manifest, Operation::ReplicaRevision).next() {
            let [revised, _] = script.run(&[manifest, &replicas.into()], &[manifest])?;
            *manifest = script.same_object(manifest, revised)?;
        } else if !builtin::revise_replicas(manifest, replicas) {
            return Ok(false);
        }
        if let Some(completions) = completions {
            builtin::revise_completions(manifest, completions);
        }
        Ok(true)
    }

    /// Puts those values of an existing copy into the manifest which applying it must not change.
    pub fn retain(&self, manifest: &mut Value, copy: &Value) -> Result<(), Error> {
        let Some(script) = self.scripts(manifest, Operation::Retention).next() else {
            builtin::retain(manifest, copy);
            return Ok(());
        };
        let [retained, _] = script.run(&[manifest, copy], &[manifest, copy])?;
        *manifest = script.same_object(manifest, retained)?;
        Ok(())
    }

    /// Returns what is reported of a copy's status, or null if there is nothing to report.
    pub fn reflect_status(&self, copy: &Value) -> Result<Value, Error> {
        let Some(script) = self.scripts(copy, Operation::StatusReflection).next() else {
            return Ok(builtin::reflect_status(copy));
        };
        let [status, _] = script.run(&[copy], &[])?;
        script.map(status)
    }

    pub fn is_healthy(&self, copy: &Value) -> Result<bool, Error> {
        let Some(script) = self.scripts(copy, Operation::HealthInterpretation).next() else {
            return Ok(builtin::is_healthy(copy));
        };
        let [is_healthy, _] = script.run(&[copy], &[])?;
        script.decode(is_healthy)
    }

    /// Returns the status that the template should have, or `None` if it keeps the one it has.
    ///
    /// `items` must have one item for each cluster that the template is placed on, even if that has reported nothing.
    /// Otherwise a Job would be complete, and a generation observed, before they are so everywhere.
    pub fn aggregate_status(&self, template: &Value, items: &[AggregatedStatusItem]) -> Result<Option<Value>, Error> {
        let status = match self.scripts(template, Operation::StatusAggregation).next() {
            None => builtin::aggregate_status(template, items),
            Some(script) => {
                // Karmada's scripts test for nil to see that there is no cluster.
                let items = if items.is_empty() { Value::Null } else { encode(items) };
                let [aggregated, _] = script.run(&[template, &items], &[])?;
                let status = script.map(aggregated)?.unset(&["status"]);
                Some(script.map(status.unwrap_or_else(|| Value::Object(Default::default())))?)
            }
        };
        let is_empty = |status: &Value| status.as_object().is_none_or(|fields| fields.is_empty());
        let old = &template["status"];
        Ok(status.filter(|new| new != old && !(is_empty(new) && is_empty(old))))
    }

    /// Returns what must go where the template goes, sorted and without repeats. All of a kind's scripts add to it.
    pub fn dependencies(&self, template: &Value) -> Result<Vec<Dependency>, Error> {
        let mut scripts = self.scripts(template, Operation::DependencyInterpretation).peekable();
        let mut all = BTreeMap::new();
        if scripts.peek().is_none() {
            add_dependencies(&mut all, builtin::dependencies(template, self.references)).map_err(bad_object)?;
        }
        // They share the limits of one call, since a tenant chooses how many there are.
        let meter = Meter::start();
        for script in scripts {
            let [found, _] = script.run_on(&meter, &[template], &[])?;
            add_dependencies(&mut all, script.decode_list(found)?).map_err(|why| script.bad_result(why))?;
        }
        Ok(all.into_values().collect())
    }

    fn scripts(&self, object: &Value, operation: Operation) -> std::vec::IntoIter<Script<'a>> {
        let mut scripts = Vec::new();
        for customization in &self.customizations {
            let target = &customization.spec.target;
            if target.api_version == object.api_version()
                && target.kind == object.kind()
                && let Some(source) = customization.spec.customizations.source(operation)
            {
                let customization = &customization.metadata.name;
                scripts.push(Script { customization, operation, source, references: self.references });
            }
        }
        scripts.into_iter()
    }
}

fn bad_object(why: String) -> Error {
    Error::Object(clip(why, MAX_MESSAGE_BYTES))
}
