//! Kept words with today's speakers.
//!
//! A page's speakers follow from the words and turns within a page of it, and a line lies within
//! three pages. So any excerpt has exactly the lines that the whole transcript has there.

use std::{collections::BTreeMap, ops::Range};

use serde::Serialize;
use utoipa::ToSchema;

use super::{Kept, PAGE, Page, page_of, pages};
use crate::{
    diarize::{Millis, SpeakerId, Turn},
    protocol::{Line, Name, Problem, Turns},
    words::{
        Format, Kind, Word,
        assign::{self, ENOUGH},
        lines::{self, Said},
    },
};

/// The words this near to a page have a say in its speakers.
const CONTEXT: Millis = Millis(15_000);
/// A pause this long ends a line.
const LONG_PAUSE: Millis = Millis(15_000);
/// How many pages before its own a line depends on, and how many after it it may run into.
const LINE_REACH: u64 = 2;
const _: () = assert!(CONTEXT.0 + ENOUGH.0 <= PAGE.0 && LONG_PAUSE.0 <= PAGE.0 / 2);

/// The pages whose words and turns bear on the lines that begin in a stretch. They are also those
/// whose lines a change in that stretch may alter.
pub(super) fn reach(during: Range<Millis>) -> Range<Millis> {
    let (first, last) = (page_of(during.start), page_of(during.end - Millis(1)));
    first - pages(LINE_REACH + 1)..last.max(first) + pages(LINE_REACH + 2)
}

/// The words that begin in a stretch, and all that their speakers depend on.
#[derive(Debug)]
pub struct Excerpt {
    pub(super) during: Range<Millis>,
    pages: BTreeMap<Millis, Page>,
    pub(super) turns: Turns,
    kept_from: Millis,
}

/// A stream's kept words, with their speakers.
#[derive(Serialize, ToSchema)]
pub struct Transcribed<'a> {
    /// By start.
    words: Vec<Labelled<'a>>,
    /// By start. They have the gaps too.
    lines: Vec<Line>,
    /// The last event that the speakers reflect.
    seq: u64,
    /// Words after this have no speaker yet.
    labelled: Millis,
    /// Words before this were dropped, to keep within the limits.
    kept_from: Millis,
    /// Whether the speakers are final.
    ended: bool,
}

/// A kept word with its speaker.
#[derive(Debug, Serialize, ToSchema)]
pub struct Labelled<'a> {
    pub word: &'a str,
    pub start: Millis,
    pub end: Millis,
    /// Only if it came with one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<u8>,
    /// Null if it is not labelled.
    #[schema(required)]
    pub speaker: Option<SpeakerId>,
    /// Null unless the speaker has a name.
    #[schema(required)]
    pub name: Option<&'a Name>,
    /// How likely it is that the speaker is right. 0 without one.
    #[schema(minimum = 0, maximum = 1)]
    pub speaker_confidence: f64,
    #[serde(skip)]
    pub kind: Kind,
}

impl Kept {
    /// It copies no word. `turns` gives the stream's turns between two times.
    pub fn excerpt(
        &self,
        during: Range<Millis>,
        turns: impl FnOnce(Millis, Millis) -> Turns,
    ) -> Excerpt {
        let near = reach(during.clone());
        let pages = self.pages(near.clone()).map(|(start, page)| (start, page.clone()));
        let (pages, turns) = (pages.collect(), turns(near.start, near.end));
        Excerpt { during, pages, turns, kept_from: self.kept_from }
    }
}

impl Excerpt {
    /// About how many words it has to go through.
    pub fn size(&self) -> usize {
        self.pages.values().map(|page| page.len()).sum()
    }

    /// Words before this were dropped.
    pub fn kept_from(&self) -> Millis {
        self.kept_from
    }

    /// Whether no word or gap begins in its stretch.
    pub fn is_empty(&self) -> bool {
        let mut words = self.pages.values().flat_map(|page| page.iter());
        !words.any(|word| self.during.contains(&word.start))
    }

    /// Its words, without the gaps.
    pub fn words(&self) -> Vec<Labelled<'_>> {
        self.labelled(&self.within())
    }

    /// The lines of its words, and so cut to fit.
    pub fn lines(&self) -> Vec<Line> {
        lines::lines(&self.within(), &self.turns.names)
    }

    /// It fails only for a name that SRT cannot hold.
    pub fn write(&self, format: Format) -> Result<String, Problem> {
        let (said, Turns { seq, labelled, ended, .. }) = (self.within(), &self.turns);
        crate::words::write(&said, &self.turns, format, |lines| {
            let (words, kept_from) = (self.labelled(&said), self.kept_from);
            let (seq, labelled, ended) = (*seq, *labelled, *ended);
            let reply = Transcribed { words, lines, seq, labelled, kept_from, ended };
            serde_json::to_string(&reply).expect("it is plain data") + "\n"
        })
    }

    /// The lines that begin in its stretch, each whole.
    pub(super) fn whole_lines(&self) -> Vec<Line> {
        let mut lines = lines::lines(&self.said(), &self.turns.names);
        lines.retain(|line| self.during.contains(&line.start));
        lines
    }

    fn labelled<'a>(&'a self, said: &[Said<'a>]) -> Vec<Labelled<'a>> {
        let words = said.iter().filter(|said| said.word.kind != Kind::Gap);
        Vec::from_iter(words.map(|said| {
            let Word { start, end, channel, ref text, kind } = *said.word;
            let speaker = said.speaker();
            let name = speaker.and_then(|speaker| self.turns.names.get(&speaker));
            let speaker_confidence = said.confidence();
            Labelled { word: text, start, end, channel, speaker, name, speaker_confidence, kind }
        }))
    }

    fn within(&self) -> Vec<Said<'_>> {
        let mut said = self.said();
        said.retain(|said| self.during.contains(&said.word.start));
        said
    }

    /// The words of all its pages. Those of the outermost may lack their context.
    fn said(&self) -> Vec<Said<'_>> {
        let (mut labelled, mut near) = (Vec::new(), Vec::<Turn>::new());
        let mut later = self.turns.turns.iter().copied().peekable();
        for (&start, page) in &self.pages {
            let (from, to) = (start - PAGE, start + pages(2));
            near.extend(std::iter::from_fn(|| later.next_if(|turn| turn.start < to)));
            near.retain(|turn| turn.end > from);
            let cut = |it: &Turn| Turn { start: it.start.max(from), end: it.end.min(to), ..*it };

            let context = start - CONTEXT..start + PAGE + CONTEXT;
            let words = self.pages.range(from..to).flat_map(|(_, page)| page.iter());
            let words = Vec::from_iter(words.filter(|word| context.contains(&word.start)));
            let labels = assign::labels(&words, &Vec::from_iter(near.iter().map(cut)), &self.turns);
            let earlier = words.partition_point(|word| word.start < start);
            labelled.extend(page.iter().zip(labels.into_iter().skip(earlier)));
        }
        let mut said = lines::by_speaker(labelled.into_iter());
        keep_lines_short(&mut said);
        said
    }
}

/// Opens a line after a long pause, and in each page that a monologue of over a page runs into: at
/// the first sentence's end, or else halfway. Going by the pages, and not by where the line began,
/// keeps one change from moving every later line.
fn keep_lines_short(said: &mut [Said]) {
    struct Side<'a> {
        last: &'a Word,
        monologue_began: Millis,
        line_began: Millis,
    }
    let mut sides = BTreeMap::new();
    for Said { word, opens, .. } in said {
        let (start, page) = (word.start, page_of(word.start));
        let new = Side { last: word, monologue_began: start, line_began: start };
        let side = sides.entry(word.channel).or_insert(new);
        if *opens || start - side.last.end >= LONG_PAUSE || start - side.last.start > PAGE {
            (*opens, side.monologue_began) = (true, start);
        }
        *opens |= side.monologue_began < page - PAGE
            && side.line_began < page
            && (side.last.ends_sentence() || word.end - page >= Millis(PAGE.0 / 2));
        if *opens {
            side.line_began = start;
        }
        side.last = word;
    }
}
