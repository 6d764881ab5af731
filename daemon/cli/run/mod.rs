//! `diarized run`: labels recordings without a daemon.

mod batch;
mod output;
mod plan;
mod runner;

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::bail;

use self::{
    output::OutputArgs,
    runner::{Asked, Labels, Runner},
};
use super::args::{KnownArgs, LabelArgs, prefer};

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
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let output = args.output.output()?;
    let asked =
        Asked { options: args.known.requested(&args.settings.stream)?, labels: args.labels };
    let mut config = args.settings.config()?;
    prefer(&mut config.state.directory, args.state_dir);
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
    let runner = Runner::start(config, asked, playback.channels.into())?;
    let (id, bar) = (playback.name.clone(), playback.progress_bar());
    let labelling = runner.label(id.clone(), playback, |at| bar.set_position(at.0 / 1_000));
    let result = runner.watch(labelling).await?;
    drop(bar);
    Ok(stdout().write_all(output.of(&id, &result)?.as_bytes())?)
}
