//! WAV files whose stated length cannot be trusted.
//!
//! A program that writes to a pipe states a made-up length, one that crashed leaves zero or an old
//! one, and past 4 GiB the length wraps or moves to RF64's `ds64` chunk. So the demuxer is given a
//! plain header with no length, and this reader decides where the samples end.

use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};

use super::codecs;

/// The longest format chunk, ADPCM's, has 50 bytes.
const LONGEST_FORMAT: u64 = 4_096;
/// Past what any recorder writes. The demuxer's arithmetic overflows at a few thousand.
const MOST_CHANNELS: u64 = 256;
/// What writers state when they do not know: sox a little under 2 GiB, arecord 2 GiB, ffmpeg 4 GiB.
const UNKNOWN_LENGTHS: [std::ops::RangeInclusive<u64>; 2] =
    [0x7ffe_0000..=0x8000_0000, 0xffff_ff00..=0xffff_ffff];

/// The format tag that leaves the real one to the start of a GUID.
const EXTENSIBLE: u64 = 0xfffe;
/// A-law and µ-law.
const G711_TAGS: [u64; 2] = [6, 7];

/// A WAV file, rewritten as it is read.
pub struct Wav<R> {
    source: R,
    /// Bytes to give before any more of `source`.
    ahead: Cursor<Vec<u8>>,
    /// Bytes left until the stated end, while there is one.
    left: Option<u64>,
    /// The duration that the header states.
    pub seconds: Option<f64>,
}

impl<R: Read> Wav<R> {
    /// Reads `source` up to its first sample.
    pub fn new(mut source: R) -> Result<Self> {
        const CUT_OFF: &str = "it is cut off before its first sample";
        source.read_exact(&mut [0; 12]).context(CUT_OFF)?;
        let (mut format, mut long_length) = (Vec::new(), None);
        let length = loop {
            let mut header = [0; 8];
            source.read_exact(&mut header).context(CUT_OFF)?;
            let length = little_endian(&header[4..]);
            let mut chunk = source.by_ref().take(length + length % 2);
            match &header[..4] {
                b"data" => break length,
                b"fmt " => {
                    ensure!((16..=LONGEST_FORMAT).contains(&length), "its WAV header is damaged");
                    format = header.to_vec();
                    chunk.read_to_end(&mut format)?;
                    ensure!(chunk.limit() == 0, CUT_OFF);
                }
                b"ds64" => {
                    let mut lengths = [0; 16];
                    chunk.read_exact(&mut lengths).context(CUT_OFF)?;
                    long_length = Some(little_endian(&lengths[8..]));
                }
                _ => {}
            }
            io::copy(&mut chunk, &mut io::sink())?;
        };
        let Some(bytes_a_second) = format.get(16..20).map(little_endian) else {
            bail!("its WAV header does not say how the samples are encoded");
        };
        let tag = match little_endian(&format[8..10]) {
            EXTENSIBLE => format.get(32..34).map_or(EXTENSIBLE, little_endian),
            tag => tag,
        };
        if let Some(codec) = codecs::unread_in_wav(tag) {
            return Err(codecs::refusal(codecs::unsupported(&codec)));
        }
        let channels = little_endian(&format[10..12]);
        ensure!(
            channels <= MOST_CHANNELS,
            "its WAV header is damaged: it states {channels} channels"
        );
        let left = long_length.or(Some(length)
            .filter(|length| !UNKNOWN_LENGTHS.iter().any(|range| range.contains(length))));
        let seconds = left
            .filter(|&bytes| bytes > 0 && bytes_a_second > 0)
            .map(|bytes| bytes as f64 / bytes_a_second as f64);
        // Writers differ in what they add to the basic 16 bytes, but the demuxer takes only an empty extension.
        if G711_TAGS.contains(&little_endian(&format[8..10])) {
            format = [b"fmt \x12\0\0\0", &format[8..24], &[0, 0]].concat();
        }
        let header = [b"RIFF\xff\xff\xff\xffWAVE", &format[..], b"data\xff\xff\xff\xff"].concat();
        Ok(Self { source, ahead: Cursor::new(header), left, seconds })
    }

    /// At the stated end: stops if another chunk or a tag follows, and otherwise reads on.
    fn look_past_the_end(&mut self) -> io::Result<()> {
        let mut next = Vec::new();
        self.source.by_ref().take(9).read_to_end(&mut next)?;
        // A chunk of odd length is followed by a zero.
        let name = next.strip_prefix(&[0]).unwrap_or(&next);
        if name.starts_with(b"RIFF") {
            return Err(io::Error::other("a second WAV file is appended to the first"));
        }
        let named = |name: &[u8]| {
            name.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte))
        };
        if next.len() < 9
            // G.711 samples are often letters too, but a chunk's length is under 16 MiB.
            || (named(&name[..4]) && name[7] == 0)
            || name.starts_with(b"APETAGEX")
            || name.starts_with(b"ID3")
            || name.starts_with(b"TAG")
        {
            io::copy(&mut self.source, &mut io::sink())?;
        } else {
            self.ahead = Cursor::new(next);
        }
        self.left = None;
        Ok(())
    }
}

impl<R: Read> Read for Wav<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.ahead.read(buffer)?, self.left) {
            (0, None) => self.source.read(buffer),
            (0, Some(0)) => self.look_past_the_end().and_then(|()| self.read(buffer)),
            (0, Some(left)) => {
                let count = self.source.by_ref().take(left).read(buffer)?;
                self.left = Some(left - count as u64);
                Ok(count)
            }
            (count, _) => Ok(count),
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
