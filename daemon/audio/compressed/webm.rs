//! The Opus packets of a WebM stream: Matroska (RFC 9559), which is written in EBML (RFC 8794).
//!
//! A live recorder cannot state the sizes of its segment and clusters. But an element's id says
//! where it belongs, so this reads the tree as a flat list, and steps into parents whatever their size.

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, Bytes, BytesMut};

use super::{Item, LONGEST_PACKET, headless};
use crate::audio::CONTAINER_BYTES;

const HEADER: u64 = 0x1a45_dfa3;
const SEGMENT: u64 = 0x1853_8067;
const INFO: u64 = 0x1549_a966;
const TIMESTAMP_SCALE: u64 = 0x2a_d7b1;
const TRACKS: u64 = 0x1654_ae6b;
const TRACK_ENTRY: u64 = 0xae;
const TRACK_NUMBER: u64 = 0xd7;
const CODEC_ID: u64 = 0x86;
const CODEC_PRIVATE: u64 = 0x63a2;
const CLUSTER: u64 = 0x1f43_b675;
const TIMESTAMP: u64 = 0xe7;
const BLOCK_GROUP: u64 = 0xa0;
const BLOCK: u64 = 0xa1;
const SIMPLE_BLOCK: u64 = 0xa3;
/// What else may come among the clusters. Any other id there is damage.
const PASSED_OVER: [u64; 16] = [
    0x114d_9b74,
    0x1c53_bb6b,
    0x1254_c367,
    0x1043_a770,
    0x1941_a469, // indexes, tags, chapters, attachments
    0xec,
    0xbf, // padding, checksums
    0xa7,
    0xab,
    0x5854, // of a cluster
    0x9b,
    0xfa,
    0xfb,
    0xa4,
    0x75a1,
    0x75a2, // of a block group
];

/// More than a picture or an index needs. A larger size is damage, which would swallow all that follows.
const LARGEST_ELEMENT: u64 = 16 << 20;
const MOST_TRACKS: usize = 32;
/// Among a block's flags: it holds several packets.
const LACED: u8 = 0x06;

#[derive(Default)]
pub struct WebM {
    has_begun: bool,
    /// Nanoseconds in a unit of the timestamps, if not a million.
    scale: Option<u64>,
    tracks: Vec<Track>,
    /// The number of the track that is decoded, from the first cluster on.
    sound: Option<u64>,
    cluster_time: u64,
    /// Bytes still to be passed over.
    unwanted: u64,
    /// It follows its time.
    packet: Option<Bytes>,
}

#[derive(Default)]
struct Track {
    number: u64,
    codec: Bytes,
    private: Bytes,
}

impl WebM {
    /// Takes elements from the front of `unread`, until it has an item.
    pub fn next(&mut self, unread: &mut BytesMut) -> Result<Option<Item>> {
        if let Some(packet) = self.packet.take() {
            return Ok(Some(Item::Packet(packet)));
        }
        loop {
            let dropped = self.unwanted.min(unread.len() as u64);
            unread.advance(dropped as usize);
            self.unwanted -= dropped;
            if !self.has_begun {
                let Some(first) = unread.get(..CONTAINER_BYTES) else { return Ok(None) };
                ensure!(unsigned(&first[..4]) == HEADER, headless("WebM", first));
            }
            let Some((_, id_length)) = variable(unread)? else { return Ok(None) };
            let Some((size, size_length)) = variable(&unread[id_length..])? else {
                return Ok(None);
            };
            let (id, start) = (unsigned(&unread[..id_length]), id_length + size_length);

            if matches!(id, SEGMENT | INFO | TRACKS | TRACK_ENTRY | CLUSTER | BLOCK_GROUP) {
                unread.advance(start);
                match self.enter(id)? {
                    Some(head) => return Ok(Some(head)),
                    None => continue,
                }
            }
            let Some(is_wanted) = self.wants(id, &unread[start..])? else { return Ok(None) };
            let largest = if is_wanted { LONGEST_PACKET as u64 } else { LARGEST_ELEMENT };
            ensure!(
                size <= largest,
                "the WebM data is damaged: the element {id:#x} claims {size} bytes"
            );
            if !is_wanted {
                self.unwanted = start as u64 + size;
                continue;
            }
            if unread.len() < start + size as usize {
                return Ok(None);
            }
            unread.advance(start);
            if let Some(time) = self.read(id, unread.split_to(size as usize).freeze())? {
                return Ok(Some(time));
            }
        }
    }

    /// Whether it has had some of what precedes the clusters, but not all. A recording of no length
    /// has no cluster, and stops between two elements once its codec is described.
    pub fn is_in_header(&self, unread: &[u8]) -> bool {
        let is_in_element = self.unwanted > 0 || !unread.is_empty();
        let lacks_codec = self.tracks.iter().all(|track| track.private.is_empty());
        self.sound.is_none() && (is_in_element || self.has_begun && lacks_codec)
    }

    /// Steps into a parent. At the first cluster all tracks are known, and that gives the head.
    fn enter(&mut self, id: u64) -> Result<Option<Item>> {
        if id == TRACK_ENTRY {
            ensure!(self.tracks.len() < MOST_TRACKS, "this WebM has over {MOST_TRACKS} tracks");
            self.tracks.push(Track::default());
        }
        if id != CLUSTER || self.sound.is_some() {
            return Ok(None);
        }
        let sound =
            Vec::from_iter(self.tracks.iter().filter(|track| track.codec.starts_with(b"A_")));
        let [Track { number, codec, private }] = sound[..] else {
            bail!("this WebM has {} sound tracks, and the socket takes one", sound.len());
        };
        ensure!(
            codec.starts_with(b"A_OPUS"),
            "this WebM holds {}, and the socket takes Opus: record as audio/webm;codecs=opus",
            codec[..codec.len().min(32)].escape_ascii()
        );
        self.sound = Some(*number);
        Ok(Some(Item::Head(private.clone())))
    }

    /// Whether an element is read or passed over. `None` until enough of its body has come to tell.
    fn wants(&self, id: u64, body: &[u8]) -> Result<Option<bool>> {
        Ok(match (id, self.sound) {
            (HEADER, _)
            | (TIMESTAMP_SCALE | TRACK_NUMBER | CODEC_ID | CODEC_PRIVATE, None)
            | (TIMESTAMP, Some(_)) => Some(true),
            (BLOCK | SIMPLE_BLOCK, _) => {
                let Some((number, _)) = variable(body)? else { return Ok(None) };
                ensure!(
                    self.sound.is_some() && self.tracks.iter().any(|track| track.number == number),
                    "the WebM data is damaged: a block belongs to no track"
                );
                Some(self.sound == Some(number))
            }
            (_, Some(_)) if !PASSED_OVER.contains(&id) => {
                bail!(
                    "the WebM data is damaged, or a part was lost: {id:#x} is no element of a cluster"
                )
            }
            _ => Some(false),
        })
    }

    /// Of a block it returns the time, and keeps the packet.
    fn read(&mut self, id: u64, mut body: Bytes) -> Result<Option<Item>> {
        match (id, self.tracks.last_mut()) {
            (HEADER, _) => *self = Self { has_begun: true, ..Self::default() },
            (TIMESTAMP_SCALE, _) => self.scale = Some(unsigned(&body)),
            (TIMESTAMP, _) => self.cluster_time = unsigned(&body),
            (TRACK_NUMBER, Some(track)) => track.number = unsigned(&body),
            (CODEC_ID, Some(track)) => track.codec = body,
            (CODEC_PRIVATE, Some(track)) => track.private = body,
            (BLOCK | SIMPLE_BLOCK, _) => {
                let after_track = variable(&body)?.map_or(body.len(), |(_, length)| length);
                let &[high, low, flags] = body[after_track..]
                    .first_chunk()
                    .context("the WebM data is damaged: a block is too short")?;
                ensure!(
                    flags & LACED == 0,
                    "this WebM has laced blocks, which the socket does not take"
                );
                self.packet = Some(body.split_off(after_track + 3));
                let units = self.cluster_time as f64 + f64::from(i16::from_be_bytes([high, low]));
                return Ok(Some(Item::Time(units * self.scale.unwrap_or(1_000_000) as f64 / 1e9)));
            }
            _ => {}
        }
        Ok(None)
    }
}

/// The integer that `bytes` begin with, and its length, which its leading zeros tell. `None` if it is cut off.
fn variable(bytes: &[u8]) -> Result<Option<(u64, usize)>> {
    let Some(first) = bytes.first() else { return Ok(None) };
    ensure!(
        *first != 0,
        "the WebM data is damaged, or a part was lost: a number begins with a zero byte"
    );
    let length = first.leading_zeros() as usize + 1;
    Ok(bytes.get(..length).map(|bytes| (unsigned(bytes) ^ 1 << (7 * length), length)))
}

fn unsigned(big_endian: &[u8]) -> u64 {
    big_endian.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
