//! A worker with rings of its own, on which kernels can be timed and checked without disturbing a stream.

use std::f32::consts::TAU;
use std::sync::{Arc, LazyLock};

use super::device::Device;
use super::driver::Memory;
use super::runner::Which;
use super::tuning::Choices;
use super::worker::CudaWorker;
use crate::plan::Feed;
use crate::{
    BANK_FRAMES, Fault, PIECE_FRAMES, PIECES_PER_WINDOW, Piece, RING, WINDOW, Window, Worker,
};

/// Each timing is the median of this many.
pub const REPEATS: usize = 7;

/// A buzz whose pitch glides and whose loudness comes in syllables, over a little noise.
static AUDIO: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let (mut phase, mut seed) = (0.0_f32, 1_u32);
    let sample = |index: usize| {
        let seconds = index as f32 / 16_000.0;
        phase = (phase + (140.0 + 40.0 * (TAU * 0.7 * seconds).sin()) / 16_000.0).fract();
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        0.3 * (phase - 0.5) * (TAU * 2.0 * seconds).sin().abs()
            + 0.01 * (seed as f32 / u32::MAX as f32 - 0.5)
    };
    (0..WINDOW).map(sample).collect()
});

/// Runs a batch of `items` copies of one item, with as many pieces as an item can have.
pub fn run(
    worker: &mut dyn Worker,
    feed: Feed,
    which: Which,
    items: usize,
) -> Result<Vec<f32>, Fault> {
    let count = if which == Which::Segmentation { items } else { items.min(worker.max_windows()) };
    let windows: Vec<_> = (0..count)
        .map(|ring| Window { ring, end: WINDOW as u64, fresh: &AUDIO, heard: WINDOW })
        .collect();
    let log_probs = worker.segment(&windows)?;
    if which == Which::Segmentation {
        return Ok(log_probs.into());
    }
    let frames: Vec<u16> =
        (BANK_FRAMES - PIECE_FRAMES..BANK_FRAMES).map(|frame| frame as u16).collect();
    let pieces = items * pieces_per_item(feed);
    let pieces: Vec<_> = (0..pieces)
        .map(|piece| Piece { window: piece * count / pieces, frames: &frames })
        .collect();
    Ok(worker.embed(&pieces)?.into())
}

fn pieces_per_item(feed: Feed) -> usize {
    if feed == Feed::Piece { 1 } else { PIECES_PER_WINDOW }
}

pub fn worker(device: &Arc<Device>, rings: usize, choices: &Choices) -> Result<CudaWorker, Fault> {
    device.context.enter()?;
    CudaWorker::new(device, Arc::new(Memory::new(&device.context, rings * 4 * RING)?), choices)
}

/// The seconds that each stage of the network that ran last takes.
pub fn time_stages(worker: &CudaWorker, which: Which) -> Result<Vec<f64>, Fault> {
    let runner = &worker.runner;
    let mut samples = Vec::new();
    for _ in 0..REPEATS {
        // An untimed pass keeps the device busy while the timed one is being queued.
        runner.rerun(which, |_| Ok(()))?;
        let mut marks = vec![runner.stream.mark()?];
        runner.rerun(which, |_| runner.stream.mark().map(|mark| marks.push(mark)))?;
        runner.stream.wait()?;
        samples.resize(marks.len() - 1, Vec::new());
        for (samples, pair) in samples.iter_mut().zip(marks.windows(2)) {
            samples.push(pair[1].seconds_since(&pair[0])?);
        }
    }
    Ok(samples.into_iter().map(median).collect())
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
