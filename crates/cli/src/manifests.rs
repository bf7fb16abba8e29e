//! Files of Kubernetes objects.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use warren_meta::{Object, Resource, yaml};

/// `-` is standard input.
pub fn read(file: &Path) -> Result<Vec<u8>> {
    if file.as_os_str() != "-" {
        return fs::read(file).with_context(|| format!("error opening {}", file.display()));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Each document, or its items if it is a list.
pub fn parse(bytes: &[u8]) -> Result<Vec<Value>> {
    let unlist = |document: Value| match document["items"].as_array() {
        Some(items) if document["kind"].text().ends_with("List") => items.clone(),
        _ => vec![document],
    };
    Ok(yaml::parse_all(bytes)?.into_iter().flat_map(unlist).collect())
}

/// The objects of a file, or of all YAML and JSON files below a directory, each with its file.
pub fn load(path: &Path) -> Result<Vec<(PathBuf, Value)>> {
    if !path.is_dir() {
        let objects = parse(&read(path)?).with_context(|| path.display().to_string())?;
        return Ok(objects.into_iter().map(|object| (path.to_owned(), object)).collect());
    }
    let mut objects = Vec::new();
    for entry in entries(path)? {
        let is_manifest = entry.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json");
        if is_manifest || (entry.is_dir() && !entry.is_symlink()) {
            objects.extend(load(&entry)?);
        }
    }
    Ok(objects)
}

/// In order of name.
pub fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.with_context(|| format!("error opening {}", directory.display()))?;
    paths.sort();
    Ok(paths)
}

pub fn write(file: &Path, header: &str, object: &Value) -> Result<()> {
    fs::write(file, header.to_owned() + &yaml::to_string(object)?)
        .with_context(|| format!("error writing {}", file.display()))?;
    Ok(say!("Wrote {}", file.display())?)
}

/// Such as `widgets.example.com`, or `pods`.
pub fn qualified(plural: &str, group: &str) -> String {
    Resource::new(group, plural).as_str().into()
}

/// Whether what a user typed names the qualified `resource`. The core group may be written `.core`.
pub fn is_name_of(typed: &str, resource: &str) -> bool {
    typed.strip_suffix(".core").unwrap_or(typed) == resource
}

/// The resource that a CustomResourceDefinition or an APIResourceSchema defines.
pub fn defined_by(definition: &Value) -> String {
    qualified(definition["spec"]["names"]["plural"].text(), definition["spec"]["group"].text())
}
