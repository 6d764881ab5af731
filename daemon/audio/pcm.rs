//! Raw samples as a socket carries them: bytes cut anywhere in, frames out.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{
    SAMPLE_RATE,
    downmix::{Downmix, append},
};

/// From telephone to studio, in hertz.
pub(super) const SAMPLE_RATES: RangeInclusive<u32> = 8_000..=192_000;
/// The most that a socket takes, and that any source keeps apart.
pub const MOST_CHANNELS: u16 = 8;
const CHANNELS: RangeInclusive<u16> = 1..=MOST_CHANNELS;

/// How one sample is written.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Signed 16-bit integers, little-endian.
    #[default]
    S16le,
    /// 32-bit floats from -1 to 1, little-endian.
    F32le,
    /// G.711 µ-law.
    Mulaw,
    /// G.711 A-law.
    Alaw,
    /// Opus in WebM, cut anywhere.
    Webm,
    /// Opus in Ogg, cut anywhere.
    Ogg,
    /// One Opus packet in each frame of the socket.
    Opus,
}

impl Encoding {
    /// Whether it takes a [`CompressedDecoder`](super::CompressedDecoder).
    pub fn is_compressed(self) -> bool {
        matches!(self, Self::Webm | Self::Ogg | Self::Opus)
    }

    /// The size of one sample. Compressed audio counts as the floats that it decodes to.
    pub fn bytes(self) -> usize {
        match self {
            Self::S16le => 2,
            Self::F32le | Self::Webm | Self::Ogg | Self::Opus => 4,
            Self::Mulaw | Self::Alaw => 1,
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a sender declares about its samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Format {
    /// How one sample is written.
    pub encoding: Encoding,
    /// Frames a second.
    pub sample_rate: u32,
    /// Interleaved samples in a frame.
    pub channels: u16,
}

/// A rate or channel count past the limits.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// The rate that was asked for.
    #[error("sample_rate must be from {min} to {max} (hertz), not {0}", min = SAMPLE_RATES.start(), max = SAMPLE_RATES.end())]
    SampleRate(u32),
    /// The count that was asked for.
    #[error("channels must be from {min} to {max}, not {0}", min = CHANNELS.start(), max = CHANNELS.end())]
    Channels(u16),
    /// The same, for compressed audio.
    #[error("Opus on the socket has 1 or 2 channels, not {0}: send raw samples instead")]
    OpusChannels(u16),
}

impl Format {
    /// Checks the rate and the channel count against their limits. Opus is decoded to 16 kHz,
    /// whatever it was made from.
    pub fn new(encoding: Encoding, sample_rate: u32, channels: u16) -> Result<Self, FormatError> {
        if !SAMPLE_RATES.contains(&sample_rate) {
            return Err(FormatError::SampleRate(sample_rate));
        }
        if !CHANNELS.contains(&channels) {
            return Err(FormatError::Channels(channels));
        }
        if encoding.is_compressed() && channels > 2 {
            return Err(FormatError::OpusChannels(channels));
        }
        let sample_rate = if encoding.is_compressed() { SAMPLE_RATE } else { sample_rate };
        Ok(Self { encoding, sample_rate, channels })
    }

    /// The size of one sample of every channel.
    pub fn frame_bytes(self) -> usize {
        self.encoding.bytes() * usize::from(self.channels)
    }
}

/// Decodes raw samples.
#[derive(Debug)]
pub struct PcmDecoder {
    format: Format,
    /// The start of a frame whose rest has not come.
    partial: Vec<u8>,
    downmix: Option<Downmix>,
}

impl PcmDecoder {
    /// A decoder that mixes each frame to one sample.
    pub fn new(format: Format) -> Self {
        let downmix = Downmix::new(format.channels.into(), format.sample_rate);
        Self { downmix: Some(downmix), ..Self::unmixed(format) }
    }

    /// A decoder that gives whole frames, interleaved.
    pub fn unmixed(format: Format) -> Self {
        Self { format, partial: Vec::new(), downmix: None }
    }

    /// Appends to `out` each frame that `bytes` completes. Returns how many samples were NaN,
    /// infinite or far out of range; those count as zero.
    pub fn push(&mut self, mut bytes: &[u8], out: &mut Vec<f32>) -> usize {
        let (frame, mut invalid) = (self.format.frame_bytes(), 0);
        if !self.partial.is_empty() {
            let (rest, later) = bytes.split_at(bytes.len().min(frame - self.partial.len()));
            self.partial.extend_from_slice(rest);
            if self.partial.len() < frame {
                return 0;
            }
            let completed = std::mem::take(&mut self.partial);
            invalid = self.decode(&completed, out);
            bytes = later;
        }
        let (whole, partial) = bytes.split_at(bytes.len() - bytes.len() % frame);
        self.partial.extend_from_slice(partial);
        invalid + self.decode(whole, out)
    }

    /// Forgets an unfinished frame, as when its socket has gone.
    pub fn drop_partial(&mut self) {
        self.partial.clear();
    }

    fn decode(&mut self, frames: &[u8], out: &mut Vec<f32>) -> usize {
        let scale = |sample: i16| f32::from(sample) / 32_768.0;
        let downmix = self.downmix.as_mut();
        match self.format.encoding {
            Encoding::S16le => {
                append(frames.as_chunks().0, |s| scale(i16::from_le_bytes(s)), downmix, out)
            }
            Encoding::F32le | Encoding::Webm | Encoding::Ogg | Encoding::Opus => {
                append(frames.as_chunks().0, f32::from_le_bytes, downmix, out)
            }
            Encoding::Mulaw => append(frames, |code| scale(mulaw(code)), downmix, out),
            Encoding::Alaw => append(frames, |code| scale(alaw(code)), downmix, out),
        }
    }
}

/// G.711: a sign, three bits of exponent and four of mantissa, all inverted, with a bias of 132.
fn mulaw(code: u8) -> i16 {
    let bits = i16::from(!code);
    let magnitude = ((((bits & 0x0f) << 3) + 132) << ((bits >> 4) & 7)) - 132;
    if bits & 0x80 == 0 { magnitude } else { -magnitude }
}

/// G.711: as µ-law, but with every other bit inverted, no bias and a linear first segment.
fn alaw(code: u8) -> i16 {
    let bits = i16::from(code ^ 0x55);
    let step = ((bits & 0x0f) << 4) + 8;
    let magnitude = match (bits >> 4) & 7 {
        0 => step,
        exponent => (step + 256) << (exponent - 1),
    };
    if bits & 0x80 == 0 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoder(encoding: Encoding, channels: u16) -> PcmDecoder {
        PcmDecoder::new(Format::new(encoding, 16_000, channels).unwrap())
    }

    #[test]
    fn bytes_cut_anywhere_decode_alike() {
        let bytes: Vec<u8> = (0..960u32).map(|i| (i * 37 % 61) as u8).collect();
        for encoding in [Encoding::S16le, Encoding::F32le, Encoding::Mulaw, Encoding::Alaw] {
            for channels in [1, 2, 3, 8] {
                let mut whole = Vec::new();
                decoder(encoding, channels).push(&bytes, &mut whole);
                assert_eq!(whole.len(), 960 / encoding.bytes() / usize::from(channels));
                for size in [1, 3, 7, 33] {
                    let (mut decoder, mut cut) = (decoder(encoding, channels), Vec::new());
                    for part in bytes.chunks(size) {
                        decoder.push(part, &mut cut);
                    }
                    assert_eq!(
                        cut, whole,
                        "{encoding}, {channels} channels, {size} bytes at a time"
                    );
                }
            }
        }
    }

    #[test]
    fn samples_that_are_not_sound_are_counted_and_zeroed() {
        let samples = [f32::NAN, 0.5, f32::INFINITY, -20_000.0, 1.5, 0.5];
        let mut mono = Vec::new();
        let invalid = decoder(Encoding::F32le, 2)
            .push(samples.map(f32::to_le_bytes).as_flattened(), &mut mono);
        assert_eq!((invalid, mono), (3, vec![0.25, 0.0, 1.0]));
    }

    #[test]
    fn unmixed_frames_come_whole_and_in_order() {
        let bytes = [0.1, f32::NAN, 0.3, 0.4, 0.5, 0.6, 0.7].map(f32::to_le_bytes);
        let format = Format::new(Encoding::F32le, 16_000, 3).unwrap();
        let (mut decoder, mut out) = (PcmDecoder::unmixed(format), Vec::new());
        let parts = bytes.as_flattened().chunks(5);
        let invalid: usize = parts.map(|part| decoder.push(part, &mut out)).sum();
        assert_eq!((invalid, out), (1, vec![0.1, 0.0, 0.3, 0.4, 0.5, 0.6]));
    }

    #[test]
    fn a_dropped_partial_frame_does_not_shift_the_next() {
        let (mut decoder, mut mono) = (decoder(Encoding::S16le, 1), Vec::new());
        decoder.push(&[0x7f], &mut mono);
        decoder.drop_partial();
        decoder.push(&16_384i16.to_le_bytes(), &mut mono);
        assert_eq!(mono, [0.5]);
    }

    #[test]
    fn formats_past_the_limits_are_refused() {
        assert!(Format::new(Encoding::Alaw, 192_000, 8).is_ok());
        assert_eq!(Format::new(Encoding::Alaw, 16, 1), Err(FormatError::SampleRate(16)));
        assert_eq!(Format::new(Encoding::Alaw, 8_000, 0), Err(FormatError::Channels(0)));
        assert_eq!(Format::new(Encoding::Ogg, 48_000, 3), Err(FormatError::OpusChannels(3)));
    }
}
