//! CAM++'s local convolution and its gate.

use fearless_simd::prelude::*;

use super::conv::{PackedConv, Strided};
use super::product::Precision;
use super::vector::{Aligned, Instructions, load, sigmoid, store};
use crate::plan::{Conv, Gate, Linear, Shape};

pub struct PackedGated {
    local: PackedConv,
    reduce: PackedConv,
    expand: PackedConv,
    time: usize,
    /// Channels of the input, inside the gate, and of the output.
    channels: [usize; 3],
}

impl PackedGated {
    pub fn new(
        conv: &Conv,
        gate: &Gate,
        input: Shape,
        instructions: Instructions,
        precision: Precision,
    ) -> Self {
        let channels = [input.channels, gate.reduce.bias.len(), conv.bias.len()];
        assert!(channels[2].is_multiple_of(instructions.lanes()));
        let linear = |Linear { weights, bias }: &Linear, channels| {
            PackedConv::linear(
                weights,
                bias,
                Shape { time: 1, bands: 1, channels },
                instructions,
                precision,
            )
        };
        Self {
            local: PackedConv::new(conv, input, instructions, precision),
            reduce: linear(&gate.reduce, channels[0]),
            expand: linear(&gate.expand, channels[1]),
            time: input.time,
            channels,
        }
    }

    #[inline(always)]
    pub fn run<S: Simd>(
        &self,
        simd: S,
        input: &[f32],
        output: Strided<&mut [f32]>,
        scratch: &mut Aligned,
    ) {
        let [inputs, inner, outputs] = self.channels;
        let Strided { values, stride } = output;
        let local = Strided { values: &mut *values, stride };
        self.local.run(simd, Strided { values: input, stride: inputs }, None, local, scratch);

        let (context, rest) = scratch.scratch(inputs + inner + outputs).split_at_mut(inputs);
        let (reduced, gate) = rest.split_at_mut(inner);
        context.fill(0.0);
        for frame in input.chunks_exact(inputs) {
            context.iter_mut().zip(frame).for_each(|(sum, x)| *sum += x);
        }
        context.iter_mut().for_each(|sum| *sum *= 2.0 / self.time as f32);
        apply(simd, &self.reduce, context, reduced);
        reduced.iter_mut().for_each(|x| *x = x.max(0.0));
        apply(simd, &self.expand, reduced, gate);
        for index in 0..outputs / S::f32s::LEN {
            let gate = sigmoid(simd, load(simd, gate, index));
            for frame in values.chunks_mut(stride) {
                store::<S>(load(simd, frame, index) * gate, frame, index);
            }
        }
    }
}

fn apply<S: Simd>(simd: S, linear: &PackedConv, input: &[f32], output: &mut [f32]) {
    let input = Strided { stride: input.len(), values: input };
    let output = Strided { stride: output.len(), values: output };
    linear.run(simd, input, None, output, &mut Aligned::default());
}
