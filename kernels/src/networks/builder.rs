//! Turns PyTorch's layers into a plan's steps: fetches their tensors, puts channels last and folds
//! batch norms.

use crate::checkpoint::Error;
use crate::plan::{Activation, Affine, Axis, Conv, Op, Plan, Shape, Step, View};

/// PyTorch's default, which all three networks were trained with.
pub const BATCH_NORM_EPSILON: f32 = 1e-5;

/// Gives the tensor of a name and shape.
pub type Source<'a> = &'a mut dyn FnMut(&str, &[usize]) -> Result<Vec<f32>, Error>;

/// A plan in the making.
pub struct Builder<'a> {
    source: Source<'a>,
    pub plan: Plan,
}

impl<'a> Builder<'a> {
    /// Also returns the plan's input.
    pub fn new(source: Source<'a>, input: Shape) -> (Self, View) {
        let mut builder = Self { source, plan: Plan { buffers: Vec::new(), steps: Vec::new() } };
        let input = builder.buffer(input);
        (builder, input)
    }

    pub fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Error> {
        (self.source)(name, shape)
    }

    pub fn buffer(&mut self, shape: Shape) -> View {
        self.plan.buffers.push(shape);
        View { buffer: self.plan.buffers.len() - 1, first: 0, channels: shape.channels }
    }

    pub fn shape(&self, view: View) -> Shape {
        Shape { channels: view.channels, ..self.plan.buffers[view.buffer] }
    }

    /// Adds a step that writes a new buffer.
    pub fn step(&mut self, name: &str, input: View, op: Op) -> View {
        let from = self.shape(input);
        let shape = match &op {
            Op::Conv(conv) | Op::Gated { conv, .. } => Shape {
                time: conv.time.outputs(from.time) / conv.pool,
                bands: conv.band.outputs(from.bands),
                channels: conv.bias.len(),
            },
            Op::Lstm([forwards, _]) => Shape { channels: 2 * forwards.bias.len() / 4, ..from },
            Op::Statistics => Shape { time: 1, bands: 1, channels: 2 * from.bands * from.channels },
            Op::Norm { .. } | Op::LogSoftmax => from,
        };
        let output = self.buffer(shape);
        self.step_into(name, input, op, output);
        output
    }

    pub fn step_into(&mut self, name: &str, input: View, op: Op, output: View) {
        self.plan.steps.push(Step { name: name.into(), input, output, op });
    }

    /// The weights of a `Linear`, `Conv1d` or `Conv2d` module, whose `shape` is PyTorch's:
    /// outputs, inputs, then taps with time last. It starts with no stride, padding or bias.
    pub fn conv(&mut self, module: &str, shape: &[usize]) -> Result<Conv, Error> {
        let weights = self.tensor(&format!("{module}.weight"), shape)?;
        Ok(conv(&weights, shape))
    }

    pub fn conv_with_bias(&mut self, module: &str, shape: &[usize]) -> Result<Conv, Error> {
        let conv = self.conv(module, shape)?;
        Ok(Conv { bias: self.tensor(&format!("{module}.bias"), &shape[..1])?, ..conv })
    }

    /// The learnt scale and shift of a norm.
    pub fn affine(&mut self, module: &str, channels: usize) -> Result<Affine, Error> {
        let scale = self.tensor(&format!("{module}.weight"), &[channels])?;
        Ok(Affine { scale, shift: self.tensor(&format!("{module}.bias"), &[channels])? })
    }

    pub fn batch_norm(&mut self, module: &str, channels: usize) -> Result<Affine, Error> {
        let affine = self.affine(module, channels)?;
        self.standardise(module, affine)
    }

    /// Standardises by a batch norm's running statistics, then applies `affine`.
    pub fn standardise(&mut self, module: &str, mut affine: Affine) -> Result<Affine, Error> {
        let channels = affine.scale.len();
        let mean = self.tensor(&format!("{module}.running_mean"), &[channels])?;
        let variance = self.tensor(&format!("{module}.running_var"), &[channels])?;
        for channel in 0..channels {
            affine.scale[channel] /= (variance[channel] + BATCH_NORM_EPSILON).sqrt();
            affine.shift[channel] -= mean[channel] * affine.scale[channel];
        }
        Ok(affine)
    }

    /// `conv`, then the batch norm `module`, then `activation`, as one convolution.
    pub fn normed(
        &mut self,
        conv: Conv,
        module: &str,
        activation: Activation,
    ) -> Result<Conv, Error> {
        let norm = self.batch_norm(module, conv.bias.len())?;
        Ok(Conv { activation, ..fold(conv, &norm) })
    }

    /// Pools `input` over time. Returns the statistics, and `linear` adapted to their order:
    /// PyTorch has each channel's bands side by side, a plan each band's channels.
    pub fn statistics(&mut self, name: &str, input: View, mut linear: Conv) -> (View, Conv) {
        let Shape { bands, channels, .. } = self.shape(input);
        linear.weights = reverse_axes(&linear.weights, [channels, bands, 1]);
        (self.step(name, input, Op::Statistics), linear)
    }
}

/// A convolution of weights in PyTorch's order and `shape`, as in [`Builder::conv`].
pub fn conv(weights: &[f32], shape: &[usize]) -> Conv {
    let (bands, times) = match shape[2..] {
        [bands, times] => (bands, times),
        [times] => (1, times),
        _ => (1, 1),
    };
    Conv {
        before: None,
        time: Axis { taps: times, ..Axis::POINT },
        band: Axis { taps: bands, ..Axis::POINT },
        weights: reverse_axes(weights, [shape[1], bands, times]),
        bias: vec![0.0; shape[0]],
        residual: None,
        activation: Activation::None,
        pool: 1,
    }
}

/// An axis padded so that each output is centred on an input.
pub const fn centred(taps: usize, stride: usize, dilation: usize) -> Axis {
    Axis { taps, stride, dilation, padding: taps / 2 * dilation }
}

/// `conv` followed by `affine`.
pub fn fold(mut conv: Conv, affine: &Affine) -> Conv {
    let depth = conv.weights.len() / conv.bias.len();
    for (channel, weights) in conv.weights.chunks_mut(depth).enumerate() {
        weights.iter_mut().for_each(|weight| *weight *= affine.scale[channel]);
        conv.bias[channel] = conv.bias[channel] * affine.scale[channel] + affine.shift[channel];
    }
    conv
}

/// From `[..][a][b][c]` to `[..][c][b][a]`.
pub fn reverse_axes(values: &[f32], [a, b, c]: [usize; 3]) -> Vec<f32> {
    let mut reversed = Vec::with_capacity(values.len());
    for block in values.chunks(a * b * c) {
        for k in 0..c {
            for j in 0..b {
                reversed.extend((0..a).map(|i| block[(i * b + j) * c + k]));
            }
        }
    }
    reversed
}
