//! Learns from what a user says of the speakers.

use std::{collections::BTreeSet, ops::Range};

use super::{Census, Known, SpeakerModel, odds::Links};
use crate::diarize::{
    SpeakerId,
    segment::{BLOCK, Tie},
    time::Tick,
};

/// The clear speech that it takes to learn a voice from a user. The centroid of a scrap fits anybody,
/// and one that has been confirmed can never be merged with whomever it then takes after.
const TEACHES_SECONDS: f32 = 1.0;

impl SpeakerModel {
    pub fn name_of(&self, id: SpeakerId) -> Option<&String> {
        self.speakers[self.place(id)?].name.as_ref()
    }

    /// Names all the clusters that clients know by an id.
    pub fn name(&mut self, id: SpeakerId, name: Option<&String>, now: Tick, census: &Census) {
        for speaker in &mut self.speakers {
            if census.corrected.public(speaker.id) == id && speaker.name.as_ref() != name {
                (speaker.name, speaker.anchor) = (name.cloned(), now);
                self.unsaved_speakers.insert(speaker.id);
            }
        }
    }

    /// Ties the segments whose middles are within some ticks to a speaker, and confirms those who
    /// had them. With `from`, only that speaker's. Returns the clusters that have lost any.
    pub fn pin(
        &mut self,
        ticks: Range<Tick>,
        from: Option<SpeakerId>,
        to: SpeakerId,
        census: &mut Census,
    ) -> BTreeSet<SpeakerId> {
        let mut losers = BTreeSet::new();
        for index in self.indices(ticks.start - BLOCK..ticks.end) {
            let (span, had) = (self.segments[index].span(), self.segments[index].speaker());
            let public = had.map(|id| census.corrected.public(id));
            if ticks.contains(&span.start.midpoint(span.end))
                && from.is_none_or(|from| public == Some(from))
            {
                self.tie(index, Tie::Pinned);
                if public != Some(to) {
                    census.corrected.confirmed.extend(public);
                    losers.extend(had);
                    self.relabel(index, to);
                }
            }
        }
        self.refresh();
        losers
    }

    /// Makes a cluster of the segments that have an id, if they are enough to know a voice by.
    pub fn recall(&mut self, id: SpeakerId) {
        let Err(place) = self.speakers.binary_search_by_key(&id, |speaker| speaker.id) else {
            return;
        };
        let (cluster, last) =
            (self.sum_of(id), self.segments.iter().rfind(|it| it.speaker() == Some(id)));
        if let Some(heard) =
            last.map(|it| it.span().end).filter(|_| cluster.weight >= TEACHES_SECONDS)
        {
            self.speakers.insert(place, Known { id, cluster, heard, anchor: heard, name: None });
            self.refresh();
        }
    }

    /// Takes a wrong merge apart: a cluster that a user had joined to one speaker follows the speech
    /// that it has lost to another, if that is likelier the same voice.
    pub fn rejoin(&mut self, losers: &BTreeSet<SpeakerId>, to: SpeakerId, census: &mut Census) {
        for (&id, into) in census.corrected.joined.iter_mut().filter(|it| losers.contains(it.0)) {
            let odds = |other| {
                let places = [self.place(id)?, self.place(other)?];
                Some(self.odds(
                    places.map(|place| &self.speakers[place].cluster),
                    Links::default(),
                    self.prior(false),
                ))
            };
            if odds(to).is_some_and(|new| new > odds(*into).unwrap_or(0.0).max(0.0)) {
                *into = to;
                let theirs = self.segments.iter().filter(|segment| segment.speaker() == Some(id));
                self.relabelled.extend(theirs.map(|segment| segment.start));
            }
        }
    }
}
