//! The CUDA back end against the CPU's. Without a GPU most of these skip, and say so; with
//! `DIARIZED_REQUIRE_GPU=1` they fail instead.

mod batches;
#[path = "../common/mod.rs"]
mod common;
mod refusals;
mod resources;
mod steps;

use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use kernels::cuda::{self, Cuda, Options, Precision, Tier};
use kernels::plan::EmbedderPlan;
use kernels::{BANK_FRAMES, Networks, networks};

static CAMPPLUS: LazyLock<Arc<Networks>> = LazyLock::new(|| with(common::campplus().in_parts(3)));
static RESNET34: LazyLock<Arc<Networks>> = LazyLock::new(|| resnet34(networks::LIVE_SPAN));
static WHOLE_RESNET34: LazyLock<Arc<Networks>> = LazyLock::new(|| resnet34(BANK_FRAMES));

fn with(embedder: EmbedderPlan) -> Arc<Networks> {
    Arc::new(Networks { segmentation: common::segmentation(), embedder: Some(embedder) })
}

fn resnet34(span: usize) -> Arc<Networks> {
    with(networks::resnet34(&networks::seeded_resnet34(), span).unwrap())
}

/// The GPU, for one test at a time.
fn gpu() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    let Err(error) = cuda::gpus() else {
        return Some(TURN.lock().unwrap_or_else(PoisonError::into_inner));
    };
    assert!(std::env::var("DIARIZED_REQUIRE_GPU").as_deref() != Ok("1"), "{error}");
    // Written past the test runner, which hides what a passing test prints.
    let note = format!("skipped, for want of a GPU: {}\n", std::thread::current().name().unwrap());
    std::io::stderr().write_all(note.as_bytes()).unwrap();
    None
}

/// The back end in each mode that this GPU has. No tier means the exact mode.
fn modes(networks: &Arc<Networks>, rings: usize) -> impl Iterator<Item = (Option<Tier>, Cuda)> {
    let gpu = cuda::gpus().unwrap().remove(0);
    let tiers = [
        (None, gpu.capability >= (6, 0)),
        (Some(Tier::Sm75), gpu.capability >= (7, 5)),
        (Some(Tier::Sm80), gpu.capability >= (8, 0)),
        (Some(Tier::Sm90), gpu.capability == (9, 0) && gpu.cuda >= 12_010),
    ];
    tiers.into_iter().filter(|(_, runs)| *runs).map(move |(tier, _)| {
        let precision = tier.is_none().then_some(Precision::Fp32);
        (
            tier,
            cuda::open(
                Arc::clone(networks),
                Options { rings, precision, tier, ..Options::default() },
            )
            .unwrap(),
        )
    })
}

fn length(values: impl Iterator<Item = f32>) -> f64 {
    values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

/// The length of the difference, relative to that of `expected`. NaN if a number is.
fn distance(found: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(found.len(), expected.len());
    length(found.iter().zip(expected).map(|(a, b)| a - b)) / length(expected.iter().copied())
}
