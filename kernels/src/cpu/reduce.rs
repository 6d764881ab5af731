//! The steps that sum over time or over classes. They are plain loops, which the compiler vectorises.

use crate::plan::{Affine, NORM_EPSILON};

/// Frames that the instance norm takes as one row, so that even one channel fills the vectors.
const FRAMES_AT_ONCE: usize = 32;

/// See [`Op::Norm`](crate::plan::Op::Norm). `slope` stands for the activation.
#[inline(always)]
pub fn instance_norm(input: &[f32], affine: &Affine, slope: f32, output: &mut [f32]) {
    let channels = affine.scale.len();
    let (row, time) = (channels * FRAMES_AT_ONCE, (input.len() / channels) as f64);
    // In 64 bits, one pass is enough even when the mean dwarfs the deviation.
    let (mut sums, mut squares) = (vec![0.0; row], vec![0.0; row]);
    for input in input.chunks(row) {
        for ((&x, sum), square) in input.iter().zip(&mut sums).zip(&mut squares) {
            *sum += f64::from(x);
            *square += f64::from(x) * f64::from(x);
        }
    }
    let (mut means, mut scales) = (Vec::new(), Vec::new());
    for channel in 0..channels {
        let mean = |sums: &[f64]| sums[channel..].iter().step_by(channels).sum::<f64>() / time;
        let variance = (mean(&squares) - mean(&sums).powi(2)).max(0.0);
        means.push(mean(&sums) as f32);
        scales.push(affine.scale[channel] / (variance as f32 + NORM_EPSILON).sqrt());
    }
    let [means, scales, shifts] =
        [&means, &scales, &affine.shift].map(|row| row.repeat(FRAMES_AT_ONCE));
    for (input, output) in input.chunks(row).zip(output.chunks_mut(row)) {
        let terms = means.iter().zip(&scales).zip(&shifts);
        for ((x, y), ((mean, scale), shift)) in input.iter().zip(output).zip(terms) {
            let normed = (x - mean) * scale + shift;
            *y = normed.max(normed * slope);
        }
    }
}

/// See [`Op::Statistics`](crate::plan::Op::Statistics).
#[inline(always)]
pub fn statistics(input: &[f32], mask: Option<&[f32]>, output: &mut [f32]) {
    /// Keeps an empty mask, or one of a single frame, from dividing by zero.
    const TINY: f32 = 1e-8;
    output.fill(0.0);
    let (means, deviations) = output.split_at_mut(output.len() / 2);
    let weight = |time: usize| mask.map_or(1.0, |mask| mask[time]);
    let frames =
        input.chunks_exact(means.len()).enumerate().map(|(time, frame)| (weight(time), frame));
    let total = frames.clone().map(|(weight, _)| weight).sum::<f32>();
    let squares = frames.clone().map(|(weight, _)| weight * weight).sum::<f32>();
    for (weight, frame) in frames.clone() {
        means.iter_mut().zip(frame).for_each(|(sum, x)| *sum += weight * x);
    }
    means.iter_mut().for_each(|sum| *sum /= total.max(TINY));
    for (weight, frame) in frames {
        for ((sum, x), mean) in deviations.iter_mut().zip(frame).zip(&*means) {
            *sum += weight * (x - mean) * (x - mean);
        }
    }
    let freedom = (total - squares / total.max(TINY)).max(TINY);
    deviations.iter_mut().for_each(|sum| *sum = (*sum / freedom).sqrt());
}

pub fn log_softmax(input: &[f32], classes: usize, output: &mut [f32]) {
    for (input, output) in input.chunks(classes).zip(output.chunks_mut(classes)) {
        let greatest = input.iter().copied().fold(f32::MIN, f32::max);
        let total = input.iter().map(|x| (x - greatest).exp()).sum::<f32>().ln();
        output.iter_mut().zip(input).for_each(|(y, x)| *y = x - greatest - total);
    }
}
