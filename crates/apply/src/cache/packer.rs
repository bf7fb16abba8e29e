//! Objects at rest. Packing one costs far less than the requests that sync it.
//!
//! An original and its copy mostly have the same spec, status and annotations, and so do an object's versions. Each
//! large one of those is a *part*, which is held once. The rest is much alike in all objects of a resource.

mod deflated;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use aws_lc_rs::digest::{SHA256, digest};
use parking_lot::Mutex;
use serde_json::Value;
use warren_meta::Object;

use self::deflated::Deflated;

const MAX_SAMPLE_BYTES: usize = 8 << 10;
/// Sharing a smaller value costs more than it saves.
const MIN_PART_BYTES: usize = 512;

/// Half of SHA-256, which no tenant can match with another's.
type Hash = [u8; 16];

static PARTS: Mutex<BTreeMap<Hash, Weak<Part>>> = Mutex::new(BTreeMap::new());

struct Part(Hash, Deflated);

impl Part {
    fn of(json: &str, sample: &Arc<String>) -> Arc<Self> {
        let hash = *digest(&SHA256, json.as_bytes()).as_ref().first_chunk().expect("it has 32 bytes");
        let mut parts = PARTS.lock();
        parts.get(&hash).and_then(Weak::upgrade).unwrap_or_else(|| {
            let part = Arc::new(Self(hash, Deflated::new(json, sample)));
            parts.insert(hash, Arc::downgrade(&part));
            part
        })
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        let mut parts = PARTS.lock();
        // Another thread may have made it anew.
        if parts.get(&self.0).is_some_and(|part| part.strong_count() == 0) {
            parts.remove(&self.0);
        }
    }
}

/// For the objects of one resource. The first is the sample for all.
#[derive(Default)]
pub(super) struct Packer {
    sample: Option<Arc<String>>,
}

pub(super) struct Packed {
    /// The object without its parts, followed by the position of each among [`places`].
    rest: Deflated,
    parts: Box<[Arc<Part>]>,
}

/// The fields beside the metadata, and the annotations.
fn places(object: &mut Value) -> Vec<&mut Value> {
    let mut places = Vec::new();
    for (field, value) in object.map_at(&[]) {
        match field.as_str() {
            "metadata" => {
                let annotations = value.get_mut("annotations").and_then(Value::as_object_mut);
                places.extend(annotations.into_iter().flat_map(|all| all.values_mut()));
            }
            _ => places.push(value),
        }
    }
    places
}

impl Packer {
    pub fn pack(&mut self, mut object: Value) -> Packed {
        let sample = self.sample.get_or_insert_with(|| {
            let json = object.to_string();
            Arc::new(json[..json.floor_char_boundary(MAX_SAMPLE_BYTES)].into())
        });
        let (mut parts, mut positions) = (Vec::new(), Vec::new());
        for (position, place) in places(&mut object).into_iter().enumerate() {
            let json = place.to_string();
            if json.len() >= MIN_PART_BYTES {
                *place = Value::Null;
                parts.push(Part::of(&json, sample));
                positions.push(position);
            }
        }
        Packed { rest: Deflated::new(&format!("[{object},{positions:?}]"), sample), parts: parts.as_slice().into() }
    }
}

impl Packed {
    pub fn open(&self) -> Option<Value> {
        let (mut object, positions): (Value, Vec<usize>) = self.rest.open()?;
        let mut places = places(&mut object);
        for (position, part) in positions.into_iter().zip(&self.parts) {
            *places[position] = part.1.open()?;
        }
        Some(object)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use warren_meta::digest::sha256_hex;

    use super::*;

    fn long(seed: &str, hashes: usize) -> String {
        (0..hashes).map(|at| sha256_hex(format!("{seed}{at}"))).collect()
    }

    #[test]
    fn objects_come_back_whole_whichever_is_the_sample() {
        let annotations = json!({"a": "short", "b": long("b", 10), "c": "é".repeat(9000)});
        let objects = [
            json!({}),
            json!({"data": null, "metadata": {"annotations": annotations}, "spec": [long("s", 2000)], "status": 1}),
            json!({"metadata": {"name": long("n", 10)}, "spec": {"a": "\u{0}\"\\"}}),
        ];
        for first in &objects {
            let mut packer = Packer::default();
            for object in [first].into_iter().chain(&objects) {
                assert_eq!(packer.pack(object.clone()).open().as_ref(), Some(object));
            }
        }
    }

    #[test]
    fn a_copy_shares_its_originals_parts_and_the_last_one_frees_them() {
        let object = |name: &str| json!({"metadata": {"name": name}, "spec": long("shared", 10)});
        let [original, copy] = ["original", "copy"].map(|name| Packer::default().pack(object(name)));
        assert!(Arc::ptr_eq(&original.parts[0], &copy.parts[0]));
        let hash = copy.parts[0].0;
        drop(original);
        assert_eq!(copy.open(), Some(object("copy")));
        drop(copy);
        assert!(!PARTS.lock().contains_key(&hash));
    }
}
