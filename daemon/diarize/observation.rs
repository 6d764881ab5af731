//! What the networks say of one window, moved from the window's own frames onto the stream's ticks.

use std::ops::Range;
use std::sync::Arc;

use kernels::WINDOW;

use super::activity::SLOTS;
use super::selection::centre;
use super::time::{SAMPLES_PER_TICK, Tick, seconds};
use super::{Activity, Samples, Selection, vector};

/// Ticks in a window.
pub(super) const WINDOW_TICKS: usize = WINDOW / SAMPLES_PER_TICK as usize;

/// All that the networks say of one window.
#[derive(Clone, Debug)]
pub struct Observation {
    end: Samples,
    pub(super) window: Arc<Window>,
    pub(super) pieces: Vec<Arc<Piece>>,
}

/// The probability that each slot speaks, tick by tick.
#[derive(Debug)]
pub(super) struct Window {
    pub ticks: Range<Tick>,
    chances: [[f32; WINDOW_TICKS]; SLOTS],
}

/// Up to 1.5 s of one slot's speech, embedded.
#[derive(Debug)]
pub(super) struct Piece {
    pub slot: usize,
    /// From its first tick to its last. It may have holes.
    pub span: Range<Tick>,
    /// Which ticks of the span it holds, a bit each.
    mask: u128,
    /// Whether nobody else speaks in it.
    pub alone: bool,
    /// The mean probability that its slot is silent, plus that of another slot speaking.
    pub doubt: f32,
    /// Of length 1.
    pub embedding: Vec<f32>,
}

impl Observation {
    /// Takes the window that ends at `end`, with one embedding after another for `selections`.
    pub fn new(
        end: Samples,
        activity: Activity,
        selections: Vec<Selection>,
        embeddings: &[f32],
    ) -> Self {
        let first_sample = end.0 as i64 - WINDOW as i64;
        let ticks = end.millis().tick() - WINDOW_TICKS as Tick..end.millis().tick();
        let mut chances = [[0.0; WINDOW_TICKS]; SLOTS];
        for (index, tick) in ticks.clone().enumerate() {
            let sample = tick * SAMPLES_PER_TICK + SAMPLES_PER_TICK / 2 - first_sample;
            let frame = activity.at(sample.max(0) as usize);
            (0..SLOTS).for_each(|slot| chances[slot][index] = frame.chances[slot]);
        }

        let embeddings = embeddings.chunks((embeddings.len() / selections.len().max(1)).max(1));
        let pieces = selections.iter().zip(embeddings).filter_map(|(selection, embedding)| {
            let &Selection { ref frames, slot, alone } = selection;
            let tick = |frame| (first_sample + centre(frame) as i64).div_euclid(SAMPLES_PER_TICK);
            let span = tick(*frames.first()?)..tick(*frames.last()?) + 1;
            let mask = frames.iter().fold(0, |mask, &frame| mask | 1 << (tick(frame) - span.start));
            let doubts = frames.iter().map(|&frame| {
                let chances = activity.at(centre(frame)).chances;
                1.0 + chances.iter().sum::<f32>() - 2.0 * chances[slot]
            });
            let doubt = doubts.sum::<f32>() / frames.len() as f32;
            let embedding = vector::unit(embedding)?;
            Some(Arc::new(Piece { slot, span, mask, alone, doubt, embedding }))
        });
        Self { end, pieces: pieces.collect(), window: Arc::new(Window { ticks, chances }) }
    }

    /// Where the window ends.
    pub fn end(&self) -> Samples {
        self.end
    }
}

impl Window {
    /// A slot's probabilities over ticks that lie inside the window.
    pub fn chances(&self, slot: usize, ticks: Range<Tick>) -> &[f32] {
        &self.chances[slot][offsets(self.ticks.start, ticks)]
    }
}

impl Piece {
    /// Its stretches without a hole, in order.
    pub fn stretches(&self) -> impl Iterator<Item = Range<Tick>> {
        stretches(self.span.start, self.mask)
    }

    /// How much speech it holds.
    pub fn seconds(&self) -> f32 {
        self.seconds_from(self.span.start)
    }

    /// How much speech it holds from a tick on.
    pub fn seconds_from(&self, tick: Tick) -> f32 {
        let before = (tick - self.span.start).clamp(0, 127);
        seconds((self.mask >> before).count_ones().into())
    }
}

/// Where `ticks` lie in a slice that begins at `origin`.
pub(super) fn offsets(origin: Tick, ticks: Range<Tick>) -> Range<usize> {
    (ticks.start - origin) as usize..(ticks.end.max(ticks.start) - origin) as usize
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
