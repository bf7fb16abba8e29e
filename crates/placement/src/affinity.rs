//! Which clusters a `ClusterAffinity` selects.

use std::collections::BTreeSet;

use warren_meta::{LabelSelector, Result, Status};

use crate::fleet::Member;
use crate::kinds::placement::{ClusterAffinity, ClusterField, FieldRequirement, SetOperator};

/// An affinity in the form that tests many clusters. The default selects all.
#[derive(Debug, Default)]
pub struct Affinity<'a> {
    names: BTreeSet<&'a str>,
    excluded: BTreeSet<&'a str>,
    labels: LabelSelector,
    fields: Vec<FieldTest<'a>>,
}

impl<'a> Affinity<'a> {
    pub fn compile(affinity: &'a ClusterAffinity) -> Result<Self> {
        let labels = affinity.label_selector.as_ref().map(|selector| selector.compile()).transpose()?;
        let requirements = affinity.field_selector.iter().flat_map(|selector| &selector.match_expressions);
        Ok(Self {
            names: set_of(&affinity.cluster_names),
            excluded: set_of(&affinity.exclude),
            labels: labels.unwrap_or_default(),
            fields: requirements.map(FieldTest::compile).collect::<Result<_>>()?,
        })
    }

    pub fn matches(&self, member: &Member) -> bool {
        let name = member.name();
        (self.names.is_empty() || self.names.contains(name))
            && !self.excluded.contains(name)
            && self.labels.matches(|key| member.labels.get(key).map(String::as_str))
            && self.fields.iter().all(|test| test.holds_for(member))
    }
}

#[derive(Debug)]
struct FieldTest<'a> {
    field: fn(&Member) -> &[String],
    values: BTreeSet<&'a str>,
    must_be_among: bool,
}

impl<'a> FieldTest<'a> {
    fn compile(requirement: &'a FieldRequirement) -> Result<Self> {
        let unknown = |word: &str| Status::bad_request(format_args!("{word:?} is not supported in a fieldSelector"));
        let field: fn(&Member) -> &[String] = match &requirement.key {
            ClusterField::Provider => |member| std::slice::from_ref(&member.provider),
            ClusterField::Region => |member| std::slice::from_ref(&member.region),
            ClusterField::Zone => |member| &member.zones,
            ClusterField::Other(key) => return Err(unknown(key)),
        };
        let must_be_among = match &requirement.operator {
            SetOperator::In => true,
            SetOperator::NotIn => false,
            SetOperator::Other(operator) => return Err(unknown(operator)),
        };
        Ok(Self { field, values: set_of(&requirement.values), must_be_among })
    }

    fn holds_for(&self, member: &Member) -> bool {
        (self.field)(member).iter().any(|value| self.values.contains(value.as_str())) == self.must_be_among
    }
}

fn set_of(texts: &[String]) -> BTreeSet<&str> {
    texts.iter().map(String::as_str).collect()
}
