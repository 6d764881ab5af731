//! The packets of an Ogg stream (RFC 3533) that holds Opus (RFC 7845).

use std::collections::VecDeque;

use anyhow::{Result, bail, ensure};
use bytes::BytesMut;
use symphonia::core::{checksum::Crc32, io::Monitor};

use super::{Item, LONGEST_PACKET, OPUS_RATE, headless};
use crate::audio::CONTAINER_BYTES;

/// A page's header up to its count of segments, which is its last byte.
const HEADER: usize = 27;
/// A flag.
const BEGINS_STREAM: u8 = 2;
/// A segment of this length is not its packet's last.
const FULL: u8 = 255;

#[derive(Default)]
pub struct Ogg {
    /// The stream's serial number, and the number of its next page.
    expected: Option<(u32, u32)>,
    /// The stream's whole packets so far. The first is its head, and the second its tags.
    packets: u64,
    /// The start of a packet that goes on in the next page.
    packet: Vec<u8>,
    /// What is left of the last page.
    items: VecDeque<Item>,
}

impl Ogg {
    /// Takes whole pages from the front of `unread`, until it has an item.
    pub fn next(&mut self, unread: &mut BytesMut) -> Result<Option<Item>> {
        while self.items.is_empty() {
            let Some(length) = self.page_length(unread)? else { break };
            self.read_page(&mut unread.split_to(length))?;
        }
        Ok(self.items.pop_front())
    }

    /// Whether it has had some of the head and the tags, but not all.
    pub fn is_in_header(&self, unread: &[u8]) -> bool {
        self.packets < 2 && (self.expected.is_some() || !unread.is_empty())
    }

    /// Of the page that `bytes` begin with, once all of it has come.
    fn page_length(&self, bytes: &[u8]) -> Result<Option<usize>> {
        if bytes.get(..CONTAINER_BYTES).is_some_and(|first| !first.starts_with(b"OggS\0")) {
            ensure!(self.expected.is_some(), headless("Ogg", bytes));
            bail!("the Ogg data is damaged: no page begins where the last one ended");
        }
        let lengths = bytes.get(HEADER - 1).and_then(|&count| bytes[HEADER..].get(..count.into()));
        let length = lengths
            .map(|it| HEADER + it.iter().map(|&length| 1 + usize::from(length)).sum::<usize>());
        Ok(length.filter(|&length| length <= bytes.len()))
    }

    fn read_page(&mut self, page: &mut [u8]) -> Result<()> {
        let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| page[at + byte]));
        let granule = i64::from(word(10)) << 32 | i64::from(word(6));
        let (serial, number, checksum) = (word(14), word(18), word(22));
        page[22..26].fill(0);
        let mut crc = Crc32::new(0);
        crc.process_buf_bytes(page);
        ensure!(crc.crc() == checksum, "the Ogg data is damaged: a page has the wrong checksum");

        match self.expected {
            _ if page[5] & BEGINS_STREAM != 0 => *self = Self::default(),
            None => bail!(headless("Ogg", page)),
            Some((ours, _)) if ours != serial => {
                bail!("this Ogg holds several streams at once, and the socket takes one")
            }
            Some((_, due)) => ensure!(
                number == due,
                "Ogg page {number} came where page {due} was due: data was lost or sent twice"
            ),
        }
        self.expected = Some((serial, number.wrapping_add(1)));

        let (lengths, mut body) = page[HEADER..].split_at(page[HEADER - 1].into());
        for &length in lengths {
            let (segment, rest) = body.split_at(length.into());
            body = rest;
            // The tags may hold a picture of any size.
            if self.packets != 1 {
                self.packet.extend_from_slice(segment);
                ensure!(
                    self.packet.len() <= LONGEST_PACKET,
                    "an Ogg packet is too long to be Opus"
                );
            }
            if length != FULL {
                self.end_packet()?;
            }
        }
        // It is negative on a page in which no packet ends.
        if self.packets > 2 && granule >= 0 {
            self.items.push_back(Item::Time(granule as f64 / f64::from(OPUS_RATE)));
        }
        Ok(())
    }

    fn end_packet(&mut self) -> Result<()> {
        let packet = std::mem::take(&mut self.packet);
        self.packets += 1;
        match self.packets {
            1 if packet.starts_with(b"OpusHead") => self.items.push_back(Item::Head(packet.into())),
            1 => {
                let name = packet.iter().take(8).filter(|byte| byte.is_ascii_alphabetic());
                let name = String::from_iter(name.map(|&letter| char::from(letter)));
                bail!(
                    "this Ogg holds {name:?}, and the socket takes Opus: record as audio/ogg;codecs=opus"
                )
            }
            2 => {}
            _ => self.items.push_back(Item::Packet(packet.into())),
        }
        Ok(())
    }
}
