//! Joins two speakers who are likelier one person.

use std::collections::BTreeMap;

use super::{
    Census, Known, SpeakerModel,
    odds::{Links, Prior, is_clear, link},
};
use crate::diarize::{SpeakerId, time::Tick};

/// The log odds that a merge needs. A speaker is founded at even odds, so this keeps the two moves
/// from undoing each other.
pub const MARGIN: f32 = 2.0;
/// The log odds for merging a speaker whose speech hindsight has all given away, with the nearest.
const CERTAIN: f32 = 1e4;

/// Two speakers of one channel, and the log odds that they are one person.
#[derive(Clone, Copy)]
pub struct Pair {
    from: SpeakerId,
    into: SpeakerId,
    pub odds: f32,
}

impl SpeakerModel {
    /// The pair to merge, if its odds exceed a margin, of whom one has spoken since a tick.
    pub fn due_pair(&self, since: Tick, margin: f32, census: &Census) -> Option<Pair> {
        if census.is_crowded(&self.settings) {
            return self.likeliest_pair(Tick::MIN, f32::MIN, self.prior(false), census);
        }
        self.likeliest_pair(since, margin, self.prior(!census.has_spare(&self.settings)), census)
    }

    /// The likeliest pair whose odds are above `enough`, and of whom one has spoken since a tick.
    pub(super) fn likeliest_pair(
        &self,
        since: Tick,
        enough: f32,
        prior: Prior,
        census: &Census,
    ) -> Option<Pair> {
        let is_due = |it: &Known| self.speaks(it, since) || it.cluster.is_empty();
        // Of two, the one lives on who has speech, then whom a user has confirmed, and then the one
        // that clients have seen most of.
        let rank =
            |it: &Known| (!it.cluster.is_empty(), census.is_confirmed(it.id), it.cluster.weight);
        let (mut links, mut best) = (None, None::<Pair>);
        for a in self.speakers.iter().filter(|speaker| is_due(speaker)) {
            for b in self.speakers.iter().filter(|b| a.id < b.id || !is_due(b)) {
                let (from, into) = if rank(a) < rank(b) { (a, b) } else { (b, a) };
                let names = a.name.as_ref().zip(b.name.as_ref());
                if census.is_confirmed(from.id) || names.is_some_and(|(a, b)| a != b) {
                    continue;
                }
                let clusters = [&a.cluster, &b.cluster];
                let odds = if from.cluster.is_empty() {
                    CERTAIN + into.cluster.fit(&from.cluster.centroid)
                } else if self.odds(clusters, Links::default(), prior) > enough.min(0.0) {
                    let links = links.get_or_insert_with(|| self.links());
                    self.odds(
                        clusters,
                        links.get(&ordered(a.id, b.id)).copied().unwrap_or_default(),
                        prior,
                    )
                } else {
                    continue;
                };
                if odds > best.map_or(enough, |best| best.odds) {
                    best = Some(Pair { from: from.id, into: into.id, odds });
                }
            }
        }
        best
    }

    pub fn merge(&mut self, Pair { from, into, .. }: Pair) {
        let gone = self.remove(self.place(from).expect("a pair is of known speakers"));
        for segment in self.segments.iter_mut().filter(|segment| segment.speaker() == Some(from)) {
            segment.set_speaker(Some(into));
            self.unsaved_blocks.insert(segment.start);
        }
        let place = self.place(into).expect("a pair is of known speakers");
        let heir = &mut self.speakers[place];
        heir.cluster.absorb(&gone.cluster);
        heir.heard = heir.heard.max(gone.heard);
        if heir.name.is_none() && gone.name.is_some() {
            (heir.name, heir.anchor) = (gone.name, gone.anchor);
        }
        self.merges.push((from, into));
        self.refresh();
    }

    /// For each pair of speakers, the sum of the links wherever one follows the other.
    fn links(&self) -> BTreeMap<(SpeakerId, SpeakerId), Links> {
        let clear = self.segments.iter().filter(|segment| is_clear(segment));
        let mut links = BTreeMap::new();
        for (before, after) in clear.clone().zip(clear.skip(1)) {
            if let Some((a, b)) = before.speaker().zip(after.speaker()).filter(|(a, b)| a != b) {
                *links.entry(ordered(a, b)).or_default() += link(before, after);
            }
        }
        links
    }
}

fn ordered(a: SpeakerId, b: SpeakerId) -> (SpeakerId, SpeakerId) {
    (a.min(b), a.max(b))
}
