//! The functions and operators that expressions can call.

pub(super) mod authorizer;
pub(super) mod convert;
pub(super) mod formats;
pub(super) mod lists;
mod network;
mod operators;
mod optionals;
mod printf;
pub(super) mod quantity;
mod regex;
pub(super) mod semver;
mod strings;
mod time;
mod urls;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Authorizer;
use super::signature::Signature;
use super::value::{Outcome, Val, no_overload};
use crate::fuel::Fuel;

pub(super) const MAX_ARGS: usize = 4;

pub(crate) struct Context<'a> {
    pub fuel: Fuel,
    pub authorizer: Option<Authorizer<'a>>,
}

/// `None` if the arguments are not of its types; another definition of the name may take them. Whatever takes more
/// than constant time must burn fuel, and before it allocates.
type Body = for<'a> fn(&mut Context, &[Val<'a>]) -> Result<Option<Val<'a>>, super::value::Fault>;

/// A name, its signatures apart by spaces, and its body.
type Definition = (&'static str, &'static str, Body);

/// Defines a function by patterns over its arguments: `def!(name, signatures, |context| [a, b] => value, ...)`.
macro_rules! def {
    ($name:expr, $signatures:expr, |$context:pat_param| $($args:pat $(if $guard:expr)? => $value:expr),+ $(,)?) => {
        ($name, $signatures, |$context, args| match args {
            $($args $(if $guard)? => Ok(Some($value)),)+
            _ => Ok(None),
        })
    };
}
use def;

#[derive(Debug)]
pub(crate) struct Function {
    pub name: &'static str,
    pub(super) signatures: Vec<Signature>,
    bodies: Vec<Body>,
}

impl Function {
    pub(super) fn call<'a>(&self, context: &mut Context, args: &[Val<'a>]) -> Outcome<'a> {
        self.bodies.iter().find_map(|body| body(context, args).transpose()).unwrap_or_else(no_overload)
    }
}

pub(super) fn find(name: &str) -> Option<&'static Function> {
    static FUNCTIONS: LazyLock<HashMap<&str, Function>> = LazyLock::new(|| {
        let libraries = [
            operators::ALL,
            convert::ALL,
            strings::ALL,
            printf::ALL,
            regex::ALL,
            lists::ALL,
            optionals::ALL,
            time::ALL,
            urls::ALL,
            quantity::ALL,
            network::ALL,
            semver::ALL,
            formats::ALL,
            authorizer::ALL,
        ];
        let mut functions = HashMap::new();
        for (name, signatures, body) in libraries.into_iter().flatten() {
            let function =
                functions.entry(*name).or_insert(Function { name, signatures: Vec::new(), bodies: Vec::new() });
            function.signatures.extend(signatures.split(' ').map(Signature::parse));
            function.bodies.push(*body);
        }
        functions
    });
    FUNCTIONS.get(name)
}

impl Context<'_> {
    /// Charges for reading `text` once.
    fn read<'t>(&mut self, text: &'t str) -> Result<&'t str, crate::fuel::OutOfFuel> {
        self.fuel.burn(text.len()).map(|()| text)
    }
}
