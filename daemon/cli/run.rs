//! `diarized run`: one recording through the same stream, engine and tracker as a socket's audio.

use std::{
    collections::BTreeSet,
    io::{Write, stdout},
    path::PathBuf,
    sync::Arc,
};

use indicatif::ProgressBar;

use super::{
    args::LabelArgs,
    playback::{Playback, clock},
};
use crate::{
    config::{Limits, StreamLimit},
    diarize::{Change, Millis, Timeline, Turn},
    engine::{Device, Engine},
    metrics::Metrics,
    protocol::{Event, Problem, Requested, rttm},
    stream::{Request, Streams, Subscription},
};

#[derive(clap::Args)]
pub struct Args {
    /// WAV, FLAC, MP3, Ogg Vorbis, Opus, M4A or WebM. `-` is standard input
    file: PathBuf,
    /// How to print the turns
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Which labels to print
    #[arg(long, value_enum, default_value_t)]
    labels: Labels,
    #[command(flatten)]
    settings: LabelArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Rttm,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Labels {
    /// With all hindsight
    #[default]
    Final,
    /// As they would have been announced
    Live,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let config = args.settings.config()?;
    let mut playback = Playback::open(&args.file)?;
    let (id, metrics) = (playback.name.clone(), Arc::new(Metrics::default()));
    let engine = Engine::start(Device::open(&config.engine, 1)?, metrics.clone())?;
    let streams =
        Streams::new(engine, config.labels, Limits::in_process(StreamLimit::new(1)), metrics, None);
    let (sender, subscription) =
        streams.attach(Request::new(id.clone(), Requested::default())).await?;

    let bar = playback.progress_bar();
    let feed = async {
        // If the stream takes no more, its subscription says why.
        while let Some(samples) = playback.next().await?
            && sender.samples(&samples).await.is_ok()
        {}
        let _ = sender.end().await;
        anyhow::Ok(())
    };
    let ((), live) = tokio::select! {
        done = async { tokio::try_join!(feed, live_turns(&subscription, &bar)) } => done?,
        fault = streams.engine().health().watch() => return Err(Problem::engine_failed(fault).into()),
    };
    drop(bar);

    let mut result = subscription.stream().turns(Millis(0), Millis::MAX);
    if args.labels == Labels::Live {
        result.turns = live;
    }
    let output = match args.format {
        Format::Text => text(&result.turns),
        Format::Json => serde_json::to_string(&result)? + "\n",
        Format::Rttm => rttm(&id, &result.turns),
    };
    Ok(stdout().write_all(output.as_bytes())?)
}

/// Follows the stream to its end, and returns the turns that its starts and ends make.
async fn live_turns(subscription: &Subscription, bar: &ProgressBar) -> anyhow::Result<Vec<Turn>> {
    let mut live = Timeline::new(usize::MAX);
    loop {
        let delivery = subscription.next().await;
        for event in delivery.events {
            match (&*event, event.change()) {
                (Event::Progress { labelled, .. }, _) => bar.set_position(labelled.0 / 1_000),
                (_, Some(change @ (Change::SpeakerStart { .. } | Change::SpeakerEnd { .. }))) => {
                    live.apply(&change)
                }
                _ => {}
            }
        }
        if let Some(how) = delivery.close {
            return Ok(how.map(|()| live.closed_turns())?);
        }
    }
}

fn text(turns: &[Turn]) -> String {
    let lines = turns
        .iter()
        .map(|turn| format!("{} - {}  {}\n", clock(turn.start), clock(turn.end), turn.speaker));
    let summary = match turns.iter().map(|turn| turn.speaker).collect::<BTreeSet<_>>().len() {
        0 => "no speech\n".into(),
        1 => "1 speaker\n".into(),
        count => format!("{count} speakers\n"),
    };
    lines.chain([summary]).collect()
}
