//! The little arithmetic that embeddings need.

use std::array;

use kernels::cpu::widely;

/// Independent sums, so that the compiler can use vector instructions and keep the order fixed.
const LANES: usize = 16;

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let sum = widely(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (a, b) in a.iter().zip(b) {
                for lane in 0..LANES {
                    sums[lane] += a[lane] * b[lane];
                }
            }
            total(sums)
        },
    );
    sum + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// In pairs, so that few additions wait for another. Inlined, it would make the compiler do the
/// loop before it two lanes at a time.
#[inline(never)]
fn total(sums: [f32; LANES]) -> f32 {
    let four: [f32; 4] = array::from_fn(|i| (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12]));
    (four[0] + four[2]) + (four[1] + four[3])
}

/// Adds `weight` times `term` to `sum`, which may start empty.
pub fn add(sum: &mut Vec<f32>, weight: f32, term: &[f32]) {
    sum.resize(term.len(), 0.0);
    widely(|| sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += weight * term));
}

/// Scaled to length 1, if it has a direction.
pub fn unit<T: FromIterator<f32>>(vector: &[f32]) -> Option<T> {
    let length = dot(vector, vector).sqrt();
    let scale = length.recip();
    length.is_normal().then(|| vector.iter().map(|x| x * scale).collect())
}

/// A direction in two bits a number, for keeping by the ten thousand. The rounding adds a few
/// percent to the noise that half a second of speech has anyway, and averages out in a centroid.
///
/// Each byte holds four numbers, the first in its lowest bits, as indices into `LEVELS`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantised([u8; MAX_LEN / 4]);

/// The most numbers in an embedding. Their count is a multiple of `LANES`.
const MAX_LEN: usize = 256;
/// Lloyd and Max's levels for a normal distribution, in standard deviations.
const LEVELS: [f32; 4] = [-1.51, -0.4528, 0.4528, 1.51];
/// The levels of each byte.
static FOURS: [[f32; 4]; 256] = {
    let (mut fours, mut index) = ([[0.0; 4]; 256], 0);
    while index < 4 * 256 {
        fours[index / 4][index % 4] = LEVELS[(index / 4) >> (index % 4 * 2) & 3];
        index += 1;
    }
    fours
};

impl Quantised {
    pub fn new(vector: &[f32]) -> Self {
        let bound =
            (LEVELS[2] + LEVELS[3]) / 2.0 * (dot(vector, vector) / vector.len() as f32).sqrt();
        let level = |&x: &f32| u8::from(x > -bound) + u8::from(x > 0.0) + u8::from(x > bound);
        let mut bytes = [0; MAX_LEN / 4];
        for (byte, four) in bytes.iter_mut().zip(vector.as_chunks::<4>().0) {
            *byte = four.iter().rev().fold(0, |byte, x| byte << 2 | level(x));
        }
        Self(bytes)
    }

    /// Takes what `bytes` gave for `len` numbers.
    pub fn of(stored: &[u8], len: usize) -> Option<Self> {
        let mut bytes = [0; MAX_LEN / 4];
        bytes.get_mut(..stored.len()).filter(|_| 4 * stored.len() <= len)?.copy_from_slice(stored);
        Some(Self(bytes))
    }

    /// Without the zeros at the end.
    pub fn bytes(&self) -> &[u8] {
        &self.0[..self.0.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
    }

    /// How many of the two's numbers differ in sign.
    #[inline]
    pub fn opposite_signs(&self, other: &Self) -> u32 {
        const SIGNS: u128 = u128::MAX / 3 * 2;
        let [a, b, c, d] = array::from_fn(|at| {
            let word = |bytes: &[u8]| u128::from_le_bytes(bytes.as_chunks().0[at]);
            (word(&self.0) ^ word(&other.0)) & SIGNS
        });
        (a | b >> 1).count_ones() + (c | d >> 1).count_ones()
    }

    /// The dot product of its levels, which are not of length 1, with a vector.
    pub fn along(&self, vector: &[f32]) -> f32 {
        let mut sums = [0.0; LANES];
        for (bytes, numbers) in self.0.as_chunks::<4>().0.iter().zip(vector.as_chunks::<LANES>().0)
        {
            let levels = bytes.map(|byte| FOURS[usize::from(byte)]);
            for (lane, level) in levels.as_flattened().iter().enumerate() {
                sums[lane] += level * numbers[lane];
            }
        }
        total(sums)
    }

    /// Its first `len` numbers, scaled to length 1.
    pub fn unpack(&self, len: usize) -> Unpacked {
        let mut numbers = [0.0; MAX_LEN];
        for (four, &byte) in numbers[..len].as_chunks_mut().0.iter_mut().zip(&self.0) {
            *four = FOURS[usize::from(byte)];
        }
        let scale = dot(&numbers[..len], &numbers[..len]).sqrt().recip();
        numbers[..len].iter_mut().for_each(|x| *x *= scale);
        Unpacked(numbers, len)
    }
}

/// A vector that needs no allocation.
pub struct Unpacked([f32; MAX_LEN], usize);

impl std::ops::Deref for Unpacked {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0[..self.1]
    }
}
