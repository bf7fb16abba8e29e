//! CEL with Kubernetes' libraries, for schema rules, admission and authentication.
//!
//! The `cel` crate has no type checker, cannot bound its work, and would copy each object. Its parsers take stack or
//! time out of step with their text. Here a parse is one pass, values borrow from the JSON, and every step burns fuel.
//!
//! Declare variables in an [`Env`], compile an [`Expression`] once, and evaluate it in an [`Activation`].

mod activation;
mod ast;
mod checker;
mod compare;
mod constants;
mod env;
mod estimate;
mod eval;
mod json;
mod library;
mod loops;
mod parse;
pub(crate) mod rule;
mod signature;
mod syntax;
mod token;
mod types;
mod value;

pub use activation::{Activation, Error};
pub use ast::is_reserved_word;
pub use env::{Env, Expression, INSTANTIATION_FAILED, Returns};
pub use library::authorizer::{AccessCheck, Authorizer, Decision};
pub(crate) use parse::Programs;
pub use rule::usable_message;
pub(crate) use types::min_json_size;
