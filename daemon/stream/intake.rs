//! From a sender's input to hops: decodes, counts, measures and resamples.

use crate::{
    audio::{Format, PcmDecoder, Resampler},
    diarize::Samples,
    engine::Windower,
};

/// The level is the mean power over this long, which is steady enough to read.
const LEVEL_SECONDS: f64 = 0.25;
/// Zeros for this long mean "no signal": longer than a noise gate closes between sentences.
const NO_SIGNAL_SECONDS: u64 = 5;

/// What is known of a stream's input.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Reading {
    /// Whole sample frames, skips included.
    pub frames: u64,
    /// In dB below full scale. `None` for zeros.
    pub level: Option<f32>,
    pub no_signal: bool,
}

pub(super) struct Intake {
    pub windower: Windower,
    rate: u32,
    decoder: PcmDecoder,
    resampler: Resampler,
    reading: Reading,
    /// The sum of squares and the count since the last level.
    energy: (f64, u64),
    /// Zeros in a row that were really sent.
    zeros: u64,
    heard_anything: bool,
}

impl Intake {
    /// Goes on after `frames` sample frames.
    pub fn new(format: Format, hop: Samples, frames: u64) -> Self {
        let rate = format.sample_rate;
        Self {
            windower: Windower::new(hop, Samples::of_frames(frames, rate)),
            rate,
            decoder: PcmDecoder::new(format),
            resampler: Resampler::new(format.sample_rate),
            reading: Reading { frames, ..Reading::default() },
            energy: (0.0, 0),
            zeros: 0,
            heard_anything: false,
        }
    }

    pub fn reading(&self) -> Reading {
        self.reading
    }

    /// How far the input reaches, with what the resampler still holds.
    pub fn position(&self) -> Samples {
        Samples::of_frames(self.reading.frames, self.rate)
    }

    /// Returns how many samples were unusable, and were read as zeros.
    pub fn bytes(&mut self, bytes: &[u8]) -> usize {
        let mut mono = Vec::new();
        let unusable = self.decoder.push(bytes, &mut mono);
        self.samples(&mono);
        unusable
    }

    pub fn samples(&mut self, mono: &[f32]) {
        self.measure(mono);
        let mut resampled = Vec::new();
        self.resampler.push(mono, &mut resampled);
        self.windower.push(&resampled);
    }

    pub fn skip(&mut self, frames: u64) {
        self.reading.frames += frames;
        self.reading.level = None;
        let mut resampled = Vec::new();
        let zeros = self.resampler.skip(frames, &mut resampled);
        self.windower.push(&resampled);
        self.windower.skip(zeros);
    }

    /// The sender has gone, and with it the part of a sample frame that it left.
    pub fn sender_left(&mut self) {
        self.decoder.drop_partial();
        self.reading.level = None;
    }

    /// Makes all that was taken in due.
    pub fn finish(&mut self) {
        let mut resampled = Vec::new();
        self.resampler.finish(&mut resampled);
        self.windower.push(&resampled);
        self.windower.finish();
    }

    fn measure(&mut self, mono: &[f32]) {
        let count = mono.len() as u64;
        self.reading.frames += count;

        let last_sound = mono.iter().rev().position(|&sample| sample != 0.0);
        self.zeros = last_sound.map_or(self.zeros + count, |zeros| zeros as u64);
        self.heard_anything |= last_sound.is_some();
        let patience = if self.heard_anything { NO_SIGNAL_SECONDS } else { 1 };
        self.reading.no_signal = self.zeros >= patience * u64::from(self.rate);

        let (squares, samples) = &mut self.energy;
        *squares += f64::from(mono.iter().map(|sample| sample * sample).sum::<f32>());
        *samples += count;
        if *samples as f64 >= LEVEL_SECONDS * f64::from(self.rate) {
            self.reading.level =
                (*squares > 0.0).then(|| 10.0 * (*squares / *samples as f64).log10() as f32);
            self.energy = (0.0, 0);
        }
    }
}
