//! Format 1: lines of JSON, in gzip. Archives that exist must keep opening, so nothing here may change its meaning.
//!
//! ```text
//! {"warrenArchive":1}
//! {"origin":{"path":"root:team","cluster":"2x8…","created":"…","workspace":{…}}}
//! {"object":{"key":"2x8…/configmaps/default/a","value":{…}}}      any number of these
//! {"skipped":"…"}                                                 and of these
//! {"sha256":"…"}                                                  of all lines before
//! ```
//!
//! A backup that fails midway ends with `{"failed":"…"}` in place of the checksum, and is no archive.

use std::fmt::Display;
use std::io::Write;
use std::mem::take;

use flate2::Compression;
use flate2::write::{GzDecoder, GzEncoder};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use warren_meta::{Key, Object, Result, Status};

const FORMAT: u32 = 1;
/// Room for any stored object.
const MAX_LINE_BYTES: usize = 8 << 20;
/// What a line takes in memory beside its text.
const LINE_OVERHEAD: u64 = 256;

/// Where an archive is from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The path and the name of the tree's top. For everything, both are `root`.
    pub path: String,
    pub cluster: String,
    pub created: String,
    /// The top's Workspace object, which lives outside the tree. Root and homes have none.
    pub workspace: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    WarrenArchive(u32),
    Origin(Origin),
    #[serde(skip_serializing)]
    Object {
        key: String,
        value: IgnoredAny,
    },
    Skipped(String),
    Sha256(String),
    Failed(String),
}

/// An object's line. A tree would take many times the memory.
#[derive(Debug)]
pub struct Entry(Box<[u8]>);

impl Entry {
    pub fn object(&self) -> serde_json::Result<Value> {
        let mut line: Value = serde_json::from_slice(&self.0)?;
        Ok(line.unset(&["object", "value"]).unwrap_or_default())
    }
}

pub struct Encoder {
    gzip: GzEncoder<Vec<u8>>,
    digest: Sha256,
}

impl Encoder {
    pub fn new(origin: Origin) -> Self {
        let mut encoder = Self { gzip: GzEncoder::new(Vec::new(), Compression::fast()), digest: Sha256::new() };
        encoder.line(&Line::WarrenArchive(FORMAT));
        encoder.line(&Line::Origin(origin));
        encoder
    }

    /// `json` must be valid, and on one line.
    pub fn object(&mut self, key: &Key, json: &[u8]) {
        let start = format!(r#"{{"object":{{"key":{},"value":"#, Value::from(key.encode()));
        self.write(&[start.as_bytes(), json, b"}}\n"].concat());
    }

    /// Notes what the archive lacks, for whoever restores it.
    pub fn skipped(&mut self, what: &str) {
        self.line(&Line::Skipped(what.into()));
    }

    /// The part of the archive that is ready.
    pub fn take(&mut self) -> Vec<u8> {
        take(self.gzip.get_mut())
    }

    /// All that has not been taken.
    pub fn finish(mut self) -> Vec<u8> {
        self.line(&Line::Sha256(hex::encode(self.digest.clone().finalize())));
        self.gzip.finish().expect("a Vec takes any write")
    }

    /// Returns the same, for an archive that cannot be finished. Whoever reads it is told why.
    pub fn fail(mut self, why: &str) -> Vec<u8> {
        self.line(&Line::Failed(why.into()));
        self.gzip.finish().expect("a Vec takes any write")
    }

    fn line(&mut self, line: &Line) {
        self.write((serde_json::to_string(line).expect("a line always encodes") + "\n").as_bytes());
    }

    fn write(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
        self.gzip.write_all(bytes).expect("a Vec takes any write");
    }
}

/// What an archive that is whole says beside its objects.
#[derive(Debug)]
pub struct Summary {
    pub origin: Origin,
    pub objects: usize,
    pub skipped: Vec<String>,
}

/// Takes an archive in pieces of any size. Its objects count only once [`Decoder::finish`] has succeeded.
pub struct Decoder {
    gzip: GzDecoder<Vec<u8>>,
    /// The start of a line whose end has yet to come.
    partial: Vec<u8>,
    digest: Sha256,
    lines: usize,
    bytes: u64,
    max_bytes: u64,
    check_line: fn(&[u8]) -> Result<()>,
    summary: Option<Summary>,
    has_ended: bool,
}

type Visit<'a> = &'a mut dyn FnMut(Key, Entry) -> Result<()>;

impl Decoder {
    pub fn new(max_bytes: u64) -> Self {
        let (partial, digest, lines, bytes, summary, has_ended) = Default::default();
        let gzip = GzDecoder::new(Vec::new());
        Self { gzip, partial, digest, lines, bytes, max_bytes, check_line: |_| Ok(()), summary, has_ended }
    }

    /// Each line must pass `check_line` before it is parsed.
    pub fn with_check(self, check_line: fn(&[u8]) -> Result<()>) -> Self {
        Self { check_line, ..self }
    }

    pub fn objects(&self) -> usize {
        self.summary.as_ref().map_or(0, |summary| summary.objects)
    }

    /// Returns how much has been unpacked, as it counts against the limit.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn feed(&mut self, bytes: &[u8], visit: Visit<'_>) -> Result<()> {
        // A piece may unpack to a thousand times its size.
        for piece in bytes.chunks(4096) {
            self.gzip.write_all(piece).and_then(|()| self.gzip.flush()).map_err(|error| self.damaged(error))?;
            for part in take(self.gzip.get_mut()).split_inclusive(|byte| *byte == b'\n') {
                self.partial.extend_from_slice(part);
                if self.partial.len() > MAX_LINE_BYTES {
                    return Err(self.damaged(format_args!("a line may have {MAX_LINE_BYTES} bytes at most")));
                }
                if part.ends_with(b"\n") {
                    let line = take(&mut self.partial);
                    self.line(&line, visit)?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Summary> {
        let is_whole = self.has_ended && self.partial.is_empty() && self.gzip.try_finish().is_ok();
        self.summary.filter(|_| is_whole).ok_or_else(|| Status::bad_request("the archive is cut short or damaged"))
    }

    fn line(&mut self, text: &[u8], visit: Visit<'_>) -> Result<()> {
        self.bytes += text.len() as u64 + LINE_OVERHEAD;
        if self.bytes > self.max_bytes {
            return Err(Status::too_large(format_args!("the archive unpacks to more than {} bytes", self.max_bytes)));
        }
        (self.check_line)(text)?;
        let line = serde_json::from_slice(text).map_err(|error| self.damaged(error))?;
        match (line, self.lines, self.summary.as_mut().filter(|_| !self.has_ended)) {
            (Line::WarrenArchive(FORMAT), 0, _) => {}
            (Line::WarrenArchive(format @ 2..), 0, _) => {
                let why = format!("the archive has format version {format}, which needs a newer Warren");
                return Err(Status::bad_request(why));
            }
            (Line::Origin(origin), 1, _) => self.summary = Some(Summary { origin, objects: 0, skipped: Vec::new() }),
            (Line::Object { key, value: IgnoredAny }, _, Some(summary)) => {
                summary.objects += 1;
                visit(Key::decode(&key).ok_or_else(|| self.damaged("its key is invalid"))?, Entry(text.into()))?;
            }
            (Line::Skipped(what), _, Some(summary)) => summary.skipped.push(what),
            (Line::Sha256(sum), _, Some(_)) if sum == hex::encode(self.digest.clone().finalize()) => {
                self.has_ended = true;
            }
            (Line::Sha256(_), _, Some(_)) => return Err(self.damaged("the checksum does not match")),
            (Line::Failed(why), ..) => return Err(Status::bad_request(format_args!("the backup has failed: {why}"))),
            _ => return Err(self.damaged("the line is out of place")),
        }
        self.digest.update(text);
        self.lines += 1;
        Ok(())
    }

    fn damaged(&self, why: impl Display) -> Status {
        Status::bad_request(match self.lines {
            0 => format!("this is not a Warren archive: {why}"),
            read => format!("the archive is damaged at line {}: {why}", read + 1),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive() -> Vec<u8> {
        let mut encoder =
            Encoder::new(Origin { path: "root:a".into(), cluster: "a".into(), created: "now".into(), workspace: None });
        encoder.object(&Key::decode("a/secrets/n/\"x\n").unwrap(), br#"{"kind":"Secret"}"#);
        encoder.skipped("b");
        encoder.finish()
    }

    fn decode(bytes: &[u8], piece: usize, max_bytes: u64) -> Result<Vec<String>> {
        let (mut decoder, mut found) = (Decoder::new(max_bytes), Vec::new());
        for piece in bytes.chunks(piece) {
            decoder.feed(piece, &mut |key, entry| {
                found.extend([key.encode(), entry.object().unwrap().to_string()]);
                Ok(())
            })?;
        }
        Ok([found, decoder.finish()?.skipped].concat())
    }

    fn gzip(text: &[u8]) -> Vec<u8> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(text).unwrap();
        gzip.finish().unwrap()
    }

    #[test]
    fn a_backup_that_failed_midway_says_why() {
        let origin = Origin { path: "root:a".into(), cluster: "a".into(), created: "now".into(), workspace: None };
        let refusal = decode(&Encoder::new(origin).fail("root:a is damaged"), 4096, 4096).unwrap_err();
        assert_eq!(refusal.message, "the backup has failed: root:a is damaged");
    }

    #[test]
    fn reads_back_in_pieces_of_any_size() {
        for piece in [1, 7, 4096] {
            assert_eq!(decode(&archive(), piece, 4096).unwrap(), ["a/secrets/n/\"x\n", r#"{"kind":"Secret"}"#, "b"]);
        }
    }

    #[test]
    fn the_deepest_object_that_can_be_stored_reads_back() {
        let mut encoder =
            Encoder::new(Origin { path: "root:a".into(), cluster: "a".into(), created: "now".into(), workspace: None });
        let object = format!("{}1{}", r#"{"a":"#.repeat(125), "}".repeat(125));
        encoder.object(&Key::decode("a/secrets/n/x").unwrap(), object.as_bytes());
        assert_eq!(decode(&encoder.finish(), 4096, 4096).unwrap()[1], object);
    }

    #[test]
    fn a_cut_or_a_changed_byte_is_noticed() {
        let (archive, whole) = (archive(), decode(&archive(), 64, 4096));
        for at in 0..archive.len() {
            assert!(decode(&archive[..at], 64, 4096).is_err(), "cut at {at}");
            let mut changed = archive.clone();
            changed[at] ^= 4;
            // gzip's header has bytes that mean nothing.
            let outcome = decode(&changed, 64, 4096);
            assert!(outcome.is_err() || outcome == whole, "changed at {at}");
        }
        assert!(decode(&archive.repeat(2), 64, 4096).is_err());
    }

    #[test]
    fn refusals_name_their_cause() {
        let mut text = GzDecoder::new(Vec::new());
        text.write_all(&archive()).unwrap();
        let edited = String::from_utf8(text.finish().unwrap()).unwrap().replace("Secret", "Sekret");
        for (bytes, max_bytes, cause) in [
            (b"apiVersion: v1\n".to_vec(), 4096, "this is not a Warren archive"),
            (gzip(b"{\"warrenArchive\":2}\n"), 4096, "format version 2, which needs a newer Warren"),
            (gzip(edited.as_bytes()), 4096, "damaged at line 5: the checksum does not match"),
            (gzip(&vec![b' '; MAX_LINE_BYTES + 1]), u64::MAX, "8388608 bytes at most"),
            (archive(), 1000, "unpacks to more than 1000 bytes"),
        ] {
            let message = decode(&bytes, 4096, max_bytes).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_line_may_have_8_mib() {
        let mut encoder =
            Encoder::new(Origin { path: "root:a".into(), cluster: "a".into(), created: "now".into(), workspace: None });
        let length = (8 << 20) - "{\"skipped\":\"\"}\n".len();
        encoder.skipped(&"a".repeat(length));
        assert_eq!(decode(&encoder.finish(), 4096, u64::MAX).unwrap()[0].len(), length);

        let mut decoder = Decoder::new(u64::MAX);
        let message = decoder.feed(&gzip(&vec![b' '; 16 << 20]), &mut |_, _| Ok(())).unwrap_err().message;
        assert!(message.contains("a line may have 8388608 bytes at most"), "{message}");
        assert!(decoder.partial.len() < (13 << 20), "the rest is not unpacked");
    }

    #[test]
    fn an_archive_may_fill_its_room() {
        let mut text = GzDecoder::new(Vec::new());
        text.write_all(&archive()).unwrap();
        let size = text.finish().unwrap().len() as u64 + 5 * LINE_OVERHEAD;
        assert_eq!(decode(&archive(), 4096, size).unwrap().len(), 3);
        for room in [size - 1, size / 100] {
            let message = decode(&archive(), 4096, room).unwrap_err().message;
            assert!(message.contains(&format!("unpacks to more than {room} bytes")), "{message}");
        }
    }
}
