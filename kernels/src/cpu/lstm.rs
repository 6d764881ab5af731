//! One direction of an LSTM layer.
//!
//! The inputs' share of the gates is one matrix product over all times. What remains at each time
//! is the hidden state times the recurrent weights, whose speed is that of reading them from the
//! cache.

use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::conv::{PackedConv, Strided};
use super::product::{Panels, Precision, Sums, input_unit, load_words, quantise};
use super::vector::{Aligned, Instructions, load, sigmoid, store, tanh};
use crate::plan::{Lstm, Shape};

/// Vectors across a panel of the recurrent weights: enough sums to hide the latency of adding to one.
const PANEL: usize = 8;

pub struct PackedLstm {
    input: PackedConv,
    recurrent: Panels,
    precision: Precision,
    units: usize,
    time: usize,
    backwards: bool,
}

impl PackedLstm {
    pub fn new(
        lstm: &Lstm,
        input: Shape,
        backwards: bool,
        instructions: Instructions,
        [of_input, precision]: [Precision; 2],
    ) -> Self {
        let units = lstm.bias.len() / 4;
        assert!(lstm.bias.len().is_multiple_of(PANEL * instructions.lanes()));
        let columns: Vec<_> = lstm.recurrent.chunks(units).collect();
        Self {
            input: PackedConv::linear(&lstm.input, &lstm.bias, input, instructions, of_input),
            recurrent: Panels::new(&columns, PANEL * instructions.lanes(), precision),
            precision,
            units,
            time: input.time,
            backwards,
        }
    }

    /// Writes this direction's half of `output`.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32], scratch: &mut Aligned) {
        let gates = scratch.scratch(self.time * 4 * self.units);
        let input = Strided { values: input, stride: input.len() / self.time };
        let projected = Strided { values: &mut *gates, stride: 4 * self.units };
        self.input.run(simd, input, None, projected, &mut Aligned::default());
        match self.precision {
            Precision::Fp32 => self.recur::<S, false>(simd, gates, output),
            Precision::Int16 => self.recur::<S, true>(simd, gates, output),
        }
    }

    #[inline(always)]
    fn recur<S: Simd, const INTEGERS: bool>(&self, simd: S, gates: &mut [f32], output: &mut [f32]) {
        let (units, width) = (self.units, PANEL * S::f32s::LEN);
        let mut hidden = vec![0_u32; units / self.precision.per_word()];
        let mut cell = Aligned::zeros(units);
        // Each number of the hidden state lies within ±1.
        let hidden_unit = input_unit((units as f32).sqrt());
        let panels = 4 * units / width;
        for step in 0..self.time {
            let time = if self.backwards { self.time - 1 - step } else { step };
            let gates = &mut gates[time * 4 * units..][..4 * units];
            for turn in 0..panels {
                // To and fro, so that a step begins with the weights that are still in the nearest cache.
                let panel = if step % 2 == 0 { turn } else { panels - 1 - turn };
                let weights = &self.recurrent.words[panel * width * hidden.len()..];
                let mut sums = [Sums::<S, INTEGERS>::zero(simd); PANEL];
                for (&word, weights) in hidden.iter().zip(weights.chunks_exact(width)) {
                    for (index, sum) in sums.iter_mut().enumerate() {
                        sum.add_product(
                            S::u32s::splat(simd, word),
                            load_words(simd, weights, index),
                        );
                    }
                }
                let gates = &mut gates[panel * width..][..width];
                let weight_units = &self.recurrent.units[panel * width..][..width];
                for (index, sum) in sums.into_iter().enumerate() {
                    let unit = load(simd, weight_units, index) * hidden_unit;
                    store::<S>(sum.scaled(unit, load(simd, gates, index)), gates, index);
                }
            }
            let next = &mut output[(2 * time + usize::from(self.backwards)) * units..][..units];
            activate(simd, gates, &mut cell, next);
            if INTEGERS {
                quantise(next, hidden_unit, cast_slice_mut(&mut hidden));
            } else {
                cast_slice_mut(&mut hidden).copy_from_slice(next);
            }
        }
    }
}

/// From the gates to the next states. Short loops let the CPU overlap more of their long chains.
#[inline(always)]
fn activate<S: Simd>(simd: S, gates: &[f32], cell: &mut [f32], hidden: &mut [f32]) {
    let vectors = cell.len() / S::f32s::LEN;
    for at in 0..vectors {
        let added =
            sigmoid(simd, load(simd, gates, at)) * tanh(simd, load(simd, gates, 2 * vectors + at));
        let kept = sigmoid(simd, load(simd, gates, vectors + at));
        store::<S>(kept.mul_add(load(simd, cell, at), added), cell, at);
    }
    for at in 0..vectors {
        let shown = sigmoid(simd, load(simd, gates, 3 * vectors + at));
        store::<S>(shown * tanh(simd, load(simd, cell, at)), hidden, at);
    }
}
