//! Audio and video files, decoded as they are read.
//!
//! Audio that is missing or damaged becomes silence of the same length, with a warning, so that
//! later times stay true.

mod demux;
mod mp4;
mod odometer;
#[cfg(test)]
mod tests;
mod wav;
mod webm;

use std::fs::File;
use std::io::{self, Cursor};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use symphonia::core::errors::Error;
use symphonia::core::io::MediaSource;
use symphonia::core::packet::Packet;
use symphonia::core::units::Duration;

use self::demux::{CONVERT, Demuxer, Track, is_cut_off};
use super::pcm::{SAMPLE_RATES, downmix};

/// Timestamps are rounded, and a live recorder's jitter. A step past this many seconds is a gap.
const JITTER: f64 = 0.05;
/// A longer step, in seconds, is likelier a damaged timestamp than a pause.
const LONGEST_GAP: f64 = 3_600.0;
/// A file that ends this many seconds before its stated length has lost something.
const SHORTFALL: f64 = 0.5;
/// A badly damaged file would otherwise bury the result.
const MOST_WARNINGS: usize = 10;

/// One recording, read from start to end.
pub struct Recording {
    name: String,
    demuxer: Demuxer,
    track: Track,
    /// Zero until a packet has been decoded.
    sample_rate: u32,
    /// Seconds of the recording that have been decoded or found missing.
    position: f64,
    /// What to add to a timestamp to get a position.
    offset: Option<f64>,
    /// Seconds of silence to give before `mono`.
    silence: f64,
    /// A decoded packet that has not been given.
    mono: Vec<f32>,
    given: Vec<f32>,
    interleaved: Vec<f32>,
    /// Seconds of packets in a row that could not be decoded.
    damaged: f64,
    /// How far its picture reaches, in seconds. The stated length may be that, and not the sound's.
    picture: f64,
    ended: bool,
    warnings: Vec<String>,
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
        Self::new("the recording", Box::new(Cursor::new(bytes)))
            .context("cannot read the recording")
    }

    fn new(name: &str, source: Box<dyn MediaSource>) -> Result<Self> {
        let demuxer = Demuxer::open(source)?;
        let mut recording = Self {
            name: name.to_owned(),
            track: demuxer.track()?,
            demuxer,
            sample_rate: 0,
            position: 0.0,
            offset: None,
            silence: 0.0,
            mono: Vec::new(),
            given: Vec::new(),
            interleaved: Vec::new(),
            damaged: 0.0,
            picture: 0.0,
            ended: false,
            warnings: Vec::new(),
        };
        // The decoder knows the rate better than the container does.
        recording.decode_some()?;
        if recording.sample_rate == 0 {
            ensure!(
                recording.warnings.is_empty() && recording.position == 0.0,
                "it is cut off or damaged, and none of its sound can be decoded"
            );
            recording.set_rate(recording.track.decoder.codec_params().sample_rate.unwrap_or(0))?;
        }
        if let tracks @ 2.. = recording.demuxer.sound_tracks() {
            recording.warn(&format!(
                "only the first of its {tracks} sound tracks is read. For the second: \
                 ffmpeg -i FILE -map 0:a:1 second.flac"
            ));
        }
        Ok(recording)
    }

    /// The rate of what [`read`](Self::read) gives.
    pub fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    /// The duration that the file states, if it does. Good for a progress bar, and no more.
    pub fn seconds(&self) -> Option<f64> {
        self.demuxer.seconds
    }

    /// What was wrong with the file so far. Each has also been logged.
    #[cfg(test)]
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The next stretch of mono samples, never empty, or `None` at the end.
    pub fn read(&mut self) -> Result<Option<&[f32]>> {
        self.decode_some()
            .with_context(|| format!("cannot read {} past {:.1} s", self.name, self.position))?;
        self.given.clear();
        let rate = f64::from(self.sample_rate);
        self.given.resize((self.silence.min(1.0) * rate).round() as usize, 0.0);
        self.silence -= self.given.len() as f64 / rate;
        if self.given.is_empty() {
            std::mem::swap(&mut self.given, &mut self.mono);
        }
        Ok(Some(&self.given[..]).filter(|samples| !samples.is_empty()))
    }

    /// Reads on until there are samples in `mono`, or the file ends.
    fn decode_some(&mut self) -> Result<()> {
        while self.mono.is_empty() && !self.ended {
            match self.demuxer.packets.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track.id => self.decode(packet)?,
                Ok(Some(other)) => {
                    self.picture =
                        self.picture.max(self.demuxer.picture_time(&other).unwrap_or(0.0))
                }
                Ok(None) => self.end(false),
                Err(error) if is_cut_off(&error) => self.end(true),
                // The demuxer looks for the next frame, and the odometer sees what was lost.
                Err(Error::DecodeError(_) | Error::Unsupported(_))
                    if self.demuxer.odometer.is_some() => {}
                // The next link of a chained Ogg file has its own headers and timestamps.
                Err(Error::ResetRequired) => {
                    (self.track, self.offset) = (self.demuxer.track()?, None)
                }
                Err(error) => bail!("{error}. {CONVERT}"),
            }
        }
        Ok(())
    }

    fn decode(&mut self, mut packet: Packet) -> Result<()> {
        let tick = self.track.tick.unwrap_or(0.0);
        let seconds = packet.dur.get() as f64 * tick;
        let unwanted = self
            .track
            .start
            .map_or(0.0, |start| (start as f64 - packet.pts.get() as f64).max(0.0) * tick);
        if let Some(odometer) = &mut self.demuxer.odometer {
            // The demuxer would trim away all that lies past the length that it guessed.
            packet.trim_end = Duration::ZERO;
            let lost = odometer.lost_before(packet.data.len()) as f64 * seconds;
            if lost > 0.0 {
                self.warn(&format!(
                    "about {lost:.2} s are not audio and read as silence; later times may be off"
                ));
                self.add_silence(lost);
            }
        } else if unwanted == 0.0 {
            self.follow_timestamp(&packet);
        }
        let Ok(audio) = self.track.decoder.decode(&packet) else {
            self.damaged += seconds;
            self.add_silence((seconds - unwanted).max(0.0));
            return Ok(());
        };
        let (rate, channels) = (audio.spec().rate(), audio.num_planes());
        audio.copy_to_vec_interleaved(&mut self.interleaved);
        self.set_rate(rate)?;
        self.report_damage(0.0);
        if downmix(&self.interleaved, channels.max(1), |sample| sample, &mut self.mono) > 0 {
            self.warn("samples that are NaN, infinite or far out of range are read as zero");
        }
        self.mono.drain(..self.mono.len().min((unwanted * f64::from(rate)).round() as usize));
        self.position += self.mono.len() as f64 / f64::from(rate);
        Ok(())
    }

    fn set_rate(&mut self, rate: u32) -> Result<()> {
        let (was, lowest, highest) = (self.sample_rate, SAMPLE_RATES.start(), SAMPLE_RATES.end());
        ensure!(
            was == 0 || was == rate,
            "its sample rate changes from {was} to {rate} Hz. {CONVERT}"
        );
        ensure!(
            SAMPLE_RATES.contains(&rate),
            "its sample rate, {rate} Hz, is outside {lowest} to {highest} Hz. Convert it first: ffmpeg -i FILE -ar 16000 converted.flac"
        );
        self.sample_rate = rate;
        Ok(())
    }

    /// Fills the gap before `packet`, if its timestamp shows one.
    fn follow_timestamp(&mut self, packet: &Packet) {
        let Some(tick) = self.track.tick else { return };
        let time = (packet.pts.get() as f64 + packet.trim_start.get() as f64) * tick;
        let step = time + *self.offset.get_or_insert(self.position - time) - self.position;
        if (JITTER..=LONGEST_GAP).contains(&step) {
            self.warn(&format!("{step:.2} s are missing and read as silence"));
            self.add_silence(step);
        } else if step.abs() > JITTER {
            self.warn(&format!(
                "its clock jumps by {step:+.2} s; later times count the audio and ignore the jump"
            ));
            self.offset = Some(self.position - time);
        }
    }

    fn add_silence(&mut self, seconds: f64) {
        let seconds = seconds.min(LONGEST_GAP);
        self.silence += seconds;
        self.position += seconds;
    }

    fn end(&mut self, abruptly: bool) {
        self.ended = true;
        // A last packet that is short is common, and no loss.
        self.report_damage(SHORTFALL);
        let unwanted = self.track.start.unwrap_or(0) as f64 * self.track.tick.unwrap_or(0.0);
        let stated = self.seconds().filter(|stated| stated - self.picture > SHORTFALL);
        if let Some(stated) = stated.filter(|stated| stated - unwanted - self.position > SHORTFALL)
        {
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

    /// Ends a run of damaged packets, with a warning if it was longer than `tolerated` seconds.
    fn report_damage(&mut self, tolerated: f64) {
        let seconds = std::mem::take(&mut self.damaged);
        if seconds > tolerated {
            self.warn(&format!("the last {seconds:.2} s are damaged and read as silence"));
        }
    }

    fn warn(&mut self, what: &str) {
        let warning = match self.warnings.len() {
            ..MOST_WARNINGS => format!("{}, at {:.1} s: {what}", self.name, self.position),
            MOST_WARNINGS => format!("{} has more faults, which are not listed", self.name),
            _ => return,
        };
        tracing::warn!("{warning}");
        self.warnings.push(warning);
    }
}
