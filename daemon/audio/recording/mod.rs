//! Audio and video files, decoded as they are read.
//!
//! Audio that is missing or damaged becomes silence of the same length, with a warning, so that
//! later times stay true.

mod channels;
mod codecs;
mod demux;
mod head;
mod mp4;
mod odometer;
#[cfg(test)]
mod tests;
mod track;
mod warnings;
mod wav;
mod webm;

use std::fs::File;
use std::io::{self, Cursor};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use symphonia::core::errors::Error;
use symphonia::core::io::MediaSource;

use self::channels::{Channel, Frames, Mono};
use self::demux::{Demuxer, is_cut_off};
pub(super) use self::track::{JITTER, LONGEST_GAP};
use self::{track::Track, warnings::Warnings};
use super::{MOST_CHANNELS, SAMPLE_RATE, downmix};

/// The remedy for whatever ffmpeg reads and we do not.
const CONVERT: &str = "Convert it first: ffmpeg -i FILE -vn converted.flac";
/// A file that ends this many seconds before its stated length has lost something.
const SHORTFALL: f64 = 0.5;

/// One recording, read from start to end.
pub struct Recording {
    demuxer: Demuxer,
    /// Not empty.
    tracks: Vec<Track>,
    /// One for each track, if there are several.
    channels: Vec<Channel>,
    /// The time of the first sample, on the timestamps' clock.
    origin: Option<f64>,
    mono: Mono,
    /// How many channels it gives, unless it mixes them.
    unmixed: Option<u16>,
    given: Vec<f32>,
    /// How far its picture reaches, in seconds. The stated length may be that, and not the sound's.
    picture: f64,
    ended: bool,
    warnings: Warnings,
}

impl Recording {
    /// Opens the file at `path`; `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (name, file) = if path == Path::new("-") {
            ("standard input".to_owned(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (format!("{path:?}"), File::open(path))
        };
        let file = file.with_context(|| format!("cannot open {name}"))?;
        Self::new(&name, Box::new(file)).with_context(|| format!("cannot read {name}"))
    }

    /// Opens a file that is held in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::from_source(Box::new(Cursor::new(bytes)))
    }

    /// Opens a file that has no name.
    pub fn from_source(source: Box<dyn MediaSource>) -> Result<Self> {
        Self::new("the recording", source).context("cannot read the recording")
    }

    fn new(name: &str, source: Box<dyn MediaSource>) -> Result<Self> {
        let demuxer = Demuxer::open(source)?;
        let mut warnings = Warnings { file: name.to_owned(), given: Vec::new() };
        let tracks = Vec::from_iter(demuxer.sound(&mut warnings)?.into_iter().map(Track::new));
        let channels = tracks.iter().filter(|_| tracks.len() > 1).map(|_| Channel::default());
        let mut recording = Self {
            demuxer,
            channels: channels.collect(),
            tracks,
            origin: None,
            mono: Mono::default(),
            unmixed: None,
            given: Vec::new(),
            picture: 0.0,
            ended: false,
            warnings,
        };
        let has_sound = |it: &Self| it.tracks.iter().any(|track| track.sample_rate.is_some());
        while !has_sound(&recording) && !recording.ended {
            recording.next_packet()?;
        }
        if !has_sound(&recording) {
            ensure!(
                recording.warnings.given.is_empty() && recording.position() == 0.0,
                "it is cut off or damaged, and none of its sound can be decoded"
            );
            let track = &mut recording.tracks[0];
            track.set_rate(track.coded.decoder.codec_params().sample_rate.unwrap_or(0))?;
        }
        Ok(recording)
    }

    /// Keeps its channels apart: those of its one sound track or, if it has several, the tracks.
    pub fn unmixed(mut self) -> Result<Self> {
        let (count, what) = match &self.tracks[..] {
            [only] => (only.channels.unwrap_or(1), "channels"),
            several => (several.len(), "sound tracks"),
        };
        self.unmixed = u16::try_from(count).ok().filter(|&count| count <= MOST_CHANNELS);
        ensure!(
            self.unmixed.is_some(),
            "{} has {count} {what}, and multichannel keeps at most {MOST_CHANNELS} apart. Leave it off to mix \
             them, or pick some with ffmpeg",
            self.warnings.file,
        );
        Ok(self)
    }

    /// The interleaved channels of what [`read`](Self::read) gives.
    pub fn channels(&self) -> u16 {
        self.unmixed.unwrap_or(1)
    }

    /// The rate of what [`read`](Self::read) gives.
    pub fn sample_rate(&self) -> u32 {
        match self.tracks[..] {
            [Track { sample_rate: Some(rate), .. }] => rate,
            _ => SAMPLE_RATE,
        }
    }

    /// The duration that the file states, if it does. Good for a progress bar, and no more.
    pub fn seconds(&self) -> Option<f64> {
        self.demuxer.seconds
    }

    /// What was wrong with the file so far. Each has also been logged.
    pub fn warnings(&self) -> &[String] {
        &self.warnings.given
    }

    /// The next stretch of frames, never empty, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&[f32]>> {
        let given = self.frames().and_then(|frames| frames.map(|it| self.shaped(it)).transpose());
        let given = given.with_context(|| {
            format!("cannot read {} past {:.1} s", self.warnings.file, self.position())
        })?;
        let Some(given) = given else { return Ok(None) };
        self.given = given;
        let mixes = self.channels.iter_mut().map(|it| &mut it.mono).chain([&mut self.mono]);
        if mixes.fold(false, |any, mono| any | std::mem::take(&mut mono.saw_invalid)) {
            self.warn("samples that are NaN, infinite or far out of range are read as zero");
        }
        Ok(Some(&self.given))
    }

    /// The frames with as many channels as it gives.
    fn shaped(&mut self, frames: Frames) -> Result<Vec<f32>> {
        let Some(channels) = self.unmixed.map(usize::from) else {
            return Ok(self.mono.mix(&frames, self.sample_rate()));
        };
        if frames.samples.iter().all(|&sample| sample == 0.0) {
            return Ok(vec![0.0; frames.samples.len() / frames.channels * channels]);
        }
        ensure!(
            frames.channels == channels,
            "its number of channels changes from {channels} to {}. {CONVERT}",
            frames.channels
        );
        let mut samples = Vec::new();
        self.mono.saw_invalid |= downmix::append(&frames.samples, |it| it, None, &mut samples) > 0;
        Ok(samples)
    }

    /// The next stretch with its channels apart.
    fn frames(&mut self) -> Result<Option<Frames>> {
        loop {
            let frames = match &mut self.tracks[..] {
                [only] => only.take(),
                several => channels::interleave(several, &mut self.channels, self.ended),
            };
            if frames.is_some() || self.ended {
                return Ok(frames);
            }
            self.next_packet()?;
        }
    }

    fn next_packet(&mut self) -> Result<()> {
        let Self { demuxer, tracks, origin, warnings, .. } = self;
        match demuxer.packets.next_packet() {
            Ok(Some(packet)) => match tracks.iter_mut().find(|it| it.coded.id == packet.track_id) {
                Some(track) => track.decode(packet, demuxer.odometer.as_mut(), origin, warnings)?,
                None => {
                    self.picture = self.picture.max(demuxer.picture_time(&packet).unwrap_or(0.0))
                }
            },
            Ok(None) => self.end(false),
            Err(error) if is_cut_off(&error) => self.end(true),
            // The demuxer looks for the next frame, and the odometer sees what was lost.
            Err(Error::DecodeError(_) | Error::Unsupported(_)) if demuxer.odometer.is_some() => {}
            Err(Error::ResetRequired) => {
                let link = demuxer.sound(warnings)?;
                ensure!(link.len() == tracks.len(), "its number of tracks changes. {CONVERT}");
                tracks.iter_mut().zip(link).for_each(|(track, coded)| track.chain(coded));
                *origin = None;
            }
            Err(error) => bail!("{error}. {CONVERT}"),
        }
        Ok(())
    }

    fn end(&mut self, abruptly: bool) {
        self.ended = true;
        // A last packet that is short is common, and no loss.
        self.tracks.iter_mut().for_each(|track| track.report_damage(SHORTFALL, &mut self.warnings));
        let reach = self.tracks.iter().map(Track::reach).fold(self.picture, f64::max);
        if let Some(stated) = self.seconds().filter(|stated| stated - reach > SHORTFALL) {
            let cause = if abruptly || self.demuxer.odometer.is_none() {
                "it is cut off, or a part is missing"
            } else {
                "it is cut off, or that was a guess"
            };
            self.warn(&format!("it ends, though it states {stated:.1} s: {cause}"));
        } else if abruptly && self.demuxer.ends_cleanly() {
            self.warn("it is cut off");
        }
        if self.demuxer.was_joined() {
            self.warn(&format!(
                "another file is joined on here, and may not have been read. {CONVERT}"
            ));
        }
    }

    /// Seconds that have been decoded or found missing.
    fn position(&self) -> f64 {
        self.tracks.iter().map(|track| track.position).fold(0.0, f64::max)
    }

    fn warn(&mut self, what: &str) {
        self.warnings.add(self.position(), what);
    }
}
