//! `diarized run`: one recording through the same stream, engine and tracker as a socket's audio.

use std::{
    collections::BTreeSet,
    io::{Write, stdout},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;

use super::{
    args::{KnownArgs, LabelArgs, prefer},
    playback::{Playback, clock},
};
use crate::{
    config::{Limits, StreamLimit},
    diarize::{Change, Millis, Timeline, Turn},
    engine::{Device, Engine},
    metrics::Metrics,
    protocol::{Event, Problem, rttm, rttm_named},
    stream::{Request, Streams, Subscription, Turns},
    voices::Voices,
    words::{self, Offset, Transcript},
};

#[derive(clap::Args)]
pub struct Args {
    /// WAV, FLAC, MP3, Ogg Vorbis, Opus, M4A or WebM. `-` is standard input
    file: PathBuf,
    /// Print this transcript of it with speakers: timed words, as JSON from Whisper, Deepgram or Vosk
    #[arg(long, value_name = "FILE")]
    words: Option<PathBuf>,
    /// Add this to the words' times
    #[arg(long, value_name = "SECONDS", requires = "words", allow_negative_numbers = true)]
    offset: Option<Offset>,
    /// How to print the result. rttm is for turns; vtt and srt are for --words
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// In RTTM, put the speakers' names in the place of their ids
    #[arg(long)]
    rttm_names: bool,
    /// Which labels to print
    #[arg(long, value_enum, default_value_t)]
    labels: Labels,
    /// Where the remembered voices are, whose names it uses
    #[arg(long, env = "DIARIZED_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    known: KnownArgs,
    #[command(flatten)]
    settings: LabelArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Rttm,
    Vtt,
    Srt,
}

/// What to print.
enum Output {
    Text,
    Json,
    Rttm,
    Words(Transcript, words::Format),
}

impl Args {
    /// Reads the words now, so that a mistake in them does not show only after the labelling.
    fn output(&self) -> anyhow::Result<Output> {
        let is_rttm = matches!(self.format, Format::Rttm);
        ensure!(is_rttm || !self.rttm_names, "--rttm-names needs --format rttm");
        let (path, format) = match (&self.words, self.format) {
            (None, Format::Text) => return Ok(Output::Text),
            (None, Format::Json) => return Ok(Output::Json),
            (None, Format::Rttm) => return Ok(Output::Rttm),
            (None, Format::Vtt | Format::Srt) => bail!("subtitles need words: add --words FILE"),
            (Some(_), Format::Rttm) => bail!("RTTM holds no words: choose text, json, vtt or srt"),
            (Some(path), Format::Text) => (path, words::Format::Text),
            (Some(path), Format::Json) => (path, words::Format::Json),
            (Some(path), Format::Vtt) => (path, words::Format::Vtt),
            (Some(path), Format::Srt) => (path, words::Format::Srt),
        };
        let transcript = Transcript::parse(crate::text::read(path)?, self.offset, usize::MAX)
            .with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Output::Words(transcript, format))
    }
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
    let output = args.output()?;
    let mut requested = args.known.requested(&args.settings.stream)?;
    let mut config = args.settings.config()?;
    prefer(&mut config.state.directory, args.state_dir);
    let open = if requested.multichannel { Playback::unmixed } else { Playback::open };
    let mut playback = open(&args.file)?;
    requested.channels = Some(playback.channels);
    let (id, metrics) = (playback.name.clone(), Arc::new(Metrics::default()));
    let engine = Engine::start(Device::open(&config.engine, 1)?, metrics.clone())?;
    let recogniser = Arc::new(Voices::new(&config)).recogniser(engine.device());
    let limits = Limits::in_process(StreamLimit::new(1));
    let streams = Streams::new(engine, config.labels, limits, metrics, recogniser);
    let (sender, subscription) = streams.attach(Request::new(id.clone(), requested)).await?;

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
    let output = match output {
        Output::Text => text(&result),
        Output::Json => serde_json::to_string(&result)? + "\n",
        Output::Rttm if args.rttm_names => rttm_named(&id, &result.turns, &result.names),
        Output::Rttm => rttm(&id, &result.turns),
        Output::Words(transcript, format) => {
            let last = transcript.span().1;
            if last > result.labelled + Millis(1_000) {
                let (last, end) = (clock(last), clock(result.labelled));
                tracing::warn!("the words go on until {last}, and the recording ends at {end}");
            }
            transcript.attribute(&result, format)?
        }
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

fn text(Turns { turns, names, .. }: &Turns) -> String {
    let lines = turns.iter().map(|turn| {
        let name = names.get(&turn.speaker).map(|name| format!("  {name}")).unwrap_or_default();
        format!("{} - {}  {}{name}\n", clock(turn.start), clock(turn.end), turn.speaker)
    });
    let summary = match turns.iter().map(|turn| turn.speaker).collect::<BTreeSet<_>>().len() {
        0 => "no speech\n".into(),
        1 => "1 speaker\n".into(),
        count => format!("{count} speakers\n"),
    };
    lines.chain([summary]).collect()
}
