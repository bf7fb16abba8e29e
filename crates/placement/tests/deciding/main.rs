//! Tests of the public functions, with objects that are written as YAML.

mod capacity;
mod claims;
mod division;
mod evictions;
mod filters;
mod kinds;
mod names;
mod quotas;
mod rescheduling;
mod rules;
mod spread;
mod support;
mod taints;
