//! Every step's output, on real speech.

use std::sync::Arc;

use kernels::plan::{self, Feed, MASK_STRIDE};
use kernels::{Networks, WINDOW, cpu};

use crate::{CAMPPLUS, RESNET34, WHOLE_RESNET34, common, distance, gpu, modes};

fn compare(networks: &Arc<Networks>) {
    let window = &common::call()[WINDOW..2 * WINDOW];
    let frames: Vec<u16> = (780..830).chain(900..990).collect();
    let embedder = networks.embedder.as_ref().unwrap();
    let mut mask = vec![0.0; embedder.feed.frames().div_ceil(MASK_STRIDE)];
    let mask = match embedder.feed {
        Feed::Piece => None,
        Feed::Span(span) => {
            plan::mask(&frames, span, &mut mask);
            Some(&mask[..])
        }
    };
    let oracles = [
        (&networks.segmentation, cpu::trace(&networks.segmentation, window, None)),
        (
            &embedder.plan,
            cpu::trace(&embedder.plan, &cpu::Bank::new(embedder).input(window, &frames), mask),
        ),
    ];

    let mut wrong = Vec::new();
    for (tier, cuda) in modes(networks, 1) {
        let tolerance = if tier.is_some() { 1e-2 } else { 1e-4 };
        for ((plan, buffers), outputs) in oracles.iter().zip(cuda.trace(window, &frames).unwrap()) {
            assert_eq!(outputs.last().unwrap().view, plan.steps.last().unwrap().output);
            for output in outputs {
                let view = output.view;
                let rows = buffers[view.buffer].chunks(plan.buffers[view.buffer].channels);
                let expected: Vec<f32> =
                    rows.flat_map(|row| &row[view.first..][..view.channels]).copied().collect();
                let error = distance(&output.values, &expected);
                let peak = expected.iter().fold(0.0_f32, |peak, value| peak.max(value.abs()));
                println!("{tier:?} {}: off by {error:.1e}, peak {peak:.1}", output.name);
                if error.is_nan() || error > tolerance {
                    wrong.push((tier, output.name, error));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn segmentation_and_campplus_agree_with_the_cpu_at_every_step() {
    let Some(_gpu) = gpu() else { return };
    compare(&CAMPPLUS);
}

#[test]
fn resnet34_agrees_with_the_cpu_at_every_step() {
    let Some(_gpu) = gpu() else { return };
    compare(&RESNET34);
    compare(&WHOLE_RESNET34);
}
