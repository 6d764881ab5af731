//! A transcriber's words, given speakers. Pure: text and turns in, text out.
//!
//! `read` finds the tokens in whatever came, `wholes` puts them in order and joins the parts of each
//! word, `assign` gives each word a speaker and `confidence` says how surely, `lines` groups them,
//! and `reply` and `subtitles` write the result. `kept` holds a stream's words, which are given
//! their speakers whenever they are asked for.

mod assign;
mod confidence;
mod kept;
mod lines;
mod read;
mod reply;
mod subtitles;
mod talk;
#[cfg(test)]
mod tests;
mod wholes;
mod word;

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;

pub use self::{
    kept::{Excerpt, Kept, Labelled, PAGE, Page, Passage, Told, Transcribed, Untold},
    reply::Attributed,
    word::{Kind, Word, ends_sentence},
};
use self::{lines::Said, read::Token, wholes::Wholes};
use crate::{
    diarize::Millis,
    protocol::{Line, Problem, Turns},
    ranged::ranged,
};

ranged! {
    /// Seconds to add to the words' times, to bring them to the stream's clock.
    Offset(f64), -1e12..=1e12, "seconds"
}

/// How to write the words and their speakers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = WordsFormat)]
pub enum Format {
    /// Each word, and the lines.
    #[default]
    Json,
    /// `Speaker: words`, for each line.
    Text,
    /// WebVTT.
    #[serde(alias = "webvtt")]
    Vtt,
    /// SubRip.
    Srt,
}

/// A transcriber's times jitter: a word may seem to end, or to begin, this many seconds too early.
const JITTER: f64 = 0.25;
/// From this far apart, two words count as two utterances.
const PAUSE: Millis = Millis(500);
/// How far a transcriber's words may lie outside the audio.
const OVERSHOOT: Millis = Millis(500);

/// The bytes of text that so many words may have: ten times what speech needs, and at least 1 MiB.
fn most_text(words: usize) -> usize {
    words.saturating_mul(64).max(1 << 20)
}

/// Timed words, as a transcriber gave them.
#[derive(Debug)]
pub struct Transcript {
    body: String,
    tokens: Vec<Token>,
    wholes: Wholes,
}

impl Transcript {
    /// Reads up to `max_words` words in any of the formats that `docs/transcription.md` lists.
    pub fn parse(body: &[u8], offset: Option<Offset>, max_words: usize) -> Result<Self, Problem> {
        let (body, tokens) = read::tokens(body, max_words, None)?;
        let offset = offset.map_or(0.0, Offset::get);
        Ok(Self { wholes: Wholes::of(&tokens, offset), body, tokens })
    }

    /// From the first word's start to the last word's end, on the stream's clock.
    pub fn span(&self) -> (Millis, Millis) {
        let spans = self.wholes.words.iter().map(|word| (word.start, word.end));
        spans.reduce(|all, word| (all.0.min(word.0), all.1.max(word.1))).unwrap_or_default()
    }

    /// Refuses words of a channel that audio with so many separate channels lacks. The others' numbers
    /// are then likely wrong too.
    pub fn check_channels(&self, apart: Option<u16>) -> Result<(), Problem> {
        let highest = self.wholes.words.iter().filter_map(|word| word.channel).max();
        match highest.zip(apart).filter(|&(highest, count)| u16::from(highest) >= count) {
            Some((highest, count)) => Err(Problem::bad_request(format!(
                "a word is on channel {highest}, and the audio has {count} channel(s), counted from 0"
            ))),
            None => Ok(()),
        }
    }

    /// Each channel's words, to be kept. Those from before the stream began are left out.
    pub fn passages(&self) -> Vec<Passage> {
        let mut passages = BTreeMap::new();
        for word in self.wholes.in_stream() {
            let Word { start, end, channel, .. } = *word;
            let empty = || Passage { during: start..end, channel, words: Vec::new() };
            let passage = passages.entry(channel).or_insert_with(empty);
            // Kept words are in the order of their starts, which jitter must not change.
            let start = passage.words.last().map_or(start, |last| last.start.max(start));
            let end = end.max(start);
            passage.during.end = passage.during.end.max(end);
            passage.words.push(Word { start, end, ..word.clone() });
        }
        passages.into_values().collect()
    }

    /// The words with their speakers. It fails only for a name that SRT cannot hold.
    pub fn attribute(&self, turns: &Turns, format: Format) -> Result<String, Problem> {
        let in_stream = Vec::from_iter(self.wholes.in_stream());
        let mut labels = vec![None; self.wholes.words.len() - in_stream.len()];
        labels.extend(assign::labels(&in_stream, &turns.turns, turns));
        let said = lines::by_speaker(self.wholes.words.iter().zip(labels));
        write(&said, turns, format, |lines| reply::json(self, &said, lines, turns))
    }
}

fn write(
    said: &[Said],
    turns: &Turns,
    format: Format,
    json: impl FnOnce(Vec<Line>) -> String,
) -> Result<String, Problem> {
    match format {
        Format::Json => Ok(json(lines::lines(said, &turns.names))),
        Format::Text => Ok(subtitles::text(&lines::lines(said, &turns.names))),
        Format::Vtt => Ok(subtitles::vtt(&lines::cues(said, &turns.names))),
        Format::Srt => subtitles::srt(&lines::cues(said, &turns.names)),
    }
}
