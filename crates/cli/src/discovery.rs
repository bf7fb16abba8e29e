//! The resources that a cluster serves.

use anyhow::{Error, Result};
use futures_util::future::join_all;
pub use warren_apis::pulled::{Discovered, root_of};
use warren_meta::Object;

use crate::api::Api;

/// Each resource once, in the best version that has it. `prefix` selects the cluster.
pub async fn discover(api: &Api, prefix: &str) -> Result<Vec<Discovered>> {
    // An aggregated API may be down without harm to the rest.
    let (served, unread) = discover_all(api, prefix).await?;
    unread.iter().for_each(|error| eprintln!("Warning: {error:#}"));
    Ok(served)
}

/// The same, with an error for each group version that could not be read.
pub async fn discover_all(api: &Api, prefix: &str) -> Result<(Vec<Discovered>, Vec<Error>)> {
    let groups = api.fetch(&format!("{prefix}/apis")).await?;
    let mut versions = vec![("", "v1")];
    for group in groups["groups"].items() {
        versions.extend(group["versions"].items().iter().map(|found| (group["name"].text(), found["version"].text())));
    }
    let urls: Vec<String> =
        versions.iter().map(|(group, version)| format!("{prefix}/{}", root_of(group, version))).collect();
    let lists = join_all(urls.iter().map(|url| api.fetch(url))).await;

    let (mut all, mut unread) = (Vec::<Discovered>::new(), Vec::new());
    for ((group, version), list) in versions.into_iter().zip(lists) {
        let list = match list {
            Ok(list) => list,
            Err(error) => {
                unread.push(error.context(root_of(group, version)));
                continue;
            }
        };
        for found in Discovered::listed(group, version, &list) {
            if !all.iter().any(|known| known.group == group && known.plural() == found.plural()) {
                all.push(found);
            }
        }
    }
    Ok((all, unread))
}
