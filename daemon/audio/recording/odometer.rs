//! Notices damage in bare MP3 and AAC files.
//!
//! Their frames carry no time, and the demuxer passes over whatever is not a frame without a word,
//! so all that follows would come early. Counting the bytes that it takes shows what it passed over.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use symphonia::core::io::MediaSource;

/// The demuxer reads ahead by as much as it is given, so it is given this many bytes at a time.
const GRAIN: u64 = 32;
/// An AAC frame's header, which is not part of its packet.
const LONGEST_HEADER: u64 = 9;

/// A source that counts the bytes read from it, for as long as someone holds the count.
pub struct Counted {
    source: BufReader<Box<dyn MediaSource>>,
    count: Arc<AtomicU64>,
}

impl Counted {
    pub fn new(source: Box<dyn MediaSource>) -> (Self, Arc<AtomicU64>) {
        let count = Arc::new(AtomicU64::new(0));
        (Self { source: BufReader::new(source), count: count.clone() }, count)
    }
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = if Arc::strong_count(&self.count) > 1 { GRAIN } else { u64::MAX };
        let count = self.source.by_ref().take(most).read(buffer)?;
        self.count.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

impl Seek for Counted {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.source.seek(to)
    }
}

impl MediaSource for Counted {
    fn is_seekable(&self) -> bool {
        self.source.get_ref().is_seekable()
    }

    fn byte_len(&self) -> Option<u64> {
        self.source.get_ref().byte_len()
    }
}

/// Compares the bytes that the demuxer takes with the packets that it gives.
pub struct Odometer {
    count: Arc<AtomicU64>,
    packets: u64,
    packet_bytes: u64,
}

impl Odometer {
    pub fn new(count: Arc<AtomicU64>) -> Self {
        Self { count, packets: 0, packet_bytes: 0 }
    }

    /// Notes a packet of `length` bytes. Returns how many packets of the mean length so far would
    /// fit in what was passed over before it: exact at a constant bit rate, a guess otherwise.
    pub fn lost_before(&mut self, length: usize) -> u64 {
        let passed_over = self.count.swap(0, Relaxed).saturating_sub(length as u64);
        let lost = match (passed_over * self.packets + self.packet_bytes / 2)
            .checked_div(self.packet_bytes)
        {
            Some(lost) if passed_over > GRAIN + LONGEST_HEADER => lost,
            _ => 0,
        };
        self.packets += 1;
        self.packet_bytes += length as u64;
        lost
    }
}
