//! Finds a network's convolutions and batch norms in an ONNX export, by their place in its graph.
//!
//! A layer is the next one of its shape. In these networks, layers of one shape feed each other,
//! so that holds however an exporter has ordered the branches of the graph.

use super::builder::BATCH_NORM_EPSILON;
use crate::checkpoint::onnx::{CONV, NORM};
use crate::checkpoint::{Checkpoint, Error};

/// Gives an export's tensors for PyTorch's names. Each module is asked for in one go, modules in
/// the order in which they run, and a convolution's weight before its bias.
pub struct Layers<'a> {
    export: &'a Checkpoint,
    /// Those not yet taken, in the graph's order.
    unused: Vec<&'a str>,
    /// The last that were taken, each with the PyTorch module that it stands for.
    conv: (String, &'a str),
    norm: (String, &'a str),
}

impl<'a> Layers<'a> {
    /// `None` unless the checkpoint was read from an ONNX graph with such layers.
    pub fn of(export: &'a Checkpoint) -> Option<Self> {
        let layer = |name: &'a str| {
            let layer = name.strip_suffix(".weight")?;
            let (kind, place) = layer.split_once('.')?;
            [CONV, NORM].contains(&kind).then_some((place.parse::<usize>().ok()?, layer))
        };
        let mut layers: Vec<_> = export.names().filter_map(layer).collect();
        layers.sort_unstable();
        let unused: Vec<_> = layers.into_iter().map(|(_, layer)| layer).collect();
        let (conv, norm) = Default::default();
        (!unused.is_empty()).then_some(Self { export, unused, conv, norm })
    }

    /// `alone` says of a batch norm's tensor that the norm does not follow a convolution directly.
    pub fn tensor(&mut self, name: &str, shape: &[usize], alone: bool) -> Result<Vec<f32>, Error> {
        let (module, part) = name.rsplit_once('.').unwrap_or_default();
        let layer = if shape.len() > 1 {
            self.conv = (module.into(), self.take(CONV, name, shape)?);
            self.conv.1
        } else if module == self.conv.0 {
            self.conv.1
        } else if alone {
            if module != self.norm.0 {
                self.norm = (module.into(), self.take(NORM, name, shape)?);
            }
            self.norm.1
        } else {
            return self.norm_after_conv(part, shape);
        };
        self.export.get(&format!("{layer}.{part}"), shape).map(Vec::from)
    }

    fn take(&mut self, kind: &str, name: &str, shape: &[usize]) -> Result<&'a str, Error> {
        let fits = |layer: &&str| {
            layer.starts_with(kind) && self.export.shape(&format!("{layer}.weight")) == Some(shape)
        };
        let index = self.unused.iter().position(fits).ok_or_else(|| Error::Missing(name.into()))?;
        Ok(self.unused.remove(index))
    }

    /// If the exporter has folded the norm into the convolution, all that is left of it is that
    /// convolution's bias. So it is a norm that adds the bias, and does nothing else.
    fn norm_after_conv(&self, part: &str, shape: &[usize]) -> Result<Vec<f32>, Error> {
        let get = |part: &str| self.export.get(&format!("{}.{part}", self.conv.1), shape);
        let constant = match (get(&format!("norm.{part}")), part) {
            (Err(Error::Missing(_)), "bias") => return get("bias").map(Vec::from),
            (Err(Error::Missing(_)), "weight") => 1.0,
            (Err(Error::Missing(_)), "running_var") => 1.0 - BATCH_NORM_EPSILON,
            (Err(Error::Missing(_)), _) => 0.0,
            (unfolded, _) => return unfolded.map(Vec::from),
        };
        Ok(vec![constant; shape[0]])
    }
}
