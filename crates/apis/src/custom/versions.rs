//! Which version of a kind is preferred, and what the users of a deprecated one are told.

use serde_json::Value;
use warren_meta::Object;

pub(super) fn deprecation_warning(spec: &Value, version: &Value) -> String {
    if let Some(own) = version["deprecationWarning"].as_str() {
        return own.into();
    }
    let (group, kind, name) = (spec["group"].text(), spec["names"]["kind"].text(), version["name"].text());
    let current =
        spec["versions"].items().iter().filter(|other| other["served"] == true && other["deprecated"] != true);
    let best = current.map(|other| other["name"].text()).min_by(|a, b| compare_versions(a, b));
    match best.filter(|best| compare_versions(best, name).is_lt()) {
        Some(best) => format!("{group}/{name} {kind} is deprecated; use {group}/{best} {kind}"),
        None => format!("{group}/{name} {kind} is deprecated"),
    }
}

/// Orders versions as discovery does, the preferred one first: `v2`, `v1`, `v1beta1`, `v1alpha1`, then other names.
pub fn compare_versions(a: &str, b: &str) -> std::cmp::Ordering {
    fn rank(version: &str) -> Option<(u8, u64, u64)> {
        let rest = version.strip_prefix('v')?;
        let (stability, major, minor) = match (rest.split_once("beta"), rest.split_once("alpha")) {
            (Some((major, minor)), _) => (1, major, minor),
            (_, Some((major, minor))) => (0, major, minor),
            _ => (2, rest, "0"),
        };
        Some((stability, major.parse().ok()?, minor.parse().ok()?))
    }
    rank(b).cmp(&rank(a)).then_with(|| a.cmp(b))
}
