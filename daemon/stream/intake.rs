//! From a sender's input to hops: decodes, counts, measures, resamples and takes out leakage.

use crate::{
    audio::{Crosstalk, PcmDecoder, Resampler, SAMPLE_RATE},
    diarize::{Samples, vector::dot},
    engine::Windower,
    protocol::Options,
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
    /// In dB below full scale, summed over channels that stay apart. `None` for zeros.
    pub level: Option<f32>,
    pub no_signal: bool,
}

pub(super) struct Intake {
    pub windower: Windower,
    rate: u32,
    /// Those that stay apart.
    channels: usize,
    decoder: PcmDecoder,
    resampler: Resampler,
    crosstalk: Crosstalk,
    reading: Reading,
    /// The sum of squares and the frames since the last level.
    energy: (f64, u64),
    /// Frames of zeros in a row that were really sent.
    zeros: u64,
    heard_anything: bool,
}

impl Intake {
    /// Goes on after `frames` sample frames.
    pub fn new(options: &Options, frames: u64) -> Self {
        let (format, channels) = (options.format, options.separate_channels());
        let (rate, hop) = (format.sample_rate, options.latency.hop());
        Self {
            windower: Windower::with_channels(hop, Samples::of_frames(frames, rate), channels),
            rate,
            channels,
            decoder: if channels > 1 {
                PcmDecoder::unmixed(format)
            } else {
                PcmDecoder::new(format)
            },
            resampler: Resampler::interleaved(rate, channels as _),
            crosstalk: Crosstalk::new(channels as _),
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
        let mut frames = Vec::new();
        let unusable = self.decoder.push(bytes, &mut frames);
        self.samples(&frames);
        unusable
    }

    /// Takes whole frames of the channels that stay apart.
    pub fn samples(&mut self, frames: &[f32]) {
        self.measure(frames);
        if self.rate == SAMPLE_RATE {
            return self.cut(frames);
        }
        let mut resampled = Vec::new();
        self.resampler.push(frames, &mut resampled);
        self.cut(&resampled);
    }

    pub fn skip(&mut self, frames: u64) {
        self.reading.frames += frames;
        self.reading.level = None;
        let mut resampled = Vec::new();
        let zeros = self.resampler.skip(frames, &mut resampled);
        self.cut(&resampled);
        let zeros = self.separate(|crosstalk, channels| crosstalk.skip(zeros, channels));
        self.windower.skip(zeros);
    }

    /// The sender has gone, and with it the part of a sample frame that it left.
    pub fn sender_left(&mut self) {
        self.decoder.drop_partial();
        self.reading.level = None;
    }

    /// Makes the labels of all that was taken in due at once. More may follow.
    pub fn flush(&mut self) {
        self.finish();
        self.windower.flush();
    }

    /// Makes all that was taken in due.
    pub fn finish(&mut self) {
        let mut resampled = Vec::new();
        self.resampler.finish(&mut resampled);
        self.cut(&resampled);
        self.separate(Crosstalk::flush);
        self.windower.finish();
    }

    /// Takes frames at 16 kHz.
    fn cut(&mut self, frames: &[f32]) {
        match self.channels {
            1 => self.windower.push(frames),
            _ => self.separate(|crosstalk, channels| crosstalk.push(frames, channels)),
        }
    }

    /// Hands the windower the channels, without their leakage, that a step gives.
    fn separate<T>(&mut self, step: impl FnOnce(&mut Crosstalk, &mut [Vec<f32>]) -> T) -> T {
        let mut channels = vec![Vec::new(); self.channels];
        let result = step(&mut self.crosstalk, &mut channels);
        self.windower.push_channels(&channels);
        result
    }

    fn measure(&mut self, frames: &[f32]) {
        let count = (frames.len() / self.channels) as u64;
        self.reading.frames += count;

        let last_sound = frames.iter().rev().position(|&sample| sample != 0.0);
        self.zeros = last_sound.map_or(self.zeros + count, |zeros| (zeros / self.channels) as u64);
        self.heard_anything |= last_sound.is_some();
        let patience = if self.heard_anything { NO_SIGNAL_SECONDS } else { 1 };
        self.reading.no_signal = self.zeros >= patience * u64::from(self.rate);

        let (squares, counted) = &mut self.energy;
        *squares += f64::from(dot(frames, frames));
        *counted += count;
        if *counted as f64 >= LEVEL_SECONDS * f64::from(self.rate) {
            self.reading.level =
                (*squares > 0.0).then(|| 10.0 * (*squares / *counted as f64).log10() as f32);
            self.energy = (0.0, 0);
        }
    }
}
