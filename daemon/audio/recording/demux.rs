//! Opens a file with the demuxer for its format, and finds its sound tracks.

use std::io::{Cursor, Read, SeekFrom};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow, bail, ensure};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::{Hint, Probe};
use symphonia::core::formats::well_known::{FORMAT_ID_ADTS, FORMAT_ID_MP3, FORMAT_ID_OGG};
use symphonia::core::formats::{self, FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;
use symphonia::default::{formats as readers, meta};

pub use super::mp4::Edit;
use super::odometer::{Counted, Odometer};
use super::{CONVERT, codecs, head, mp4, warnings::Warnings, wav::Wav, webm::Headers};

/// Recorders write up to six, and broadcasters sixteen.
const MOST_TRACKS: usize = 32;

/// Every format but WAV, whose demuxer must see no header that [`Wav`] has not checked.
static PROBE: LazyLock<Probe> = LazyLock::new(|| {
    let mut probe = Probe::new();
    probe.register_format::<readers::AdtsReader<'_>>();
    probe.register_format::<readers::AiffReader<'_>>();
    probe.register_format::<readers::FlacReader<'_>>();
    probe.register_format::<readers::IsoMp4Reader<'_>>();
    probe.register_format::<readers::MkvReader<'_>>();
    probe.register_format::<readers::MpaReader<'_>>();
    probe.register_format::<readers::OggReader<'_>>();
    probe.register_metadata::<meta::ApeReader<'_>>();
    probe.register_metadata::<meta::Id3v2Reader<'_>>();
    probe
});

/// An open file.
pub struct Demuxer {
    pub packets: Box<dyn FormatReader>,
    /// The duration that the file states.
    pub seconds: Option<f64>,
    /// For bare MP3 and AAC frames, which have no timestamps and whose duration is often a guess.
    pub odometer: Option<Odometer>,
    mp4_tracks: Vec<mp4::Sound>,
    /// What the first bytes say of the codec.
    codec: Option<String>,
    webm_headers: Arc<AtomicUsize>,
}

/// A sound track that can be decoded.
pub struct Coded {
    pub id: u32,
    pub decoder: Box<dyn AudioDecoder>,
    /// Seconds in one unit of its timestamps.
    pub tick: Option<f64>,
    pub edit: Option<Edit>,
}

impl Demuxer {
    /// Tells the format from the content, never from the name.
    pub fn open(mut source: Box<dyn MediaSource>) -> Result<Self> {
        let seekable = source.is_seekable();
        let (kind, head) = head::read(&mut source, seekable)?;
        ensure!(kind.is_some() || !head.is_empty(), "it is empty");
        let (mut seconds, codec) = (None, codecs::named_in(kind, &head));
        let after_head = seekable.then(|| source.stream_position()).transpose()?;
        let mp4_tracks =
            if kind == Some("MP4") && seekable { mp4::sound(&mut source) } else { Vec::new() };
        // Where they can seek, these demuxers look at the end first, and refuse a file that is cut off.
        let may_seek = match kind {
            Some("AIFF" | "WebM" | "WAV") => false,
            Some("MP4") => seekable && !mp4::is_cut_off(&mut source),
            _ => seekable,
        };
        if let Some(after_head) = after_head {
            source.seek(SeekFrom::Start(if may_seek { 0 } else { after_head }))?;
        }
        let webm_headers = Arc::<AtomicUsize>::default();
        let source: Box<dyn MediaSource> = match kind {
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
        let probed = if kind == Some("WAV") {
            readers::WavReader::try_new(stream, Default::default()).map(|wav| Box::new(wav) as _)
        } else {
            PROBE.probe(&Hint::new(), stream, Default::default(), Default::default())
        };
        let packets = probed.map_err(|error| match (kind, error) {
            (Some("Ogg"), _) | (_, Error::Unsupported(_)) if let Some(codec) = &codec => codecs::refusal(codecs::unsupported(codec)),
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
            mp4_tracks,
            codec,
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

    /// When a packet is shown, in seconds, if it is a picture.
    pub fn picture_time(&self, packet: &Packet) -> Option<f64> {
        let track = self.tracks(TrackType::Video).find(|track| track.id == packet.track_id)?;
        Some(tick(track)? * (packet.pts.get() as f64 + packet.dur.get() as f64))
    }

    fn tracks(&self, kind: TrackType) -> impl Iterator<Item = &formats::Track> {
        self.packets.tracks().iter().filter(move |track| track.track_type() == Some(kind))
    }

    /// The sound tracks that can be decoded, of which there is at least one. It warns of the others.
    pub fn sound(&self, warnings: &mut Warnings) -> Result<Vec<Coded>> {
        let all = Vec::from_iter(
            self.packets.tracks().iter().filter_map(|it| self.coded(it)).take(MOST_TRACKS + 1),
        );
        ensure!(all.len() <= MOST_TRACKS, "it has over {MOST_TRACKS} sound tracks. {CONVERT}");
        let (mut readable, mut faults) = (Vec::new(), Vec::new());
        for (index, track) in all.into_iter().enumerate() {
            match track {
                Ok(track) => readable.push(track),
                Err(fault) => faults.push((index + 1, fault)),
            }
        }
        if readable.is_empty() {
            let fault = faults.into_iter().next().map(|(_, fault)| codecs::refusal(fault));
            return Err(fault.unwrap_or_else(|| anyhow!("it has no sound track in a known codec")));
        }
        for (number, fault) in faults {
            warnings.add(0.0, &format!("sound track {number} is left out: it {fault}"));
        }
        // Time zero is the first sample of any of them.
        let delays = readable.iter().map(|track| track.edit.unwrap_or_default().delay);
        let earliest = delays.fold(f64::MAX, f64::min);
        readable.iter_mut().flat_map(|it| &mut it.edit).for_each(|edit| edit.delay -= earliest);
        Ok(readable)
    }

    /// `None` for a track that is not sound.
    fn coded(&self, track: &formats::Track) -> Option<Result<Coded>> {
        let in_mp4 = self.mp4_tracks.iter().find(|sound| sound.id == track.id);
        let Some(parameters) = &track.codec_params else {
            let codec = in_mp4.map(|sound| codecs::of_four_letters(&sound.codec));
            return Some(Err(codecs::unsupported(&codec.or(self.codec.clone())?)));
        };
        let (id, tick, edit) = (track.id, tick(track), in_mp4.and_then(|sound| sound.edit));
        Some(codecs::decoder(parameters.audio()?).map(|decoder| Coded { id, decoder, tick, edit }))
    }
}

/// Whether the file ended in the middle of something.
pub fn is_cut_off(error: &Error) -> bool {
    matches!(error, Error::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof)
}

fn tick(track: &formats::Track) -> Option<f64> {
    track.time_base.map(|base| f64::from(base.numer.get()) / f64::from(base.denom.get()))
}

/// Of the longest sound track.
fn stated_seconds(packets: &dyn FormatReader) -> Option<f64> {
    let media = packets.media_info();
    let sound = packets.tracks().iter().filter(|it| it.track_type() == Some(TrackType::Audio));
    let seconds = sound.filter_map(|track| {
        let (base, duration) =
            track.time_base.zip(track.duration).or(media.time_base.zip(media.duration))?;
        Some(base.calc_duration(duration)?.as_secs_f64())
    });
    seconds.reduce(f64::max).filter(|&seconds| seconds > 0.0)
}
