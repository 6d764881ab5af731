//! What is known of the speakers beforehand, and what hindsight never undoes.

use std::ops::Range;

use super::{Known, SpeakerModel};
use crate::diarize::{Millis, SpeakerId, segment::Tie, time::Tick};

/// One fact about a stream's speakers. One that names a speaker who is not known does nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Constraint {
    /// Must-link: two speakers are one person, whatever their names.
    Same { from: SpeakerId, into: SpeakerId },
    /// Cannot-link: two speakers are two people.
    Different(SpeakerId, SpeakerId),
    /// Must-link: the speech of a stretch is this speaker's, or with `None` a newcomer's if there is room. Those who
    /// had it are somebody else. With `from`, it holds only for that speaker's part of the stretch.
    Said { during: Range<Millis>, from: Option<SpeakerId>, by: Option<SpeakerId> },
    /// Speakers with different names are different people. A name stays with the person who has
    /// had most of the id's speech so far.
    Named(SpeakerId, Option<String>),
}

pub(super) fn pair(a: SpeakerId, b: SpeakerId) -> (SpeakerId, SpeakerId) {
    (a.min(b), a.max(b))
}

impl SpeakerModel {
    /// Returns `from` and `into`, if it has merged two speakers.
    pub fn constrain(
        &mut self,
        constraint: Constraint,
        now: Tick,
    ) -> Option<(SpeakerId, SpeakerId)> {
        match constraint {
            Constraint::Same { from, into } => {
                let merged = self.merge(from, into)?;
                self.pin(0..self.segments.len(), Some(into), into);
                return Some(merged);
            }
            Constraint::Different(a, b) => {
                self.apart.extend(self.place(a).and(self.place(b)).map(|_| pair(a, b)));
            }
            Constraint::Said { during, from, by } => {
                let indices = self.index_at(during.start.tick())..self.index_at(during.end.tick());
                let mut there = self.segments.range(indices.start..indices.end.max(indices.start));
                there.find(|segment| from.is_none_or(|from| segment.speaker() == Some(from)))?;
                let by = by.or_else(|| self.has_room().then(|| self.add_speaker(now)))?;
                self.place(by)?;
                self.pin(indices, from, by);
            }
            Constraint::Named(id, name) => {
                let place = self.place(id)?;
                let speaker = &mut self.speakers[place];
                if speaker.name != name {
                    (speaker.name, speaker.anchor) = (name, now);
                    self.unsaved_speakers.insert(id);
                }
            }
        }
        None
    }

    pub(super) fn may_merge(&self, a: &Known, b: &Known) -> bool {
        let names = a.name.as_ref().zip(b.name.as_ref());
        names.is_none_or(|(a, b)| a == b) && !self.apart.contains(&pair(a.id, b.id))
    }

    fn pin(&mut self, indices: Range<usize>, from: Option<SpeakerId>, to: SpeakerId) {
        for index in indices {
            let had = self.segments[index].speaker();
            if from.is_none_or(|from| had == Some(from)) {
                self.tie(index, Tie::Pinned);
                let other = had.filter(|&had| had != to && self.place(had).is_some());
                self.apart.extend(other.map(|other| pair(other, to)));
                self.relabel(index, to);
            }
        }
        self.refresh();
    }
}
