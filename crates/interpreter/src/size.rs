//! How large an override or a script may make an object.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use warren_budget::tree;

/// No Kubernetes server takes a larger request.
pub(crate) const MAX_OBJECT_BYTES: usize = 3 << 20;

/// Returns the length of a value's JSON, without keeping that.
pub(crate) fn json_bytes(value: &impl Serialize) -> usize {
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).expect("counting cannot fail, and all keys are strings");
    counter.0
}

pub(crate) fn check_size(object: &Value) -> Result<(), String> {
    if json_bytes(object) > MAX_OBJECT_BYTES {
        return Err(format!("the object would be larger than {MAX_OBJECT_BYTES} bytes"));
    }
    if !tree::fits(object) {
        return Err(tree::excess("the object"));
    }
    Ok(())
}

struct Counter(usize);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
