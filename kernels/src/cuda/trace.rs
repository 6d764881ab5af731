//! Each step's output as the GPU computes it, for comparison with [`crate::cpu::trace`].

use bytemuck::cast_slice;
use half::f16;

use super::program::{Number, Output};
use super::runner::{Runner, Which};
use super::{Cuda, probe};
use crate::plan::View;
use crate::{Fault, Piece, WINDOW, Window, Worker};

/// A step's output.
pub struct Traced {
    pub name: String,
    pub view: View,
    /// `[time][band][channel of the view]`.
    pub values: Vec<f32>,
}

impl Cuda {
    /// Runs a whole window through segmentation and one piece of it through the embedder, and
    /// returns for each the outputs that reach memory: in fp16, those inside a fused kernel do not.
    pub fn trace(&self, window: &[f32], frames: &[u16]) -> Result<[Vec<Traced>; 2], Fault> {
        let mut worker = probe::worker(&self.device, 1, &self.choices)?;
        worker.segment(&[Window { ring: 0, end: WINDOW as u64, fresh: window, heard: WINDOW }])?;
        let segmentation = outputs(&worker.runner, Which::Segmentation)?;
        worker.embed(&[Piece { window: 0, frames }])?;
        Ok([segmentation, outputs(&worker.runner, Which::Embedder)?])
    }
}

fn outputs(runner: &Runner, which: Which) -> Result<Vec<Traced>, Fault> {
    let program = &which.of(&runner.device).program;
    let mut traced = Vec::new();
    runner.rerun(which, |stage| {
        let Some(Output { view, place, ref rests }) = stage.output else { return Ok(()) };
        let mut words =
            vec![0; place.shape.time * place.shape.bands * place.pitch * place.number.bytes() / 4];
        runner.stream.download(&runner.workspace, program.offsets[place.tensor], &mut words)?;
        let tensor: Vec<f32> = match place.number {
            Number::Half => {
                cast_slice::<u32, f16>(&words).iter().map(|half| half.to_f32()).collect()
            }
            Number::Float => cast_slice(&words).into(),
        };
        let values = tensor
            .chunks(place.pitch)
            .flat_map(|row| row[view.first..].iter().zip(rests))
            .map(|(value, rest)| value + rest)
            .collect();
        traced.push(Traced { name: stage.name.clone(), view, values });
        Ok(())
    })?;
    Ok(traced)
}
