//! Who may read the proxy's metrics: whoever may get `/metrics` in root, as on a shard.

use std::time::Duration;

use quick_cache::sync::Cache;
use serde_json::json;
use tokio::time::timeout;
use warren_meta::well_known::groups::AUTHENTICATED;
use warren_meta::{Result, Status, User};

use crate::index::{Index, unreachable};

const REVIEWS: &str = "/clusters/root/apis/authorization.k8s.io/v1/subjectaccessreviews";
/// Shorter than a scraper waits.
const REVIEW_TIMEOUT: Duration = Duration::from_secs(5);
const REMEMBERED_USERS: usize = 64;

pub(crate) struct Scrapers {
    /// The questions to which root last said yes. They hold while it is down, when metrics are needed most.
    allowed: Cache<String, ()>,
}

impl Scrapers {
    pub fn new() -> Self {
        Self { allowed: Cache::new(REMEMBERED_USERS) }
    }

    pub async fn authorize(&self, index: &Index, user: &User) -> Result<()> {
        // A shard adds this group to every user that the proxy names.
        let groups = Vec::from_iter(user.groups.iter().map(String::as_str).chain([AUTHENTICATED]));
        let review = json!({"spec": {
            "user": user.name, "uid": user.uid, "groups": groups, "extra": user.extra,
            "nonResourceAttributes": {"verb": "get", "path": "/metrics"},
        }});
        let question = review.to_string();
        let root = index.root_shard().ok_or_else(unreachable)?;
        let Ok(Ok(answer)) = timeout(REVIEW_TIMEOUT, root.api.create(REVIEWS, &review)).await else {
            return self.allowed.get(&question).ok_or_else(unreachable);
        };
        if answer["status"]["allowed"] != true {
            self.allowed.remove(&question);
            let why = format!("forbidden: User {:?} cannot get path \"/metrics\" in the workspace root", user.name);
            return Err(Status::new(403, "Forbidden", why));
        }
        self.allowed.insert(question, ());
        Ok(())
    }
}
