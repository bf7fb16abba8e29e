//! The resources that a cluster serves.

use anyhow::{Context, Error, Result};
use futures_util::future::join_all;
pub use warren_apis::pulled::{Discovered, root_of};
use warren_meta::Object;

use crate::api::Api;

/// Each resource once, in the best version that has it. `prefix` selects the cluster.
pub async fn discover(api: &Api, prefix: &str) -> Result<Vec<Discovered>> {
    // An aggregated API may be down without harm to the rest.
    discover_despite(api, prefix, |_| true).await
}

/// A group version that cannot be read is left out with a warning if its error `is_harmless`, and else fails it all.
pub async fn discover_despite(api: &Api, prefix: &str, is_harmless: fn(&Error) -> bool) -> Result<Vec<Discovered>> {
    let groups = api.fetch(&format!("{prefix}/apis")).await?;
    let mut versions = vec![("", "v1")];
    for group in groups["groups"].items() {
        versions.extend(group["versions"].items().iter().map(|found| (group["name"].text(), found["version"].text())));
    }
    let urls: Vec<String> =
        versions.iter().map(|(group, version)| format!("{prefix}/{}", root_of(group, version))).collect();
    let lists = join_all(urls.iter().map(|url| api.fetch(url))).await;

    let mut all: Vec<Discovered> = Vec::new();
    for ((group, version), list) in versions.into_iter().zip(lists) {
        let list = match list {
            Err(error) if is_harmless(&error) => {
                eprintln!("Warning: {}: {error}", root_of(group, version));
                continue;
            }
            other => other.with_context(|| root_of(group, version))?,
        };
        for found in Discovered::listed(group, version, &list) {
            if !all.iter().any(|known| known.group == group && known.plural() == found.plural()) {
                all.push(found);
            }
        }
    }
    Ok(all)
}
