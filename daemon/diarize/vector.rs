//! The little arithmetic that embeddings need.

use serde::{Deserialize, Serialize};

/// Independent sums, so that the compiler can use vector instructions and keep the order fixed.
const LANES: usize = 16;

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// Adds `weight` times `term` to `sum`, which may start empty.
pub fn add(sum: &mut Vec<f32>, weight: f32, term: &[f32]) {
    sum.resize(term.len(), 0.0);
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += weight * term);
}

/// Scaled to length 1, if it has a direction.
pub fn unit(vector: &[f32]) -> Option<Vec<f32>> {
    let length = dot(vector, vector).sqrt();
    let scale = length.recip();
    length.is_normal().then(|| vector.iter().map(|x| x * scale).collect())
}

pub fn sum(vector: &[f32]) -> f32 {
    const ONES: [f32; 128] = [1.0; 128];
    vector.chunks(ONES.len()).map(|chunk| dot(chunk, &ONES[..chunk.len()])).sum()
}

/// A direction in a byte a number, for keeping by the thousand. Cosines stay within about 0.002.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packed(Box<[i8]>);

impl Packed {
    pub fn new(vector: &[f32]) -> Self {
        let scale =
            127.0 / vector.iter().fold(f32::MIN_POSITIVE * 128.0, |top, x| top.max(x.abs()));
        Self(vector.iter().map(|x| (x * scale + 0.5_f32.copysign(*x)) as i8).collect())
    }

    /// Of length 1, or empty if it has no direction.
    pub fn unpack(&self) -> Vec<f32> {
        unit(&self.0.iter().map(|&x| f32::from(x)).collect::<Vec<_>>()).unwrap_or_default()
    }
}
