//! One channel: what it has held lately, and the gate and mask that take the predicted leak out of it.

use std::{array::from_fn, collections::VecDeque};

use realfft::num_complex::Complex32;

use super::{
    BLOCK, STEP,
    bands::{self, BANDS, Bands, FAINTEST, FRAME, Spectrum, decibels},
    correlation::{LONGEST_DELAY, Whitened},
};

/// The noise is the least smoothed power in the last one to two spans of this many frames: 1.5 s.
const NOISE_SPAN: usize = 96;
/// A stream may begin in mid-word, so at first it is at most this: white noise at -60 dB.
const FIRST_NOISE: f32 = 1e-3;
const NOISE_SMOOTHING: f32 = 0.3;
/// Noise reaches this many times its least power.
pub const NOISE_PEAKS: f32 = 10.0;
/// A band this many dB under the strongest says little: other bands spill into it.
const RANGE: f32 = 40.0;
/// A sound stands out from the noise in this many bands at the least.
const FEWEST_BANDS: usize = 4;
/// In a room, a leak reaches this many times its predicted power.
const LEAK_PEAKS: f32 = 4.0;
/// The gate opens when the bands together exceed those peaks by this many dB, each counting for at
/// most `MOST_OF_A_BAND`. That is averaged over a few frames, so that one surprise does not do.
const OPENS_AT: f32 = 15.0;
const MOST_OF_A_BAND: f32 = 10.0;
const EXCESS_SMOOTHING: f32 = 0.3;
/// It then stays open for this many frames, which bridges a word's weak sounds: 0.2 s.
const HANGOVER: u32 = 12;
/// A band with less than this many times the predicted leak is mostly that.
const MOSTLY_LEAK: f32 = 2.0;

/// One frame's powers.
#[derive(Clone, Copy, Default)]
pub struct Powers {
    pub all: Bands,
    /// Zero in the bands that leaks explain, so that a leak is never taken for a source.
    pub own: Bands,
}

/// What becomes of a frame.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Passed,
    Masked,
    Shut,
}

pub struct Channel {
    /// The last step, and the one under way.
    pub frame: [f32; FRAME],
    /// The newest frame first.
    pub history: VecDeque<Powers>,
    pub whitened: Whitened,
    pub noise: Noise,
    /// What the paths predict for this frame.
    pub leak: Bands,
    /// Frames since it had sound of its own.
    pub quiet_for: usize,
    /// Samples that are done, and not yet given out.
    pub held: Vec<f32>,
    spectrum: Spectrum,
    excess: f32,
    hangover: u32,
    /// Of the last frame and this one.
    fates: [Fate; 2],
    /// The sum of what is left of those two.
    kept: [f32; FRAME],
}

impl Default for Channel {
    fn default() -> Self {
        Self {
            frame: [0.0; FRAME],
            history: vec![Powers::default(); LONGEST_DELAY + BLOCK + 2].into(),
            whitened: Whitened::default(),
            noise: Noise::default(),
            leak: [0.0; BANDS],
            spectrum: [Complex32::ZERO; _],
            quiet_for: usize::MAX,
            held: Vec::new(),
            excess: 0.0,
            hangover: 0,
            fates: [Fate::Passed; 2],
            kept: [0.0; FRAME],
        }
    }
}

impl Channel {
    pub fn is_silent(&self) -> bool {
        self.frame.iter().all(|&sample| sample == 0.0)
    }

    /// Whether it has held nothing of its own since it last held a leak.
    pub fn is_shut(&self) -> bool {
        self.fates[1] == Fate::Shut
    }

    /// The mean powers of the block that ended this many frames ago.
    pub fn block(&self, age: usize, which: fn(&Powers) -> &Bands) -> Bands {
        let frames = self.history.range(age..age + BLOCK).map(which);
        frames.fold([0.0; BANDS], |mean, frame| {
            from_fn(|band| mean[band] + frame[band] / BLOCK as f32)
        })
    }

    /// The bands in which such a block has enough to learn from.
    pub fn sounding(&self, block: &Bands) -> [bool; BANDS] {
        let least = block.iter().copied().fold(0.0, f32::max) / bands::ratio(RANGE);
        from_fn(|band| block[band] > least.max(NOISE_PEAKS * self.noise.floor[band]))
    }

    /// Whether such powers would stand out from its noise.
    pub fn sounds(&self, powers: &Bands) -> bool {
        self.sounding(powers).into_iter().filter(|&it| it).count() >= FEWEST_BANDS
    }

    /// Takes back what has not been given out, which has turned out to be a leak.
    pub fn retract(&mut self) {
        self.held.fill(0.0);
        (self.excess, self.hangover) = (0.0, 0);
        (self.fates, self.kept) = ([Fate::Shut; 2], [0.0; FRAME]);
    }

    pub fn analyse(&mut self) {
        self.spectrum =
            if self.is_silent() { [Complex32::ZERO; _] } else { bands::spectrum(&self.frame) };
        let all = bands::powers(&self.spectrum);
        self.history.pop_back();
        self.history.push_front(Powers { all, own: all });
        self.noise.follow(&all);
        self.whitened.push(&self.spectrum);
        self.leak = [0.0; BANDS];
    }

    /// Decides on the frame, once all paths have added to `leak`.
    pub fn suppress(&mut self) {
        let (Powers { all, mut own }, leak, noise) =
            (self.history[0], &self.leak, &self.noise.floor);
        let mut excess = 0.0;
        for band in 0..BANDS {
            let explained = LEAK_PEAKS * leak[band] + NOISE_PEAKS * noise[band];
            if all[band] > explained {
                excess += decibels(all[band] / explained).min(MOST_OF_A_BAND);
            } else if all[band] < MOSTLY_LEAK * leak[band] {
                own[band] = 0.0;
            }
        }
        self.history[0].own = own;
        self.excess += EXCESS_SMOOTHING * (excess + FAINTEST - self.excess);
        self.hangover =
            if self.excess > OPENS_AT { HANGOVER } else { self.hangover.saturating_sub(1) };

        let leaks = (0..BANDS).any(|band| leak[band] > NOISE_PEAKS * noise[band]);
        let fate = match self.hangover {
            0 if leaks || self.fates[1] == Fate::Shut => Fate::Shut,
            _ if leaks => Fate::Masked,
            _ => Fate::Passed,
        };
        self.fates = [self.fates[1], fate];
        let is_quiet = fate == Fate::Shut || !self.sounds(&own);
        self.quiet_for = if is_quiet { self.quiet_for.saturating_add(1) } else { 0 };
        let kept = match fate {
            Fate::Shut => return,
            Fate::Passed => {
                let window = &*bands::WINDOW;
                from_fn(|at| self.frame[at] * window[at] * window[at])
            }
            Fate::Masked => {
                for band in 0..BANDS {
                    let left = (all[band] - leak[band]).max(noise[band]);
                    let gain = (left / all[band]).min(1.0).sqrt();
                    self.spectrum[bands::bins(band)].iter_mut().for_each(|bin| *bin *= gain);
                }
                bands::frame(self.spectrum)
            }
        };
        self.kept.iter_mut().zip(kept).for_each(|(sum, sample)| *sum += sample);
    }

    /// Moves on by a step. No later frame overlaps this one's first half, so but for the first
    /// `unwanted` samples, that goes to `held`.
    pub fn advance(&mut self, unwanted: usize) {
        let source = if self.fates == [Fate::Passed; 2] { &self.frame } else { &self.kept };
        self.held.extend_from_slice(&source[unwanted..STEP]);
        self.frame.copy_within(STEP.., 0);
        self.kept.copy_within(STEP.., 0);
        self.kept[STEP..].fill(0.0);
    }
}

/// Minimum statistics: even speech falls to the noise between its words.
pub struct Noise {
    pub floor: Bands,
    smoothed: Option<Bands>,
    /// In the last span, and in the one under way.
    least: [Bands; 2],
    frames: usize,
}

impl Default for Noise {
    fn default() -> Self {
        Self {
            floor: [FAINTEST; BANDS],
            smoothed: None,
            least: [[FIRST_NOISE; BANDS], [f32::MAX; BANDS]],
            frames: 0,
        }
    }
}

impl Noise {
    fn follow(&mut self, powers: &Bands) {
        let smoothed = self.smoothed.get_or_insert(*powers);
        for band in 0..BANDS {
            smoothed[band] += NOISE_SMOOTHING * (powers[band] + FAINTEST - smoothed[band]);
            self.least[1][band] = self.least[1][band].min(smoothed[band]);
            self.floor[band] = self.least[0][band].min(self.least[1][band]);
        }
        self.frames = (self.frames + 1) % NOISE_SPAN;
        if self.frames == 0 {
            self.least = [self.least[1], [f32::MAX; BANDS]];
        }
    }
}
