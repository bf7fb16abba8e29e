//! What a placement asks for, with its defaults filled in.

use crate::kinds::placement::{
    DivisionPreference, Placement, SchedulingType, SpreadConstraint, SpreadField, StaticWeight,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Strategy<'a> {
    Duplicated,
    StaticWeights(&'a [StaticWeight]),
    DynamicWeights,
    Aggregated,
}

impl<'a> Strategy<'a> {
    pub fn of(placement: &'a Placement) -> Self {
        let Some(scheduling) = &placement.replica_scheduling else { return Self::Duplicated };
        if scheduling.replica_scheduling_type == Some(SchedulingType::Duplicated) {
            return Self::Duplicated;
        }
        if scheduling.replica_division_preference == Some(DivisionPreference::Aggregated) {
            return Self::Aggregated;
        }
        match &scheduling.weight_preference {
            Some(weights) if weights.dynamic_weight.is_some() => Self::DynamicWeights,
            Some(weights) => Self::StaticWeights(&weights.static_weight_list),
            None => Self::StaticWeights(&[]),
        }
    }

    pub fn follows_capacity(self) -> bool {
        matches!(self, Self::DynamicWeights | Self::Aggregated)
    }
}

/// The fewest and the most clusters or regions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Bounds {
    pub min: usize,
    pub max: usize,
}

impl Bounds {
    pub const ANY: Self = Self { min: 1, max: usize::MAX };

    pub fn of(constraint: &SpreadConstraint) -> Self {
        let positive = |groups: i64| usize::try_from(groups).ok().filter(|groups| *groups > 0);
        Self {
            min: positive(constraint.min_groups).unwrap_or(Self::ANY.min),
            max: positive(constraint.max_groups).unwrap_or(Self::ANY.max),
        }
    }

    pub fn on(field: SpreadField, placement: &Placement) -> Option<Self> {
        placement.spread_constraints.iter().find(|constraint| *spread_field(constraint) == field).map(Self::of)
    }
}

pub(crate) fn spread_field(constraint: &SpreadConstraint) -> &SpreadField {
    constraint.spread_by_field.as_ref().unwrap_or(&SpreadField::Cluster)
}
