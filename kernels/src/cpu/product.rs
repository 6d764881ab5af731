//! The operands of a matrix product, in either precision.
//!
//! Both sides are 32-bit words: one float, or two 16-bit integers that are neighbours in the depth.
//! One instruction multiplies both pairs and adds them up, so integers take half the instructions
//! and half the memory.
//!
//! Integers are summed in 32 bits. A sum is at most the product of its operands' lengths
//! (Cauchy–Schwarz), so each side is scaled to a length with which that fits. No input can
//! overflow, nothing is calibrated on data, and a typical number keeps 11 bits, as in fp16.

use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::vector::Aligned;

/// Their product is 3 % under 2³¹, which leaves room for what rounding adds to a length.
const INPUT_LENGTH: f32 = 32_000.0;
const WEIGHT_LENGTH: f32 = 65_000.0;

/// How the operands of products are stored. Everything between two products is fp32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Fp32,
    Int16,
}

impl Precision {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Fp32 => "fp32",
            Self::Int16 => "int16",
        }
    }

    /// Numbers in a word.
    pub(super) fn per_word(self) -> usize {
        match self {
            Self::Fp32 => 1,
            Self::Int16 => 2,
        }
    }
}

/// The right side of a product, cut into panels of columns.
pub struct Panels {
    /// `[panel][word of the depth][column]`.
    pub words: Aligned<u32>,
    /// What 1 stands for in each column, padded to whole panels.
    pub units: Vec<f32>,
}

impl Panels {
    /// Each of `columns` has the weights of one output.
    pub fn new(columns: &[&[f32]], width: usize, precision: Precision) -> Self {
        let depth = columns[0].len() / precision.per_word();
        let mut units = vec![1.0; columns.len().next_multiple_of(width)];
        let (mut words, mut column) = (Aligned::zeros(units.len() * depth), vec![0_u32; depth]);
        for (index, weights) in columns.iter().enumerate() {
            if precision == Precision::Fp32 {
                cast_slice_mut(&mut column).copy_from_slice(weights);
            } else {
                let length = weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
                let peak = weights.iter().fold(0.0, |peak, weight| weight.abs().max(peak));
                units[index] = (length / WEIGHT_LENGTH).max(input_unit(peak));
                quantise(weights, units[index], cast_slice_mut(&mut column));
            }
            let panel = words[index / width * width * depth..].chunks_mut(width);
            panel.zip(&column).for_each(|(row, &word)| row[index % width] = word);
        }
        Self { words, units }
    }
}

/// What 1 stands for among inputs whose rows are no longer than `length`.
pub fn input_unit(length: f32) -> f32 {
    /// Keeps a unit of zeros, its reciprocal and the product of two clear of the subnormal numbers.
    const LEAST: f32 = 1e-15;
    (length / INPUT_LENGTH).max(LEAST)
}

#[inline(always)]
pub fn quantise(values: &[f32], unit: f32, integers: &mut [i16]) {
    let scale = unit.recip();
    integers.iter_mut().zip(values).for_each(|(integer, value)| *integer = round(value * scale));
}

/// The nearest integer, which must fit. Unlike `as`, this does not saturate, and so vectorises well.
#[inline(always)]
pub fn round(x: f32) -> i16 {
    /// Adding this leaves the nearest integer in a float's low bits.
    const ROUND: f32 = (3 << 22) as f32;
    (x + ROUND).to_bits() as i16
}

/// A vector of sums, of integers or else of floats.
#[derive(Clone, Copy)]
pub struct Sums<S: Simd, const INTEGERS: bool>(S::u32s);

impl<S: Simd, const INTEGERS: bool> Sums<S, INTEGERS> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self(S::u32s::splat(simd, 0))
    }

    #[inline(always)]
    pub fn add_product(&mut self, left: S::u32s, right: S::u32s) {
        self.0 = if INTEGERS {
            let product =
                left.bitcast::<S::i16s>().pairwise_dot_product(right.bitcast::<S::i16s>());
            self.0 + product.bitcast::<S::u32s>()
        } else {
            let float = S::f32s::from_bits;
            float(left).mul_add(float(right), float(self.0)).to_bits()
        };
    }

    /// `sums * unit + added`.
    #[inline(always)]
    pub fn scaled(self, unit: S::f32s, added: S::f32s) -> S::f32s {
        if INTEGERS {
            self.0.bitcast::<S::i32s>().to_float::<S::f32s>().mul_add(unit, added)
        } else {
            S::f32s::from_bits(self.0) + added
        }
    }
}

/// The `index`th vector of `words`.
#[inline(always)]
pub fn load_words<S: Simd>(simd: S, words: &[u32], index: usize) -> S::u32s {
    S::u32s::from_slice(simd, &words[index * S::u32s::LEN..][..S::u32s::LEN])
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;

    use super::*;

    /// The worst case is an input that points the same way as the weights.
    #[test]
    fn no_sum_overflows_and_a_sum_keeps_three_digits() {
        let shapes: [fn(usize) -> f32; 3] =
            [|_| 1.0, |k| if k == 0 { -7.0 } else { 0.0 }, |k| (k as f32).sin() * 1e3];
        for (shape, depth) in shapes.into_iter().flat_map(|shape| [(shape, 2), (shape, 5_120)]) {
            let values: Vec<f32> = (0..depth).map(shape).collect();
            let squares: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
            let weights = Panels::new(&[&values], 1, Precision::Int16);
            let (unit, mut inputs) = (input_unit(squares.sqrt() as f32), vec![0; depth]);
            quantise(&values, unit, &mut inputs);
            let products = inputs.iter().zip(cast_slice::<u32, i16>(&weights.words));
            let sum: i64 = products.map(|(&x, &weight)| i64::from(x) * i64::from(weight)).sum();
            assert!(i32::try_from(sum).is_ok(), "{sum} at a depth of {depth}");
            let error = sum as f64 * f64::from(unit * weights.units[0]) / squares - 1.0;
            assert!(error.abs() < 1e-3, "off by {error} at a depth of {depth}");
        }
    }
}
