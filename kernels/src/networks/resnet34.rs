//! WeSpeaker's ResNet34: a voice as 256 numbers.

use super::bank;
use super::builder::{Builder, Source};
use super::residual::Layer;
use crate::BANK_FRAMES;
use crate::checkpoint::{Checkpoint, Error};
use crate::plan::{BANDS, EmbedderPlan, Feed, Op, Plan, Shape};

/// The trunk's frames for live streams: 3 s, twice a piece, since a piece leaves out pauses and
/// overlapped speech. The whole window would cost over three times as much.
pub const LIVE_SPAN: usize = 300;

/// The plan for a window's last `span` filter-bank frames.
///
/// # Panics
/// If `span` is zero or more than a window has.
pub fn resnet34(checkpoint: &Checkpoint, span: usize) -> Result<EmbedderPlan, Error> {
    assert!((1..=BANK_FRAMES).contains(&span), "a span of {span} frames");
    let plan = build(&mut |name, shape| checkpoint.get(name, shape).map(Vec::from), span)?;
    Ok(EmbedderPlan { bank: bank::hamming(), feed: Feed::Span(span), plan })
}

fn build(source: Source<'_>, span: usize) -> Result<Plan, Error> {
    let (mut net, mut x) = Builder::new(source, Shape { time: span, bands: BANDS, channels: 1 });
    x = net.conv_3x3("resnet", 1, x, Layer::unstrided(32))?;
    for (index, blocks, channels, stride) in
        [(1, 3, 32, 1), (2, 4, 64, 2), (3, 6, 128, 2), (4, 3, 256, 2)]
    {
        let layer = Layer { channels, time_stride: stride, band_stride: stride };
        x = net.blocks(&format!("resnet.layer{index}"), blocks, x, layer)?;
    }
    let linear = net.conv_with_bias("resnet.seg_1", &[256, 5120])?;
    let (x, linear) = net.statistics("resnet.pool", x, linear);
    net.step("resnet.seg_1", x, Op::Conv(linear));
    Ok(net.plan)
}

/// Made-up weights for tests and benchmarks. They cost what trained ones do, and know no voices.
///
/// `kernels/tests/reference/generate.py` makes the same numbers.
pub fn seeded_resnet34() -> Checkpoint {
    let mut checkpoint = Checkpoint::default();
    let mut source = |name: &str, shape: &[usize]| {
        let values = seeded(name, shape);
        checkpoint.insert(name, shape, values.clone());
        Ok(values)
    };
    build(&mut source, 1).expect("the source has every tensor");
    checkpoint
}

/// Uniform numbers, spread so that activations stay of the order of one, as in a trained network.
fn seeded(name: &str, shape: &[usize]) -> Vec<f32> {
    let (centre, spread) = match shape {
        [_, inputs @ ..] if !inputs.is_empty() => {
            (0.0, (6.0 / inputs.iter().product::<usize>() as f32).sqrt())
        }
        // Each block adds to its input, so what it adds is kept small.
        _ if name.ends_with("bn2.weight") => (0.25, 0.125),
        _ if name.ends_with("weight") || name.ends_with("running_var") => (1.0, 0.25),
        _ => (0.0, 0.125),
    };
    let seed = name.bytes().fold(0_u32, |seed, byte| mix(seed ^ u32::from(byte)));
    let uniform =
        |index| (mix(seed.wrapping_add(index as u32)) >> 8) as f32 / (1 << 23) as f32 - 1.0;
    (0..shape.iter().product::<usize>()).map(|index| centre + spread * uniform(index)).collect()
}

/// MurmurHash3's finaliser.
fn mix(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}
