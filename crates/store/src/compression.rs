//! Compresses an object's JSON with Zstandard.
//!
//! The dictionary has the outlines of the objects that every workspace starts with, and nothing of any tenant's. Stored
//! values refer to its bytes, so it is part of the format and must never change.

use std::sync::LazyLock;

use parking_lot::Mutex;
use zstd::bulk::{Compressor, Decompressor};
use zstd::dict::{DecoderDictionary, EncoderDictionary};
use zstd::zstd_safe::CParameter;

/// The head of a Zstandard dictionary, with the entropy tables that `ZDICT_finalizeDictionary` gives for new workspaces'
/// objects. A small value then needs no tables of its own, which take longer to build than the rest of its compression.
const TABLES: &[u8] = include_bytes!("dictionary-head.bin");
const OUTLINES: &[u8] = include_bytes!("dictionary.txt");
const LEVEL: i32 = 3;
/// A context's two search tables have at most 2 to this power entries, so it stays small after a large value.
const TABLE_BITS: u32 = 14;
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

fn dictionary() -> Vec<u8> {
    [TABLES, OUTLINES].concat()
}

fn new_compressor() -> std::io::Result<Compressor<'static>> {
    static PREPARED: LazyLock<EncoderDictionary<'static>> =
        LazyLock::new(|| EncoderDictionary::copy(&dictionary(), LEVEL));
    let mut compressor = Compressor::with_prepared_dictionary(&PREPARED)?;
    compressor.include_dictid(false)?;
    compressor.set_parameter(CParameter::HashLog(TABLE_BITS))?;
    compressor.set_parameter(CParameter::ChainLog(TABLE_BITS))?;
    Ok(compressor)
}

pub(crate) fn compress(json: &[u8]) -> Vec<u8> {
    static COMPRESSORS: Contexts<Compressor<'static>> = Contexts(Mutex::new(Vec::new()));
    COMPRESSORS.with(new_compressor, |context| context.compress(json)).expect("the buffer has room for the worst case")
}

/// Returns `None` for bytes that are damaged, or that stand for more than `max_bytes`.
pub(crate) fn decompress(compressed: &[u8], max_bytes: usize) -> Option<Vec<u8>> {
    static PREPARED: LazyLock<DecoderDictionary<'static>> = LazyLock::new(|| DecoderDictionary::copy(&dictionary()));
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
        assert_eq!(crc32fast::hash(&dictionary()), 0x523d_34f8);
    }
}
