//! Parts interleaved channels.

/// Parts one stream's channels.
pub struct Crosstalk {
    channels: usize,
}

impl Crosstalk {
    /// For frames of this many channels, at 16 kHz.
    pub fn new(channels: u16) -> Self {
        Self { channels: channels.into() }
    }

    /// Takes whole frames, and appends equally many samples to each of `out`.
    pub fn push(&mut self, frames: &[f32], out: &mut [Vec<f32>]) {
        for (channel, out) in out.iter_mut().enumerate() {
            out.extend(frames.iter().skip(channel).step_by(self.channels));
        }
    }

    /// As pushing `frames` frames of zeros, at a bounded cost: the output is what this appends to
    /// `out`, followed by the returned count of zeros.
    pub fn skip(&mut self, frames: u64, _out: &mut [Vec<f32>]) -> u64 {
        frames
    }

    /// Appends all that it holds back. More frames may follow.
    pub fn flush(&mut self, _out: &mut [Vec<f32>]) {}
}
