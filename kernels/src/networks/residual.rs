//! The two-dimensional convolutions that CAM++ begins with and that ResNet34 is made of.

use super::builder::{Builder, centred};
use crate::checkpoint::Error;
use crate::plan::{Activation, Conv, Op, View};

/// How a layer reshapes its input.
#[derive(Clone, Copy)]
pub struct Layer {
    pub channels: usize,
    pub time_stride: usize,
    pub band_stride: usize,
}

impl Layer {
    pub const fn unstrided(channels: usize) -> Self {
        Self { channels, time_stride: 1, band_stride: 1 }
    }
}

impl Builder<'_> {
    /// `{parent}.conv{index}` with 3 × 3 taps, `{parent}.bn{index}` and a ReLU.
    pub fn conv_3x3(
        &mut self,
        parent: &str,
        index: usize,
        input: View,
        layer: Layer,
    ) -> Result<View, Error> {
        let (name, norm) = (format!("{parent}.conv{index}"), format!("{parent}.bn{index}"));
        let conv = self.square(&name, 3, input, layer)?;
        let conv = self.normed(conv, &norm, Activation::Relu)?;
        Ok(self.step(&norm, input, Op::Conv(conv)))
    }

    /// A row of residual blocks, of which the first does the reshaping.
    pub fn blocks(
        &mut self,
        name: &str,
        count: usize,
        input: View,
        layer: Layer,
    ) -> Result<View, Error> {
        let mut x = self.block(&format!("{name}.0"), input, layer)?;
        for index in 1..count {
            x = self.block(&format!("{name}.{index}"), x, Layer::unstrided(layer.channels))?;
        }
        Ok(x)
    }

    fn block(&mut self, name: &str, input: View, layer: Layer) -> Result<View, Error> {
        let inner = self.conv_3x3(name, 1, input, layer)?;
        let mut shortcut = input;
        if layer.band_stride > 1 {
            let conv = self.square(&format!("{name}.shortcut.0"), 1, input, layer)?;
            let conv = self.normed(conv, &format!("{name}.shortcut.1"), Activation::None)?;
            shortcut = self.step(&format!("{name}.shortcut"), input, Op::Conv(conv));
        }
        let conv =
            self.square(&format!("{name}.conv2"), 3, inner, Layer::unstrided(layer.channels))?;
        let conv = self.normed(conv, &format!("{name}.bn2"), Activation::Relu)?;
        Ok(self.step(name, inner, Op::Conv(Conv { residual: Some(shortcut.buffer), ..conv })))
    }

    fn square(
        &mut self,
        module: &str,
        taps: usize,
        input: View,
        layer: Layer,
    ) -> Result<Conv, Error> {
        Ok(Conv {
            time: centred(taps, layer.time_stride, 1),
            band: centred(taps, layer.band_stride, 1),
            ..self.conv(module, &[layer.channels, input.channels, taps, taps])?
        })
    }
}
