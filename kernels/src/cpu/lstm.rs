//! One direction of an LSTM layer.
//!
//! The inputs' share of the gates is one matrix product over all times. What remains at each time
//! is the hidden state times the recurrent weights, whose speed is that of reading them from the
//! cache. They are cut into groups of two vectors of units, `[group][unit read][gate][2 vectors]`,
//! so a group's gates are summed and used in registers.

use fearless_simd::prelude::*;

use super::conv::{PackedConv, Strided};
use super::vector::{Aligned, Instructions, load, sigmoid, store, tanh};
use crate::plan::{Lstm, Shape};

pub struct PackedLstm {
    input: PackedConv,
    recurrent: Aligned,
    units: usize,
    time: usize,
    backwards: bool,
}

impl PackedLstm {
    pub fn new(lstm: &Lstm, input: Shape, backwards: bool, instructions: Instructions) -> Self {
        let (units, width) = (lstm.bias.len() / 4, 2 * instructions.lanes());
        assert!(units.is_multiple_of(width));
        let mut recurrent = Aligned::zeros(lstm.recurrent.len());
        for (row, weights) in lstm.recurrent.chunks(units).enumerate() {
            let (gate, group, lane) = (row / units, row % units / width, row % width);
            for (read, &weight) in weights.iter().enumerate() {
                recurrent[((group * units + read) * 4 + gate) * width + lane] = weight;
            }
        }
        Self {
            input: PackedConv::linear(&lstm.input, &lstm.bias, input, instructions),
            recurrent,
            units,
            time: input.time,
            backwards,
        }
    }

    /// Writes this direction's half of `output`.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32], scratch: &mut Aligned) {
        let (units, width) = (self.units, 2 * S::f32s::LEN);
        let (state, gates) = scratch.scratch((2 + 4 * self.time) * units).split_at_mut(2 * units);
        state.fill(0.0);
        let (hidden, cell) = state.split_at_mut(units);
        let input = Strided { values: input, stride: input.len() / self.time };
        let projected = Strided { values: &mut *gates, stride: 4 * units };
        self.input.run(simd, input, None, projected, &mut Aligned::default());

        for step in 0..self.time {
            let time = if self.backwards { self.time - 1 - step } else { step };
            let gates = &gates[time * 4 * units..][..4 * units];
            let next = &mut output[(2 * time + usize::from(self.backwards)) * units..][..units];
            for (group, weights) in self.recurrent.chunks_exact(4 * width * units).enumerate() {
                let mut sums = [S::f32s::splat(simd, 0.0); 8];
                for (index, sum) in sums.iter_mut().enumerate() {
                    *sum = load(simd, &gates[index / 2 * units..], 2 * group + index % 2);
                }
                for (&read, weights) in hidden.iter().zip(weights.chunks_exact(4 * width)) {
                    for (index, sum) in sums.iter_mut().enumerate() {
                        *sum = load(simd, weights, index).mul_add(read, *sum);
                    }
                }
                for half in 0..2 {
                    let at = 2 * group + half;
                    let added = sigmoid(simd, sums[half]) * tanh(simd, sums[4 + half]);
                    let state = sigmoid(simd, sums[2 + half]).mul_add(load(simd, cell, at), added);
                    store::<S>(state, cell, at);
                    store::<S>(sigmoid(simd, sums[6 + half]) * tanh(simd, state), next, at);
                }
            }
            hidden.copy_from_slice(next);
        }
    }
}
