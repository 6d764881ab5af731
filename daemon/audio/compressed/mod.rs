//! Opus as a socket carries it: in WebM or Ogg that is cut anywhere, or as bare packets.
//!
//! Bytes are pushed in and audio is pulled out, so nothing blocks and no thread is needed. A live
//! sender can mend a fault by starting afresh, so unlike a [`Recording`](super::Recording), this
//! stops at the first.

mod ogg;
#[cfg(test)]
mod tests;
mod webm;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::{Bytes, BytesMut};
use symphonia::core::{
    audio::layouts::{CHANNEL_LAYOUT_MONO, CHANNEL_LAYOUT_STEREO},
    codecs::{
        audio::{AudioCodecParameters, AudioDecoder},
        registry::RegisterableAudioDecoder,
    },
    packet::PacketRef,
    units::{Duration, Timestamp},
};

use self::{ogg::Ogg, webm::WebM};
use super::{
    Encoding, Format, OtherFormat, SAMPLE_RATE, container,
    downmix::{self, Downmix},
    recording::{JITTER, LONGEST_GAP},
};

/// The most that a packet needs (RFC 7845, section 6).
const LONGEST_PACKET: usize = 61_440;
/// Opus counts time at this rate, whatever it is decoded to.
const OPUS_RATE: u32 = 48_000;

/// What comes next on the stream's clock.
#[derive(Debug, PartialEq)]
pub enum Decoded {
    /// Whole frames at 16 kHz.
    Audio(Vec<f32>),
    /// This many frames that the timestamps pass over.
    Gap(u64),
}

/// What a container holds, in order.
enum Item {
    /// An `OpusHead`. It begins a recording, which has its own timestamps.
    Head(Bytes),
    /// The packets so far reach to this many seconds.
    Time(f64),
    Packet(Bytes),
}

enum Container {
    WebM(WebM),
    Ogg(Ogg),
    Bare,
}

/// Decodes what one socket is sent.
pub struct CompressedDecoder {
    container: Container,
    /// What has been pushed and not yet read.
    unread: BytesMut,
    /// The channels to keep apart, if any.
    apart: Option<u16>,
    opus: Option<Opus>,
}

/// One recording's packets.
struct Opus {
    decoder: Box<dyn AudioDecoder>,
    channels: usize,
    downmix: Option<Downmix>,
    /// Frames still to be dropped: the encoder's delay.
    pre_skip: usize,
    /// Frames that have been decoded or found missing.
    position: u64,
    /// The timestamp of position zero.
    origin: Option<f64>,
}

impl CompressedDecoder {
    /// `None` for a format of raw samples. Unless `multichannel`, it gives mono.
    pub fn new(format: Format, multichannel: bool) -> Option<Self> {
        let container = match format.encoding {
            Encoding::Webm => Container::WebM(WebM::default()),
            Encoding::Ogg => Container::Ogg(Ogg::default()),
            Encoding::Opus => Container::Bare,
            _ => return None,
        };
        let apart = multichannel.then_some(format.channels);
        Some(Self { container, unread: BytesMut::new(), apart, opus: None })
    }

    /// Takes one frame of the socket. [`read`](Self::read) until it gives `None` before the next.
    pub fn push(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    /// The next packet's audio, or `None` until more has been pushed. An error names what is wrong
    /// with the data, and is final.
    pub fn read(&mut self) -> Result<Option<Decoded>> {
        loop {
            let item = match &mut self.container {
                Container::WebM(webm) => webm.next(&mut self.unread)?,
                Container::Ogg(ogg) => ogg.next(&mut self.unread)?,
                Container::Bare => bare(self.unread.split().freeze())?,
            };
            let decoded = match item {
                None => return Ok(None),
                Some(Item::Head(head)) => {
                    self.opus = Some(Opus::described_by(&head, self.apart)?);
                    None
                }
                Some(Item::Time(seconds)) => self.opus()?.gap_until(seconds)?,
                Some(Item::Packet(packet)) => self.opus()?.decode(&packet)?,
            };
            if decoded.is_some() {
                return Ok(decoded);
            }
        }
    }

    /// No more is pushed. A recording may stop anywhere in its audio, but one that stops before that
    /// must not pass for silence.
    pub fn end(&self) -> Result<()> {
        let (name, is_cut_off) = match &self.container {
            Container::WebM(webm) => ("WebM", webm.is_in_header(&self.unread)),
            Container::Ogg(ogg) => ("Ogg", ogg.is_in_header(&self.unread)),
            Container::Bare => return Ok(()),
        };
        ensure!(
            !is_cut_off,
            "the {name} data ends inside its header, before any audio: send all that the recorder gives, and then `end`"
        );
        Ok(())
    }

    /// Bare packets need no head: any of them decodes to one channel, or to two.
    fn opus(&mut self) -> Result<&mut Opus> {
        let opus =
            self.opus.take().map_or_else(|| Opus::new(self.apart.unwrap_or(1), true, 0), Ok)?;
        Ok(self.opus.insert(opus))
    }
}

/// Some senders pass their encoder's two headers on with the packets.
fn bare(frame: Bytes) -> Result<Option<Item>> {
    if let Some(kind) = container(&frame) {
        bail!(OtherFormat(kind));
    }
    Ok(match &frame[..] {
        head if head.starts_with(b"OpusHead") => Some(Item::Head(frame)),
        tags if tags.is_empty() || tags.starts_with(b"OpusTags") => None,
        _ => Some(Item::Packet(frame)),
    })
}

/// The error for first bytes that are not the header of the `expected` format.
fn headless(expected: &str, first_bytes: &[u8]) -> anyhow::Error {
    match container(first_bytes).filter(|&kind| kind != expected) {
        Some(kind) => OtherFormat(kind).into(),
        None => anyhow!(
            "this does not begin with the header of {expected}. Each socket needs one: start a new recorder for it"
        ),
    }
}

impl Opus {
    /// The header is that of RFC 7845, section 5.1.
    fn described_by(head: &[u8], apart: Option<u16>) -> Result<Self> {
        let fields =
            head.strip_prefix(b"OpusHead").context("the Opus header is missing or damaged")?;
        let &[_version, channels, low, high, .., streams] =
            fields.first_chunk::<11>().context("the Opus header is cut off")?;
        ensure!(
            streams == 0 && (1..=2).contains(&channels),
            "this Opus has {channels} channel(s) in mapping family {streams}, and the socket takes plain mono or stereo: send raw samples instead"
        );
        if let Some(declared) = apart.filter(|&declared| declared < channels.into()) {
            bail!(
                "this Opus is stereo, and multichannel was asked for with channels={declared}: ask for channels=2"
            );
        }
        let pre_skip = u32::from(u16::from_le_bytes([low, high])) / (OPUS_RATE / SAMPLE_RATE);
        Self::new(apart.unwrap_or(channels.into()), apart.is_some(), pre_skip as usize)
    }

    fn new(channels: u16, apart: bool, pre_skip: usize) -> Result<Self> {
        let layout = if channels == 1 { CHANNEL_LAYOUT_MONO } else { CHANNEL_LAYOUT_STEREO };
        let mut parameters = AudioCodecParameters::new();
        parameters.with_sample_rate(SAMPLE_RATE).with_channels(layout);
        Ok(Self {
            decoder: symphonia_adapter_libopus::OpusDecoder::try_registry_new(
                &parameters,
                &Default::default(),
            )?,
            channels: channels.into(),
            downmix: (!apart).then(|| Downmix::new(channels.into(), SAMPLE_RATE)),
            pre_skip,
            position: 0,
            origin: None,
        })
    }

    /// A timestamp that is behind the audio changes nothing: the audio counts.
    fn gap_until(&mut self, timestamp: f64) -> Result<Option<Decoded>> {
        let position = self.position as f64 / f64::from(SAMPLE_RATE);
        let gap = timestamp - *self.origin.get_or_insert(timestamp - position) - position;
        ensure!(
            gap <= LONGEST_GAP,
            "its timestamps jump by {gap:.0} s. For a pause of over an hour, send `skip`"
        );
        Ok((gap > JITTER).then(|| {
            let frames = (gap * f64::from(SAMPLE_RATE)).round() as u64;
            self.position += frames;
            Decoded::Gap(frames)
        }))
    }

    fn decode(&mut self, packet: &[u8]) -> Result<Option<Decoded>> {
        // libopus would make up 120 ms for an empty one.
        ensure!(
            (1..=LONGEST_PACKET).contains(&packet.len()),
            "an Opus packet has 1 to {LONGEST_PACKET} bytes, not {}",
            packet.len()
        );
        let packet = PacketRef::new(0, Timestamp::ZERO, Duration::ZERO, packet);
        let audio =
            self.decoder.decode_ref(&packet).ok().context("a packet is damaged, or is not Opus")?;
        let (mut samples, mut out) = (Vec::<f32>::new(), Vec::new());
        audio.copy_to_vec_interleaved(&mut samples);
        let dropped = self.pre_skip.min(audio.frames());
        self.pre_skip -= dropped;
        self.position += audio.frames() as u64;
        downmix::append(
            &samples[dropped * self.channels..],
            |it| it,
            self.downmix.as_mut(),
            &mut out,
        );
        Ok((!out.is_empty()).then_some(Decoded::Audio(out)))
    }
}
