//! Convolutions and linear layers, as a matrix product that reads its left side in place.
//!
//! A row is one output position. With channels last, the inputs that it needs are a few runs of
//! adjacent numbers, at the same distances for every row, so no patches are gathered. The weights
//! are cut into panels of two vectors of output channels, `[panel][tap][input channel][2 vectors]`.
//! A tile of rows by one panel is summed in registers.

use fearless_simd::prelude::*;

use super::vector::{Aligned, Instructions, load, store};
use crate::plan::{Activation, Affine, Axis, Conv, Shape};

/// Rows that meet every panel before the next rows do: few enough to stay in the cache, and a
/// multiple of each tile's height and of the networks' pooling.
const BLOCK_ROWS: usize = 96;
/// Channels in a panel of the widest vectors.
const MAX_PANEL: usize = 32;

/// Some channels of a buffer: position `p` starts at `values[p * stride]`.
pub struct Strided<T> {
    pub values: T,
    pub stride: usize,
}

/// A convolution, prepared for one input shape and one vector width.
pub struct PackedConv {
    input: Shape,
    before: Option<Affine>,
    /// Zeros on either side in time and in bands.
    padding: [usize; 2],
    /// Where each row's inputs start in the padded input.
    rows: Vec<u32>,
    /// Where each run starts, from a row's start.
    runs: Vec<usize>,
    run_len: usize,
    panels: Aligned,
    /// Padded to whole panels.
    bias: Vec<f32>,
    channels: usize,
    slope: f32,
    pool: usize,
}

impl PackedConv {
    pub fn new(conv: &Conv, input: Shape, instructions: Instructions) -> Self {
        let Conv { time, band, pool, .. } = *conv;
        let (times, bands) = (time.outputs(input.time) / pool * pool, band.outputs(input.bands));
        assert!(pool == 1 || (bands == 1 && BLOCK_ROWS.is_multiple_of(pool)));
        assert!(band.dilation == 1, "a run's band taps are adjacent");
        let line = (input.bands + 2 * band.padding) * input.channels;
        let start =
            |row| row / bands * time.stride * line + row % bands * band.stride * input.channels;

        let (mut run_count, mut run_len) = (time.taps, band.taps * input.channels);
        if run_len == line * time.dilation {
            (run_count, run_len) = (1, run_count * run_len);
        }
        let (channels, depth) = (conv.bias.len(), run_count * run_len);
        let width = 2 * instructions.lanes();
        let mut bias = conv.bias.clone();
        bias.resize(channels.next_multiple_of(width), 0.0);
        let mut panels = Aligned::zeros(bias.len() * depth);
        for (panel, weights) in
            panels.chunks_mut(width * depth).zip(conv.weights.chunks(width * depth))
        {
            for (column, weights) in weights.chunks(depth).enumerate() {
                panel
                    .chunks_mut(width)
                    .zip(weights)
                    .for_each(|(row, &weight)| row[column] = weight);
            }
        }
        Self {
            input,
            before: conv.before.clone(),
            padding: [time.padding, band.padding],
            rows: (0..times * bands).map(|row| start(row) as u32).collect(),
            runs: (0..run_count).map(|tap| tap * time.dilation * line).collect(),
            run_len,
            panels,
            bias,
            channels,
            slope: conv.activation.slope(),
            pool,
        }
    }

    /// A linear layer on each position's channels. `weights` are `[output][input]`.
    pub fn linear(weights: &[f32], bias: &[f32], input: Shape, instructions: Instructions) -> Self {
        let conv = Conv {
            before: None,
            time: Axis::POINT,
            band: Axis::POINT,
            weights: weights.into(),
            bias: bias.into(),
            residual: None,
            activation: Activation::None,
            pool: 1,
        };
        Self::new(&conv, input, instructions)
    }

    /// Compiled once for each instruction set, however many kernels call it.
    #[inline(never)]
    pub fn run<S: Simd>(
        &self,
        simd: S,
        input: Strided<&[f32]>,
        residual: Option<&[f32]>,
        output: Strided<&mut [f32]>,
        scratch: &mut Aligned,
    ) {
        simd.vectorize(
            #[inline(always)]
            || self.convolve(simd, input, residual, output, scratch),
        );
    }

    #[inline(always)]
    fn convolve<S: Simd>(
        &self,
        simd: S,
        input: Strided<&[f32]>,
        residual: Option<&[f32]>,
        mut output: Strided<&mut [f32]>,
        scratch: &mut Aligned,
    ) {
        let in_place =
            self.padding == [0, 0] && self.before.is_none() && input.stride == self.input.channels;
        let input = if in_place { input.values } else { self.stage(input, scratch) };
        let width = 2 * S::f32s::LEN;
        let mut sums = [[0.0; MAX_PANEL]; BLOCK_ROWS];
        for (block, rows) in self.rows.chunks(BLOCK_ROWS).enumerate() {
            for (index, panel) in
                self.panels.chunks(width * self.runs.len() * self.run_len).enumerate()
            {
                let bias = &self.bias[index * width..];
                // As many sums as leave registers for the operands: AVX-512 and NEON have 32 of
                // them, the rest 16.
                if rows.len() == 1 {
                    self.multiply::<S, 1>(simd, input, rows, panel, bias, &mut sums);
                } else if S::f32s::LEN == 16 || cfg!(target_arch = "aarch64") {
                    self.multiply::<S, 8>(simd, input, rows, panel, bias, &mut sums);
                } else {
                    self.multiply::<S, 6>(simd, input, rows, panel, bias, &mut sums);
                }
                let corner = [block * BLOCK_ROWS, index * width];
                self.finish(simd, &sums[..rows.len()], corner, residual, &mut output);
            }
        }
    }

    /// Copies the input, with its padding and after `before`.
    #[inline(always)]
    fn stage<'a>(&self, input: Strided<&[f32]>, scratch: &'a mut Aligned) -> &'a [f32] {
        let Shape { time, bands, channels } = self.input;
        let (margin, used) = (self.padding[1] * channels, bands * channels);
        let line = used + 2 * margin;
        let staged = scratch.scratch((time + 2 * self.padding[0]) * line);
        assert!(bands == 1 || (input.stride == channels && self.before.is_none()));
        let mut written = 0;
        for (at, from) in input.values.chunks(bands * input.stride).take(time).enumerate() {
            let start = (at + self.padding[0]) * line + margin;
            staged[written..start].fill(0.0);
            written = start + used;
            let to = &mut staged[start..written];
            let Some(Affine { scale, shift }) = &self.before else {
                to.copy_from_slice(&from[..used]);
                continue;
            };
            for (((to, from), scale), shift) in to.iter_mut().zip(from).zip(scale).zip(shift) {
                *to = (from * scale + shift).max(0.0);
            }
        }
        staged[written..].fill(0.0);
        staged
    }

    /// `sums = bias + rows × panel`.
    #[inline(always)]
    fn multiply<S: Simd, const TILE: usize>(
        &self,
        simd: S,
        input: &[f32],
        rows: &[u32],
        panel: &[f32],
        bias: &[f32],
        sums: &mut [[f32; MAX_PANEL]; BLOCK_ROWS],
    ) {
        let (width, len) = (2 * S::f32s::LEN, self.run_len);
        for (rows, sums) in rows.chunks(TILE).zip(sums.as_chunks_mut::<TILE>().0) {
            let mut tile = [[load(simd, bias, 0), load(simd, bias, 1)]; TILE];
            for (index, run) in self.runs.iter().enumerate() {
                // A tile that is short of rows repeats its last.
                let mut lefts = [&input[..len]; TILE];
                for (row, left) in lefts.iter_mut().enumerate() {
                    *left = &input[rows[row.min(rows.len() - 1)] as usize + run..][..len];
                }
                let rights = panel[index * len * width..].chunks_exact(width);
                for (k, right) in (0..len).zip(rights) {
                    let right = [load(simd, right, 0), load(simd, right, 1)];
                    for row in 0..TILE {
                        let left = S::f32s::splat(simd, lefts[row][k]);
                        tile[row][0] = left.mul_add(right[0], tile[row][0]);
                        tile[row][1] = left.mul_add(right[1], tile[row][1]);
                    }
                }
            }
            for row in 0..TILE {
                store::<S>(tile[row][0], &mut sums[row], 0);
                store::<S>(tile[row][1], &mut sums[row], 1);
            }
        }
    }

    /// Adds the residual, activates, pools and stores the sums of one block and panel.
    #[inline(always)]
    fn finish<S: Simd>(
        &self,
        simd: S,
        sums: &[[f32; MAX_PANEL]],
        [first_row, first_channel]: [usize; 2],
        residual: Option<&[f32]>,
        output: &mut Strided<&mut [f32]>,
    ) {
        let lanes = S::f32s::LEN;
        for (row, pooled) in (first_row / self.pool..).zip(sums.chunks(self.pool)) {
            for half in 0..2 {
                let channel = first_channel + half * lanes;
                let mut greatest = S::f32s::splat(simd, f32::NEG_INFINITY);
                for sums in pooled {
                    let mut sum = load(simd, sums, half);
                    if let Some(residual) = residual {
                        sum += load(simd, &residual[row * self.channels + channel..], 0);
                    }
                    greatest = greatest.max(sum.max(sum * self.slope));
                }
                let at = row * output.stride + channel;
                match self.channels.saturating_sub(channel) {
                    0 => {}
                    left if left < lanes => {
                        output.values[at..][..left].copy_from_slice(&greatest.as_slice()[..left])
                    }
                    _ => store::<S>(greatest, &mut output.values[at..], 0),
                }
            }
        }
    }
}
