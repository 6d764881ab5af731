//! A transcriber's words, given speakers. Pure: text and turns in, text out.
//!
//! `shapes` finds the words in whatever JSON came, `sides` puts each channel's in order, `joints` says
//! which are parts of one, `assign` gives each a speaker, `lines` groups them, and `reply` and
//! `subtitles` write the result.

mod assign;
mod joints;
mod lines;
mod reply;
mod shapes;
mod sides;
mod subtitles;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::Deserialize;
use utoipa::ToSchema;

pub use self::reply::Attributed;
use crate::{diarize::Millis, protocol::Problem, ranged::ranged, stream::Turns};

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
    /// `Speaker: words`, a line for each change of speaker.
    Text,
    /// WebVTT.
    #[serde(alias = "webvtt")]
    Vtt,
    /// SubRip.
    Srt,
}

/// Timed words, as a transcriber gave them.
#[derive(Debug)]
pub struct Transcript {
    json: String,
    words: Vec<Word>,
}

/// A word, or a segment that came without words.
#[derive(Debug)]
struct Word {
    /// Where its object stands in the JSON.
    source: Range<usize>,
    text: Box<str>,
    /// Seconds on the stream's clock, so perhaps negative.
    start: f64,
    /// Not before `start`.
    end: f64,
    /// If the transcriber told channels apart.
    channel: Option<u8>,
}

impl Word {
    fn span(&self) -> (Millis, Millis) {
        (Millis::from_seconds(self.start), Millis::from_seconds(self.end))
    }
}

/// A transcriber's times jitter: a word may seem to end, or to begin, this many seconds too early.
const JITTER: f64 = 0.25;
/// Seconds between two words from which they count as two utterances.
const PAUSE: f64 = 0.5;

impl Transcript {
    /// Reads up to `max_words` words in any of the shapes that `docs/transcription.md` lists.
    pub fn parse(json: String, offset: Option<Offset>, max_words: usize) -> Result<Self, Problem> {
        let mut words = shapes::words_in(&json, max_words)?;
        let offset = offset.map_or(0.0, Offset::get);
        for word in &mut words {
            (word.start, word.end) = (word.start + offset, word.end + offset);
        }
        Ok(Self { json, words })
    }

    /// From the first word's start to the last word's end, on the stream's clock.
    pub fn span(&self) -> (Millis, Millis) {
        let spans = self.words.iter().map(Word::span);
        spans.reduce(|all, word| (all.0.min(word.0), all.1.max(word.1))).unwrap_or_default()
    }

    /// The words with their speakers. It fails only for a name that SRT cannot hold.
    pub fn attribute(&self, turns: &Turns, format: Format) -> Result<String, Problem> {
        let sides = sides::of(&self.words);
        let speakers = assign::speakers(&self.words, &sides, turns);
        let order = sides::together(&self.words, sides);
        let spoken = lines::Spoken::new(&self.words, &order, &speakers, &turns.names);
        match format {
            Format::Json => Ok(reply::json(self, &speakers, spoken.lines(), turns)),
            Format::Text => Ok(subtitles::text(&spoken.lines())),
            Format::Vtt => Ok(subtitles::vtt(&spoken.cues())),
            Format::Srt => subtitles::srt(&spoken.cues()),
        }
    }
}
