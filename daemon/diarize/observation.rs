//! What the networks say of one window, moved from the window's own frames onto the stream's ticks.

use std::ops::Range;
use std::sync::Arc;

use kernels::{PIECE_FRAMES, WINDOW};

use super::activity::SLOTS;
use super::selection::{FRAMES_A_SECOND, centre};
use super::time::{SAMPLES_PER_TICK, Tick, seconds};
use super::{Activity, Samples, Selection, vector};

/// Ticks in a window.
pub(super) const WINDOW_TICKS: usize = WINDOW / SAMPLES_PER_TICK as usize;

/// All that the networks say of one window.
#[derive(Clone, Debug)]
pub struct Observation {
    end: Samples,
    /// The probability that each slot speaks, tick by tick.
    pub(super) chances: Box<[[f32; WINDOW_TICKS]; SLOTS]>,
    pub(super) parts: Vec<Part>,
}

/// Some of a piece's frames, pooled into an embedding of their own.
#[derive(Clone, Debug)]
pub(super) struct Part {
    /// Its first tick.
    pub start: Tick,
    /// Which ticks it holds from there on, a bit each.
    mask: u128,
    /// How much speech its whole piece has.
    pub piece_seconds: f32,
    /// Whether nobody else speaks in that piece.
    pub alone: bool,
    /// Of length 1.
    pub embedding: Arc<[f32]>,
}

impl Observation {
    /// Takes the window that ends at `end`. Each selection has as many embeddings as the others, of
    /// `len` numbers, for equal parts of its frames as they were repeated to fill a piece.
    pub fn new(
        end: Samples,
        activity: &Activity,
        selections: &[Selection],
        embeddings: &[f32],
        len: usize,
    ) -> Self {
        let first_sample = end.0 as i64 - WINDOW as i64;
        let mut chances = Box::new([[0.0; WINDOW_TICKS]; SLOTS]);
        for (index, tick) in
            (end.millis().tick() - WINDOW_TICKS as Tick..).take(WINDOW_TICKS).enumerate()
        {
            let sample = tick * SAMPLES_PER_TICK + SAMPLES_PER_TICK / 2 - first_sample;
            let there = activity.chances(sample.max(0) as usize);
            (0..SLOTS).for_each(|slot| chances[slot][index] = there[slot]);
        }

        let tick = |&frame| (first_sample + centre(frame) as i64).div_euclid(SAMPLES_PER_TICK);
        let each = embeddings.len() / len / selections.len().max(1);
        let parts = embeddings.chunks(len).enumerate().filter_map(|(index, embedding)| {
            let (&Selection { ref frames, alone }, rows) =
                (&selections[index / each], PIECE_FRAMES / each);
            let ticks = frames.iter().cycle().skip(index % each * rows).take(rows).map(tick);
            let start = ticks.clone().min()?;
            let mask = ticks.fold(0, |mask, tick| mask | 1 << (tick - start));
            let piece_seconds = frames.len() as f32 / FRAMES_A_SECOND;
            Some(Part { start, mask, piece_seconds, alone, embedding: vector::unit(embedding)? })
        });
        Self { end, chances, parts: parts.collect() }
    }

    /// Where the window ends.
    pub fn end(&self) -> Samples {
        self.end
    }
}

impl Part {
    /// Its stretches without a hole, in order.
    pub fn stretches(&self) -> impl Iterator<Item = Range<Tick>> {
        stretches(self.start, self.mask)
    }

    pub fn ticks(&self) -> u32 {
        self.mask.count_ones()
    }

    /// The tick after its last.
    pub fn end(&self) -> Tick {
        self.start + Tick::from(self.mask.ilog2()) + 1
    }

    /// The mean distance of its speech from a tick, in seconds.
    pub fn distance(&self, tick: Tick) -> f32 {
        // The sum of |t - tick| over a stretch is half the difference of this at its two ends.
        let square = |t: Tick| (t - tick) * (t - tick).abs();
        let summed = self.stretches().map(|stretch| square(stretch.end) - square(stretch.start));
        seconds(summed.sum()) / (2 * self.ticks()) as f32
    }
}

/// The runs of set bits in a mask whose lowest bit is the tick `origin`, and whose highest is clear.
pub(super) fn stretches(origin: Tick, mut mask: u128) -> impl Iterator<Item = Range<Tick>> {
    std::iter::from_fn(move || {
        let start = (mask != 0).then(|| mask.trailing_zeros())?;
        let end = start + (mask >> start).trailing_ones();
        mask = mask >> end << end;
        Some(origin + Tick::from(start)..origin + Tick::from(end))
    })
}
