//! Finds the segments that are likeliest to be a newcomer's, and the odds that they are.

use std::{borrow::Cow, ops::Range};

use super::{
    Cluster, SpeakerModel,
    cluster::slope,
    odds::{Links, Prior},
};
use crate::diarize::{
    segment::{Tie, from_byte},
    time::Tick,
};

/// The least that a cluster must be worth to be a speaker.
const LEAST_WEIGHT: f32 = 0.25;
/// A newcomer's earlier speech is looked for among this many segments, about a minute.
pub(super) const SEARCHED: usize = 120;
/// The rounds of 2-means that look for it.
pub(super) const ROUNDS: usize = 2;
/// Two known voices in one embedding sound like a third. This is what the share of other tracks'
/// speech adds to a newcomer's similarity, times the square of that to the second nearest speaker.
const MIXTURE: f32 = 1.5;

/// Segments that may be a newcomer's.
pub struct Proposal {
    /// By index, in order.
    pub(super) members: Vec<usize>,
    /// The log odds that they are.
    pub odds: f32,
}

impl SpeakerModel {
    pub(super) fn searched(&self) -> Range<usize> {
        self.segments.len().saturating_sub(SEARCHED)..self.segments.len()
    }

    /// Begins with the newest track's speech in some blocks, and gathers what sounds like it.
    pub(super) fn propose(&self, blocks: Range<Tick>, prior: Prior) -> Option<Proposal> {
        let usable = |index: usize| {
            let segment = &self.segments[index];
            self.place_of(segment).filter(|_| segment.worth > 0 && segment.tie == Tie::Free)
        };
        let seed = self.indices(blocks).filter(|&index| usable(index).is_some());
        let track = self.segments[seed.clone().next_back()?].track;
        let mut members = Vec::from_iter(seed.filter(|&index| self.segments[index].track == track));
        let searched = self.searched();

        let mut proposals = Vec::new();
        for round in 0..=ROUNDS {
            let (newcomer, others) = self.part(&members);
            let nearest =
                others.iter().map(|other| other.similarity(&newcomer)).fold(0.0, f32::max);
            if newcomer.is_empty() || nearest >= 1.0 {
                break;
            }
            let odds = self.odds_of_a_newcomer(&members, &newcomer, &others, prior);
            proposals.extend(odds.map(|odds| Proposal { members: members.clone(), odds }));
            if round == ROUNDS {
                break;
            }
            let mut contrasts = vec![None; others.len()];
            members = Vec::from_iter(searched.clone().filter(|&index| {
                usable(index).is_some_and(|place| {
                    let contrast =
                        contrasts[place].get_or_insert_with(|| newcomer.contrast(&others[place]));
                    self.segments[index].embedding.along(contrast) > 0.0
                })
            }));
        }
        likeliest(proposals.into_iter())
    }

    /// The cluster of some segments, and each speaker's without them.
    pub(super) fn part(&self, members: &[usize]) -> (Cluster, Vec<Cow<'_, Cluster>>) {
        let mut newcomer = Cluster::new(self.len);
        let mut others = Vec::from_iter(self.speakers.iter().map(|it| Cow::Borrowed(&it.cluster)));
        for segment in members.iter().map(|&index| &self.segments[index]) {
            let embedding = segment.embedding.unpack(self.len);
            newcomer.add(segment.weight(), &embedding);
            if let Some(place) = self.place_of(segment) {
                others[place].to_mut().add(-segment.weight(), &embedding);
            }
        }
        newcomer.refresh(&self.settings.parameters);
        for other in &mut others {
            if let Cow::Owned(other) = other {
                other.refresh(&self.settings.parameters);
            }
        }
        (newcomer, others)
    }

    /// Against the speaker whom it is likeliest to be. `None` if it is too little, or is nearly all
    /// that some speaker has.
    fn odds_of_a_newcomer(
        &self,
        members: &[usize],
        newcomer: &Cluster,
        others: &[Cow<'_, Cluster>],
        prior: Prior,
    ) -> Option<f32> {
        let mut both = others.iter().zip(&self.speakers);
        let swallows =
            both.any(|(rest, all)| rest.weight < LEAST_WEIGHT.min(all.cluster.weight / 2.0));
        if swallows || newcomer.weight < LEAST_WEIGHT {
            return None;
        }
        let mut links = vec![Links::default(); others.len()];
        for (other, link) in members.iter().flat_map(|&index| self.neighbours(index)) {
            if let (Err(_), Some(place)) =
                (members.binary_search(&other), self.place_of(&self.segments[other]))
            {
                links[place] += link;
            }
        }
        let odds = others
            .iter()
            .zip(links)
            .map(|(other, links)| self.odds([newcomer, other], links, prior));
        let odds = -odds.reduce(f32::max)?;
        Some(odds - self.odds_of_a_mixture(members, newcomer, others))
    }

    fn odds_of_a_mixture(
        &self,
        members: &[usize],
        newcomer: &Cluster,
        others: &[Cow<'_, Cluster>],
    ) -> f32 {
        let segments = members.iter().map(|&index| &self.segments[index]);
        let mixed: f32 = segments.map(|segment| segment.weight() * from_byte(segment.mixed)).sum();
        let similarities = others.iter().map(|other| other.similarity(newcomer));
        let [_, second] =
            similarities.fold([0.0_f32; 2], |[a, b], next| [a.max(next), b.max(a.min(next))]);
        let slope = slope(newcomer.reliability, &self.settings.parameters);
        slope * MIXTURE * mixed / newcomer.weight * second * second
    }
}

pub(super) fn likeliest(proposals: impl Iterator<Item = Proposal>) -> Option<Proposal> {
    proposals.max_by(|a, b| a.odds.total_cmp(&b.odds))
}
