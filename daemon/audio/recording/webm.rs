//! Notices WebM or Matroska files that were joined end to end. The demuxer passes over all but the
//! first without a word.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How the element that names a file's type begins: its id, its length and four letters.
const DOC_TYPES: [&[u8]; 2] = [b"\x42\x82\x84webm", b"\x42\x82\x88matr"];

/// A source that counts the files that begin in it.
pub struct Headers<R> {
    source: R,
    last_bytes: u64,
    count: Arc<AtomicUsize>,
}

impl<R> Headers<R> {
    pub fn new(source: R, count: Arc<AtomicUsize>) -> Self {
        Self { source, last_bytes: 0, count }
    }
}

impl<R: Read> Read for Headers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        for &byte in &buffer[..count] {
            self.last_bytes = self.last_bytes << 8 | u64::from(byte);
            if DOC_TYPES.contains(&&self.last_bytes.to_be_bytes()[1..]) {
                self.count.fetch_add(1, Relaxed);
            }
        }
        Ok(count)
    }
}
