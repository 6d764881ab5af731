//! A network as a list of fused steps over buffers. Every back end runs the same plan.
//!
//! A buffer holds one item (a window or a piece) as `[time][band][channel]`, channels last. A
//! sequence has one band. Batch norms that follow a convolution are folded into its weights.

use crate::{BANK_FRAMES, PIECE_FRAMES};

/// Mel bands of the filter bank.
pub const BANDS: usize = 80;
/// Added to the variance in an instance norm.
pub const NORM_EPSILON: f32 = 1e-5;

/// Steps in the order in which they run.
///
/// Buffer 0 is the input: `[WINDOW][1][1]` for segmentation, `[frames][BANDS][1]` for an embedder.
/// The last step writes the result. Each number of a buffer is written once, so a back end is
/// free to decide which buffers share memory.
#[derive(Clone, Debug)]
pub struct Plan {
    pub buffers: Vec<Shape>,
    pub steps: Vec<Step>,
}

/// The extent of a buffer, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub time: usize,
    pub bands: usize,
    pub channels: usize,
}

impl Shape {
    /// How many numbers the buffer holds.
    pub fn numbers(self) -> usize {
        self.time * self.bands * self.channels
    }
}

/// A run of channels of a buffer. CAM++'s dense layers read a buffer's first channels and write
/// the next ones; every other view is a whole buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// Index into `Plan::buffers`.
    pub buffer: usize,
    pub first: usize,
    pub channels: usize,
}

/// One operation, with what it reads and writes.
#[derive(Clone, Debug)]
pub struct Step {
    /// Names the output, uniquely within the plan.
    pub name: String,
    pub input: View,
    pub output: View,
    pub op: Op,
}

#[derive(Clone, Debug)]
pub enum Op {
    /// Convolutions in one or two dimensions, and linear layers.
    Conv(Conv),
    /// Instance norm of each channel over time (biased variance), then `affine`, then `activation`.
    Norm { affine: Affine, activation: Activation },
    /// A bidirectional layer, forwards first. The output holds the two hidden states side by side.
    Lstm([Lstm; 2]),
    /// CAM++'s local convolution, times a gate that is computed from the same input.
    Gated { conv: Conv, gate: Gate },
    /// Each band's and channel's mean over time, then its unbiased deviation: the output's
    /// channels are `[mean, deviation][band][channel]`. Each time of the output pools an equal part
    /// of the input's.
    ///
    /// Time is weighted by the piece's [`mask`] under [`Feed::Span`], and evenly otherwise. With
    /// `s = Σw`, the mean is `Σwx / max(s, 1e-8)` and the variance is
    /// `Σw(x − mean)² / max(s − Σw² / max(s, 1e-8), 1e-8)`.
    Statistics,
    /// Over the channels.
    LogSoftmax,
}

/// `pool(activation(weights * before(input) + bias + residual))`.
#[derive(Clone, Debug)]
pub struct Conv {
    /// A batch norm and a ReLU on the input. Only with one tap, so it never meets padding.
    pub before: Option<Affine>,
    pub time: Axis,
    pub band: Axis,
    /// `[output channel][time tap][band tap][input channel]`.
    pub weights: Vec<f32>,
    /// One for each output channel; zeros if the layer has none.
    pub bias: Vec<f32>,
    /// A buffer of the output's shape.
    pub residual: Option<usize>,
    pub activation: Activation,
    /// Keeps the greatest of each `pool` times in a row, and drops a remainder. 1 for no pooling.
    pub pool: usize,
}

/// How a convolution moves along one axis: tap `k` of output `i` reads position
/// `i * stride + k * dilation - padding`, and zero outside the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    pub padding: usize,
}

impl Axis {
    /// One tap: each position maps to itself.
    pub const POINT: Axis = Axis { taps: 1, stride: 1, dilation: 1, padding: 0 };

    /// How many outputs `inputs` positions give, before pooling.
    pub fn outputs(self, inputs: usize) -> usize {
        (inputs + 2 * self.padding - self.dilation * (self.taps - 1) - 1) / self.stride + 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Relu,
    LeakyRelu,
    Abs,
}

impl Activation {
    /// Every activation is `max(x, slope * x)`. The leak is PyTorch's default.
    pub fn slope(self) -> f32 {
        match self {
            Self::None => 1.0,
            Self::Relu => 0.0,
            Self::LeakyRelu => 0.01,
            Self::Abs => -1.0,
        }
    }
}

/// `x * scale + shift`, by channel.
#[derive(Clone, Debug)]
pub struct Affine {
    pub scale: Vec<f32>,
    pub shift: Vec<f32>,
}

/// One direction of an LSTM layer. Gates are in PyTorch's order: input, forget, cell, output.
#[derive(Clone, Debug)]
pub struct Lstm {
    /// `[gate][unit][input channel]`.
    pub input: Vec<f32>,
    /// `[gate][unit][unit]`.
    pub recurrent: Vec<f32>,
    /// `[gate][unit]`: the sum of the two biases.
    pub bias: Vec<f32>,
}

/// `sigmoid(expand(relu(reduce(2 * mean over time))))`, one for each output channel.
///
/// CAM++ adds the mean over all frames to the mean over each block of 100. A piece has 75 frames
/// at this depth, so the two are the same.
#[derive(Clone, Debug)]
pub struct Gate {
    pub reduce: Linear,
    pub expand: Linear,
}

#[derive(Clone, Debug)]
pub struct Linear {
    /// `[output][input]`.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

/// Kaldi's filter bank. Each frame has its mean removed, and is then pre-emphasised (the first
/// sample against itself), tapered, padded to `FFT` and turned into a power spectrum. The result
/// is the log of each band, floored at `f32::EPSILON`.
#[derive(Clone, Debug)]
pub struct FilterBank {
    /// `FRAME` weights, with the scale of the samples that the embedder expects folded in.
    pub taper: Vec<f32>,
    /// `BANDS` triangles.
    pub bands: Vec<MelBand>,
}

impl FilterBank {
    /// Samples in a frame: 25 ms.
    pub const FRAME: usize = 400;
    /// Samples from one frame to the next: 10 ms.
    pub const SHIFT: usize = 160;
    pub const FFT: usize = 512;
    pub const PRE_EMPHASIS: f32 = 0.97;
}

/// Weights of the spectrum's bins from `first` on, all below `FFT / 2`.
#[derive(Clone, Debug)]
pub struct MelBand {
    pub first: usize,
    pub weights: Vec<f32>,
}

/// Which filter-bank frames fill an embedder's input. Each band's mean over that input is then
/// subtracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    /// For each piece, `PIECE_FRAMES` frames: row `i` is `frames[i % frames.len()]`.
    Piece,
    /// For each window, its last so many frames. The steps before [`Op::Statistics`] run once for
    /// the window, and the rest once for each of its pieces.
    Span(usize),
}

impl Feed {
    /// Frames in the input.
    pub fn frames(self) -> usize {
        match self {
            Feed::Piece => PIECE_FRAMES,
            Feed::Span(frames) => frames,
        }
    }
}

/// An embedder, from samples to an embedding.
#[derive(Clone, Debug)]
pub struct EmbedderPlan {
    pub bank: FilterBank,
    pub feed: Feed,
    pub plan: Plan,
}

impl EmbedderPlan {
    /// Gives an embedding for each of so many equal parts of a piece. All steps before the pooling
    /// still see the whole piece. Under [`Feed::Span`], a piece stays one part.
    pub fn in_parts(mut self, parts: usize) -> Self {
        let Plan { buffers, steps } = &mut self.plan;
        if self.feed == Feed::Piece {
            for step in steps.iter().skip_while(|step| !matches!(step.op, Op::Statistics)) {
                assert!(buffers[step.input.buffer].time.is_multiple_of(parts));
                buffers[step.output.buffer].time = parts;
            }
        }
        self
    }

    /// A time for each part, and a channel for each number of an embedding.
    pub fn result(&self) -> Shape {
        self.plan.buffers[self.plan.steps.last().expect("a plan has steps").output.buffer]
    }
}

/// Filter-bank frames to one frame of ResNet34's trunk, which halves time three times.
pub const MASK_STRIDE: usize = 8;

/// Fills `weights`, one for each frame of the trunk, with the share of that frame which the piece
/// covers. Frames before the window's last `span` count for nothing.
pub fn mask(frames: &[u16], span: usize, weights: &mut [f32]) {
    weights.fill(0.0);
    for frame in
        frames.iter().filter_map(|&frame| usize::from(frame).checked_sub(BANK_FRAMES - span))
    {
        weights[frame / MASK_STRIDE] += 1.0 / MASK_STRIDE as f32;
    }
}
