//! From a plan to a program. Nothing here needs a GPU.
//!
//! Each launch is written against a kernel's parameter list in `kernels/cu`, and repeats the tile
//! sizes that decide its grid. The kernels serve the three networks and assert as much; they are no
//! general library.

/// A stage's arguments after the count, which `Builder::stage` puts first.
macro_rules! arguments {
    ($($argument:expr),* $(,)?) => { vec![$($crate::cuda::program::Argument::from($argument)),*] };
}

mod builder;
mod classifier;
mod dense;
mod exact;
mod fast;
mod front;
mod lstm;
mod pack;
mod residual;
mod shared;
#[cfg(test)]
mod tests;

use builder::Builder;

use super::mode::Mode;
use super::program::Program;
use crate::plan::{EmbedderPlan, Plan};

/// Returns the program and its packed weights.
pub fn segmentation(plan: &Plan, mode: Mode) -> (Program, Vec<u8>) {
    let mut builder = Builder::new(plan, None);
    if mode == Mode::Exact {
        exact::gather(&mut builder);
    }
    steps(builder, mode)
}

/// Returns the program and its packed weights.
pub fn embedder(embedder: &EmbedderPlan, mode: Mode) -> (Program, Vec<u8>) {
    let mut builder = Builder::new(&embedder.plan, Some(embedder.feed));
    shared::filter_bank(&mut builder, embedder);
    steps(builder, mode)
}

fn steps(mut builder: Builder<'_>, mode: Mode) -> (Program, Vec<u8>) {
    let mut rest = &builder.plan.steps[..];
    while !rest.is_empty() {
        rest = match mode {
            Mode::Exact => exact::lower(&mut builder, rest),
            Mode::Fast(tier) => fast::lower(&mut builder, rest, tier),
        };
    }
    builder.finish()
}
