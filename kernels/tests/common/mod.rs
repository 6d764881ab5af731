//! The trained networks and the recorded call, which `scripts/test` puts in `.cache`.

use std::path::{Path, PathBuf};

use kernels::checkpoint::Checkpoint;
use kernels::plan::{EmbedderPlan, Plan};
use kernels::{WINDOW, Window, networks};

pub const SEGMENTATION: &str = "models/segmentation-3.0/pytorch_model.bin";

pub fn in_cache(name: &str) -> PathBuf {
    // Read at run time, since the GPU tests are built on one machine and run on another.
    let package = std::env::var_os("CARGO_MANIFEST_DIR").expect("CARGO_MANIFEST_DIR is set");
    Path::new(&package).join("../.cache").join(name)
}

pub fn cached(name: &str) -> Vec<u8> {
    let path = in_cache(name);
    std::fs::read(&path).unwrap_or_else(|error| panic!("{path:?}: {error}; run scripts/test"))
}

pub fn segmentation() -> Plan {
    networks::segmentation(&Checkpoint::parse(&cached(SEGMENTATION)).unwrap()).unwrap()
}

pub fn campplus() -> EmbedderPlan {
    let checkpoint = Checkpoint::parse(&cached("models/campplus_cn_en_common.pt")).unwrap();
    networks::campplus(&checkpoint).unwrap()
}

/// 30 s of two people on the telephone.
pub fn call() -> Vec<f32> {
    let wav = cached("sample/sample.wav");
    let samples = hound::WavReader::new(&wav[..]).unwrap().into_samples::<i16>();
    samples.map(|sample| f32::from(sample.unwrap()) / 32_768.0).collect()
}

/// The first window of a stream, which has heard only `samples`.
pub fn first_window(ring: usize, samples: &[f32]) -> Window<'_> {
    assert!(samples.len() <= WINDOW);
    Window { ring, end: samples.len() as u64, fresh: samples, heard: samples.len() }
}

/// Speech, and the inputs that could overflow 16 bits or vanish in them. Their count is odd, so that each meets
/// every place in a tile.
#[allow(dead_code, reason = "not every test program needs them")]
pub fn hard_inputs() -> Vec<(&'static str, Vec<f32>)> {
    let call = call();
    let speech = |start: usize, gain: f32| {
        call[start..][..WINDOW].iter().map(|x| (x * gain).clamp(-1.0, 1.0)).collect()
    };
    vec![
        ("speech", speech(WINDOW, 1.0)),
        ("a stream's first 3 s of speech", call[130_000..178_000].into()),
        ("clipped speech", speech(2 * WINDOW, 100.0)),
        ("very quiet speech", speech(200_000, 0.003)),
        ("a click", (0..8_000).map(|i| if i == 4_000 { 1.0 } else { 0.0 }).collect()),
        (
            "a click in quiet speech",
            (0..WINDOW).map(|i| if i == 150_000 { 1.0 } else { 0.01 * call[WINDOW + i] }).collect(),
        ),
        ("silence", vec![0.0; WINDOW]),
        (
            "full scale after silence",
            (0..9_000_u32).map(|i| if (i * i % 1009) % 2 == 0 { 1.0 } else { -1.0 }).collect(),
        ),
        ("speech on an offset", call[250_000..][..WINDOW].iter().map(|x| x + 0.1).collect()),
    ]
}
