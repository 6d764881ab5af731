//! Joins words into what one speaker says in a row.

use std::collections::BTreeMap;

use super::{Kind, PAUSE, Word, assign::Label, confidence::SURE};
use crate::{
    diarize::{Millis, SpeakerId},
    protocol::{Line, Name},
};

/// A subtitle holds two rows of 42 characters, and stays for up to 7 s.
const CUE_CHARS: usize = 84;
const CUE_LENGTH: Millis = Millis(7_000);
/// It does not stay through a pause this long.
const CUE_PAUSE: Millis = Millis(1_500);

type Names = BTreeMap<SpeakerId, Name>;

/// A word with its speaker.
#[derive(Clone, Copy)]
pub(super) struct Said<'a> {
    pub word: &'a Word,
    pub label: Option<Label>,
    /// Whether it begins a line. If not, it goes on with the last line of its channel.
    pub opens: bool,
}

impl Said<'_> {
    pub fn speaker(&self) -> Option<SpeakerId> {
        self.label.map(|label| label.speaker)
    }

    pub fn confidence(&self) -> f64 {
        self.label.map_or(0.0, |label| label.confidence)
    }
}

/// Opens a line at each change of speaker. The words are by start.
pub(super) fn by_speaker<'a>(
    words: impl Iterator<Item = (&'a Word, Option<Label>)>,
) -> Vec<Said<'a>> {
    let (mut last_of_side, mut last_side) = (BTreeMap::<_, Said>::new(), None);
    Vec::from_iter(words.map(|(word, label)| {
        let interrupted = last_side.replace(word.channel) != Some(word.channel);
        let mut said = Said { word, label, opens: true };
        if let Some(before) = last_of_side.insert(word.channel, said) {
            // When both sides talk at once, each gets to finish its sentence.
            let has_floor = !interrupted
                || word.start - before.word.end < PAUSE && !before.word.ends_sentence();
            let same_kind = (before.word.kind == Kind::Gap) == (word.kind == Kind::Gap);
            said.opens = !(before.speaker() == said.speaker() && has_floor && same_kind);
        }
        said
    }))
}

pub(super) fn lines(said: &[Said], names: &Names) -> Vec<Line> {
    join(said, names, |_, _| true)
}

/// The same, cut to the size of subtitles. A word or segment is never cut.
pub(super) fn cues(said: &[Said], names: &Names) -> Vec<Line> {
    join(said, names, |Open { line, chars, last }, word| {
        let label = line.who().chars().count().min(CUE_CHARS / 2) + ": ".len();
        word.start - line.end < CUE_PAUSE
            && label + chars + 1 + word.text.chars().count() <= CUE_CHARS
            && word.end - line.start <= CUE_LENGTH
            && !(*chars > CUE_CHARS / 3 && last.ends_sentence())
    })
}

/// A line that may get more words.
struct Open<'a> {
    line: Line,
    chars: usize,
    last: &'a Word,
}

fn join(said: &[Said], names: &Names, has_room: impl Fn(&Open, &Word) -> bool) -> Vec<Line> {
    let (mut lines, mut last_of_side) = (Vec::<Open>::new(), BTreeMap::new());
    for said in said {
        let Word { start, end, channel, kind, .. } = *said.word;
        let last = last_of_side.get(&channel).copied();
        let goes_on = last.filter(|&last: &usize| !said.opens && has_room(&lines[last], said.word));
        let index = goes_on.unwrap_or_else(|| {
            let speaker = said.speaker();
            let name = speaker.and_then(|speaker| names.get(&speaker)).cloned();
            let (text, unsure, gap) = (String::new(), Vec::new(), kind == Kind::Gap);
            let line = Line { speaker, name, channel, start, end, text, unsure, gap };
            lines.push(Open { line, chars: 0, last: said.word });
            lines.len() - 1
        });
        last_of_side.insert(channel, index);
        lines[index].push(said);
    }
    lines.into_iter().map(|open| open.line).collect()
}

impl<'a> Open<'a> {
    fn push(&mut self, said: &Said<'a>) {
        let (line, word, before) = (&mut self.line, said.word, self.chars);
        line.end = line.end.max(word.end);
        // Gaps in a row read as one.
        if line.gap && before > 0 {
            return;
        }
        let space = if before > 0 && word.kind == Kind::Spaced { " " } else { "" };
        line.text.extend([space, &word.text]);
        (self.chars, self.last) = (before + space.len() + word.text.chars().count(), word);
        if said.label.is_some_and(|label| label.confidence < SURE) && !line.gap {
            match line.unsure.last_mut() {
                Some([_, to]) if *to == before => *to = self.chars,
                _ => line.unsure.push([before + space.len(), self.chars]),
            }
        }
    }
}
