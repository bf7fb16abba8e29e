//! The APIResourceSchema of a projected CRD.

use anyhow::{Context, Error, Result};
use serde_json::Value;
use warren_apis::pulled;
use warren_apis::workloads::{BUILT_IN, is_marked};
use warren_client::Api;
use warren_meta::Object;

use crate::client::Resource;
use crate::flags::Controller;
use crate::sync::marks::{AGENT, SOURCE_GENERATION};
use crate::{Agent, hash};

/// Returns its name. The export's `current` schema is kept if it says the same, whoever made it.
pub(super) async fn ensure(agent: &Agent, home: &Api, crd: &Value, current: Option<&str>) -> Result<String> {
    let schemas = Resource::cluster_scoped("apis.kcp.io", "v1alpha1", "apiresourceschemas");
    let mut schema = pulled::resource_schema(crd, "").map_err(Error::msg)?;
    let mut content = schema["spec"].to_string();
    if is_marked(crd) {
        schema.set_annotation(BUILT_IN, "true");
        content.push_str(BUILT_IN);
    }
    let digest = hash::sha1(&content);
    let name = format!("v{}.{}", &digest[..8], warren_apis::crd::name_of(&schema["spec"]));
    if !agent.flags.runs(Controller::ApiResourceSchema) {
        return Ok(current.map_or(name, String::from));
    }
    for known in current.into_iter().chain([&*name]) {
        let found = home.find(&schemas.object("", known)?).await?;
        if found.is_some_and(|found| known == name || essence(&found) == essence(&schema)) {
            return Ok(known.into());
        }
    }
    schema.set(&["metadata", "name"], name.as_str());
    schema.set_label(AGENT, &agent.name);
    schema.set_annotation(AGENT, &agent.name);
    schema.set_annotation(SOURCE_GENERATION, &crd["metadata"]["generation"].as_u64().unwrap_or(0).to_string());
    home.create(&schemas.all(), &schema).await.with_context(|| format!("the APIResourceSchema {name}"))?;
    Ok(name)
}

fn essence(schema: &Value) -> ([&Value; 4], bool) {
    (["group", "names", "scope", "versions"].map(|field| &schema["spec"][field]), is_marked(schema))
}
