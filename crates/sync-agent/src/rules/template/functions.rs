//! The table of functions: Go's own, Sprig's and api-syncagent's.
//!
//! Where Go would refuse an argument for its type, these convert it.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail, ensure};

use super::value::{MAX_BYTES, Value};
use super::{built_in, dictionaries, encodings, lists, numbers, paths, patterns, strings, time, version, words};

/// Its names between spaces, the least number of arguments, and the code. A value that is piped in comes last.
pub(super) type Definition = (&'static str, usize, fn(&[Value]) -> Result<Value>);

/// A copy is compared with what the templates give now, so these would rewrite it for ever.
const UNREPEATABLE: &str = "now ago env expandenv getHostByName randAlphaNum randAlpha randAscii randNumeric randInt \
    randBytes shuffle uuidv4 bcrypt htpasswd encryptAES genPrivateKey genCA genCAWithKey genSelfSignedCert \
    genSelfSignedCertWithKey genSignedCert genSignedCertWithKey";

/// These do not look into the list or dictionary that they get first, so a loop over a large one need not weigh it.
const SHALLOW: [&str; 8] = ["index", "len", "get", "hasKey", "set", "unset", "not", "empty"];

#[derive(Clone, Copy)]
pub(super) struct Function {
    name: &'static str,
    definition: &'static Definition,
}

pub(super) fn find(name: &str) -> Result<Function> {
    static ALL: LazyLock<HashMap<&str, Function>> = LazyLock::new(|| {
        let tables = [
            built_in::FUNCTIONS,
            dictionaries::FUNCTIONS,
            encodings::FUNCTIONS,
            lists::FUNCTIONS,
            numbers::FUNCTIONS,
            paths::FUNCTIONS,
            patterns::FUNCTIONS,
            strings::FUNCTIONS,
            time::FUNCTIONS,
            version::FUNCTIONS,
            words::FUNCTIONS,
        ];
        let named = |definition: &'static Definition| {
            definition.0.split(' ').map(move |name| (name, Function { name, definition }))
        };
        tables.into_iter().flatten().flat_map(named).collect()
    });
    match ALL.get(name) {
        Some(function) => Ok(*function),
        None if UNREPEATABLE.split(' ').any(|known| known == name) => {
            bail!("the function {name:?} is not supported: it reads the clock, the environment or chance")
        }
        None => bail!("there is no function {name:?}"),
    }
}

impl Function {
    pub fn check_count(self, arguments: usize) -> Result<()> {
        ensure!(arguments >= self.definition.1, "{} needs {} arguments", self.name, self.definition.1);
        Ok(())
    }

    /// How many turns of a loop one call counts as. A password takes a tenth of a second on purpose.
    pub fn turns(self) -> usize {
        if self.name == "derivePassword" { 10_000 } else { 0 }
    }

    pub fn call(self, arguments: &[Value]) -> Result<Value> {
        self.check_count(arguments.len())?;
        let is_shallow = SHALLOW.contains(&self.name);
        let call = || {
            arguments.iter().skip(is_shallow.into()).try_for_each(Value::check_size)?;
            let result = (self.definition.2)(arguments)?;
            if let Value::Text(text) = &result {
                bounded(text.len(), 1)?;
            }
            Ok(result)
        };
        call().map_err(|error: anyhow::Error| anyhow!("{}: {error}", self.name))
    }
}

pub(super) fn of(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}

/// Refuses a result of `count` parts of `size` before it is made.
pub(super) fn bounded(count: usize, size: usize) -> Result<()> {
    ensure!(count.saturating_mul(size) <= MAX_BYTES, "the result is larger than {MAX_BYTES} bytes");
    Ok(())
}

/// A negative limit is none.
pub(super) fn limit(value: &Value) -> usize {
    usize::try_from(value.int()).unwrap_or(usize::MAX)
}
