//! The CPU back end against the publishers' PyTorch code, on real speech.
//! `reference/generate.py` makes the expected values, for the same cases.

mod common;

use std::collections::HashMap;
use std::ops::Range;

use common::{call, campplus, first_window, segmentation};
use kernels::cpu::{self, Bank, Cpu, Instructions, Precision};
use kernels::networks::{resnet34, seeded_resnet34};
use kernels::plan::{self, MASK_STRIDE, Plan, View};
use kernels::{Backend, CLASSES, Networks, Piece, WINDOW};

/// Both people speak, at times together.
const TALK: Range<usize> = 320_000 - WINDOW..320_000;
/// Follows zeros, as in a stream that has just begun.
const FIRST_WORDS: Range<usize> = 104_000..152_000;

type Reference = HashMap<String, Vec<f32>>;

fn reference(json: &str) -> Reference {
    serde_json::from_str(json).unwrap()
}

fn pieces() -> [(&'static str, Vec<u16>); 2] {
    [("long", (60..160).chain(400..450).collect()), ("short", (500..547).collect())]
}

fn masks() -> [Vec<u16>; 3] {
    [(705..998).collect(), (945..981).collect(), (3..998).step_by(2).collect()]
}

fn assert_within(tolerance: f32, what: &str, got: &[f32], expected: &[f32]) {
    assert_eq!(got.len(), expected.len(), "{what}");
    let errors = got.iter().zip(expected).map(|(got, expected)| (got - expected).abs());
    let worst = errors.max_by(f32::total_cmp).unwrap();
    println!("{what}: off by {worst:.1e} of {tolerance:.1e}");
    assert!(worst <= tolerance, "{what}: off by {worst}");
}

fn assert_same_voice(what: &str, got: &[f32], expected: &[f32]) {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let cosine = dot(got, expected) / (dot(got, got) * dot(expected, expected)).sqrt();
    assert!(cosine >= 0.9999, "{what}: cosine {cosine}");
    assert_within(1e-3, &format!("{what} (cosine {cosine:.8})"), got, expected);
}

/// Compares a sample of the output of every step, relative to the sample's greatest value.
fn assert_layers(plan: &Plan, input: &[f32], mask: Option<&[f32]>, reference: &Reference) {
    let buffers = cpu::trace(plan, input, mask);
    let input = View { buffer: 0, first: 0, channels: 1 };
    let outputs = plan.steps.iter().map(|step| (step.name.as_str(), step.output));
    for (name, view) in
        reference.contains_key("input").then_some(("input", input)).into_iter().chain(outputs)
    {
        let positions = buffers[view.buffer].chunks(plan.buffers[view.buffer].channels);
        let output: Vec<_> =
            positions.flat_map(|all| &all[view.first..][..view.channels]).collect();
        let expected = &reference[name];
        let got: Vec<_> =
            (0..expected.len()).map(|i| *output[i * 2_654_435_761 % output.len()]).collect();
        let scale = expected.iter().fold(0.0, |scale, x| x.abs().max(scale));
        assert!(scale > 0.0, "{name}: the sample holds only zeros");
        assert_within(5e-4 * scale, name, &got, expected);
    }
}

#[test]
fn each_layer_of_segmentation_matches() {
    let reference = reference(include_str!("reference/segmentation.json"));
    assert_layers(&segmentation(), &call()[TALK], None, &reference);
}

#[test]
fn each_layer_of_campplus_matches() {
    let embedder = campplus();
    let input = Bank::new(&embedder).input(&call()[TALK], &pieces()[0].1);
    assert_layers(
        &embedder.plan,
        &input,
        None,
        &reference(include_str!("reference/campplus.json")),
    );
}

#[test]
fn each_layer_of_resnet34_matches() {
    let span = 300_usize;
    let embedder = resnet34(&seeded_resnet34(), span).unwrap();
    let input = Bank::new(&embedder).input(&call()[TALK], &[]);
    let mut mask = vec![0.0; span.div_ceil(MASK_STRIDE)];
    plan::mask(&masks()[0], span, &mut mask);
    let reference = reference(include_str!("reference/resnet34.json"));
    assert_layers(&embedder.plan, &input, Some(&mask), &reference);
}

#[test]
fn results_match_with_every_instruction_set() {
    let (call, networks) =
        (call(), Networks { segmentation: segmentation(), embedder: Some(campplus()) });
    let log_probs = reference(include_str!("reference/segmentation.json"));
    let embeddings = reference(include_str!("reference/campplus.json"));
    for set in Instructions::available() {
        let mut worker = Cpu::new(&networks, 1, set, Precision::Fp32).worker().unwrap();
        let got = worker.segment(&[first_window(0, &call[FIRST_WORDS])]).unwrap();
        let got: Vec<_> = got.chunks(CLASSES).step_by(4).flatten().copied().collect();
        assert_within(1e-3, &format!("{} first words", set.name), &got, &log_probs["first words"]);

        let got = worker.segment(&[first_window(0, &call[TALK])]).unwrap();
        assert_within(1e-3, &format!("{} talk", set.name), got, &log_probs["talk"]);
        for (name, frames) in pieces() {
            let got = worker.embed(&[Piece { window: 0, frames: &frames }]).unwrap();
            assert_same_voice(&format!("{} {name}", set.name), got, &embeddings[name]);
        }
    }
}

#[test]
fn integers_come_near_with_every_instruction_set() {
    let networks = Networks { segmentation: segmentation(), embedder: Some(campplus()) };
    let log_probs = reference(include_str!("reference/segmentation.json"));
    let embeddings = reference(include_str!("reference/campplus.json"));
    let [(name, frames), _] = pieces();
    for set in Instructions::available() {
        let mut worker = Cpu::new(&networks, 1, set, Precision::Int16).worker().unwrap();
        let got = worker.segment(&[first_window(0, &call()[TALK])]).unwrap();
        assert_within(3e-2, set.name, got, &log_probs["talk"]);
        let got = worker.embed(&[Piece { window: 0, frames: &frames }]).unwrap();
        assert_within(1e-2, set.name, got, &embeddings[name]);
    }
}

#[test]
fn resnet34_matches_for_three_masks_at_any_span() {
    let (call, weights, masks) = (call(), seeded_resnet34(), masks());
    let reference = reference(include_str!("reference/resnet34.json"));
    let long = [998, 300].map(|span| (span, Instructions::best()));
    for (span, set) in
        long.into_iter().chain(Instructions::available().into_iter().map(|set| (57, set)))
    {
        let networks = Networks {
            segmentation: segmentation(),
            embedder: Some(resnet34(&weights, span).unwrap()),
        };
        let mut worker = Cpu::new(&networks, 1, set, Precision::Fp32).worker().unwrap();
        worker.segment(&[first_window(0, &call[TALK])]).unwrap();
        let got =
            worker.embed(&masks.each_ref().map(|frames| Piece { window: 0, frames })).unwrap();
        assert_eq!(got.len(), 3 * 256);
        for (got, expected) in got.chunks(256).zip(reference[&format!("span {span}")].chunks(256)) {
            assert_same_voice(&format!("{} span {span}", set.name), got, expected);
        }
    }
}
