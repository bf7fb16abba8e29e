//! Reads a store's files as somebody would who has got hold of them.

use std::io::Read;

const DICTIONARY: [&[u8]; 2] = [
    include_bytes!("../../../crates/store/src/dictionary-head.bin"),
    include_bytes!("../../../crates/store/src/dictionary.txt"),
];
const FRAME_START: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Returns the bytes, followed by the text of each compressed value that stands in them in one piece.
pub fn legible(bytes: &[u8]) -> Vec<u8> {
    let dictionary = zstd::dict::DecoderDictionary::copy(&DICTIONARY.concat());
    let mut text = bytes.to_vec();
    for start in memchr::memmem::find_iter(bytes, &FRAME_START) {
        let decoder = zstd::Decoder::with_prepared_dictionary(&bytes[start..], &dictionary).unwrap();
        // Other bytes may look like the start of a frame.
        let _ = decoder.single_frame().read_to_end(&mut text);
    }
    text
}

/// Returns the JSON in the body of a value that is not encrypted.
pub fn json_in(body: &[u8]) -> Vec<u8> {
    if body.starts_with(&FRAME_START) { legible(body).split_off(body.len()) } else { body.to_vec() }
}
