//! A plan made ready for the CPU: its weights packed, and its buffers given memory.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::conv::{PackedConv, Strided};
use super::filters::PackedFilters;
use super::gated::PackedGated;
use super::lstm::PackedLstm;
use super::product::Precision;
use super::reduce;
use super::vector::{Aligned, Instructions};
use crate::plan::{Affine, Conv, Op, Plan, Shape, Step, View};

/// Runs a plan on one item at a time. All that changes in a run is in a [`Workspace`].
pub struct Program {
    instructions: Instructions,
    shapes: Vec<Shape>,
    /// Which of a workspace's memories holds each buffer.
    homes: Vec<usize>,
    steps: Vec<PackedStep>,
}

struct PackedStep {
    input: View,
    output: View,
    kernel: Kernel,
}

enum Kernel {
    Conv { conv: PackedConv, residual: Option<usize> },
    Filters(PackedFilters),
    Norm { affine: Affine, slope: f32 },
    Lstm(Box<[PackedLstm; 2]>),
    Gated(Box<PackedGated>),
    Statistics,
    LogSoftmax,
}

/// The memory of one run. It grows to its full size in the first.
pub struct Workspace {
    memories: Vec<Aligned>,
    scratch: Aligned,
}

impl Program {
    /// Buffers share memory, which keeps a run in the cache.
    pub fn new(plan: &Plan, instructions: Instructions, precision: Precision) -> Self {
        Self { homes: share_memory(plan), ..Self::keeping_buffers(plan, instructions, precision) }
    }

    /// Every buffer can be read after a run.
    pub fn keeping_buffers(plan: &Plan, instructions: Instructions, precision: Precision) -> Self {
        let pack = |&Step { input, output, ref op, .. }: &Step| {
            let shape = Shape { channels: input.channels, ..plan.buffers[input.buffer] };
            // A norm leaves a click tens of times louder than the rest, and an input has one unit.
            let normed = plan
                .steps
                .iter()
                .any(|step| step.output == input && matches!(step.op, Op::Norm { .. }));
            let of_input = if normed { Precision::Fp32 } else { precision };
            let kernel = match op {
                Op::Conv(conv) if PackedFilters::suits(shape) => {
                    Kernel::Filters(PackedFilters::new(conv, instructions))
                }
                Op::Conv(conv) => Kernel::Conv {
                    conv: PackedConv::new(conv, shape, instructions, of_input),
                    residual: conv.residual,
                },
                Op::Norm { affine, activation } => {
                    Kernel::Norm { affine: affine.clone(), slope: activation.slope() }
                }
                Op::Lstm(both) => Kernel::Lstm(Box::new([0, 1].map(|index| {
                    PackedLstm::new(
                        &both[index],
                        shape,
                        index == 1,
                        instructions,
                        [of_input, precision],
                    )
                }))),
                Op::Gated { conv, gate } => Kernel::Gated(Box::new(PackedGated::new(
                    conv,
                    gate,
                    shape,
                    instructions,
                    precision,
                ))),
                Op::Statistics => Kernel::Statistics,
                Op::LogSoftmax => Kernel::LogSoftmax,
            };
            PackedStep { input, output, kernel }
        };
        Self {
            instructions,
            shapes: plan.buffers.clone(),
            homes: (0..plan.buffers.len()).collect(),
            steps: plan.steps.iter().map(pack).collect(),
        }
    }

    pub fn workspace(&self) -> Workspace {
        let mut memories: Vec<_> = self.homes.iter().map(|_| Aligned::default()).collect();
        for (&home, shape) in self.homes.iter().zip(&self.shapes) {
            memories[home].scratch(shape.numbers());
        }
        Workspace { memories, scratch: Aligned::default() }
    }

    /// Runs the steps before [`Op::Statistics`]: all of them, if there is none.
    pub fn run_trunk(&self, workspace: &mut Workspace, input: &[f32]) {
        workspace.memories[self.homes[0]][..self.shapes[0].numbers()].copy_from_slice(input);
        self.run(workspace, 0..self.trunk_len(), None);
    }

    /// Runs the other steps, and returns the result. Many masks may follow one trunk.
    pub fn run_head<'a>(&self, workspace: &'a mut Workspace, mask: Option<&[f32]>) -> &'a [f32] {
        self.run(workspace, self.trunk_len()..self.steps.len(), mask);
        self.buffer(workspace, self.steps[self.steps.len() - 1].output.buffer)
    }

    pub fn buffer<'a>(&self, workspace: &'a Workspace, buffer: usize) -> &'a [f32] {
        &workspace.memories[self.homes[buffer]][..self.shapes[buffer].numbers()]
    }

    fn trunk_len(&self) -> usize {
        self.steps.iter().take_while(|step| !matches!(step.kernel, Kernel::Statistics)).count()
    }

    fn run(&self, workspace: &mut Workspace, steps: Range<usize>, mask: Option<&[f32]>) {
        for step in &self.steps[steps] {
            let View { buffer, first, .. } = step.output;
            let mut memory = std::mem::take(&mut workspace.memories[self.homes[buffer]]);
            let mut scratch = std::mem::take(&mut workspace.scratch);
            let shape = self.shapes[buffer];
            let output =
                Strided { values: &mut memory[first..shape.numbers()], stride: shape.channels };
            dispatch!(self.instructions.level, simd => self.step(simd, step, workspace, mask, output, &mut scratch));
            (workspace.memories[self.homes[buffer]], workspace.scratch) = (memory, scratch);
        }
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        step: &PackedStep,
        workspace: &Workspace,
        mask: Option<&[f32]>,
        output: Strided<&mut [f32]>,
        scratch: &mut Aligned,
    ) {
        let input = &self.buffer(workspace, step.input.buffer)[step.input.first..];
        match &step.kernel {
            Kernel::Conv { conv, residual } => {
                let input =
                    Strided { values: input, stride: self.shapes[step.input.buffer].channels };
                let residual = residual.map(|buffer| self.buffer(workspace, buffer));
                conv.run(simd, input, residual, output, scratch);
            }
            Kernel::Filters(filters) => filters.run(simd, input, output.values, scratch),
            Kernel::Norm { affine, slope } => {
                reduce::instance_norm(input, affine, *slope, output.values)
            }
            Kernel::Lstm(both) => {
                for direction in both.iter() {
                    direction.run(simd, input, output.values, scratch);
                }
            }
            Kernel::Gated(gated) => gated.run(simd, input, output, scratch),
            Kernel::Statistics => {
                let parts = input.chunks(input.len() * output.stride / output.values.len());
                for (input, output) in parts.zip(output.values.chunks_mut(output.stride)) {
                    reduce::statistics(input, mask, output);
                }
            }
            Kernel::LogSoftmax => reduce::log_softmax(input, output.stride, output.values),
        }
    }
}

/// Gives each buffer the first memory whose last tenant is no longer read.
fn share_memory(plan: &Plan) -> Vec<usize> {
    let mut last_read = vec![usize::MAX; plan.buffers.len()];
    for (index, step) in plan.steps.iter().enumerate() {
        // The trunk's output outlives the head, which may run again with another mask.
        let until = if matches!(step.op, Op::Statistics) { usize::MAX } else { index };
        last_read[step.input.buffer] = until;
        if let Op::Conv(Conv { residual: Some(buffer), .. }) = step.op {
            last_read[buffer] = index;
        }
    }
    let mut homes = vec![None; plan.buffers.len()];
    homes[0] = Some(0);
    let mut taken_until = vec![last_read[0]];
    for (index, step) in plan.steps.iter().enumerate() {
        homes[step.output.buffer].get_or_insert_with(|| {
            let home = taken_until.iter().take_while(|&&until| until >= index).count();
            taken_until.resize(taken_until.len().max(home + 1), 0);
            taken_until[home] = last_read[step.output.buffer];
            home
        });
    }
    homes.into_iter().map(|home| home.expect("a step writes each buffer")).collect()
}
