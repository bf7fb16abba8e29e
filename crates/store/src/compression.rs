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
const TABLES: &[u8] = &[
    0x37, 0xa4, 0x30, 0xec, 0x00, 0x80, 0x00, 0x00, 0x37, 0x10, 0xb0, 0xd2, 0xa8, 0x0d, 0x30, 0x0c, 0xc3, 0x30, 0x0c,
    0xc3, 0x30, 0x0c, 0xc3, 0xc0, 0x51, 0xb3, 0xf6, 0xbf, 0x95, 0x6f, 0x9b, 0xb0, 0x6f, 0xff, 0x77, 0x77, 0x27, 0x70,
    0x30, 0xa2, 0x37, 0x21, 0x34, 0x74, 0xd1, 0x08, 0x7d, 0x5d, 0x58, 0xf4, 0x16, 0xd1, 0xca, 0xee, 0xcd, 0x2d, 0x69,
    0xab, 0xb5, 0x19, 0x2e, 0x49, 0x16, 0x10, 0xc3, 0x02, 0x00, 0x00, 0x0e, 0x03, 0x09, 0x22, 0x51, 0x41, 0x5d, 0xd2,
    0x1b, 0x00, 0x04, 0xe0, 0xc3, 0x05, 0x43, 0x42, 0x08, 0x09, 0x87, 0x43, 0x87, 0x42, 0x84, 0x85, 0x01, 0x81, 0x81,
    0x81, 0x00, 0x40, 0x18, 0x0c, 0x03, 0x43, 0x62, 0x40, 0x30, 0x18, 0x0c, 0x94, 0xc1, 0xc0, 0x62, 0x18, 0x34, 0x24,
    0x9a, 0x4b, 0x61, 0x92, 0x0d, 0x00, 0x00, 0xf4, 0xd4, 0x61, 0x28, 0x38, 0x1a, 0x80, 0x01, 0x22, 0x41, 0x19, 0x00,
    0x00, 0x18, 0x30, 0x00, 0x00, 0x14, 0xd0, 0x01, 0x30, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x04, 0x00, 0x00,
    0x00, 0x08, 0x00, 0x00, 0x00,
];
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
