//! Joins words into what one speaker says in a row.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    PAUSE, Word,
    joints::{Joined, Joint},
};
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::Name,
};

/// A subtitle holds two rows of 42 characters, and stays for up to 7 s.
const CUE_CHARS: usize = 84;
const CUE_LENGTH: Millis = Millis(7_000);
/// It does not stay through a pause this long.
const CUE_PAUSE: Millis = Millis(1_500);

/// One speaker's words in a row. Its times are on the stream's clock: `offset` is added.
#[derive(Debug, Serialize, ToSchema)]
pub(super) struct Line<'a> {
    /// Null for words that are not labelled.
    #[schema(required)]
    pub speaker: Option<SpeakerId>,
    #[schema(required)]
    pub name: Option<&'a Name>,
    /// Only if the transcriber told channels apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<u8>,
    pub start: Millis,
    pub end: Millis,
    pub text: String,
}

impl Line<'_> {
    /// What stands before the colon.
    pub fn who(&self) -> String {
        let id = || self.speaker.map_or("?".into(), String::from);
        self.name.map_or_else(id, Name::to_string)
    }
}

/// The words that have any text, in the order in which they were spoken, each as a line of its own.
pub(super) struct Spoken<'a>(Vec<Said<'a>>);

struct Said<'a> {
    word: Line<'a>,
    joint: Joint,
}

impl<'a> Spoken<'a> {
    pub fn new(
        words: &[Word],
        order: &[Joined],
        speakers: &[Option<SpeakerId>],
        names: &'a BTreeMap<SpeakerId, Name>,
    ) -> Self {
        let mut said = Vec::new();
        for &(index, joint) in order {
            let (word, speaker) = (&words[index], speakers[index]);
            let ((start, end), text) = (word.span(), one_line(&word.text));
            if !text.is_empty() {
                let name = speaker.and_then(|speaker| names.get(&speaker));
                let channel = word.channel;
                said.push(Said { word: Line { speaker, name, channel, start, end, text }, joint });
            }
        }
        Self(said)
    }

    /// A line for each change of speaker.
    pub fn lines(self) -> Vec<Line<'a>> {
        self.join(|_, _| true)
    }

    /// The same, cut to the size of subtitles. A word or segment is never cut.
    pub fn cues(self) -> Vec<Line<'a>> {
        self.join(|cue, Said { word, joint }| {
            let has_room = || {
                let chars = cue.text.chars().take(CUE_CHARS).count();
                let label = cue.who().chars().count().min(CUE_CHARS / 2) + ": ".len();
                label + chars + 1 + word.text.chars().count() <= CUE_CHARS
                    && word.end - cue.start <= CUE_LENGTH
                    && !(chars > CUE_CHARS / 3 && ends_sentence(&cue.text))
            };
            word.start - cue.end < CUE_PAUSE && (*joint == Joint::Suffix || has_room())
        })
    }

    fn join(self, goes_on: impl Fn(&Line, &Said) -> bool) -> Vec<Line<'a>> {
        let mut lines: Vec<Line> = Vec::new();
        // Each side's last line, and the side of the last word.
        let (mut open, mut last_side) = (BTreeMap::<_, usize>::new(), None);
        for said in self.0 {
            let side = said.word.channel;
            let interrupted = last_side.replace(side) != Some(side);
            // When both sides talk at once, each gets to finish its sentence.
            let has_floor = |line: &Line| {
                !interrupted
                    || (said.word.start - line.end).seconds() < PAUSE && !ends_sentence(&line.text)
            };
            match open.get(&side).map(|&index| &mut lines[index]) {
                Some(line)
                    if line.speaker == said.word.speaker
                        && has_floor(line)
                        && goes_on(line, &said) =>
                {
                    line.text.extend([
                        if said.joint == Joint::Space { " " } else { "" },
                        &said.word.text,
                    ]);
                    line.end = line.end.max(said.word.end);
                }
                _ => {
                    open.insert(side, lines.len());
                    lines.push(said.word);
                }
            }
        }
        lines
    }
}

/// Without line breaks, control characters or runs of spaces.
pub(super) fn one_line(text: &str) -> String {
    let parts = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut line = String::new();
    for part in parts.filter(|part| !part.is_empty()) {
        line.extend([if line.is_empty() { "" } else { " " }, part]);
    }
    line
}

pub(super) fn ends_sentence(text: &str) -> bool {
    let bare = text.trim_end().trim_end_matches(['"', '\'', '”', '’', '»', ')', '」']);
    bare.ends_with(['.', '?', '!', '…', '。', '？', '！', '؟', '।'])
}
