//! Joins two speakers who are likelier one person.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Known, SpeakerModel,
    constraints::pair,
    odds::{is_clear, link},
};
use crate::diarize::{Segment, SpeakerId, time::Tick};

/// The log odds that a merge needs. A speaker is founded at even odds, so this keeps the two moves
/// from undoing each other.
const MARGIN: f32 = 2.0;

impl SpeakerModel {
    /// Merges the likeliest pair of whom one has spoken since a tick, if there is cause. Returns
    /// `from` and `into`.
    pub fn merge_a_pair(&mut self, since: Tick) -> Option<(SpeakerId, SpeakerId)> {
        let spoken =
            BTreeSet::from_iter(self.segments(since..Tick::MAX).filter_map(Segment::speaker));
        let is_due = |speaker: &Known| spoken.contains(&speaker.id) || speaker.cluster.is_empty();
        let (prior, mut links) = (self.prior(), None);
        let mut best = (MARGIN, None);
        for a in self.speakers.iter().filter(|speaker| is_due(speaker)) {
            for b in
                self.speakers.iter().filter(|b| (a.id < b.id || !is_due(b)) && self.may_merge(a, b))
            {
                let clusters = [&a.cluster, &b.cluster];
                let odds = if a.cluster.is_empty() || b.cluster.is_empty() {
                    // Hindsight has given all their speech away. They go to the nearest.
                    1e3 + a.cluster.fit(&b.cluster.centroid)
                } else if self.odds(clusters, 0.0, prior) > 0.0 {
                    let links = links.get_or_insert_with(|| self.links());
                    self.odds(clusters, links.get(&pair(a.id, b.id)).map_or(0.0, |sum| *sum), prior)
                } else {
                    continue;
                };
                if odds > best.0 {
                    // The id that clients have seen most of lives on.
                    let ids = if a.cluster.weight < b.cluster.weight {
                        (a.id, b.id)
                    } else {
                        (b.id, a.id)
                    };
                    best = (odds, Some(ids));
                }
            }
        }
        let (from, into) = best.1.filter(|_| self.speakers.len() > self.settings.min_speakers)?;
        self.merge(from, into)
    }

    /// `None` unless both are known.
    pub(super) fn merge(
        &mut self,
        from: SpeakerId,
        into: SpeakerId,
    ) -> Option<(SpeakerId, SpeakerId)> {
        let place = self.place(from).filter(|_| from != into && self.place(into).is_some())?;
        let others = self.speakers.iter().map(|speaker| speaker.id).filter(|&id| id != into);
        let apart = Vec::from_iter(others.filter(|&id| self.apart.contains(&pair(from, id))));
        self.apart.extend(apart.into_iter().map(|id| pair(into, id)));
        let gone = self.remove(place);
        for segment in self.segments.iter_mut().filter(|segment| segment.speaker() == Some(from)) {
            segment.set_speaker(Some(into));
            self.unsaved_blocks.insert(segment.start);
        }
        let place = self.place(into)?;
        let heir = &mut self.speakers[place];
        heir.cluster.absorb(&gone.cluster);
        heir.heard = heir.heard.max(gone.heard);
        if heir.name.is_none() && gone.name.is_some() {
            (heir.name, heir.anchor) = (gone.name, gone.anchor);
        }
        self.refresh();
        Some((from, into))
    }

    /// For each pair of speakers, the sum of the links wherever one follows the other.
    fn links(&self) -> BTreeMap<(SpeakerId, SpeakerId), f32> {
        let clear = self.segments.iter().filter(|segment| is_clear(segment));
        let mut links = BTreeMap::new();
        for (before, after) in clear.clone().zip(clear.skip(1)) {
            if let Some((a, b)) = before.speaker().zip(after.speaker()).filter(|(a, b)| a != b) {
                *links.entry(pair(a, b)).or_default() += link(before, after);
            }
        }
        links
    }
}
