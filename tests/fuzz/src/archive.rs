//! The target whose input is an archive, unpacked and without its checksum, which chance would never get right.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use warren_archive::Objects;
use warren_archive_format::{Decoder, Summary};
use warren_meta::digest::sha256_hex;

fn decode(archive: &[u8], piece: usize) -> Option<(Summary, Objects)> {
    let (mut decoder, mut objects) = (Decoder::new(1 << 20), Objects::new());
    for piece in archive.chunks(piece) {
        let mut keep = |key, object| {
            objects.insert(key, object);
            Ok(())
        };
        decoder.feed(piece, &mut keep).ok()?;
    }
    Some((decoder.finish().ok()?, objects))
}

/// How it arrives makes no difference, and whatever it holds can be checked.
pub fn archives(input: &[u8]) -> Option<()> {
    decode(input, 64);
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(input).and_then(|()| writeln!(gzip, r#"{{"sha256":"{}"}}"#, sha256_hex(input))).ok()?;
    let archive = gzip.finish().ok()?;
    let (whole, in_pieces) = (decode(&archive, usize::MAX), decode(&archive, 97));
    assert_eq!(format!("{whole:?}"), format!("{in_pieces:?}"));
    warren_archive::check_tree(whole?).ok()
}
