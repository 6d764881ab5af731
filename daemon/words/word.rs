//! A whole word on the stream's clock.

use crate::diarize::Millis;

/// A word with its punctuation, a segment that came without words, or a gap.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub start: Millis,
    /// Not before `start`.
    pub end: Millis,
    /// If the transcriber heard the channels apart.
    pub channel: Option<u8>,
    /// On one line, and without space at either end.
    pub text: Box<str>,
    pub kind: Kind,
}

/// How a word stands in its line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// After a space.
    Spaced,
    /// Straight after the word before, as in Chinese.
    Close,
    /// No word, but speech that could not be transcribed. It is a line of its own.
    Gap,
}

impl Word {
    pub(super) fn middle(&self) -> Millis {
        Millis(self.start.0.midpoint(self.end.0))
    }

    pub(super) fn ends_sentence(&self) -> bool {
        ends_sentence(&self.text)
    }
}

/// Whether a sentence ends with this text, perhaps within quotation marks or brackets.
pub fn ends_sentence(text: &str) -> bool {
    let bare = text.trim_end_matches(['"', '\'', '”', '’', '»', ')', '」']);
    bare.ends_with(['.', '?', '!', '…', '。', '？', '！', '؟', '।'])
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
