//! The words that a stream keeps: by time, and without speakers.
//!
//! They lie in pages of a minute. A `passage` replaces those of its stretch. An `excerpt` shares some
//! pages, and gives their words today's speakers by rules that look only a few pages each way. So
//! a change has a bounded reach, and `following` tells a socket of just the lines that it alters.

mod excerpt;
mod following;
mod passage;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

pub use self::{
    excerpt::{Excerpt, Labelled, Transcribed},
    following::{Told, Untold},
    passage::Passage,
};
use super::{Word, most_text};
use crate::{
    diarize::Millis,
    protocol::{Code, Problem},
};

/// How much of the stream a page covers.
pub const PAGE: Millis = Millis(60_000);
/// Above what eight channels of the fastest talk bring, at a character a word. Each hop has the
/// newest pages labelled again for every socket that follows them.
const MOST_A_PAGE: usize = 5_000;

/// The words that begin within one [`PAGE`], by start. Readers share it, so a change copies it.
pub type Page = Arc<Vec<Word>>;

/// When the page of this time begins.
fn page_of(time: Millis) -> Millis {
    Millis(time.0 / PAGE.0 * PAGE.0)
}

fn pages(count: u64) -> Millis {
    Millis(count * PAGE.0)
}

/// A stream's words. Past its limit it drops the oldest, and says from when it is complete.
#[derive(Debug)]
pub struct Kept {
    /// By when they begin. None is empty.
    pages: BTreeMap<Millis, Page>,
    kept_from: Millis,
    count: usize,
    bytes: usize,
    max_words: usize,
}

impl Kept {
    pub fn new(max_words: usize) -> Self {
        Self { pages: BTreeMap::new(), kept_from: Millis(0), count: 0, bytes: 0, max_words }
    }

    /// With stored words, in order.
    pub fn restore(words: Vec<Word>, kept_from: Millis, max_words: usize) -> (Self, Changed) {
        let mut kept = Self { kept_from, ..Self::new(max_words) };
        kept.insert(words, &mut Changed::new());
        let dropped = kept.drop_before(kept_from);
        (kept, dropped)
    }

    /// Words that began before this have been dropped.
    pub fn kept_from(&self) -> Millis {
        self.kept_from
    }

    /// The pages that begin in a stretch, with when they do.
    pub fn pages(&self, during: Range<Millis>) -> impl DoubleEndedIterator<Item = (Millis, &Page)> {
        self.pages.range(during).map(|(&start, page)| (start, page))
    }

    pub fn page(&self, start: Millis) -> Option<&Page> {
        self.pages.get(&start)
    }

    /// Refuses passages that would leave a page fuller than speech can make it.
    pub fn check_room(&self, passages: &[Passage]) -> Result<(), Problem> {
        let mut by_page = BTreeMap::<_, Vec<&Word>>::new();
        for word in passages.iter().flat_map(|passage| &passage.words) {
            by_page.entry(page_of(word.start)).or_default().push(word);
        }
        let replacing = Vec::from_iter(passages.iter().map(Passage::replaces));
        for (start, mut words) in by_page {
            let old = self.page(start).into_iter().flat_map(|page| page.iter());
            words.extend(old.filter(|word| !replacing.iter().any(|replaces| replaces(word))));
            let bytes = words.iter().map(|word| word.text.len()).sum::<usize>();
            if words.len() > MOST_A_PAGE || bytes > most_text(MOST_A_PAGE) {
                let (count, start) = (words.len(), start.seconds());
                let message = format!(
                    "{count} words of {bytes} bytes would begin in the minute from {start} s, and a \
                     stream keeps {MOST_A_PAGE} words and 1 MiB a minute: check their times"
                );
                return Err(Problem::new(Code::TooLarge, message));
            }
        }
        Ok(())
    }

    /// Puts passages in the place of the words that were kept for their stretches.
    pub fn replace(&mut self, passages: Vec<Passage>) -> Changed {
        let mut changed = Changed::new();
        for passage in &passages {
            let (Range { start, end }, is_replaced) = (passage.during.clone(), passage.replaces());
            let near = self.pages(page_of(start - PAGE)..end.max(start) + Millis(1));
            let affected = near.filter(|(_, page)| page.iter().any(&is_replaced));
            for start in Vec::from_iter(affected.map(|(start, _)| start)) {
                self.edit(start, |page| page.retain(|word| !is_replaced(word)));
                changed.insert(start);
            }
        }
        self.insert(passages.into_iter().flat_map(|passage| passage.words), &mut changed);
        changed.extend(self.drop_before(self.kept_from));
        changed
    }

    /// Drops the words that begin before `time`, and then the oldest of those past the limit.
    pub fn drop_before(&mut self, time: Millis) -> Changed {
        self.kept_from = self.kept_from.max(time);
        let mut changed = Changed::new();
        while let Some((&start, page)) = self.pages.first_key_value() {
            let (mut count, mut bytes) = (self.count, self.bytes);
            for word in page.iter() {
                if count <= self.max_words && bytes <= most_text(self.max_words) {
                    break;
                }
                (count, bytes) = (count - 1, bytes - word.text.len());
                self.kept_from = self.kept_from.max(word.start + Millis(1));
            }
            let dropped = page.partition_point(|word| word.start < self.kept_from);
            if dropped == 0 {
                break;
            }
            self.edit(start, |page| drop(page.drain(..dropped)));
            changed.insert(start);
        }
        changed
    }

    fn insert(&mut self, words: impl IntoIterator<Item = Word>, changed: &mut Changed) {
        let mut by_page = BTreeMap::<_, Vec<_>>::new();
        for word in words {
            by_page.entry(page_of(word.start)).or_default().push(word);
        }
        for (start, words) in by_page {
            self.edit(start, |page| {
                page.extend(words);
                page.sort_by_key(|word| word.start);
            });
            changed.insert(start);
        }
    }

    fn edit(&mut self, start: Millis, edit: impl FnOnce(&mut Vec<Word>)) {
        let bytes = |words: &[Word]| words.iter().map(|word| word.text.len()).sum::<usize>();
        let mut words = Arc::unwrap_or_clone(self.pages.remove(&start).unwrap_or_default());
        (self.count, self.bytes) = (self.count - words.len(), self.bytes - bytes(&words));
        edit(&mut words);
        (self.count, self.bytes) = (self.count + words.len(), self.bytes + bytes(&words));
        if !words.is_empty() {
            words.shrink_to_fit();
            self.pages.insert(start, words.into());
        }
    }
}

/// When the pages begin that an operation has changed.
type Changed = BTreeSet<Millis>;
