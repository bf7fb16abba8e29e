//! Compresses an object's JSON with Zstandard.
//!
//! The dictionary has the outlines of the objects that every workspace starts with, and nothing of any tenant's. Stored
//! values refer to its bytes, so it is part of the format and must never change.

use std::sync::LazyLock;

use parking_lot::Mutex;
use zstd::bulk::{Compressor, Decompressor};
use zstd::dict::{DecoderDictionary, EncoderDictionary};

const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
const LEVEL: i32 = 1;
/// So many contexts are kept for the next value. Threads come and go, so they do not have their own.
const MAX_IDLE: usize = 8;

struct Contexts<T>(Mutex<Vec<T>>);

impl<T> Contexts<T> {
    fn with<R>(&self, make: impl FnOnce() -> std::io::Result<T>, work: impl FnOnce(&mut T) -> R) -> R {
        let idle = self.0.lock().pop();
        let mut context = idle.unwrap_or_else(|| make().expect("a context takes its dictionary"));
        let result = work(&mut context);
        let mut idle = self.0.lock();
        if idle.len() < MAX_IDLE {
            idle.push(context);
        }
        result
    }
}

pub(crate) fn compress(json: &[u8]) -> Vec<u8> {
    static PREPARED: LazyLock<EncoderDictionary<'static>> =
        LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, LEVEL));
    static COMPRESSORS: Contexts<Compressor<'static>> = Contexts(Mutex::new(Vec::new()));
    let compressed =
        COMPRESSORS.with(|| Compressor::with_prepared_dictionary(&PREPARED), |context| context.compress(json));
    compressed.expect("the buffer has room for the worst case")
}

/// Returns `None` for bytes that are damaged, or that stand for more than `max_bytes`.
pub(crate) fn decompress(compressed: &[u8], max_bytes: usize) -> Option<Vec<u8>> {
    static PREPARED: LazyLock<DecoderDictionary<'static>> = LazyLock::new(|| DecoderDictionary::copy(DICTIONARY));
    static DECOMPRESSORS: Contexts<Decompressor<'static>> = Contexts(Mutex::new(Vec::new()));
    let bytes = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    let bytes = usize::try_from(bytes).ok().filter(|bytes| *bytes <= max_bytes)?;
    DECOMPRESSORS
        .with(|| Decompressor::with_prepared_dictionary(&PREPARED), |context| context.decompress(compressed, bytes))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An editor or a checkout that changes its line ends would make every stored value unreadable.
    #[test]
    fn the_dictionary_is_that_of_format_2() {
        assert_eq!(crc32fast::hash(DICTIONARY), 0x5e46_9301);
    }
}
