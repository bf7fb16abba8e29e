//! Clusters in the form that scheduling reads. They are prepared once, and shared by all bindings.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use warren_meta::SmolStr;

use crate::kinds::cluster::{Cluster, ResourceSummary};
use crate::kinds::common::Taint;
use crate::kinds::values::QuantityText;

/// Thousandths of each resource.
pub(crate) type Amounts = BTreeMap<SmolStr, i128>;

/// One cluster, without its address and credentials. Several fleets can share it.
#[derive(Debug)]
pub struct Member {
    pub(crate) name: String,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) provider: String,
    pub(crate) region: String,
    pub(crate) zones: Vec<String>,
    pub(crate) taints: Vec<Taint>,
    pub(crate) is_terminating: bool,
    /// Sorted.
    kinds: Vec<KindHash>,
    pub(crate) free: Amounts,
    /// `None` if the member does not count its nodes by grade.
    pub(crate) grades: Option<Vec<Grade>>,
}

/// Nodes that each have at least the same amounts free.
#[derive(Debug)]
pub(crate) struct Grade {
    pub nodes: i64,
    pub free: Amounts,
}

/// Stands for an API version and a kind, so that testing a member compares no text. A collision could only send a
/// copy to a member that then refuses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KindHash(u64);

impl KindHash {
    pub fn of(api_version: &str, kind: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (api_version, kind).hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl Member {
    pub fn new(cluster: &Cluster) -> Self {
        let spec = &cluster.spec;
        let mut kinds = Vec::new();
        for api in &cluster.status.api_enablements {
            kinds.extend(api.resources.iter().map(|resource| KindHash::of(&api.group_version, &resource.kind)));
        }
        kinds.sort_unstable();
        let summary = cluster.status.resource_summary.as_ref();
        Self {
            name: cluster.metadata.name.clone(),
            labels: cluster.metadata.labels.clone(),
            provider: spec.provider.clone(),
            region: spec.region.clone(),
            zones: spec.zones.iter().chain([&spec.zone]).filter(|zone| !zone.is_empty()).cloned().collect(),
            taints: spec.taints.clone(),
            is_terminating: cluster.metadata.is_deleting(),
            kinds,
            free: summary.map(free_amounts).unwrap_or_default(),
            grades: summary.and_then(|summary| grades(cluster, summary)),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn serves(&self, kind: KindHash) -> bool {
        self.kinds.binary_search(&kind).is_ok()
    }
}

/// Returns the thousandths that are left of `limit`. If an amount cannot be read, nothing is left.
pub(crate) fn left_of<'a>(limit: &QuantityText, used: impl IntoIterator<Item = &'a QuantityText>) -> i128 {
    let mut left = limit.parse().map_or(0, |limit| limit.thousandths());
    for amount in used {
        left = left.saturating_sub(amount.parse().map_or(i128::MAX, |amount| amount.thousandths().max(0)));
    }
    left.max(0)
}

fn free_amounts(summary: &ResourceSummary) -> Amounts {
    let mut free = Amounts::new();
    for (name, allocatable) in &summary.allocatable {
        let used = summary.allocated.get(name).into_iter().chain(summary.allocating.get(name));
        free.insert(name.into(), left_of(allocatable, used));
    }
    free
}

fn grades(cluster: &Cluster, summary: &ResourceSummary) -> Option<Vec<Grade>> {
    let mut grades = Vec::new();
    for counted in summary.allocatable_modelings.iter().filter(|counted| counted.count > 0) {
        // Counts that were made for other models say nothing.
        let model = cluster.spec.resource_models.iter().find(|model| model.grade == counted.grade)?;
        let free = model.ranges.iter().map(|range| (SmolStr::new(&range.name), left_of(&range.min, None)));
        grades.push(Grade { nodes: counted.count, free: free.collect() });
    }
    (!grades.is_empty()).then_some(grades)
}

/// All clusters that a workspace can use, sorted by name.
///
/// A cluster that is absent counts as deleted, and loses its copies. So a caller that cannot read one of its Clusters
/// must not schedule.
#[derive(Debug, Clone, Default)]
pub struct Fleet {
    members: Vec<Arc<Member>>,
}

impl Fleet {
    pub fn new(members: impl IntoIterator<Item = Arc<Member>>) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_by(|a, b| a.name.cmp(&b.name));
        Self { members }
    }

    pub fn members(&self) -> &[Arc<Member>] {
        &self.members
    }

    pub fn get(&self, name: &str) -> Option<&Member> {
        Some(&self.members[self.position(name)?])
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.members.binary_search_by(|member| member.name.as_str().cmp(name)).ok()
    }
}
