//! `diarized bench`: this machine's time per hop and its capacity, through the real streams,
//! engine and tracker. Only the sockets are left out.

mod babble;
mod round;

use std::{
    io::{Write, stdout},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::ensure;
use serde::Serialize;

use self::round::Round;
use super::{args::LabelArgs, playback::Playback};
use crate::{
    config::{Limits, StreamLimit},
    diarize::SAMPLE_RATE,
    engine::{Device, Engine},
    metrics::Metrics,
    ranged::ranged,
    stream::Streams,
};

/// More of a recording adds nothing but memory.
const MOST_SAMPLES: usize = 600 * SAMPLE_RATE as usize;

ranged! {
    /// How long a round lasts.
    RoundSeconds(f64), 0.1..=600.0, "seconds"
}

#[derive(clap::Args)]
pub struct Args {
    /// A recording of talk, of which the first 10 minutes are used [default: a synthetic voice]
    file: Option<PathBuf>,
    /// How long each round lasts
    #[arg(long, default_value = "2")]
    seconds: RoundSeconds,
    /// The most streams to run at once
    #[arg(long, default_value = "1024", value_name = "N")]
    max_streams: StreamLimit,
    /// Also time each GPU kernel, and show its share of the GPU's limit
    #[arg(long, conflicts_with = "format")]
    profile: bool,
    /// How to print the figures
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    settings: LabelArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    device: kernels::Description,
    embedder: &'static str,
    /// From one stream up.
    rounds: Vec<Round>,
    /// Of the best round.
    hops_per_second: f64,
    /// What that many hops a second come to, with no reserve.
    live_streams: u64,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let config = args.settings.config()?;
    let speech: Arc<[f32]> = match &args.file {
        Some(file) => read(Playback::open(file)?).await?.into(),
        None => babble::babble().into(),
    };
    let (metrics, hop) = (Arc::new(Metrics::default()), config.labels.latency.hop());
    let engine =
        Engine::start(Device::open(&config.engine, args.max_streams.get())?, metrics.clone())?;
    ensure!(
        !args.profile || engine.device().gpu.is_some(),
        "--profile times GPU kernels, and this runs on the CPU"
    );
    // Twice what the workers can hold at once, so that a full batch is always queued.
    let most = args.max_streams.get().min(2 * engine.windows_at_once());
    let streams = Streams::new(
        engine,
        config.labels,
        Limits::in_process(args.max_streams),
        metrics.clone(),
        None,
    );

    let counts =
        std::iter::successors(Some(1), |&count| (count < most).then(|| most.min(4 * count)));
    let mut rounds = Vec::new();
    for count in counts {
        let length = Duration::from_secs_f64(args.seconds.get());
        rounds.push(round::run(&streams, &metrics, &speech, hop, count, length).await?);
    }
    let hops_per_second = rounds.iter().map(|round| round.hops_per_second).fold(0.0, f64::max);
    let device = streams.engine().device();
    let report = Report {
        device: device.description().clone(),
        embedder: device.embedder.name(),
        rounds,
        hops_per_second,
        live_streams: (hops_per_second * hop.seconds()) as u64,
    };
    match args.format {
        Format::Text => write!(stdout(), "{report}")?,
        Format::Json => writeln!(stdout(), "{}", serde_json::to_string(&report)?)?,
    }
    if let Some(gpu) = device.gpu.as_ref().filter(|_| args.profile) {
        for windows in [1, gpu.max_windows()] {
            write!(stdout(), "\n{}", gpu.profile(windows)?)?;
        }
    }
    Ok(())
}

async fn read(mut playback: Playback) -> anyhow::Result<Vec<f32>> {
    let mut speech = Vec::new();
    while speech.len() < MOST_SAMPLES
        && let Some(samples) = playback.next().await?
    {
        speech.extend(samples);
    }
    ensure!(speech.len() >= SAMPLE_RATE as usize, "the recording is shorter than a second");
    ensure!(
        speech.iter().any(|&sample| sample != 0.0),
        "the recording is all zeros, which never reach the networks"
    );
    Ok(speech)
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kernels::Description { device, name, precision, .. } = &self.device;
        writeln!(f, "{device} ({name}), {precision}, {}\n", self.embedder)?;
        writeln!(f, "streams  mean batch  pieces a hop  median ms  99th % ms  hops a second")?;
        for Round { streams, mean_batch, pieces_per_hop, median_ms, p99_ms, hops_per_second } in
            &self.rounds
        {
            writeln!(
                f,
                "{streams:7}  {mean_batch:10.1}  {pieces_per_hop:12.2}  {median_ms:9.2}  {p99_ms:9.2}  {hops_per_second:13.0}"
            )?;
        }
        writeln!(f, "\none stream: {:.2} ms a hop", self.rounds[0].median_ms)?;
        writeln!(
            f,
            "capacity: {:.0} hops a second, or {} live streams",
            self.hops_per_second, self.live_streams
        )
    }
}
