//! ValidatingAdmissionPolicies and MutatingAdmissionPolicies.

mod access;
mod compiled;
mod invocation;
mod mutating;
mod params;
mod type_check;
mod validating;

pub(crate) use self::access::check_access_to_params;
pub(super) use self::mutating::mutate;
pub use self::type_check::type_warnings;
pub(super) use self::validating::validate;
