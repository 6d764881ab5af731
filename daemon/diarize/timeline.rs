//! The best labels so far: what a client holds after it has applied every change.

use std::{collections::BTreeMap, ops::Range};

use super::spans::Spans;
use super::{Change, Millis, SpeakerId, Turn};

/// A stream's turns. Past its limit it drops the oldest, and says from when it is complete.
#[derive(Clone, Debug)]
pub struct Timeline {
    closed: BTreeMap<SpeakerId, Spans>,
    open: BTreeMap<SpeakerId, Millis>,
    kept_from: Millis,
    max_turns: usize,
}

impl Timeline {
    /// An empty timeline that keeps at most `max_turns` closed turns, at 16 bytes each.
    pub fn new(max_turns: usize) -> Self {
        Self::restore([], Millis(0), max_turns)
    }

    /// A timeline with stored turns, in which nobody is speaking.
    pub fn restore(
        turns: impl IntoIterator<Item = Turn>,
        kept_from: Millis,
        max_turns: usize,
    ) -> Self {
        let mut timeline =
            Self { closed: BTreeMap::new(), open: BTreeMap::new(), kept_from, max_turns };
        for turn in turns {
            timeline.store(turn);
        }
        timeline.tidy();
        timeline
    }

    /// Applies one change.
    pub fn apply(&mut self, change: &Change) {
        match *change {
            Change::SpeakerStart { speaker, time } => {
                self.open.insert(speaker, time);
            }
            Change::SpeakerEnd { speaker, time } => {
                if let Some(start) = self.open.remove(&speaker) {
                    self.store(Turn { speaker, start, end: time });
                }
            }
            Change::Revision { start, end, ref turns } => {
                for (&speaker, since) in self.open.iter_mut().filter(|(_, since)| **since < end) {
                    self.closed.entry(speaker).or_default().insert(*since, end);
                    *since = end;
                }
                self.closed.values_mut().for_each(|spans| spans.erase(start, end));
                turns.iter().for_each(|&turn| self.store(turn));
            }
            Change::Merge { from, into } => {
                let spans = self.closed.remove(&from).unwrap_or_default();
                for (start, end) in spans.within(Millis(0), Millis::MAX) {
                    self.store(Turn { speaker: into, start, end });
                }
            }
        }
        self.tidy();
    }

    /// The turns between `from` and `to`, cut to fit, by start. Open ones end at `labelled`.
    pub fn turns(&self, from: Millis, to: Millis, labelled: Millis) -> Vec<Turn> {
        let closed = self.closed.iter().flat_map(|(&speaker, spans)| {
            spans.within(from, to).map(move |(start, end)| Turn { speaker, start, end })
        });
        let open = self.speaking().map(|(speaker, since)| Turn {
            speaker,
            start: since.max(from),
            end: labelled.min(to),
        });
        let mut turns: Vec<_> = closed.chain(open).filter(|turn| turn.start < turn.end).collect();
        turns.sort_unstable_by_key(|turn| (turn.start, turn.speaker));
        turns
    }

    /// One speaker's turns, in order. An open one ends at `labelled`.
    pub fn turns_of(
        &self,
        speaker: SpeakerId,
        labelled: Millis,
    ) -> impl Iterator<Item = Range<Millis>> {
        let closed = self.closed.get(&speaker).into_iter();
        let closed = closed.flat_map(|spans| spans.within(Millis(0), Millis::MAX));
        let open = self.open.get(&speaker).map(|&since| since..labelled);
        closed.map(|(start, end)| start..end).chain(open)
    }

    /// The turns that have ended, by start.
    pub fn closed_turns(&self) -> Vec<Turn> {
        self.turns(Millis(0), Millis::MAX, Millis(0))
    }

    /// Who is speaking, and since when, by id.
    pub fn speaking(&self) -> impl Iterator<Item = (SpeakerId, Millis)> {
        self.open.iter().map(|(&speaker, &since)| (speaker, since))
    }

    /// How long each speaker has talked in the turns that are kept.
    pub fn talk_time(&self, labelled: Millis) -> BTreeMap<SpeakerId, Millis> {
        let mut talk: BTreeMap<_, _> =
            self.closed.iter().map(|(&speaker, spans)| (speaker, spans.total())).collect();
        for (speaker, since) in self.speaking() {
            *talk.entry(speaker).or_default() += labelled - since;
        }
        talk
    }

    /// Labels before this time have been dropped.
    pub fn kept_from(&self) -> Millis {
        self.kept_from
    }

    fn store(&mut self, turn: Turn) {
        self.closed.entry(turn.speaker).or_default().insert(turn.start, turn.end);
    }

    /// Joins open turns to the closed ones that they touch, and keeps to the limit.
    fn tidy(&mut self) {
        for (speaker, since) in &mut self.open {
            if let Some(spans) = self.closed.get_mut(speaker) {
                *since = spans.take(*since, Millis::MAX).0;
            }
        }
        loop {
            self.closed.retain(|_, spans| {
                if spans.first().is_some_and(|(start, _)| start < self.kept_from) {
                    spans.erase(Millis(0), self.kept_from);
                }
                !spans.is_empty()
            });
            if self.closed.values().map(Spans::len).sum::<usize>() <= self.max_turns {
                break;
            }
            let ends = self.closed.values().filter_map(Spans::first).map(|(_, end)| end);
            self.kept_from = ends.min().unwrap_or(self.kept_from);
        }
        self.open.values_mut().for_each(|since| *since = self.kept_from.max(*since));
    }
}
