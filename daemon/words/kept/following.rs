//! What a socket that follows the transcript has been told, and where that may be out of date.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    ops::Range,
};

use super::{Excerpt, Kept, excerpt::reach};
use crate::{
    diarize::{Millis, Spans},
    protocol::Event,
};

/// An event ends with the page that brings it to this many words, so it is about 100 kB at most.
const WORDS_AN_EVENT: usize = 1_000;

/// The pages whose lines are to be looked at again. Changes add up here until the socket is ready,
/// so a slow one costs nothing more.
#[derive(Debug)]
pub struct Untold {
    stale: Spans,
    /// The client holds no line from here on, as it has had a snapshot.
    lacks_from: Option<Millis>,
}

impl Untold {
    /// After a snapshot.
    pub fn everything() -> Self {
        Self { stale: Spans::default(), lacks_from: Some(Millis(0)) }
    }

    /// The words, turns or names of a stretch have changed.
    pub fn note(&mut self, during: Range<Millis>) {
        let Range { start, end } = reach(during);
        self.stale.insert(start, end);
    }

    pub fn is_empty(&self) -> bool {
        self.stale.is_empty() && self.lacks_from.is_none()
    }

    /// The next stretch to look at, and whether the client lacks all its lines.
    pub fn take(&mut self, kept: &Kept) -> Option<(Range<Millis>, bool)> {
        let lacking = self.lacks_from.map(|from| (from, Millis::MAX));
        let (start, end) = lacking.or(self.stale.first())?;
        let mut words = 0;
        let too_far = kept.pages(start..end).find(|(_, page)| {
            let is_full = words >= WORDS_AN_EVENT;
            words += page.len();
            is_full
        });
        let too_far = too_far.map(|(start, _)| start);
        self.lacks_from = self.lacks_from.and(too_far);
        let end = too_far.unwrap_or(end);
        self.stale.erase(start, end);
        Some((start..end, lacking.is_some()))
    }
}

/// A hash of the lines that a client holds, for each time at which any begin.
#[derive(Debug, Default)]
pub struct Told(BTreeMap<Millis, u64>);

impl Told {
    /// The event that brings the client's lines of an excerpt's stretch up to date, unless they are.
    pub fn update(&mut self, excerpt: &Excerpt, lacks_all: bool) -> Option<Event> {
        let (mut lines, during) = (excerpt.whole_lines(), excerpt.during.clone());
        let hash = BuildHasherDefault::<DefaultHasher>::default();
        let by_start = lines.chunk_by(|one, next| one.start == next.start);
        let now = BTreeMap::from_iter(by_start.map(|same| (same[0].start, hash.hash_one(same))));
        let then = BTreeMap::from_iter(self.0.extract_if(during.clone(), |_, _| true));
        self.0.extend(&now);

        let changed = then.keys().chain(now.keys()).filter(|at| then.get(at) != now.get(at));
        let (start, end) = if lacks_all {
            let last = lines.last().map_or(during.start, |line| line.start);
            let is_last = during.end == Millis::MAX;
            let end = excerpt.turns.labelled.max(last + Millis(1));
            (during.start, if is_last { end } else { during.end })
        } else {
            (*changed.clone().min()?, *changed.max()? + Millis(1))
        };
        lines.retain(|line| (start..end).contains(&line.start));
        Some(Event::Transcript { start, end, lines })
    }
}
