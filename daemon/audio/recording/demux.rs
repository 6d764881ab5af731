//! Finds a file's format, its sound track and a decoder for it.

use std::io::{Cursor, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::codecs::registry::CodecRegistry;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known::{FORMAT_ID_ADTS, FORMAT_ID_MP3, FORMAT_ID_OGG};
use symphonia::core::formats::{self, FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;

use super::odometer::{Counted, Odometer};
use super::{mp4, wav::Wav, webm::Headers};
use crate::audio::container;

/// The remedy for whatever ffmpeg reads and we do not.
pub const CONVERT: &str = "Convert it first: ffmpeg -i FILE -vn converted.flac";
/// The size of a packet of an MPEG transport stream; each begins with `G`.
const TRANSPORT_PACKET: usize = 188;

static CODECS: LazyLock<CodecRegistry> = LazyLock::new(|| {
    let mut codecs = CodecRegistry::new();
    symphonia::default::register_enabled_codecs(&mut codecs);
    codecs.register_audio_decoder::<symphonia_adapter_libopus::OpusDecoder>();
    codecs
});

/// An open file.
pub struct Demuxer {
    pub packets: Box<dyn FormatReader>,
    /// The duration that the file states.
    pub seconds: Option<f64>,
    /// For bare MP3 and AAC frames, which have no timestamps and whose duration is often a guess.
    pub odometer: Option<Odometer>,
    /// For each track of an MP4 file that has an edit list, its id and the timestamp at which it starts.
    starts: Vec<(u32, i64)>,
    webm_headers: Arc<AtomicUsize>,
}

/// The track being decoded.
pub struct Track {
    pub id: u32,
    pub decoder: Box<dyn AudioDecoder>,
    /// Seconds in one unit of its timestamps.
    pub tick: Option<f64>,
    /// Players leave out what comes before this timestamp.
    pub start: Option<i64>,
}

impl Demuxer {
    /// Tells the format from the content, never from the name.
    pub fn open(mut source: Box<dyn MediaSource>) -> Result<Self> {
        let mut head = Vec::new();
        source.by_ref().take(4 * TRANSPORT_PACKET as u64).read_to_end(&mut head)?;
        ensure!(!head.is_empty(), "it is empty");
        let kind = container(&head).or_else(|| broadcast_container(&head));
        let seekable = source.is_seekable();
        let mut seconds = None;
        let starts =
            if kind == Some("MP4") && seekable { mp4::starts(&mut source) } else { Vec::new() };
        // Where they can seek, these demuxers look at the end first, and refuse a file that is cut off.
        let may_seek = match kind {
            Some("AIFF") => false,
            Some("MP4") => seekable && !mp4::is_cut_off(&mut source),
            _ => seekable,
        };
        if seekable {
            source.rewind()?;
            head.clear();
        }
        let webm_headers = Arc::<AtomicUsize>::default();
        let source: Box<dyn MediaSource> = match kind {
            // Its demuxer, too, would look at the end first if it could seek.
            Some("WebM") => Box::new(ReadOnlySource::new(Headers::new(
                Cursor::new(head).chain(source),
                webm_headers.clone(),
            ))),
            Some("WAV") => {
                let wav = Wav::new(Cursor::new(head).chain(source))?;
                seconds = wav.seconds;
                Box::new(ReadOnlySource::new(wav))
            }
            None | Some("Ogg" | "FLAC" | "MP3" | "MP4" | "AIFF") => {
                if may_seek {
                    source
                } else {
                    Box::new(ReadOnlySource::new(Cursor::new(head).chain(source)))
                }
            }
            // Left to search such a file, the probe would take MP3 or AAC frames inside it for the
            // whole, and lose those that the container has split.
            Some(other) => bail!("{other} files are not supported. {CONVERT}"),
        };
        let (source, progress) = Counted::new(source);
        let stream = MediaSourceStream::new(Box::new(source), Default::default());
        let probed = symphonia::default::get_probe().probe(
            &Hint::new(),
            stream,
            Default::default(),
            Default::default(),
        );
        let packets = probed.map_err(|error| match (kind, error) {
            (Some("MP4"), error) if !seekable => anyhow!("this MP4 cannot be read from a pipe ({error}). Give the file's path instead"),
            (Some("MP4"), _) if !may_seek => anyhow!("this MP4 file is cut off, and its index was in the part that is lost"),
            (Some(kind), error) if is_cut_off(&error) => anyhow!("this {kind} file is cut off before its first sample"),
            (Some(kind), error) => anyhow!("this {kind} file is cut off, damaged or of an unusual kind ({error}). {CONVERT}"),
            (None, _) => anyhow!("it is not audio in a known format (WAV, FLAC, MP3, AAC, Ogg, Opus, MP4, WebM, Matroska or AIFF)"),
        })?;
        let seconds = seconds.or_else(|| stated_seconds(&*packets));
        let bare = [FORMAT_ID_MP3, FORMAT_ID_ADTS].contains(&packets.format_info().format);
        Ok(Self {
            packets,
            seconds,
            odometer: bare.then(|| Odometer::new(progress)),
            starts,
            webm_headers,
        })
    }

    /// Whether a whole file of this format cannot end abruptly. A WAV or WebM of no stated length does.
    pub fn ends_cleanly(&self) -> bool {
        [FORMAT_ID_OGG, FORMAT_ID_ADTS].contains(&self.packets.format_info().format)
    }

    /// Whether another file has followed the one that was read.
    pub fn was_joined(&self) -> bool {
        self.webm_headers.load(Relaxed) > 1
    }

    pub fn sound_tracks(&self) -> usize {
        self.tracks(TrackType::Audio).count()
    }

    /// When a packet is shown, in seconds, if it is a picture.
    pub fn picture_time(&self, packet: &Packet) -> Option<f64> {
        let track = self.tracks(TrackType::Video).find(|track| track.id == packet.track_id)?;
        Some(tick(track)? * (packet.pts.get() as f64 + packet.dur.get() as f64))
    }

    fn tracks(&self, kind: TrackType) -> impl Iterator<Item = &formats::Track> {
        self.packets.tracks().iter().filter(move |track| track.track_type() == Some(kind))
    }

    /// The first sound track. The demuxers cannot tell which is the default.
    pub fn track(&self) -> Result<Track> {
        let track = sound_track(&*self.packets).context("it has no sound track")?;
        let unsupported = || format!("its sound is in a codec that is not supported. {CONVERT}");
        let parameters = track
            .codec_params
            .as_ref()
            .and_then(|codec| codec.audio())
            .with_context(unsupported)?;
        let decoder = CODECS
            .make_audio_decoder(parameters, &AudioDecoderOptions::default())
            .map_err(|error| anyhow!("its sound cannot be decoded ({error}). {CONVERT}"))?;
        let start = self.starts.iter().find(|(id, _)| *id == track.id).map(|&(_, start)| start);
        Ok(Track { id: track.id, decoder, tick: tick(track), start })
    }
}

/// Whether the file ended in the middle of something.
pub fn is_cut_off(error: &Error) -> bool {
    matches!(error, Error::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof)
}

fn tick(track: &formats::Track) -> Option<f64> {
    track.time_base.map(|base| f64::from(base.numer.get()) / f64::from(base.denom.get()))
}

fn sound_track(packets: &dyn FormatReader) -> Option<&formats::Track> {
    packets.first_track(TrackType::Audio)
}

fn stated_seconds(packets: &dyn FormatReader) -> Option<f64> {
    let (track, media) = (sound_track(packets)?, packets.media_info());
    let (base, duration) =
        track.time_base.zip(track.duration).or(media.time_base.zip(media.duration))?;
    Some(base.calc_duration(duration)?.as_secs_f64()).filter(|&seconds| seconds > 0.0)
}

/// Formats whose marks are too weak to look for among a socket's raw samples.
fn broadcast_container(head: &[u8]) -> Option<&'static str> {
    // Camcorders put a four-byte time before each packet.
    let marked = |first: usize| {
        (0..3).all(|i| head.get(first + i * (first + TRANSPORT_PACKET)) == Some(&b'G'))
    };
    if marked(0) || marked(4) {
        Some("MPEG-TS")
    } else {
        head.starts_with(b"\0\0\x01\xba").then_some("MPEG-PS")
    }
}
