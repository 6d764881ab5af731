//! All that was said in a stretch, ready to be kept.

use std::ops::Range;

use crate::{
    diarize::Millis,
    protocol::Problem,
    words::{Kind, Word, read, wholes::Wholes},
};

/// What stands in a transcript for a gap.
const GAP: &str = "[not transcribed]";
/// Far more than anybody says in one request to a transcriber.
const MOST_IN_A_REPLY: usize = 10_000;
/// A word that is brought into its stretch keeps this length, so that it lies inside a turn.
const SHORTEST: Millis = Millis(20);

/// It replaces the words and gaps that are kept for its stretch and channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub during: Range<Millis>,
    pub channel: Option<u8>,
    /// By start.
    pub words: Vec<Word>,
}

impl Passage {
    /// Reads a transcriber's reply to audio that began at `audio_start`. Its words are brought into
    /// `speech`, and text that has no word times is spread over its stretch.
    pub fn of_reply(
        body: &[u8],
        audio_start: Millis,
        speech: Range<Millis>,
        channel: Option<u8>,
    ) -> Result<Self, Problem> {
        let offset = audio_start.seconds();
        let untimed = (speech.start.seconds() - offset, speech.end.seconds() - offset);
        let (_, tokens) = read::tokens(body, MOST_IN_A_REPLY, Some(untimed))?;
        Ok(Self::within(Wholes::of(&tokens, offset).words, speech, channel))
    }

    /// Text without times, spread over its stretch.
    #[cfg(test)]
    pub fn of_text(text: &str, speech: Range<Millis>, channel: Option<u8>) -> Self {
        let (start, end, text) = (speech.start, speech.end, text.into());
        Self::within(vec![Word { start, end, channel, text, kind: Kind::Spaced }], speech, channel)
    }

    /// Speech that could not be transcribed.
    pub fn gap(speech: Range<Millis>, channel: Option<u8>) -> Self {
        let (start, end) = (speech.start, speech.end);
        let gap = Word { start, end, channel, text: GAP.into(), kind: Kind::Gap };
        Self { during: speech, channel, words: vec![gap] }
    }

    /// Whether it replaces a kept word: one whose middle lies in its stretch. Words without a channel
    /// are on every channel.
    pub(super) fn replaces(&self) -> impl Fn(&Word) -> bool + use<> {
        // An instant on the edge is the neighbour's, unless the passage has one there too.
        let is_taken = |edge| self.words.iter().any(|word| word.middle() == edge);
        let (Range { start, end }, channel) = (self.during.clone(), self.channel);
        let from = start + Millis(u64::from(!is_taken(start)));
        let to = end + Millis(u64::from(is_taken(end)));
        move |word| {
            (from..to).contains(&word.middle())
                && channel.zip(word.channel).is_none_or(|(new, old)| new == old)
        }
    }

    fn within(words: Vec<Word>, speech: Range<Millis>, channel: Option<u8>) -> Self {
        let mut spread = Vec::<Word>::new();
        for Word { start, end, text, kind, .. } in words {
            let earliest = spread.last().map_or(speech.start, |last| last.start);
            let start = start.min(speech.end - SHORTEST).max(earliest);
            let length = end.max(start + SHORTEST).min(speech.end) - start;
            let total = text.split(' ').map(|part| part.chars().count() as u64).sum::<u64>();
            let mut before = 0;
            for part in text.split(' ').filter(|part| !part.is_empty()) {
                let after = before + part.chars().count() as u64;
                let [start, end] = [before, after].map(|it| start + Millis(length.0 * it / total));
                let kind = if before == 0 { kind } else { Kind::Spaced };
                spread.push(Word { start, end, channel, text: part.into(), kind });
                before = after;
            }
        }
        Self { during: speech, channel, words: spread }
    }
}
