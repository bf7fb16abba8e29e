//! Objects at rest, as deflated JSON. Packing one costs far less than the requests that sync it.

use std::io::Read;

use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use flate2::{Compress, Compression, Decompress};
use serde_json::Value;

const MAX_SAMPLE_BYTES: usize = 8 << 10;

/// The objects of one resource are much alike, so each is stored as what sets it apart from the first.
#[derive(Default)]
pub(super) struct Packer {
    sample: Option<Box<[u8]>>,
}

pub(super) struct Packed(Box<[u8]>);

impl Packer {
    pub fn pack(&mut self, object: &Value) -> Packed {
        let (json, mut packed) = (object.to_string().into_bytes(), Vec::new());
        let sample = self.sample.get_or_insert_with(|| json[..json.len().min(MAX_SAMPLE_BYTES)].into());
        let mut deflate = Compress::new(Compression::default(), false);
        deflate.set_dictionary(sample).expect("the stream is new");
        ZlibEncoder::new_with_compress(&*json, deflate).read_to_end(&mut packed).expect("it stays in memory");
        Packed(packed.as_slice().into())
    }

    pub fn open(&self, packed: &Packed) -> Option<Value> {
        let (mut inflate, mut json) = (Decompress::new(false), Vec::new());
        inflate.set_dictionary(self.sample.as_ref()?).expect("the stream is new");
        ZlibDecoder::new_with_decompress(&*packed.0, inflate).read_to_end(&mut json).expect("it was packed here");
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
            assert_eq!(all[1].0.0.len() < 100, all[0].1 != json!({}));
        }
    }
}
