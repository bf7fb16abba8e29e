//! Objects at rest, as deflated JSON. Packing one costs far less than the requests that sync it.

use std::sync::LazyLock;

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use parking_lot::Mutex;
use serde_json::Value;

const MAX_SAMPLE_BYTES: usize = 8 << 10;

// Their tables have hundreds of KiB. Made anew for each object, they would leave megabytes of heap behind.
static DEFLATE: LazyLock<Mutex<Compress>> = LazyLock::new(|| Compress::new(Compression::default(), false).into());
static INFLATE: LazyLock<Mutex<Decompress>> = LazyLock::new(|| Decompress::new(false).into());

/// The objects of one resource are much alike, so each is stored as what sets it apart from the first.
#[derive(Default)]
pub(super) struct Packer {
    sample: Option<Box<[u8]>>,
}

pub(super) struct Packed {
    bytes: Box<[u8]>,
    json_bytes: usize,
}

impl Packer {
    pub fn pack(&mut self, object: &Value) -> Packed {
        let json = object.to_string().into_bytes();
        let sample = self.sample.get_or_insert_with(|| json[..json.len().min(MAX_SAMPLE_BYTES)].into());
        // What cannot be compressed grows by far less than this.
        let (mut deflate, mut packed) = (DEFLATE.lock(), Vec::with_capacity(json.len() + json.len() / 4 + 64));
        deflate.reset();
        deflate.set_dictionary(sample).expect("the stream is new");
        assert!(matches!(deflate.compress_vec(&json, &mut packed, FlushCompress::Finish), Ok(Status::StreamEnd)));
        Packed { bytes: packed.as_slice().into(), json_bytes: json.len() }
    }

    pub fn open(&self, packed: &Packed) -> Option<Value> {
        let (mut inflate, mut json) = (INFLATE.lock(), Vec::with_capacity(packed.json_bytes));
        inflate.reset(false);
        inflate.set_dictionary(self.sample.as_ref()?).expect("the stream is new");
        inflate.decompress_vec(&packed.bytes, &mut json, FlushDecompress::Finish).expect("it was packed here");
        serde_json::from_slice(&json).ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use warren_meta::digest::sha256_hex;

    use super::*;

    #[test]
    fn objects_come_back_whole_and_share_what_they_have_in_common() {
        let object = |name: &str, hashes: usize| json!({"name": name, "spec": (0..hashes).map(|at| sha256_hex(at.to_string())).collect::<Value>()});
        for first in [json!({}), object("a", 20), object("a", 2000)] {
            let mut packer = Packer::default();
            let all = [first, object("b", 20), object("c", 2000)].map(|object| (packer.pack(&object), object));
            assert!(all.iter().all(|(packed, object)| packer.open(packed).as_ref() == Some(object)));
            assert_eq!(all[1].0.bytes.len() < 100, all[0].1 != json!({}));
        }
    }
}
