//! What a template's components and dependencies must obey, whether a script or a built-in rule found them.

use std::collections::{BTreeMap, BTreeSet};

use warren_apis::typed::encode;

use crate::workload::{Component, Dependency};

const MAX_COMPONENTS: usize = 256;
/// A binding has no room for a longer name.
const MAX_COMPONENT_NAME_LENGTH: usize = 32;
/// Each dependency becomes a binding.
const MAX_DEPENDENCIES: usize = 1_000;
const MAX_DEPENDENCY_BYTES: usize = 4 << 10;

pub(crate) fn checked_components(components: Vec<Component>) -> Result<Vec<Component>, String> {
    if components.len() > MAX_COMPONENTS {
        return Err(format!("there may be at most {MAX_COMPONENTS} components"));
    }
    let mut names = BTreeSet::new();
    for Component { name, replicas, .. } in &components {
        if name.chars().count() > MAX_COMPONENT_NAME_LENGTH {
            return Err(format!("a component's name may have at most {MAX_COMPONENT_NAME_LENGTH} characters"));
        }
        if !names.insert(name) {
            return Err(format!("two components have the name {name:?}"));
        }
        if *replicas < 0 {
            return Err(format!("the component {name:?} has a negative number of replicas"));
        }
    }
    Ok(components)
}

/// The map's key is a dependency's JSON, whose fields are sorted.
pub(crate) fn add_dependencies(all: &mut BTreeMap<String, Dependency>, more: Vec<Dependency>) -> Result<(), String> {
    for dependency in more {
        if dependency.api_version.is_empty() || dependency.kind.is_empty() {
            return Err("a dependency needs an apiVersion and a kind".into());
        }
        match &dependency.label_selector {
            Some(selector) => {
                selector.compile().map_err(|status| format!("a dependency's labelSelector is wrong: {status}"))?;
            }
            None if dependency.name.is_empty() => return Err("a dependency needs a name or a labelSelector".into()),
            None => {}
        }
        let key = encode(&dependency).to_string();
        if key.len() > MAX_DEPENDENCY_BYTES {
            return Err(format!("a dependency may have at most {MAX_DEPENDENCY_BYTES} bytes"));
        }
        all.insert(key, dependency);
        if all.len() > MAX_DEPENDENCIES {
            return Err(format!("there may be at most {MAX_DEPENDENCIES} dependencies"));
        }
    }
    Ok(())
}
