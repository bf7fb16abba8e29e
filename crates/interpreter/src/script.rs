//! Runs a customization's script and reads its results, with errors that name the customization.

use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use warren_meta::Object;
use warren_meta::wording::{clip, json_type};

use crate::api::customization::Operation;
use crate::builtin::References;
use crate::error::{Error, MAX_MESSAGE_BYTES, ScriptFailure};
use crate::lua::{Call, Meter};

/// A customization's script for one operation.
pub(crate) struct Script<'a> {
    pub customization: &'a str,
    pub operation: Operation,
    pub source: &'a str,
    pub references: References,
}

impl Script<'_> {
    pub fn run(&self, arguments: &[&Value], models: &[&Value]) -> Result<[Value; 2], Error> {
        self.run_on(&Meter::start(), arguments, models)
    }

    pub fn run_on(&self, meter: &Rc<Meter>, arguments: &[&Value], models: &[&Value]) -> Result<[Value; 2], Error> {
        let function = self.operation.function();
        let call = Call { source: self.source, function, arguments, models, references: self.references };
        call.run(meter).map_err(|failure| self.failed(failure))
    }

    pub fn decode<T: DeserializeOwned>(&self, result: Value) -> Result<T, Error> {
        serde_json::from_value(result).map_err(|error| self.bad_result(error))
    }

    /// An empty table is also an empty list, and so is nil.
    pub fn decode_list<T: DeserializeOwned>(&self, result: Value) -> Result<Vec<T>, Error> {
        let is_empty = result.is_null() || result.as_object().is_some_and(|fields| fields.is_empty());
        if is_empty { Ok(Vec::new()) } else { self.decode(result) }
    }

    pub fn map(&self, result: Value) -> Result<Value, Error> {
        if !result.is_object() {
            return Err(self.bad_result(format_args!("expected a table with fields, found {}", json_type(&result))));
        }
        Ok(result)
    }

    /// A script must not turn a manifest into that of another object, which nobody would track.
    pub fn same_object(&self, manifest: &Value, result: Value) -> Result<Value, Error> {
        let result = self.map(result)?;
        if identity(manifest) != identity(&result) {
            return Err(self.bad_result("the apiVersion, kind, namespace and name must stay as they are"));
        }
        Ok(result)
    }

    pub fn bad_result(&self, why: impl ToString) -> Error {
        self.failed(ScriptFailure::BadResult(clip(why.to_string(), MAX_MESSAGE_BYTES)))
    }

    fn failed(&self, failure: ScriptFailure) -> Error {
        Error::Script { customization: self.customization.into(), function: self.operation.function(), failure }
    }
}

fn identity(object: &Value) -> [&str; 4] {
    [object.api_version(), object.kind(), object.namespace(), object.name()]
}
