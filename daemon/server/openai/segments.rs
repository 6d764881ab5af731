//! Groups words into OpenAI's segments, and gives speakers its labels. Pure.

use std::collections::BTreeMap;

use super::form::Reference;
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::Name,
    words::{Kind, Labelled, ends_sentence},
};

/// A segment ends at a change of speaker, at a pause this long,
const PAUSE: Millis = Millis(1_000);
/// with the first sentence that ends after this long, and in any case at Whisper's 30 s.
const LONG: Millis = Millis(10_000);
const LONGEST: Millis = Millis(30_000);

#[derive(Debug)]
pub(super) struct Segment {
    /// From 0.
    pub index: usize,
    pub speaker: String,
    pub start: Millis,
    pub end: Millis,
    /// What it adds to the whole text, so mostly with a space before it.
    pub delta: String,
}

/// Takes a recording's words in order, in any number of parts.
#[derive(Default)]
pub(super) struct Segments {
    /// The references' names, as they came.
    known: BTreeMap<Name, String>,
    /// Of speakers without a name.
    letters: BTreeMap<SpeakerId, String>,
    letters_used: usize,
    open: Option<Segment>,
    count: usize,
    text: String,
}

impl Segments {
    pub fn new(references: &[Reference]) -> Self {
        let known = references.iter().map(|it| (it.name.clone(), it.label.clone()));
        Self { known: known.collect(), ..Self::default() }
    }

    /// Returns the segments that these words complete.
    pub fn add(&mut self, words: &[Labelled]) -> Vec<Segment> {
        let mut done = Vec::new();
        for word in words {
            let speaker = self.label(word);
            done.extend(self.open.take_if(|open| {
                let length = open.end - open.start;
                open.speaker != speaker
                    || word.start - open.end >= PAUSE
                    || length >= LONG && ends_sentence(&open.delta)
                    || word.end - open.start > LONGEST
            }));
            let open = self.open.get_or_insert_with(|| {
                self.count += 1;
                let (index, start, end) = (self.count - 1, word.start, word.end);
                Segment { index, speaker, start, end, delta: String::new() }
            });
            let space = if word.kind == Kind::Close || self.text.is_empty() { "" } else { " " };
            open.end = open.end.max(word.end);
            open.delta.extend([space, word.word]);
            self.text.extend([space, word.word]);
        }
        done
    }

    /// The last segment, once no more words come.
    pub fn close(&mut self) -> Option<Segment> {
        self.open.take()
    }

    /// All the words so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn letters(&self) -> &BTreeMap<SpeakerId, String> {
        &self.letters
    }

    /// A speaker's name, or else the next of A, B, … Z, AA that is nobody's name.
    pub fn label(&mut self, word: &Labelled) -> String {
        if let Some(name) = word.name {
            return self.known.get(name).cloned().unwrap_or_else(|| name.to_string());
        }
        let next_free = || loop {
            self.letters_used += 1;
            let letters = letters(self.letters_used);
            if !self.known.values().any(|name| *name == letters) {
                break letters;
            }
        };
        self.letters.entry(word.speaker.unwrap_or(SpeakerId(0))).or_insert_with(next_free).clone()
    }
}

/// As a spreadsheet names its columns.
fn letters(number: usize) -> String {
    let Some(before) = number.checked_sub(1) else { return String::new() };
    format!("{}{}", letters(before / 26), char::from(b'A' + (before % 26) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(speaker: u32, start: u64, word: &str) -> Labelled<'_> {
        let (start, end, speaker) = (Millis(start), Millis(start + 500), Some(SpeakerId(speaker)));
        let (channel, name, kind) = (None, None, Kind::Spaced);
        Labelled { word, start, end, channel, speaker, name, speaker_confidence: 1.0, kind }
    }

    #[test]
    fn segments_end_at_changes_and_pauses_and_letters_pass_over_known_names() {
        let name: Name = "B".parse().unwrap();
        let known = Reference { name: name.clone(), label: "B".into(), file: Vec::new() };
        let mut segments = Segments::new(&[known]);
        let mut all = segments.add(&[word(7, 0, "One"), word(7, 500, "two."), word(7, 2_000, "3")]);
        let close = Labelled { kind: Kind::Close, ..word(7, 2_500, "四") };
        let named = Labelled { name: Some(&name), ..word(1, 3_000, "five") };
        all.extend(segments.add(&[close, named, word(2, 3_500, "six")]));
        all.extend(segments.close());
        let told = all.iter().map(|it| format!("{}{}:{}", it.index, it.speaker, it.delta));
        assert_eq!(Vec::from_iter(told), ["0A:One two.", "1A: 3四", "2B: five", "3C: six"]);
        assert_eq!(segments.text(), "One two. 3四 five six");
        assert_eq!([26, 27, 703].map(letters), ["Z", "AA", "AAA"]);
    }

    #[test]
    fn a_monologue_is_cut_after_a_sentence_or_at_thirty_seconds() {
        let said = |at: u64| word(1, at * 500, if [9, 23].contains(&at) { "end." } else { "on" });
        let done = Segments::default().add(&Vec::from_iter((0..100).map(said)));
        assert_eq!(Vec::from_iter(done.iter().map(|it| it.end.0)), [12_000, 42_000]);
    }
}
