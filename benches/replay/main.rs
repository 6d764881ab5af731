//! Runs one recording through the real tracker at several latencies, and prints every change as JSON.
//!
//! The networks' outputs are kept on disk, so only the first run over a recording is slow.
//! `benches/accuracy.py` drives this and scores the result.

mod kept;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use diarized::audio::{Recording, Resampler};
use diarized::diarize::{Samples, Settings, Tracker};
use diarized::engine::{Due, Windower};
use kept::Kept;
use kernels::{Backend, Embedder, Worker};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Parser)]
struct Args {
    recording: PathBuf,
    /// The folder in which the networks' outputs are kept.
    #[arg(long)]
    kept: PathBuf,
    /// A folder with the models, instead of those that `diarized models` has downloaded.
    #[arg(long)]
    models: Option<PathBuf>,
    /// In seconds. Give it once for each run.
    #[arg(long, required = true)]
    latency: Vec<diarized::protocol::Latency>,
    #[arg(long, default_value_t = Settings::default().separation)]
    separation: f32,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let audio = decode(&args.recording)?;
    let embedder = diarized::config::EmbedderChoice::Named(Embedder::CamPlusPlus);
    let networks = diarized::models::load_offline(args.models.as_deref(), embedder)?.networks;
    let mut worker = kernels::cpu::open(Arc::new(networks), 1).worker()?;

    std::fs::create_dir_all(&args.kept)?;
    let digest = Sha256::digest(std::fs::read(&args.recording)?);
    let stem = args.kept.join(String::from_iter(digest[..8].iter().map(|b| format!("{b:02x}"))));
    let mut kept = Kept::open(&stem).with_context(|| format!("cannot use {}.*", stem.display()))?;

    let mut runs = Vec::new();
    for latency in &args.latency {
        let latency = latency.samples();
        let settings = Settings { latency, separation: args.separation, ..Settings::default() };
        runs.push(run(settings, &audio, &mut kept, worker.as_mut())?);
    }
    let seconds = Samples(audio.len() as u64).seconds();
    println!("{}", json!({ "kept": stem, "seconds": seconds, "runs": runs }));
    Ok(())
}

fn decode(path: &Path) -> Result<Vec<f32>> {
    let mut recording = Recording::open(path)?;
    let (mut resampler, mut audio) = (Resampler::new(recording.sample_rate()), Vec::new());
    while let Some(samples) = recording.read()? {
        resampler.push(samples, &mut audio);
    }
    resampler.finish(&mut audio);
    Ok(audio)
}

fn run(
    settings: Settings,
    audio: &[f32],
    kept: &mut Kept,
    worker: &mut dyn Worker,
) -> Result<Value> {
    let mut windower = Windower::new(settings.hop(), Samples(0));
    windower.push(audio);
    windower.finish();
    let (mut tracker, mut changes) = (Tracker::new(settings), Vec::new());
    let (mut hops, mut pieces, mut spent) = (0, 0, Duration::ZERO);
    let (mut end, hop) = (0, settings.hop().0 as usize);
    while let Some(due) = windower.take(1) {
        if let Due::Silence(silent) = due {
            end += hop * silent as usize;
            changes.extend(tracker.silence(silent));
        } else {
            end = audio.len().min(end + hop);
            let (observation, count) = kept.observe(&audio[..end], settings.hop(), worker)?;
            let began = Instant::now();
            changes.extend(tracker.observe(&observation));
            (hops, pieces, spent) = (hops + 1, pieces + count, spent + began.elapsed());
        }
    }
    changes.extend(tracker.finish(windower.position()));
    Ok(json!({ "changes": changes, "hops": hops, "pieces": pieces, "spent": spent.as_secs_f64() }))
}
