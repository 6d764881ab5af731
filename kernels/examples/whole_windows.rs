//! Times the work of an offline pipeline, for `benches/peers` to set beside speakrs: windows a
//! second apart, each through segmentation and then all of it through ResNet34 with three masks.
//!
//! Usage: `whole_windows cpu|cuda SEGMENTATION_WEIGHTS SPEECH.wav`. It prints JSON.

use std::error::Error;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use kernels::checkpoint::Checkpoint;
use kernels::networks::{resnet34, seeded_resnet34, segmentation};
use kernels::{
    BANK_FRAMES, Backend, Networks, PIECES_PER_WINDOW, Piece, WINDOW, Window, Worker, cpu, cuda,
};

/// Samples from one window to the next, as in speakrs.
const STEP: usize = 16_000;
/// Enough to fill the batches of every worker.
const RINGS: usize = 1024;
const MEASURE_FOR: Duration = Duration::from_secs(1);

fn main() -> Result<(), Box<dyn Error>> {
    let [_, device, weights, speech] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: whole_windows cpu|cuda SEGMENTATION_WEIGHTS SPEECH.wav".into());
    };
    let networks = Arc::new(Networks {
        segmentation: segmentation(&Checkpoint::parse(&std::fs::read(weights)?)?)?,
        embedder: Some(resnet34(&seeded_resnet34(), BANK_FRAMES)?),
    });
    let samples = hound::WavReader::open(speech)?.into_samples::<i16>();
    let speech = samples
        .map(|sample| Ok(f32::from(sample?) / 32_768.0))
        .collect::<hound::Result<Vec<_>>>()?;
    let backend: Box<dyn Backend> = match device.as_str() {
        "cpu" => Box::new(cpu::open(networks, RINGS)),
        "cuda" => {
            Box::new(cuda::open(networks, cuda::Options { rings: RINGS, ..Default::default() })?)
        }
        _ => return Err("the device is cpu or cuda".into()),
    };

    let mut alone = batch_seconds(&mut *backend.worker()?, &speech, 0..1, &Barrier::new(1));
    alone.sort_by(f64::total_cmp);

    let (share, ready) = (RINGS / backend.workers(), Barrier::new(backend.workers()));
    let work = |index: usize| {
        let mut worker = backend.worker().expect("the device has room for its workers");
        let batch = share.min(worker.max_windows());
        let seconds =
            batch_seconds(&mut *worker, &speech, index * share..index * share + batch, &ready);
        (batch * seconds.len(), seconds.iter().sum::<f64>())
    };
    let (windows, seconds) = std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..backend.workers()).map(|index| scope.spawn(move || work(index))).collect();
        let results = threads.into_iter().map(|thread| thread.join().expect("a worker failed"));
        results.fold((0, 0.0), |(all, longest), (windows, seconds)| {
            (all + windows, seconds.max(longest))
        })
    });
    let report = serde_json::json!({
        "precision": backend.description().precision,
        "median_ms": 1e3 * alone[alone.len() / 2],
        "windows_per_second": windows as f64 / seconds,
    });
    println!("{report}");
    Ok(())
}

/// Runs batches of one window from each ring. The first fills the rings, and is not timed.
fn batch_seconds(
    worker: &mut dyn Worker,
    speech: &[f32],
    rings: std::ops::Range<usize>,
    ready: &Barrier,
) -> Vec<f64> {
    let masks: [Vec<u16>; PIECES_PER_WINDOW] = std::array::from_fn(|slot| {
        (0..BANK_FRAMES as u16)
            .filter(|&frame| usize::from(frame) / 100 % PIECES_PER_WINDOW == slot)
            .collect()
    });
    let pieces: Vec<_> = (0..rings.len())
        .flat_map(|window| masks.iter().map(move |frames| Piece { window, frames }))
        .collect();
    let mut end = 0;
    let mut run = |len: usize| {
        let began = Instant::now();
        end += len;
        let window = |ring| {
            let start = (end + ring * STEP) % (speech.len() - len);
            Window { ring, end: end as u64, fresh: &speech[start..][..len], heard: WINDOW }
        };
        worker.segment(&rings.clone().map(window).collect::<Vec<_>>()).expect("the device works");
        worker.embed(&pieces).expect("the device works");
        began.elapsed().as_secs_f64()
    };
    run(WINDOW);
    ready.wait();
    let until = Instant::now() + MEASURE_FOR;
    std::iter::from_fn(|| (Instant::now() < until).then(|| run(STEP))).collect()
}
