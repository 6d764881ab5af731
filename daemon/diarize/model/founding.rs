//! Makes a speaker of segments that are likelier a newcomer's than any known speaker's.
//!
//! Until then those segments are labelled as the nearest speaker's, so finding a newcomer and
//! splitting a speaker who was two people are the same move. Nothing is announced on trial: an id,
//! once given, is one person's.

use std::borrow::Cow;

use super::{
    Census, Cluster, Known, SpeakerModel,
    merging::MARGIN,
    proposal::{Proposal, SEARCHED, likeliest},
};
use crate::diarize::{
    MAX_SPEAKERS, SpeakerId,
    segment::{BLOCK, Tie},
    time::{Tick, ticks},
};

/// Speech that makes a first speaker: more than an "mm", a cough or a door.
const FIRST_SECONDS: f32 = 0.3;
/// How much of a track's newest speech may be a newcomer's first words.
const FIRST_WORDS: Tick = ticks(1.5);
/// Who has an id for its first this many seconds of speech is the person that it stands for.
const ANCHOR_SECONDS: f32 = 1.5;
/// But they take it back from another only if they have had it for this long, or for this share of
/// its speech. Otherwise a stray first word would move an id that clients have known for minutes.
const CLAIM_SECONDS: f32 = 5.0;
const CLAIM_SHARE: f32 = 0.25;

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

    pub fn found(&mut self, Proposal { members, .. }: &Proposal, now: Tick, census: &mut Census) {
        let (heir, id) = (self.heir(members), self.add_speaker(now, census));
        let (theirs, rest) = heir.unwrap_or((id, Vec::new()));
        // If they have an id already, it is the rest of that speaker who are new.
        rest.into_iter().for_each(|index| self.relabel(index, id));
        members.iter().for_each(|&index| self.relabel(index, theirs));
        self.refresh();
    }

    /// The speaker whose id stands for the person who spoke some recent segments, and those of that
    /// speaker's segments that are somebody else's.
    fn heir(&self, members: &[usize]) -> Option<(SpeakerId, Vec<usize>)> {
        let (person, others) = self.part(members);
        self.speakers.iter().zip(others).find_map(|(speaker, rest)| {
            let Cow::Owned(rest) = rest else { return None };
            let (contrast, searched) = (person.contrast(&rest), self.searched());
            let is_the_persons = |index: &usize| match searched.contains(index) {
                true => members.binary_search(index).is_ok(),
                false => self.segments[*index].embedding.along(&contrast) > 0.0,
            };
            let own = |index: &usize| self.segments[*index].speaker() == Some(speaker.id);
            let weight = |index: usize| self.segments[index].weight();
            let (anchor, end) = (self.index_at(speaker.anchor), self.segments.len());
            let [first, since] = [0..anchor, anchor..end]
                .map(|it| it.filter(own).filter(is_the_persons).map(weight).sum::<f32>());
            let later: f32 = (anchor..end).filter(own).map(weight).sum();
            let was_first = first > 0.0 && 2.0 * first > speaker.cluster.weight - later;
            let claim = CLAIM_SECONDS.min(CLAIM_SHARE * speaker.cluster.weight);
            let is_new = |it: &usize| self.segments[*it].tie != Tie::Pinned && !is_the_persons(it);
            (was_first && first + since >= claim)
                .then(|| (speaker.id, (0..end).filter(own).filter(is_new).collect()))
        })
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
