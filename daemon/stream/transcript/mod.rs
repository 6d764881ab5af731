//! A stream's kept words, and which lines and meetings each change puts out of date.

use std::{collections::BTreeSet, ops::Range};

use super::{Stream, ledger::Ledger};
use crate::{
    diarize::{Change, Millis, SpeakerId},
    protocol::Problem,
    words::{Excerpt, PAGE, Passage},
};

impl Stream {
    /// Keeps a stretch's words or gap. No save has the stretch both kept and owed.
    pub fn keep(&self, passage: Passage) {
        let mut ledger = self.ledger.lock();
        ledger.strike(&passage.during, passage.channel);
        ledger.keep(vec![passage]);
    }

    /// Keeps a client's words, which no audio bounds: all of them, or none.
    pub fn keep_posted(&self, passages: Vec<Passage>) -> Result<(), Problem> {
        let mut ledger = self.ledger.lock();
        ledger.words.check_room(&passages)?;
        ledger.keep(passages);
        Ok(())
    }

    /// The kept words that begin between `from` and `to`, with their speakers as of now.
    pub fn transcript(&self, from: Millis, to: Millis) -> Excerpt {
        self.ledger.lock().excerpt(from..to)
    }
}

impl Ledger {
    /// It rises with every change to the turns, the names or the kept words.
    pub fn version(&self) -> u64 {
        self.seq + self.keeps
    }

    /// Keeps what was said in some stretches, in the place of what was kept for them.
    pub fn keep(&mut self, passages: Vec<Passage>) {
        if passages.is_empty() {
            return;
        }
        let words_from = self.words.kept_from();
        let mut changed = self.words.replace(passages);
        changed.extend(self.words.drop_before(self.timeline.kept_from()));
        if self.words.kept_from() > words_from {
            self.meetings.drop_before(self.words.kept_from());
        }
        self.keeps += 1;
        self.note_pages(changed);
    }

    pub fn excerpt(&self, during: Range<Millis>) -> Excerpt {
        self.words.excerpt(during, |from, to| self.turns(from, to))
    }

    /// Applies a change to the turns. Words go when their turns do.
    pub fn change_turns(&mut self, change: &Change) {
        match *change {
            Change::SpeakerStart { time, .. } | Change::SpeakerEnd { time, .. } => {
                self.outdate([time..self.labelled]);
            }
            Change::Revision { start, end, .. } => self.outdate([start..end]),
            Change::Merge { from, .. } => self.outdate_speaker(from),
        }
        let kept_from = self.timeline.kept_from();
        self.timeline.apply(change);
        if self.timeline.kept_from() > kept_from {
            self.meetings.drop_before(self.timeline.kept_from());
            self.outdate([kept_from..self.timeline.kept_from()]);
            let changed = self.words.drop_before(self.timeline.kept_from());
            self.note_pages(changed);
        }
    }

    /// The lines of a speaker have to be looked at again.
    pub fn outdate_speaker(&mut self, speaker: SpeakerId) {
        let is_followed = self.outboxes.values().any(|outbox| outbox.untold.is_some());
        if is_followed || !self.meetings.is_empty() {
            self.outdate(Vec::from_iter(self.timeline.turns_of(speaker, self.labelled)));
        }
    }

    /// So have the lines of these stretches.
    pub fn outdate(&mut self, stretches: impl AsRef<[Range<Millis>]>) {
        stretches.as_ref().iter().for_each(|during| self.meetings.note(during));
        for outbox in self.outboxes.values_mut() {
            if let Some(untold) = &mut outbox.untold {
                stretches.as_ref().iter().for_each(|during| untold.note(during.clone()));
                outbox.signals.news.notify_one();
            }
        }
    }

    /// These pages of words have changed.
    pub fn note_pages(&mut self, pages: BTreeSet<Millis>) {
        self.outdate(Vec::from_iter(pages.iter().map(|&start| start..start + PAGE)));
        if let Some(unsaved) = self.unsaved.as_mut().filter(|_| !pages.is_empty()) {
            unsaved.note_pages(pages);
        }
    }
}

#[cfg(test)]
mod tests;
