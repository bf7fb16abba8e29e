//! ConfigMaps and Secrets.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::Value;
use warren_budget::tree;
use warren_meta::well_known::annotations::ACCOUNT_NAME;
use warren_meta::wording::cannot_unmarshal;
use warren_meta::{FieldError, Object};

use super::rules::Rules;
use crate::check::{At, Change};
use crate::strategy::default;
use crate::table::{AGE, NAME, column, count};
use crate::wire::canonical::{decode_bytes, encode_bytes};
use crate::wire::definitions::describe;

const MAX_DATA_BYTES: usize = 1 << 20;

pub(super) static CONFIG_MAP: Rules = Rules {
    short_names: &["cm"],
    namespaced: true,
    validate: validate_config_map,
    columns: &[
        NAME,
        column("Data", "The number of keys.", |map| (count(&map["data"]) + count(&map["binaryData"])).into()),
        AGE,
    ],
    ..Rules::new("", "ConfigMap", "configmaps", describe::<ConfigMap>)
};

pub(super) static SECRET: Rules = Rules {
    namespaced: true,
    default: default_secret,
    validate: validate_secret,
    columns: &[
        NAME,
        column("Type", "What the secret holds.", |secret| secret["type"].clone()),
        column("Data", "The number of keys.", |secret| count(&secret["data"]).into()),
        AGE,
    ],
    selectable: &[("type", &[])],
    ..Rules::new("", "Secret", "secrets", describe::<Secret>)
};

pub(crate) fn key_problems(key: &str) -> Vec<String> {
    let mut problems = Vec::new();
    if key.len() > 253 {
        problems.push("must be no more than 253 characters".into());
    }
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
        problems.push(
            "a valid config key must consist of alphanumeric characters, '-', '_' or '.' (e.g. 'key.name',  or \
             'KEY_NAME',  or 'key-name', regex used for validation is '[-._a-zA-Z0-9]+')"
                .into(),
        );
    }
    match key {
        "." | ".." => problems.push(format!("must not be '{key}'")),
        _ if key.starts_with("..") => problems.push("must not start with '..'".into()),
        _ => {}
    }
    problems
}

/// Checks the keys, and adds up the sizes of the values.
fn data_size(data: &At<'_>, size: fn(&str) -> usize) -> usize {
    let entry = |(key, value): (&str, &Value)| {
        data.key(key).text_satisfies(key, key_problems);
        size(value.text())
    };
    data.entries().map(entry).sum()
}

fn decoded_size(base64: &str) -> usize {
    base64.trim_end_matches('=').len() * 3 / 4
}

fn stays_immutable(Change { new, old, .. }: &Change<'_>, fields: &[&str]) {
    if let Some(old) = old.filter(|old| old["immutable"] == true) {
        for field in fields.iter().filter(|field| new[**field] != old[**field]) {
            new.at(field).forbidden("field is immutable when `immutable` is set");
        }
    }
}

fn validate_config_map(change: &Change<'_>) {
    stays_immutable(change, &["immutable", "data", "binaryData"]);
    let (data, binary) = (change.new.at("data"), change.new.at("binaryData"));
    let size = data_size(&data, str::len) + data_size(&binary, decoded_size);
    for (key, _) in binary.entries().filter(|(key, _)| data.get(key).is_some()) {
        data.key(key).invalid_as(key, "duplicate of key present in binaryData");
    }
    if size > MAX_DATA_BYTES {
        data.report([FieldError::too_long("[]", MAX_DATA_BYTES as u64)]);
    }
}

fn default_secret(secret: &mut Value) {
    default(secret, "type", "Opaque");
    if let Some(Value::Object(plain)) = secret.unset(&["stringData"]) {
        secret.map_at(&["data"]).extend(plain.into_iter().map(|(key, value)| (key, encode_bytes(value.text()))));
    }
}

fn validate_secret(change: &Change<'_>) {
    let (secret, data) = (&change.new, change.new.at("data"));
    if let Some(old) = change.old {
        secret.at("type").unchanged(&old["type"]);
    }
    stays_immutable(change, &["immutable", "data"]);
    if data_size(&data, decoded_size) > MAX_DATA_BYTES {
        data.too_long(MAX_DATA_BYTES);
    }
    let absent = |key: &&str| data.get(key).is_none();
    match secret["type"].text().strip_prefix("kubernetes.io/").unwrap_or_default() {
        "service-account-token" => {
            secret.at("metadata").at("annotations").key(ACCOUNT_NAME).require();
        }
        "dockercfg" => json_object(&data.key(".dockercfg")),
        "dockerconfigjson" => json_object(&data.key(".dockerconfigjson")),
        "basic-auth" if ["username", "password"].iter().all(absent) => {
            data.key("username").required("");
            data.key("password").required("");
        }
        "ssh-auth" => drop(data.key("ssh-privatekey").require()),
        "tls" => {
            ["tls.crt", "tls.key"].into_iter().filter(absent).for_each(|key| data.key(key).required(""));
            let lacks_pem = |key: &str| !decode_bytes(&data[key]).windows(11).any(|start| start == b"-----BEGIN ");
            let inputs = [("tls.crt", "certificate"), ("tls.key", "key")];
            if let Some((_, input)) = inputs.iter().find(|(key, _)| lacks_pem(key)) {
                data.warn(format_args!("tls: failed to find any PEM data in {input} input"));
            }
        }
        _ => {}
    }
}

fn json_object(entry: &At<'_>) {
    if entry.is_null() {
        return entry.required("");
    }
    let bytes = decode_bytes(entry);
    if !tree::json_fits(&bytes) {
        return entry.invalid_as("<secret contents redacted>", tree::excess("it"));
    }
    let problem = match (serde_json::from_slice(&bytes), bytes.trim_ascii_start().first()) {
        (Ok(Value::Object(_) | Value::Null), _) => return,
        (Ok(other), _) => cannot_unmarshal(&other, "map[string]interface {}"),
        (Err(error), _) if error.is_eof() => "unexpected end of JSON input".into(),
        (Err(_), Some(first)) if !b"{[\"-0123456789tfn".contains(first) => {
            format!("invalid character {:?} looking for beginning of value", char::from(*first))
        }
        (Err(error), _) => error.to_string(),
    };
    entry.invalid_as("<secret contents redacted>", problem);
}
