//! JSON that is stored as what sets it apart from a sample.

use std::sync::{Arc, LazyLock};

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

// Their tables have hundreds of KiB. Made anew for each object, they would leave megabytes of heap behind.
static DEFLATE: LazyLock<Mutex<Compress>> = LazyLock::new(|| Compress::new(Compression::default(), false).into());
static INFLATE: LazyLock<Mutex<Decompress>> = LazyLock::new(|| Decompress::new(false).into());

pub(super) struct Deflated {
    bytes: Box<[u8]>,
    json_bytes: usize,
    sample: Arc<String>,
}

impl Deflated {
    pub fn new(json: &str, sample: &Arc<String>) -> Self {
        // What cannot be compressed grows by far less than this.
        let (mut deflate, mut bytes) = (DEFLATE.lock(), Vec::with_capacity(json.len() + json.len() / 4 + 64));
        deflate.reset();
        deflate.set_dictionary(sample.as_bytes()).expect("the stream is new");
        let outcome = deflate.compress_vec(json.as_bytes(), &mut bytes, FlushCompress::Finish);
        assert!(matches!(outcome, Ok(Status::StreamEnd)));
        Self { bytes: bytes.as_slice().into(), json_bytes: json.len(), sample: Arc::clone(sample) }
    }

    pub fn open<T: DeserializeOwned>(&self) -> Option<T> {
        let (mut inflate, mut json) = (INFLATE.lock(), Vec::with_capacity(self.json_bytes));
        inflate.reset(false);
        inflate.set_dictionary(self.sample.as_bytes()).expect("the stream is new");
        inflate.decompress_vec(&self.bytes, &mut json, FlushDecompress::Finish).expect("it was deflated here");
        serde_json::from_slice(&json).ok()
    }
}

#[test]
fn what_the_sample_has_takes_little_room() {
    let json = serde_json::json!(Vec::from_iter((0..20).map(|at| warren_meta::digest::sha256_hex([at])))).to_string();
    let size = |sample: &str| Deflated::new(&json, &Arc::new(sample.into())).bytes.len();
    assert!(size("{}") > 640 && size(&json) < 64);
}
