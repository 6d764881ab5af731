//! Makes a speaker of segments that are likelier a newcomer's than any known speaker's.
//!
//! Until then those segments are labelled as the nearest speaker's, so finding a newcomer and
//! splitting a speaker who was two people are the same move. Nothing is announced on trial: an id,
//! once given, is one person's.

use std::{borrow::Cow, ops::Range};

use super::{
    Census, Cluster, Known, SpeakerModel,
    cluster::slope,
    merging::MARGIN,
    odds::{Links, Prior},
};
use crate::diarize::{
    MAX_SPEAKERS, SpeakerId,
    segment::{BLOCK, Tie, from_byte},
    time::{Tick, ticks},
};

/// Speech that makes a first speaker: more than an "mm", a cough or a door.
const FIRST_SECONDS: f32 = 0.3;
/// The least that a cluster must be worth to be a speaker.
pub(super) const LEAST_WEIGHT: f32 = 0.25;
/// How much of a track's newest speech may be a newcomer's first words.
const FIRST_WORDS: Tick = ticks(1.5);
/// A newcomer's earlier speech is looked for among this many segments, about a minute.
pub(super) const SEARCHED: usize = 120;
/// The rounds of 2-means that look for it.
pub(super) const ROUNDS: usize = 2;
/// Who has an id for its first this many seconds of speech is the person that it stands for.
const ANCHOR_SECONDS: f32 = 1.5;
/// Two known voices in one embedding sound like a third. This is what the share of other tracks'
/// speech adds to a newcomer's similarity, times the square of that to the second nearest speaker.
const MIXTURE: f32 = 1.5;

/// Segments that may be a newcomer's.
pub struct Proposal {
    /// By index, in order.
    members: Vec<usize>,
    /// The log odds that they are.
    pub odds: f32,
}

impl SpeakerModel {
    /// Founds a speaker if the speech just before `now` gives cause.
    pub fn look_for_a_newcomer(&mut self, now: Tick, census: &mut Census) {
        if self.speakers.is_empty() {
            let recent = self.segments(now - 4 * FIRST_WORDS..Tick::MAX);
            if recent.map(|segment| segment.seconds()).sum::<f32>() >= FIRST_SECONDS {
                self.found_first(now, census);
            }
            return;
        }
        for speaker in self.speakers.iter_mut().filter(|speaker| speaker.name.is_none()) {
            if speaker.cluster.weight < ANCHOR_SECONDS {
                speaker.anchor = now;
            }
        }
        // A turn's first words, and then each block by itself, for a reply that is shorter.
        let blocks = [now - FIRST_WORDS..now, now - FIRST_WORDS..now - FIRST_WORDS + BLOCK];
        let prior = self.prior(census.is_short(&self.settings));
        let proposals = blocks.into_iter().filter_map(|blocks| self.propose(blocks, prior));
        let Some(proposal) = likeliest(proposals).filter(|it| it.odds > 0.0) else { return };
        // Where a user says just how many there are, a newcomer means that two ids are one person.
        // Under a mere limit they may be one person too many.
        let is_exact = self.settings.max_speakers == Some(self.settings.min_speakers);
        let enough = if is_exact { MARGIN - proposal.odds } else { 0.0 };
        if census.has_room(&self.settings) || self.make_room(enough, census) {
            self.found(&proposal, now, census);
            self.review_recent();
        } else if !is_exact {
            // They have to go under another's id, but must not make it theirs.
            proposal.members.iter().for_each(|&index| self.tie(index, Tie::Stray));
            self.refresh();
        }
    }

    /// Merges two speakers, if the odds for that are above `enough`.
    fn make_room(&mut self, enough: f32, census: &Census) -> bool {
        let pair = self.likeliest_pair(Tick::MIN, enough, self.prior(false), census);
        pair.map(|pair| self.merge(pair)).is_some()
    }

    /// A scrap of speech that the end of the stream cuts off may be all that the channel has.
    pub fn found_by_a_scrap(&mut self, end: Tick, census: &mut Census) {
        let cut_off = self.segments.back().is_some_and(|last| last.span().end + ticks(0.1) >= end);
        if cut_off && self.speakers.is_empty() {
            self.found_first(end, census);
        }
    }

    /// Of all the recent speech, however unlikely.
    pub fn likeliest_newcomer(&self) -> Option<Proposal> {
        let starts = self.segments.iter().rev().take(SEARCHED).step_by(4).map(|it| it.start);
        likeliest(
            starts.filter_map(|start| self.propose(start..start + 2 * BLOCK, self.prior(true))),
        )
    }

    fn found_first(&mut self, now: Tick, census: &mut Census) {
        let id = self.add_speaker(now, census);
        for index in 0..self.segments.len() {
            if self.segments[index].speaker().is_none() {
                self.relabel(index, id);
            }
        }
        // Their speech may be worth nothing yet.
        if let (Some(first), Some(last)) = (self.speakers.last_mut(), self.segments.back()) {
            first.cluster.centroid = last.embedding.unpack(self.len).to_vec();
        }
        self.refresh();
    }

    /// Begins with the newest track's speech in some blocks, and gathers what sounds like it.
    fn propose(&self, blocks: Range<Tick>, prior: Prior) -> Option<Proposal> {
        let usable = |index: usize| {
            let segment = &self.segments[index];
            self.place_of(segment).filter(|_| segment.worth > 0 && segment.tie == Tie::Free)
        };
        let seed = self.indices(blocks).filter(|&index| usable(index).is_some());
        let track = self.segments[seed.clone().next_back()?].track;
        let mut members = Vec::from_iter(seed.filter(|&index| self.segments[index].track == track));
        let searched = self.segments.len().saturating_sub(SEARCHED)..self.segments.len();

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
    fn part(&self, members: &[usize]) -> (Cluster, Vec<Cow<'_, Cluster>>) {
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

    pub fn found(&mut self, Proposal { members, .. }: &Proposal, now: Tick, census: &mut Census) {
        let heir = self.speakers.iter().find(|speaker| self.stands_for(speaker, members));
        let (heir, id) = (heir.map(|speaker| speaker.id), self.add_speaker(now, census));
        if let Some(heir) = heir {
            // It is the rest of that speaker who are new.
            for index in 0..self.segments.len() {
                let segment = &self.segments[index];
                if segment.speaker() == Some(heir) && segment.tie != Tie::Pinned {
                    self.relabel(index, id);
                }
            }
        }
        members.iter().for_each(|&index| self.relabel(index, heir.unwrap_or(id)));
        self.refresh();
    }

    /// Whether a speaker's id stands for the person who spoke these segments.
    fn stands_for(&self, speaker: &Known, members: &[usize]) -> bool {
        let weight = |index: usize| {
            let segment = &self.segments[index];
            if segment.speaker() == Some(speaker.id) { segment.weight() } else { 0.0 }
        };
        let anchor = self.index_at(speaker.anchor);
        let theirs: f32 =
            members.iter().filter(|&&index| index < anchor).map(|&index| weight(index)).sum();
        let later = || (anchor..self.segments.len()).map(weight).sum::<f32>();
        theirs > 0.0 && 2.0 * theirs > speaker.cluster.weight - later()
    }

    /// Gives out the next id. Past the limit, the speaker who has been silent longest is forgotten.
    fn add_speaker(&mut self, now: Tick, census: &mut Census) -> SpeakerId {
        let silent = (0..self.speakers.len()).min_by_key(|&place| self.speakers[place].heard);
        if let Some(place) = silent.filter(|_| self.speakers.len() >= MAX_SPEAKERS) {
            self.remove(place);
        }
        census.ids_given += 1;
        let (id, cluster) = (SpeakerId(census.ids_given), Cluster::new(self.len));
        self.speakers.push(Known { id, cluster, heard: now, anchor: now, name: None });
        id
    }
}

fn likeliest(proposals: impl Iterator<Item = Proposal>) -> Option<Proposal> {
    proposals.max_by(|a, b| a.odds.total_cmp(&b.odds))
}
