//! Whether a written object is the one that its URL names, and the identity that a new one gets.

use serde_json::Value;
use warren_apis::Kind;
use warren_meta::{FieldError, Key, Object, Result, Status, Verb};

use crate::{Call, edit, lifecycle, scale};

/// A generated name has no vowels, so that no word is spelled by chance.
const NAME_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

pub(super) fn check_name(object: &Value, name: &str) -> Result<()> {
    let why = match object.name() {
        sent if sent == name => return Ok(()),
        "" => format!("the name of the object ({name} based on URL) was undeterminable: name must be provided"),
        sent => format!("the name of the object ({sent}) does not match the name on the URL ({name})"),
    };
    Err(Status::bad_request(why))
}

pub(super) fn check_namespace(object: &mut Value, key: &Key, kind: &Kind) -> Result<()> {
    if kind.namespaced {
        return edit::confine_to_namespace(object, &key.namespace);
    }
    object.unset(&["metadata", "namespace"]);
    Ok(())
}

pub(super) fn check_preconditions(new: &Value, old: &Value, key: &Key, call: &Call) -> Result<()> {
    let kind = &call.api.kind;
    check_name(new, &key.name)?;
    let conflict = |why: &dyn std::fmt::Display| Err(Status::conflict(&kind.resource, &key.name, why));
    if call.permit.verb == Verb::Update && !new.uid().is_empty() && new.uid() != old.uid() {
        return conflict(&format_args!(
            "Precondition failed: UID in precondition: {}, UID in object meta: {}",
            new.uid(),
            old.uid()
        ));
    }
    match new["metadata"]["resourceVersion"].text() {
        "" | "0" if kind.unconditional_update || scale::is_asked(call) => Ok(()),
        "" | "0" => {
            let missing = FieldError::invalid("metadata.resourceVersion", 0, "must be specified for an update");
            Err(Status::invalid(&kind.group, &kind.plural, &key.name, &[missing]))
        }
        sent if old["metadata"]["resourceVersion"] == sent => Ok(()),
        _ => conflict(&"the object has been modified; please apply your changes to the latest version and try again"),
    }
}

pub(super) fn check_create_by_update(new: &mut Value, key: &Key, kind: &Kind) -> Result<()> {
    check_name(new, &key.name)?;
    if !new.uid().is_empty() {
        let why =
            format!("uid mismatch: the provided object specified uid {}, and no existing object was found", new.uid());
        return Err(Status::conflict(&kind.resource, &key.name, why));
    }
    new.unset(&["metadata", "resourceVersion"]);
    Ok(())
}

/// Gives a new object its identity, and `key` its name.
pub(super) fn name_new(new: &mut Value, key: &mut Key, time: &str, verb: Verb) -> Result<()> {
    if !matches!(new["metadata"]["resourceVersion"].text(), "" | "0") {
        return Err(Status::new(500, "", "resourceVersion should not be set on objects to be created"));
    }
    lifecycle::forget_system_fields(new);
    lifecycle::stamp_new(new, time);
    let prefix = new["metadata"]["generateName"].text();
    if new.name().is_empty() && !prefix.is_empty() {
        let suffix = (0..5).map(|_| char::from(NAME_ALPHABET[rand::random_range(0..NAME_ALPHABET.len())]));
        let name: String = prefix[..prefix.floor_char_boundary(58)].chars().chain(suffix).collect();
        new.set(&["metadata", "name"], name);
    }
    match verb {
        Verb::Create => key.name = new.name().into(),
        _ => check_name(new, &key.name)?,
    }
    Ok(())
}
