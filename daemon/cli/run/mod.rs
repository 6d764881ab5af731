//! `diarized run`: labels or transcribes recordings without a daemon.

mod batch;
mod output;
mod plan;
mod runner;

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{bail, ensure};

use self::{
    output::{Output, OutputArgs},
    runner::{Asked, Labels, Runner},
};
use super::args::{KnownArgs, LabelArgs, TranscriberArgs, prefer};

#[derive(clap::Args)]
pub struct Args {
    /// WAV, FLAC, MP3, Ogg Vorbis, Opus, M4A or WebM. `-` is standard input. With --output-dir, any
    /// number of files and folders
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write each result into this folder, and pass over recordings whose result is there
    #[arg(long, short, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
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
    #[command(flatten, next_help_heading = "Transcriber")]
    transcriber: TranscriberArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut options = args.known.requested(&args.settings.stream)?;
    let mut config = args.settings.config()?;
    prefer(&mut config.state.directory, args.state_dir);
    args.transcriber.apply(&mut config.transcriber);
    let output = args.output.output(config.transcriber.url.is_some())?;
    options.transcribe = output.needs_transcriber();
    ensure!(
        !options.transcribe || args.labels == Labels::Final,
        "a transcript has the final labels: leave out --labels live, or the transcriber"
    );
    let asked = Asked { options, labels: args.labels };
    let file = match (&args.files[..], args.output_dir) {
        (files, Some(folder)) => {
            return batch::run(
                plan::plan(files, &folder, output.extension())?,
                config,
                asked,
                output,
            )
            .await;
        }
        ([file], None) if !file.is_dir() => file,
        _ => bail!(
            "several files, or a directory, need a place for the results: add --output-dir DIR"
        ),
    };

    let playback = asked.open(file)?;
    if let Output::Words(transcript, _) = &output {
        transcript.check_channels(asked.options.multichannel.then_some(playback.channels))?;
    }
    let runner = Runner::start(config, asked, playback.channels.into())?;
    let (id, bar) = (playback.name.clone(), playback.progress_bar());
    let labelling = runner.label(id.clone(), playback, |at| bar.set_position(at.0 / 1_000));
    let result = runner.watch(labelling).await?;
    drop(bar);
    stdout().write_all(output.of(&id, &result)?.as_bytes())?;
    result.check_whole()
}
