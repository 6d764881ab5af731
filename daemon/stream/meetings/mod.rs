//! Meetings as files: each ended stream, and each stretch of a capture between two long silences.
//!
//! A ledger's [`Meetings`] say which of them the folder lacks, and are saved with the stream, so a
//! crash loses none. The `filer` looks at every stream once a second, and writes the `files`.

mod filer;
mod files;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::filer::Filer;
use super::{Source, ledger::Ledger, seconds_since_1970};
use crate::{diarize::Millis, protocol::EndReason};

/// A capture that never falls silent is cut after this long.
const LONGEST: Millis = Millis(12 * 3_600_000);
/// So many of a capture's meetings are written again after a correction. Every save writes the list.
const MOST_REMEMBERED: usize = 100;

/// A stream's meetings, in order. As it is stored, a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Meetings {
    list: Vec<Meeting>,
    /// Where the next one will start.
    next_start: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Meeting {
    /// Where the one before ends, and so in silence.
    start: Millis,
    /// While it goes on, the end of its last speech.
    end: Millis,
    goes_on: bool,
    first_speech: Millis,
    /// When that was, in whole seconds since 1970.
    began_at: u64,
    /// How often it has changed.
    changes: u64,
    filed: Option<Filed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Filed {
    /// From 1. It tells apart the meetings of one id that began in the same second.
    number: u32,
    /// The `changes` that its files reflect.
    changes: u64,
}

impl Meeting {
    fn is_due(&self) -> bool {
        !self.goes_on && self.filed.is_none_or(|filed| filed.changes != self.changes)
    }
}

impl Meetings {
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The words, turns or names of a stretch have changed.
    pub fn note(&mut self, during: &Range<Millis>) {
        let first = self.list.partition_point(|meeting| meeting.end <= during.start);
        let reached = self.list[first..].iter_mut().take_while(|it| it.start < during.end);
        reached.for_each(|meeting| meeting.changes += 1);
    }

    /// Turns or words before this time have been dropped. Files that have them are left as they are.
    pub fn drop_before(&mut self, time: Millis) {
        self.list.retain(|it| it.start >= time || it.goes_on || it.filed.is_none());
    }

    fn going_on(&mut self) -> Option<&mut Meeting> {
        self.list.last_mut().filter(|meeting| meeting.goes_on)
    }

    fn begin(&mut self, first_speech: Millis, began_at: u64) {
        if self.list.len() >= MOST_REMEMBERED && !self.list[0].is_due() {
            self.list.remove(0);
        }
        let (start, end) = (self.next_start, first_speech);
        let (goes_on, changes, filed) = (true, 0, None);
        self.list.push(Meeting { start, end, goes_on, first_speech, began_at, changes, filed });
    }

    fn close(&mut self, end: Millis) {
        if let Some(meeting) = self.going_on() {
            (meeting.end, meeting.goes_on, meeting.changes) = (end, false, meeting.changes + 1);
            self.next_start = end;
        }
    }
}

impl Ledger {
    /// Brings the meetings up to date with the labels. A capture's are parted by `silence`.
    fn find_meetings(&mut self, source: Source, silence: Millis) {
        let is_over = self.end.is_some_and(|reason| reason != EndReason::Deleted);
        let is_erased = self.end == Some(EndReason::Deleted) || source == Source::Openai;
        if self.meetings.next_start == Millis::MAX || is_erased {
            return;
        }
        let before = (self.meetings.next_start, self.meetings.list.len());
        if source == Source::Capture {
            self.part_by(silence);
        } else if is_over {
            let first_turn = self.timeline.closed_turns().first().map(|turn| turn.start);
            let first_page = self.words.pages(Millis(0)..Millis::MAX).next();
            if let Some(first) = first_turn.or(first_page.map(|(_, page)| page[0].start)) {
                // A recording's audio is not from when it is sent, and nothing says when it is from.
                let time = if source == Source::Upload { Millis::MAX } else { first };
                self.meetings.begin(first, self.wall_time(time));
            }
        }
        if is_over {
            self.meetings.close(Millis::MAX);
        }
        if before != (self.meetings.next_start, self.meetings.list.len()) {
            self.note_unsaved();
        }
    }

    fn part_by(&mut self, silence: Millis) {
        let (next_start, half) = (self.meetings.next_start, Millis(silence.0 / 2));
        let heard_to = self.meetings.going_on().map_or(next_start, |meeting| meeting.end);
        for turn in self.timeline.turns(heard_to, Millis::MAX, self.labelled) {
            match self.meetings.going_on().copied() {
                Some(it) if turn.start - it.end >= silence => self.meetings.close(it.end + half),
                Some(it) if turn.start - it.first_speech >= LONGEST => {
                    self.meetings.close(turn.start)
                }
                _ => {}
            }
            if self.meetings.going_on().is_none() {
                self.meetings.begin(turn.start, self.wall_time(turn.start));
            }
            self.meetings.going_on().into_iter().for_each(|it| it.end = it.end.max(turn.end));
        }
        let last_speech = self.meetings.going_on().map(|meeting| meeting.end);
        if let Some(end) = last_speech.filter(|&end| self.labelled - end >= silence) {
            self.meetings.close(end + half);
        }
    }

    /// When the audio at `time` came, if it came in real time, in whole seconds since 1970.
    fn wall_time(&self, time: Millis) -> u64 {
        let ago = (self.furthest() - time.seconds()).max(0.0);
        (seconds_since_1970(self.received_at.unwrap_or_else(std::time::SystemTime::now)) - ago)
            as u64
    }
}

#[cfg(test)]
mod tests;
