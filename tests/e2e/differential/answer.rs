//! Answers as trees, without what no two servers can agree on, and where two of them differ.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::LazyLock;

use anyhow::Result;
use flate2::read::GzDecoder;
use regex::{Captures, Regex};
use serde_json::{Value, json};
use warren_harness::Response;
use warren_meta::Object;

const SYSTEM_MANAGERS: [&str; 4] =
    ["warren", "kube-apiserver", "kube-controller-manager", "clusterrole-aggregation-controller"];

pub fn read(response: &Response) -> Result<Value> {
    let mut answer = json!({"code": response.status});
    for name in ["content-type", "content-encoding", "retry-after"] {
        answer[name] = json!(response.headers.get(name).map(|value| value.to_str()).transpose()?);
    }
    let warnings = response.headers.get_all("warning").iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    answer["warnings"] = json!(warnings.collect::<BTreeSet<_>>());
    let mut bytes = response.body.to_vec();
    if answer["content-encoding"] == "gzip" {
        bytes.clear();
        GzDecoder::new(&response.body[..]).read_to_end(&mut bytes)?;
    }
    answer["body"] = match answer["content-type"].text() {
        "application/yaml" if !bytes.is_empty() => warren_meta::yaml::parse(&bytes)?,
        _ => serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()),
    };
    Ok(answer)
}

/// Whether `value` has all that `pattern` has. Null asks for absence, and an empty list for an empty one.
pub fn contains(value: &Value, pattern: &Value) -> bool {
    match pattern {
        Value::Object(fields) => fields.iter().all(|(name, wanted)| contains(&value[name], wanted)),
        Value::Array(wanted) if wanted.is_empty() => value.items().is_empty(),
        Value::Array(wanted) => wanted.iter().all(|wanted| value.items().iter().any(|item| contains(item, wanted))),
        _ => value == pattern,
    }
}

/// Follows words that are field names, indexes, or `field=value` for an item of a list.
pub fn pick<'a>(body: &'a Value, words: &str) -> &'a Value {
    words.split_whitespace().fold(body, |value, word| match word.split_once('=') {
        Some((field, wanted)) => {
            let is_wanted = |item: &&Value| field.split('.').fold(*item, |value, step| &value[step]) == wanted;
            value.items().iter().find(is_wanted).unwrap_or(&Value::Null)
        }
        None => word.parse::<usize>().map_or(&value[word], |at| &value[at]),
    })
}

pub fn remove_clocks(object: &mut Value) {
    object.unset(&["metadata", "resourceVersion"]);
    items(&mut object["metadata"], "managedFields").iter_mut().for_each(|entry| drop(entry.unset(&["time"])));
}

pub fn remove_wording(answer: &mut Value) {
    answer.unset(&["warnings"]);
    if answer["code"] == 422 {
        answer.unset(&["body", "message"]);
        items(&mut answer["body"]["details"], "causes").iter_mut().for_each(|cause| drop(cause.unset(&["message"])));
    }
}

/// UIDs and the versions of objects are numbered as they appear in a case, so it still shows which are the same.
#[derive(Clone, Default)]
pub struct Masks {
    uids: Vec<String>,
    versions: Vec<String>,
    generated_names: Vec<(String, String)>,
}

fn number(seen: &mut Vec<String>, what: &str, value: &str) -> String {
    let at = seen.iter().position(|known| known == value).unwrap_or_else(|| {
        seen.push(value.into());
        seen.len() - 1
    });
    format!("<{what} {at}>")
}

impl Masks {
    pub fn apply(&mut self, value: &mut Value, unmasked: bool) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item, unmasked)),
            Value::Object(_) => {
                if value["metadata"].is_object() {
                    self.metadata(&mut value["metadata"], unmasked);
                }
                if value["kind"] == "Table" && !unmasked {
                    items(value, "columnDefinitions")
                        .iter_mut()
                        .for_each(|column| drop(column.unset(&["description"])));
                }
                for (name, mut field) in std::mem::take(value.map_at(&[])) {
                    self.apply(&mut field, unmasked);
                    value[self.text(&name)] = field;
                }
                if value["kind"] == "Status" && value["details"]["causes"].is_array() {
                    sort_causes(value);
                }
            }
            _ => {}
        }
    }

    /// Masks `name` from now on, if it was generated from `prefix`.
    pub fn note_name(&mut self, name: &str, prefix: &str) {
        let prefix = &prefix[..prefix.floor_char_boundary(58)];
        if !prefix.is_empty() && name.strip_prefix(prefix).is_some_and(|suffix| suffix.len() == 5) {
            self.generated_names.push((name.into(), format!("{prefix}<generated>")));
        }
    }

    fn metadata(&mut self, metadata: &mut Value, unmasked: bool) {
        let name = metadata["name"].text().to_owned();
        self.note_name(&name, metadata["generateName"].text());
        match metadata["resourceVersion"].text() {
            "" => {}
            _ if name.is_empty() => metadata["resourceVersion"] = "<version>".into(),
            version => metadata["resourceVersion"] = number(&mut self.versions, "version", version).into(),
        }
        if !metadata["continue"].text().is_empty() {
            metadata["continue"] = "<token>".into();
        }
        if !unmasked
            && metadata.unset(&["annotations", "kcp.io/cluster"]).is_some()
            && metadata["annotations"] == json!({})
        {
            metadata.unset(&["annotations"]);
        }
        // These hold JSON, in which the order of the fields means nothing.
        for (key, value) in metadata.get_mut("annotations").and_then(Value::as_object_mut).into_iter().flatten() {
            if key.starts_with("autoscaling.alpha.kubernetes.io/")
                && let Ok(parsed) = serde_json::from_str(value.text())
            {
                *value = parsed;
            }
        }
        let entries = items(metadata, "managedFields");
        for entry in entries.iter_mut().filter(|entry| SYSTEM_MANAGERS.contains(&entry["manager"].text())) {
            entry["manager"] = "<system>".into();
        }
        // Their order goes by their times.
        entries.sort_by_cached_key(|entry| {
            ["operation", "manager", "apiVersion", "subresource"].map(|field| entry[field].text().to_owned())
        });
    }

    /// Times before 2020 are those that a case has sent, and stay.
    fn text(&mut self, text: &str) -> String {
        static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
            let uid = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
            let time = r"20[2-9][0-9]-[0-9-]{5}T[0-9:]{8}Z|^(?:[0-9]m)?[0-9]{1,3}s$|^[0-9]m$";
            Regex::new(&format!(r"({uid})|({time})|(current: |ResourceVersion in record \()[0-9]+")).unwrap()
        });
        let masked = VOLATILE.replace_all(text, |found: &Captures<'_>| match (found.get(1), found.get(3)) {
            (Some(uid), _) => number(&mut self.uids, "uid", uid.as_str()),
            (_, Some(before)) => format!("{}<version>", before.as_str()),
            _ => "<time>".into(),
        });
        self.generated_names.iter().fold(masked.into_owned(), |text, (name, mask)| text.replace(name, mask))
    }
}

fn items<'a>(object: &'a mut Value, field: &str) -> &'a mut [Value] {
    object.get_mut(field).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Causes are a set. The message lists them in their order, so there each gives way to a mark.
fn sort_causes(status: &mut Value) {
    let mut causes = status["details"]["causes"].items().to_vec();
    causes.sort_by_cached_key(|cause| ["field", "reason", "message"].map(|part| cause[part].text().to_owned()));
    causes.dedup();
    let mut message = status["message"].text().to_owned();
    if status["reason"] == "Invalid" {
        let mut lines: Vec<_> =
            causes.iter().map(|cause| format!("{}: {}", cause["field"].text(), cause["message"].text())).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        message = lines.iter().fold(message, |message, line| message.replace(line, "<cause>"));
    }
    (status["message"], status["details"]["causes"]) = (message.into(), causes.into());
}

pub struct Difference {
    pub path: String,
    pub shown: String,
}

impl Difference {
    pub fn is_wording(&self) -> bool {
        self.path.ends_with(".message") || self.path.starts_with(".warnings[")
    }
}

pub fn compare(path: &str, reference: Option<&Value>, warren: Option<&Value>, found: &mut Vec<Difference>) {
    match (reference, warren) {
        _ if reference == warren => {}
        (Some(Value::Object(reference)), Some(Value::Object(warren))) => {
            for name in reference.keys().chain(warren.keys()).collect::<BTreeSet<_>>() {
                compare(&format!("{path}.{name}"), reference.get(name), warren.get(name), found);
            }
        }
        (Some(Value::Array(reference)), Some(Value::Array(warren))) if reference.len() == warren.len() => {
            for (at, (reference, warren)) in reference.iter().zip(warren).enumerate() {
                compare(&format!("{path}[{at}]"), Some(reference), Some(warren), found);
            }
        }
        _ => {
            let show = |value: Option<&Value>, other: Option<&Value>| match (value, other) {
                (Some(Value::Array(items)), Some(Value::Array(others))) => {
                    let own: Vec<_> = items.iter().filter(|item| !others.contains(item)).collect();
                    format!("{} items, with {}", items.len(), json!(own))
                }
                _ => value.map_or("absent".into(), Value::to_string),
            };
            let (reference, warren) = (show(reference, warren), show(warren, reference));
            let shown =
                format!("    {}\n      reference: {reference:.700}\n      warren:    {warren:.700}\n", &path[1..]);
            found.push(Difference { path: path.into(), shown });
        }
    }
}
