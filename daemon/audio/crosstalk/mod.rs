//! Parts a stream's channels, and takes out of each what is only another one's sound.
//!
//! ```text
//! channel: spectrum ─┬─ band powers ── path: predict the leak ── channel: gate, mask ─▶ samples
//!                    └─ whitened ── correlation: same sound, what lag? ── pair: whose is it? ─▶ path
//! ```
//!
//! This is an echo suppressor, not a canceller: it predicts a leak's power, never its waveform. So it
//! learns within a syllable or two, and does not mind drifting clocks or a lossy codec. Until two
//! channels have been seen to hold the same sound, they pass bit for bit.
//!
//! The result depends on the samples alone: not on how they were cut, nor on whether zeros were sent
//! or skipped.

mod bands;
mod channel;
mod correlation;
mod pair;
mod path;
mod suspicion;
#[cfg(test)]
mod tests;

use std::ops::BitOr;

use self::{channel::Channel, pair::Pair};

/// From one frame to the next, in samples: 16 ms. A frame is twice as long.
const STEP: usize = 256;
/// The channels are compared once in this many frames, a block: 64 ms.
const BLOCK: usize = 4;
/// Suspected sound is held back until this many frames after the last of it, which bridges a gap
/// between syllables, and at most this many samples of it: 0.5 s.
const FRAMES_TO_HOLD: usize = 12;
const MOST_HELD: usize = 8_000;
/// After this many frames of zeros on every channel, nothing is left to forget, and time stands still.
const FRAMES_TO_SETTLE: usize = 128;

/// The suppressor of one stream. A single channel passes straight through.
pub struct Crosstalk {
    /// Empty for a single channel, as are the pairs.
    channels: Vec<Channel>,
    pairs: Vec<Pair>,
    /// Samples of the step under way.
    filled: usize,
    /// Frames of the block under way.
    frames: usize,
    /// Frames in a row with nothing but zeros.
    silent: usize,
    /// For how many more frames the output is held back.
    holding: usize,
    /// How many of the next samples to come out are not wanted: they lie before the start, or were flushed.
    unwanted: usize,
}

impl Crosstalk {
    /// For frames of this many channels, at 16 kHz.
    pub fn new(channels: u16) -> Self {
        let count = if channels > 1 { channels.into() } else { 0 };
        let pairs = (0..count).flat_map(|second| (0..second).map(move |first| [first, second]));
        Self {
            channels: (0..count).map(|_| Channel::default()).collect(),
            pairs: pairs.map(Pair::new).collect(),
            filled: 0,
            frames: 0,
            silent: 0,
            holding: 0,
            unwanted: STEP,
        }
    }

    /// Takes interleaved samples, and appends equally many to each channel of `out`. That trails the
    /// input by 16 to 32 ms, and by up to 0.5 s more while a first leak is suspected.
    pub fn push(&mut self, samples: &[f32], out: &mut [Vec<f32>]) {
        if self.channels.is_empty() {
            return out[0].extend_from_slice(samples);
        }
        for instant in samples.chunks_exact(self.channels.len()) {
            for (channel, &sample) in self.channels.iter_mut().zip(instant) {
                channel.frame[STEP + self.filled] = sample;
            }
            self.filled += 1;
            if self.filled == STEP {
                self.step(out);
            }
        }
    }

    /// As pushing `count` zeros on every channel, at a bounded cost: the output is what this appends
    /// to `out`, followed by the returned count of zeros.
    pub fn skip(&mut self, count: u64, out: &mut [Vec<f32>]) -> u64 {
        if self.channels.is_empty() {
            return count;
        }
        let (step, settling) = (STEP as u64, ((FRAMES_TO_SETTLE + 3) * STEP) as u64);
        let jumped = count.saturating_sub(settling) / step * step;
        self.push(&vec![0.0; (count - jumped) as usize * self.channels.len()], out);
        jumped
    }

    /// Appends all that it holds back, gated as the last frame was. What follows is not affected.
    pub fn flush(&mut self, out: &mut [Vec<f32>]) {
        let unfinished = self.unwanted..STEP + self.filled;
        for (channel, out) in self.channels.iter_mut().zip(out) {
            out.append(&mut channel.held);
            out.extend(
                channel.frame[unfinished.clone()]
                    .iter()
                    .map(|&it| if channel.is_shut() { 0.0 } else { it }),
            );
        }
        self.unwanted = unfinished.end;
    }

    fn step(&mut self, out: &mut [Vec<f32>]) {
        self.silent =
            if self.channels.iter().all(Channel::is_silent) { self.silent + 1 } else { 0 };
        if self.silent <= FRAMES_TO_SETTLE {
            self.channels.iter_mut().for_each(Channel::analyse);
            self.frames = (self.frames + 1) % BLOCK;
            if self.frames == 0 {
                self.channels.iter_mut().for_each(|channel| channel.whitened.end_block());
                for pair in &mut self.pairs {
                    if let Some(leaked_into) = pair.learn(&self.channels) {
                        self.channels[leaked_into].retract();
                    }
                }
            }
            self.pairs.iter_mut().for_each(|pair| pair.predict(&mut self.channels));
            self.channels.iter_mut().for_each(Channel::suppress);
            let suspected = self
                .pairs
                .iter_mut()
                .map(|pair| pair.suspects(&self.channels))
                .fold(false, BitOr::bitor);
            self.holding = if suspected { FRAMES_TO_HOLD } else { self.holding.saturating_sub(1) };
        }
        let unwanted = self.unwanted.min(STEP);
        for (channel, out) in self.channels.iter_mut().zip(out) {
            channel.advance(unwanted);
            let kept = if self.holding > 0 { MOST_HELD } else { 0 };
            out.extend(channel.held.drain(..channel.held.len().saturating_sub(kept)));
        }
        (self.filled, self.unwanted) = (0, self.unwanted - unwanted);
    }
}
