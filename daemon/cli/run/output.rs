//! A recording's result as text: turns, or a transcript with speakers.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, bail, ensure};

use super::runner::Labelled;
use crate::{
    cli::playback::clock,
    diarize::Millis,
    protocol::{StreamId, Turns, rttm, rttm_named},
    words::{self, Offset, Transcript},
};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// Print this transcript of it with speakers: a transcriber's JSON, SRT, WebVTT or CTM
    #[arg(long, value_name = "FILE", conflicts_with = "output_dir")]
    words: Option<PathBuf>,
    /// Add this to the words' times
    #[arg(long, value_name = "SECONDS", requires = "words", allow_negative_numbers = true)]
    offset: Option<Offset>,
    /// How to print the result. rttm is for turns; vtt and srt are for --words or a transcriber
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// In RTTM, put the speakers' names in the place of their ids
    #[arg(long)]
    rttm_names: bool,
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
pub enum Output {
    Text,
    Json,
    Rttm {
        names: bool,
    },
    Words(Transcript, words::Format),
    /// The transcriber's.
    Transcript(words::Format),
}

impl OutputArgs {
    /// Reads the words now, so that a mistake in them does not show only after the labelling.
    pub fn output(&self, has_transcriber: bool) -> anyhow::Result<Output> {
        let is_rttm = matches!(self.format, Format::Rttm);
        ensure!(is_rttm || !self.rttm_names, "--rttm-names needs --format rttm");
        let format = match self.format {
            Format::Text => words::Format::Text,
            Format::Json => words::Format::Json,
            Format::Vtt => words::Format::Vtt,
            Format::Srt => words::Format::Srt,
            Format::Rttm => {
                ensure!(self.words.is_none(), "RTTM holds no words: choose text, json, vtt or srt");
                return Ok(Output::Rttm { names: self.rttm_names });
            }
        };
        let Some(path) = &self.words else {
            return Ok(match format {
                _ if has_transcriber => Output::Transcript(format),
                words::Format::Text => Output::Text,
                words::Format::Json => Output::Json,
                _ => bail!("subtitles need words: add --words FILE or --transcriber URL"),
            });
        };
        let body =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let transcript = Transcript::parse(&body, self.offset, usize::MAX)
            .with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Output::Words(transcript, format))
    }
}

impl Output {
    pub fn needs_transcriber(&self) -> bool {
        matches!(self, Self::Transcript(_))
    }

    /// Of the file that holds it.
    pub fn extension(&self) -> &'static str {
        match self {
            Self::Text | Self::Words(..) | Self::Transcript(words::Format::Text) => "txt",
            Self::Json | Self::Transcript(words::Format::Json) => "json",
            Self::Transcript(words::Format::Vtt) => "vtt",
            Self::Transcript(words::Format::Srt) => "srt",
            Self::Rttm { .. } => "rttm",
        }
    }

    pub fn of(&self, id: &StreamId, labelled: &Labelled) -> anyhow::Result<String> {
        let result = &labelled.turns;
        Ok(match self {
            Self::Text => text(result),
            Self::Json => serde_json::to_string(result)? + "\n",
            Self::Rttm { names: true } => rttm_named(id, &result.turns, &result.names),
            Self::Rttm { names: false } => rttm(id, &result.turns),
            Self::Transcript(format) => labelled.transcript.write(*format)?,
            Self::Words(transcript, format) => {
                let last = transcript.span().1;
                if last > result.labelled + Millis(1_000) {
                    let (last, end) = (clock(last), clock(result.labelled));
                    tracing::warn!("the words go on until {last}, and the recording ends at {end}");
                }
                transcript.attribute(result, *format)?
            }
        })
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
