//! One sound track: packets in, frames out, with silence for whatever is missing or damaged.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use symphonia::core::{packet::Packet, units::Duration};

use super::{
    CONVERT, Frames,
    demux::{Coded, Edit},
    odometer::Odometer,
    warnings::Warnings,
};
use crate::audio::{SAMPLE_RATE, pcm::SAMPLE_RATES};

/// Timestamps are rounded, and a live recorder's jitter. A step past this many seconds is a gap.
pub const JITTER: f64 = 0.05;
/// A longer step, in seconds, is likelier a damaged timestamp than a pause.
pub const LONGEST_GAP: f64 = 3_600.0;

pub struct Track {
    pub coded: Coded,
    /// Unknown until a packet has been decoded: the decoder knows better than the container does.
    pub sample_rate: Option<u32>,
    /// Of the first packet that was decoded.
    pub channels: Option<usize>,
    /// Seconds of the recording that have been decoded or found missing.
    pub position: f64,
    /// The samples in `decoded`.
    pub held: usize,
    /// What to add to a timestamp to get a position.
    offset: Option<f64>,
    /// What has not been taken: seconds of silence, then frames.
    decoded: VecDeque<(f64, Frames)>,
    /// Seconds of packets in a row that could not be decoded.
    damaged: f64,
    /// Whether the other tracks have gone on without it since its last packet.
    passed_over: bool,
}

impl Track {
    pub fn new(coded: Coded) -> Self {
        Self {
            coded,
            sample_rate: None,
            channels: None,
            position: 0.0,
            held: 0,
            offset: None,
            decoded: VecDeque::new(),
            damaged: 0.0,
            passed_over: false,
        }
    }

    /// Goes on with the next link of a chained Ogg file, which has its own headers and timestamps.
    pub fn chain(&mut self, coded: Coded) {
        (self.coded, self.offset) = (coded, None);
    }

    /// How far its packets reach, with those that an edit list leaves out.
    pub fn reach(&self) -> f64 {
        let Coded { edit, tick, .. } = self.coded;
        self.position + edit.map_or(0.0, |edit| edit.start as f64 * tick.unwrap_or(0.0))
    }

    /// `origin` is the time of the file's first sample, which all its tracks share.
    pub fn decode(
        &mut self,
        mut packet: Packet,
        odometer: Option<&mut Odometer>,
        origin: &mut Option<f64>,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let tick = self.coded.tick.unwrap_or(0.0);
        let seconds = packet.dur.get() as f64 * tick;
        let before = |edit: Edit| (edit.start as f64 - packet.pts.get() as f64).max(0.0) * tick;
        let unwanted = self.coded.edit.map_or(0.0, before);
        if let Some(odometer) = odometer {
            // The demuxer would trim away all that lies past the length that it guessed.
            packet.trim_end = Duration::ZERO;
            let lost = odometer.lost_before(packet.data.len()) as f64 * seconds;
            if lost > 0.0 {
                let what = "are not audio and read as silence; later times may be off";
                warnings.add(self.position, &format!("about {lost:.2} s {what}"));
                self.add_silence(lost);
            }
        } else if unwanted == 0.0 {
            self.follow_timestamp(&packet, origin, warnings)?;
        }
        let Ok(audio) = self.coded.decoder.decode(&packet) else {
            self.damaged += seconds;
            self.add_silence((seconds - unwanted).max(0.0));
            return Ok(());
        };
        let (rate, channels) = (audio.spec().rate(), audio.num_planes().max(1));
        let mut samples = Vec::new();
        audio.copy_to_vec_interleaved(&mut samples);
        self.set_rate(rate)?;
        self.channels.get_or_insert(channels);
        self.report_damage(0.0, warnings);
        let unwanted = (unwanted * f64::from(rate)).round() as usize;
        samples.drain(..samples.len().min(unwanted.saturating_mul(channels)));
        self.position += (samples.len() / channels) as f64 / f64::from(rate);
        self.held += samples.len();
        self.decoded.push_back((0.0, Frames { samples, channels }));
        Ok(())
    }

    /// The next frames that have been decoded, or up to a second of silence; never empty. They are
    /// at `sample_rate`, or at 16 kHz while that is unknown.
    pub fn take(&mut self) -> Option<Frames> {
        let rate = f64::from(self.sample_rate.unwrap_or(SAMPLE_RATE));
        loop {
            let (silence, _) = self.decoded.front_mut()?;
            let zeros = (silence.min(1.0) * rate).round();
            if zeros > 0.0 {
                *silence -= zeros / rate;
                return Some(Frames { samples: vec![0.0; zeros as usize], channels: 1 });
            }
            let (_, frames) = self.decoded.pop_front()?;
            self.held -= frames.samples.len();
            if !frames.samples.is_empty() {
                return Some(frames);
            }
        }
    }

    /// Lets a second pass in which it has no packets: it has ended, or has yet to begin.
    pub fn pass_over(&mut self) {
        self.passed_over = true;
        self.add_silence(1.0);
    }

    pub fn set_rate(&mut self, rate: u32) -> Result<()> {
        let (lowest, highest) = (SAMPLE_RATES.start(), SAMPLE_RATES.end());
        let was = *self.sample_rate.get_or_insert(rate);
        ensure!(was == rate, "its sample rate changes from {was} to {rate} Hz. {CONVERT}");
        ensure!(
            SAMPLE_RATES.contains(&rate),
            "its sample rate, {rate} Hz, is outside {lowest} to {highest} Hz. Convert it first: ffmpeg -i FILE -ar 16000 converted.flac"
        );
        Ok(())
    }

    /// Fills the gap before `packet`, if its timestamp shows one.
    fn follow_timestamp(
        &mut self,
        packet: &Packet,
        origin: &mut Option<f64>,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let Some(tick) = self.coded.tick else { return Ok(()) };
        let Edit { start, delay } = self.coded.edit.unwrap_or_default();
        let time = (packet.pts.get() as f64 + packet.trim_start.get() as f64 - start as f64) * tick;
        let (is_first, passed_over) =
            (self.offset.is_none(), std::mem::take(&mut self.passed_over));
        let origin = *origin.get_or_insert(time - self.position);
        let step = time + *self.offset.get_or_insert(delay - origin) - self.position;
        ensure!(
            !passed_over || step >= -JITTER,
            "its sound tracks are stored too far apart. Store them in step first: \
             ffmpeg -i FILE -map 0:a -c copy converted.mka"
        );
        if (JITTER..=LONGEST_GAP).contains(&step) {
            if !is_first {
                warnings
                    .add(self.position, &format!("{step:.2} s are missing and read as silence"));
            }
            self.add_silence(step);
        } else if step.abs() > JITTER {
            let what = "later times count the audio and ignore the jump";
            warnings.add(self.position, &format!("its clock jumps by {step:+.2} s; {what}"));
            self.offset = Some(self.position - time);
        }
        Ok(())
    }

    fn add_silence(&mut self, seconds: f64) {
        let seconds = seconds.min(LONGEST_GAP);
        self.position += seconds;
        match self.decoded.back_mut() {
            Some((silence, frames)) if frames.samples.is_empty() => *silence += seconds,
            _ => self.decoded.push_back((seconds, Frames::default())),
        }
    }

    /// Ends a run of damaged packets, with a warning if it was longer than `tolerated` seconds.
    pub fn report_damage(&mut self, tolerated: f64, warnings: &mut Warnings) {
        let seconds = std::mem::take(&mut self.damaged);
        if seconds > tolerated {
            let what = format!("the last {seconds:.2} s are damaged and read as silence");
            warnings.add(self.position, &what);
        }
    }
}
