//! Runs one recording through the real tracker, and prints its labels as a line of JSON for each run.
//!
//! The networks' outputs are kept on disk, so only the first run over a recording is slow.
//! `benches/accuracy.py` and `benches/fit.py` drive this and score the result.

mod kept;
mod outcome;
mod peer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::{Result, ensure};
use clap::Parser;
use diarized::{
    audio::{Recording, Resampler},
    config::{self, EmbedderChoice, EngineConfig, PrecisionChoice},
    diarize::{Parameters, Samples, Settings, Tracker},
    engine::Device,
    protocol::Latency,
    words::Transcript,
};
use kept::{Kept, Step};
use kernels::Embedder;
use outcome::Outcome;
use peer::Peer;
use serde_json::json;
use sha2::{Digest, Sha256};

#[derive(Parser)]
struct Args {
    recording: PathBuf,
    /// The folder in which the networks' outputs are kept. Each precision or peer needs its own.
    #[arg(long)]
    kept: PathBuf,
    /// A folder with the models, instead of those that `diarized models` has downloaded.
    #[arg(long)]
    models: Option<PathBuf>,
    #[arg(long, default_value = "campplus")]
    embedder: EmbedderChoice,
    #[arg(long, default_value = "cpu")]
    device: config::Device,
    #[arg(long, default_value = "auto")]
    precision: PrecisionChoice,
    /// In seconds.
    #[arg(long, default_value = "1")]
    latency: Latency,
    #[arg(long, default_value_t = Settings::default().separation)]
    separation: f32,
    #[arg(long)]
    num_speakers: Option<usize>,
    /// The speaker model's, as JSON, instead of the embedder's own. Give it once for each run.
    #[arg(long, value_parser = |json: &str| serde_json::from_str::<Parameters>(json))]
    parameters: Vec<Parameters>,
    /// A transcript, whose words are given speakers by the live labels and by the final ones.
    #[arg(long)]
    words: Option<PathBuf>,
    /// A command that runs segmentation and CAM++ in the device's place.
    #[arg(last = true)]
    peer: Vec<String>,
}

fn main() -> Result<()> {
    let mut args = Args::parse();
    let is_campplus = args.embedder.preferred() == Embedder::CamPlusPlus;
    ensure!(args.peer.is_empty() || is_campplus, "a peer runs no embedder but campplus");
    let audio = decode(&args.recording)?;
    let end = Samples(audio.len() as u64);
    let settings = Settings {
        latency: args.latency.samples(),
        separation: args.separation,
        min_speakers: args.num_speakers.unwrap_or(1),
        max_speakers: args.num_speakers,
        ..Settings::default()
    };

    std::fs::create_dir_all(&args.kept)?;
    let digest = Sha256::digest(std::fs::read(&args.recording)?);
    let digest = String::from_iter(digest[..8].iter().map(|byte| format!("{byte:02x}")));
    let path = args.kept.join(format!(
        "{digest}-{}-{}",
        args.embedder.preferred().name(),
        settings.hop().0
    ));
    let embedder = EmbedderChoice::Named(args.embedder.preferred());
    let Args { device, precision, models, .. } = args;
    let config = EngineConfig { embedder, device, precision, models, tier: None };
    let kept = Kept::open(&path, &audio, settings.hop(), || {
        let own = Device::open(&config, 1)?.backend;
        let (command, description) = (args.peer, own.description().clone());
        Ok(if command.is_empty() { own } else { Arc::new(Peer { command, description }) })
    })?;

    if args.parameters.is_empty() {
        args.parameters.push(Parameters::of(args.embedder.preferred()));
    }
    let words = args.words.map(std::fs::read).transpose()?;
    let words = words.map(|body| Transcript::parse(&body, None, usize::MAX)).transpose()?;
    for parameters in args.parameters {
        let mut tracker = Tracker::new(Settings { parameters, ..settings }, kept.embedding_len);
        let (mut changes, began) = (Vec::new(), Instant::now());
        for step in &kept.steps {
            changes.extend(match step {
                Step::Window(observation) => tracker.observe(observation),
                Step::Silence(hops) => tracker.silence(*hops),
            });
            tracker.take_learnt(false);
        }
        changes.extend(tracker.finish(end));
        let spent = began.elapsed().as_secs_f64();
        let cost = json!({ "hops": kept.steps.len(), "pieces": kept.pieces, "spent": spent });
        let labels = Outcome::of(&changes, end.millis(), words.as_ref());
        println!(
            "{}",
            json!({ "kept": path, "seconds": end.seconds(), "cost": cost, "labels": labels })
        );
    }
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
