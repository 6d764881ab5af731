//! Prints events as they come.

use std::io::{Write, stdout};

use indicatif::ProgressBar;

use crate::{
    cli::playback::clock,
    protocol::{Event, Line},
};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// Who starts and stops
    #[default]
    Text,
    /// Every event as it was sent, one to a line
    Json,
}

pub struct Show {
    format: Format,
    /// As text, the transcript's lines take the labels' place.
    has_lines: bool,
    bar: ProgressBar,
}

impl Show {
    pub fn new(format: Format, has_lines: bool, bar: ProgressBar) -> Self {
        Self { format, has_lines, bar }
    }

    /// `event` is `None` for a frame that only a later release understands.
    pub fn event(&self, frame: &str, event: Option<&Event>) -> std::io::Result<()> {
        match event {
            Some(Event::Progress { labelled, .. }) => self.bar.set_position(labelled.0 / 1_000),
            Some(Event::Warning(warning)) => self.note(&warning.message),
            _ => {}
        }
        let line = match (self.format, event) {
            (Format::Json, _) => frame.to_owned(),
            (_, Some(Event::Transcript { lines, .. })) if !lines.is_empty() => {
                let line = |it: &Line| format!("{}  {}: {}", clock(it.start), it.who(), it.text);
                Vec::from_iter(lines.iter().map(line)).join("\n")
            }
            _ if self.has_lines => return Ok(()),
            (_, Some(Event::SpeakerStart { speaker, time, .. })) => {
                format!("{}  {speaker} starts", clock(*time))
            }
            (_, Some(Event::SpeakerEnd { speaker, time, .. })) => {
                format!("{}  {speaker} stops", clock(*time))
            }
            (_, Some(Event::Merge { from, into, .. })) => format!("{:11}{from} was {into}", ""),
            (_, Some(Event::Name { speaker, name: Some(name), .. })) => {
                format!("{:11}{speaker} is {name}", "")
            }
            (_, Some(Event::Name { speaker, .. })) => format!("{:11}{speaker} has no name", ""),
            (_, Some(Event::Ended { time, .. })) => format!("{}  ended", clock(*time)),
            _ => return Ok(()),
        };
        self.bar.suspend(|| writeln!(stdout(), "{line}"))
    }

    pub fn note(&self, message: &str) {
        self.bar.suspend(|| tracing::warn!("{message}"));
    }
}
