//! Tells the published weights, in whatever file, by what the networks make of a computed signal.
//!
//! A hash proves that a file arrived whole. This proves that it was also read aright.

use std::f64::consts::TAU;

use crate::checkpoint::Error;
use crate::plan::{EmbedderPlan, Plan};
use crate::{CLASSES, FRAMES, PIECE_FRAMES, WINDOW, cpu};

/// Each class's mean log-probability, and the first numbers of the embedding, as PyTorch computes
/// them from the publishers' own checkpoints.
const SEGMENTATION: [f32; CLASSES] =
    [-0.0660, -5.6479, -4.3309, -3.5685, -7.7202, -7.0329, -6.2699];
const CAMPPLUS: [f32; 12] = [
    -0.9226, -0.3679, 0.5897, -0.7175, -0.7320, 0.2639, -0.2542, 0.2899, -0.1581, 0.5046, -0.2635,
    0.9233,
];
/// Well above rounding, which differs between CPUs and between exports.
const TOLERANCE: f32 = 0.002;

pub fn check_segmentation(plan: &Plan) -> Result<(), Error> {
    let log_probs = cpu::run(plan, &signal());
    let mean =
        |class: usize| log_probs[class..].iter().step_by(CLASSES).sum::<f32>() / FRAMES as f32;
    compare((0..CLASSES).map(mean), &SEGMENTATION)
}

pub fn check_campplus(embedder: &EmbedderPlan) -> Result<(), Error> {
    let frames = Vec::from_iter(0..PIECE_FRAMES as u16);
    let input = cpu::Bank::new(embedder).input(&signal(), &frames);
    compare(cpu::run(&embedder.plan, &input), &CAMPPLUS)
}

fn compare(found: impl IntoIterator<Item = f32>, known: &[f32]) -> Result<(), Error> {
    let agree =
        found.into_iter().zip(known).all(|(found, known)| (found - known).abs() < TOLERANCE);
    agree.then_some(()).ok_or(Error::OtherWeights)
}

/// A window of something like a vowel: harmonics of a gliding pitch, in syllables, over a little
/// noise. It has no edge whose place could depend on rounding.
fn signal() -> Vec<f32> {
    let mut seed = 1_u32;
    let sample = |index: usize| {
        let seconds = index as f64 / 16_000.0;
        let phase = TAU * 140.0 * seconds + 50.0 * (TAU * 0.7 * seconds).sin();
        // The harmonics of this wave fall off geometrically.
        let buzz = phase.sin() / (1.81 - 1.8 * phase.cos());
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let noise = f64::from(seed) / f64::from(u32::MAX) - 0.5;
        (0.05 * buzz * (TAU * 2.0 * seconds).sin().abs() + 0.01 * noise) as f32
    };
    (0..WINDOW).map(sample).collect()
}
