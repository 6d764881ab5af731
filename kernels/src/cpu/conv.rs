//! Convolutions and linear layers, as a matrix product that reads its left side in place.
//!
//! A row is one output position. With channels last, the inputs that it needs are a few runs of
//! adjacent numbers, at the same distances for every row, so no patches are gathered. The weights
//! are cut into panels of two vectors of output channels, `[panel][tap][input channel][2 vectors]`.
//! A tile of rows by one panel is summed in registers. Distances in the input count words: see
//! [`super::product`].

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{f32x16, prelude::*};

use super::product::{Panels, Precision, Sums, input_unit, load_words, round};
use super::vector::{Aligned, Instructions, load, prefetch, store, store_first};
use crate::plan::{Activation, Affine, Axis, Conv, Shape};

/// Rows that meet every panel before the next rows do: few enough to stay in the cache, and a
/// multiple of each tile's height.
const BLOCK_ROWS: usize = 90;
/// The one pooling that the networks have. A tile of several rows holds whole pools.
const POOL: usize = 3;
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
    taps: usize,
    precision: Precision,
    panels: Panels,
    /// Padded to whole panels.
    bias: Vec<f32>,
    channels: usize,
    slope: f32,
    pool: usize,
}

impl PackedConv {
    pub fn new(
        conv: &Conv,
        input: Shape,
        instructions: Instructions,
        precision: Precision,
    ) -> Self {
        let Conv { time, band, pool, .. } = *conv;
        let (times, bands) = (time.outputs(input.time) / pool * pool, band.outputs(input.bands));
        assert!(pool == 1 || (bands == 1 && pool == POOL));
        assert!(
            pool == 1 || conv.activation.slope() >= 0.0,
            "pooling may come before the activation"
        );
        assert!(band.dilation == 1, "a run's band taps are adjacent");
        // An embedder's first layer has one channel, and so no pairs.
        let precision = if input.channels.is_multiple_of(2) { precision } else { Precision::Fp32 };
        let words = input.channels / precision.per_word();
        let line = (input.bands + 2 * band.padding) * words;
        let start = |row| row / bands * time.stride * line + row % bands * band.stride * words;

        let (mut run_count, mut run_len) = (time.taps, band.taps * words);
        if run_len == line * time.dilation {
            (run_count, run_len) = (1, run_count * run_len);
        }
        let channels = conv.bias.len();
        let columns: Vec<_> = conv.weights.chunks(conv.weights.len() / channels).collect();
        let panels = Panels::new(&columns, 2 * instructions.lanes(), precision);
        let mut bias = conv.bias.clone();
        bias.resize(panels.units.len(), 0.0);
        Self {
            input,
            before: conv.before.clone(),
            padding: [time.padding, band.padding],
            rows: (0..times * bands).map(|row| start(row) as u32).collect(),
            runs: (0..run_count).map(|tap| tap * time.dilation * line).collect(),
            run_len,
            taps: time.taps * band.taps,
            precision,
            panels,
            bias,
            channels,
            slope: conv.activation.slope(),
            pool,
        }
    }

    /// A linear layer on each position's channels. `weights` are `[output][input]`.
    pub fn linear(
        weights: &[f32],
        bias: &[f32],
        input: Shape,
        instructions: Instructions,
        precision: Precision,
    ) -> Self {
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
        Self::new(&conv, input, instructions, precision)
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
            || match self.precision {
                Precision::Fp32 => {
                    let in_place = self.padding == [0, 0]
                        && self.before.is_none()
                        && input.stride == self.input.channels;
                    let input =
                        if in_place { input.values } else { self.stage(&input, scratch, |x| x) };
                    self.convolve::<S, false>(simd, cast_slice(input), 1.0, residual, output);
                }
                Precision::Int16 => {
                    // A row is `taps` positions.
                    let unit =
                        input_unit((self.taps as f32 * self.greatest_squares(simd, &input)).sqrt());
                    let scale = unit.recip();
                    let input = self.stage(&input, scratch, |x| round(x * scale));
                    self.convolve::<S, true>(simd, cast_slice(input), unit, residual, output);
                }
            },
        );
    }

    /// `unit` is what 1 stands for in `input`.
    #[inline(always)]
    fn convolve<S: Simd, const INTEGERS: bool>(
        &self,
        simd: S,
        input: &[u32],
        unit: f32,
        residual: Option<&[f32]>,
        mut output: Strided<&mut [f32]>,
    ) {
        let width = 2 * S::f32s::LEN;
        for (block, rows) in self.rows.chunks(BLOCK_ROWS).enumerate() {
            for panel in 0..self.bias.len() / width {
                let corner = [block * BLOCK_ROWS, panel * width];
                // As many sums as leave registers for the operands: AVX-512 and NEON have 32 of
                // them, the rest 16.
                if rows.len() == 1 {
                    self.multiply::<S, INTEGERS, 1>(
                        simd,
                        (input, unit),
                        rows,
                        corner,
                        residual,
                        &mut output,
                    );
                } else if S::f32s::LEN == 16 || cfg!(target_arch = "aarch64") {
                    self.multiply::<S, INTEGERS, 9>(
                        simd,
                        (input, unit),
                        rows,
                        corner,
                        residual,
                        &mut output,
                    );
                } else {
                    self.multiply::<S, INTEGERS, 6>(
                        simd,
                        (input, unit),
                        rows,
                        corner,
                        residual,
                        &mut output,
                    );
                }
            }
        }
    }

    /// The greatest sum of squares of one position's channels, after `before`.
    #[inline(always)]
    fn greatest_squares<S: Simd>(&self, simd: S, input: &Strided<&[f32]>) -> f32 {
        let mut greatest = 0.0_f32;
        for position in input.values.chunks(input.stride) {
            let (whole, rest) = position[..self.input.channels].as_chunks::<16>();
            let mut squares = f32x16::splat(simd, 0.0);
            if let Some(Affine { scale, shift }) = &self.before {
                assert!(rest.is_empty());
                for ((x, scale), shift) in
                    whole.iter().zip(scale.as_chunks().0).zip(shift.as_chunks().0)
                {
                    let load = f32x16::load_array_ref;
                    let x = (load(simd, x) * load(simd, scale) + load(simd, shift)).max(0.0);
                    squares = x.mul_add(x, squares);
                }
            } else {
                for x in whole {
                    let x = f32x16::load_array_ref(simd, x);
                    squares = x.mul_add(x, squares);
                }
            }
            greatest = greatest.max(rest.iter().fold(squares.reduce_sum(), |sum, x| sum + x * x));
        }
        greatest
    }

    /// Copies the input, with its padding and after `before`.
    #[inline(always)]
    fn stage<'a, T: Pod + Default>(
        &self,
        input: &Strided<&[f32]>,
        scratch: &'a mut Aligned,
        convert: impl Fn(f32) -> T,
    ) -> &'a [T] {
        let Shape { time, bands, channels } = self.input;
        let (margin, used) = (self.padding[1] * channels, bands * channels);
        let line = used + 2 * margin;
        let words = (time + 2 * self.padding[0]) * line / self.precision.per_word();
        let staged: &mut [T] = cast_slice_mut(scratch.scratch(words));
        assert!(bands == 1 || (input.stride == channels && self.before.is_none()));
        let mut written = 0;
        for (at, from) in input.values.chunks(bands * input.stride).take(time).enumerate() {
            let start = (at + self.padding[0]) * line + margin;
            staged[written..start].fill(T::default());
            written = start + used;
            let numbers = staged[start..written].iter_mut().zip(from);
            if let Some(Affine { scale, shift }) = &self.before {
                for (((to, from), scale), shift) in numbers.zip(scale).zip(shift) {
                    let x = from * scale + shift;
                    *to = convert(if x > 0.0 { x } else { 0.0 });
                }
            } else {
                for (to, &from) in numbers {
                    *to = convert(from);
                }
            }
        }
        staged[written..].fill(T::default());
        staged
    }

    /// One block by one panel. A tile is stored at once, so that its cache misses hide behind the next.
    #[inline(always)]
    fn multiply<S: Simd, const INTEGERS: bool, const TILE: usize>(
        &self,
        simd: S,
        (input, unit): (&[u32], f32),
        rows: &[u32],
        [first_row, first_channel]: [usize; 2],
        residual: Option<&[f32]>,
        output: &mut Strided<&mut [f32]>,
    ) {
        let (width, len) = (2 * S::f32s::LEN, self.run_len);
        let weights = &self.panels.words[first_channel * self.runs.len() * len..];
        // The weights outgrow the nearer caches, so each tile fetches an eighth of the next panel.
        let mut ahead = weights.as_ptr().wrapping_add(width * self.runs.len() * len);
        let mut sums = [[0.0; MAX_PANEL]; TILE];
        for (first_row, rows) in (first_row..).step_by(TILE).zip(rows.chunks(TILE)) {
            let mut tile = [[Sums::<S, INTEGERS>::zero(simd); 2]; TILE];
            for (index, run) in self.runs.iter().enumerate() {
                // A tile that is short of rows repeats its last.
                let mut lefts = [&input[..len]; TILE];
                for (row, left) in lefts.iter_mut().enumerate() {
                    *left = &input[rows[row.min(rows.len() - 1)] as usize + run..][..len];
                }
                let rights = weights[index * len * width..].chunks_exact(width);
                for (k, right) in (0..len).zip(rights) {
                    prefetch(ahead);
                    ahead = ahead.wrapping_add(width / 8);
                    let right = [load_words(simd, right, 0), load_words(simd, right, 1)];
                    for row in 0..TILE {
                        let left = S::u32s::splat(simd, lefts[row][k]);
                        tile[row][0].add_product(left, right[0]);
                        tile[row][1].add_product(left, right[1]);
                    }
                }
            }
            for half in 0..2 {
                let unit = load(simd, &self.panels.units[first_channel..], half) * unit;
                let bias = load(simd, &self.bias[first_channel..], half);
                for (products, sums) in tile.iter().zip(&mut sums) {
                    store::<S>(products[half].scaled(unit, bias), sums, half);
                }
            }
            self.finish(
                simd,
                &mut sums[..rows.len()],
                [first_row, first_channel],
                residual,
                output,
            );
        }
    }

    /// Adds the residual, pools, activates and stores the sums of one tile.
    #[inline(always)]
    fn finish<S: Simd>(
        &self,
        simd: S,
        sums: &mut [[f32; MAX_PANEL]],
        [first_row, first_channel]: [usize; 2],
        residual: Option<&[f32]>,
        output: &mut Strided<&mut [f32]>,
    ) {
        let (lanes, slope) = (S::f32s::LEN, self.slope);
        if let Some(residual) = residual {
            for (row, sums) in (first_row..).zip(&mut *sums) {
                let residual = &residual[row * self.channels + first_channel..][..2 * lanes];
                for half in 0..2 {
                    store::<S>(load(simd, sums, half) + load(simd, residual, half), sums, half);
                }
            }
        }
        let (mut first_row, mut rows) = (first_row, sums.len());
        if self.pool == POOL {
            (first_row, rows) = (first_row / POOL, rows / POOL);
            for row in 0..rows {
                for half in 0..2 {
                    let mut greatest = load(simd, &sums[row * POOL], half);
                    for sums in &sums[row * POOL..][1..POOL] {
                        greatest = greatest.max(load(simd, sums, half));
                    }
                    store::<S>(greatest, &mut sums[row], half);
                }
            }
        }
        let used = (self.channels - first_channel).min(2 * lanes);
        for (row, sums) in (first_row..).zip(&sums[..rows]) {
            let row = &mut output.values[row * output.stride + first_channel..][..used];
            for half in 0..2 {
                let sum = load(simd, sums, half);
                store_first::<S>(sum.max(sum * slope), &mut row[used.min(half * lanes)..]);
            }
        }
    }
}
