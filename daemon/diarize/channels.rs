//! A stream's channels, each with tracks and a speaker model of its own, so that nobody is
//! confused across them. They share the ids, the count of speakers, and what users have corrected.

use std::{collections::BTreeSet, mem, ops::Range};

use super::{
    Checkpoint, Constraint, Learnt, Millis, Observation, Segment, Settings, SpeakerId,
    model::{Census, SpeakerModel},
    time::Tick,
    tracks::Tracks,
};

#[derive(Clone, Debug)]
pub struct Channels {
    pub settings: Settings,
    /// Numbers in an embedding.
    len: usize,
    tracks: Vec<Tracks>,
    models: Vec<SpeakerModel>,
    census: Census,
}

impl Channels {
    pub fn restore(settings: Settings, len: usize, checkpoint: &Checkpoint) -> Self {
        let Checkpoint { roster, history, .. } = checkpoint;
        let speakers = roster.speakers.values().map(|speaker| speaker.channel);
        let last = speakers.chain(history.iter().map(Segment::channel)).max().unwrap_or(0);
        let models = (0..=last).map(|it| SpeakerModel::restore(settings, len, it, checkpoint));
        let (ids_given, corrected) = (roster.ids_given, roster.corrected.clone());
        let mut channels = Self {
            settings,
            len,
            tracks: Vec::from_iter((0..=last).map(Tracks::new)),
            models: models.collect(),
            census: Census { ids_given, corrected, ..Census::default() },
        };
        channels.count();
        channels
    }

    /// Takes each channel's window that ends at a tick. `None`, like none at all, is silence.
    pub fn hear(&mut self, windows: &[Option<Observation>], end: Tick) {
        for channel in self.tracks.len() as u8..windows.len() as u8 {
            self.tracks.push(Tracks::new(channel));
            self.models.push(SpeakerModel::new(self.settings, self.len, channel));
            self.count();
        }
        for (channel, tracks) in self.tracks.iter_mut().enumerate() {
            tracks.move_to(end);
            windows.get(channel).into_iter().flatten().for_each(|window| tracks.push(window));
        }
    }

    /// Cuts the blocks from a tick on afresh, and labels all from `review_from` on.
    pub fn cut(&mut self, from: Tick, review_from: Tick) {
        for (tracks, model) in self.tracks.iter().zip(&mut self.models) {
            model.replace(from, tracks.segments(from), review_from);
        }
    }

    /// Makes a move in each channel's model.
    pub fn each(&mut self, mut step: impl FnMut(&mut SpeakerModel, &mut Census)) {
        for channel in 0..self.models.len() {
            step(&mut self.models[channel], &mut self.census);
            self.count();
        }
    }

    /// At the end of a stream, founds those who are known to be there.
    pub fn find_the_missing(&mut self, end: Tick) {
        self.each(|model, census| model.found_by_a_scrap(end, census));
        for _ in 0..self.census.missing(&self.settings) {
            let best = self.models.iter_mut().filter_map(|it| Some((it.likeliest_newcomer()?, it)));
            let Some((proposal, model)) = best.max_by(|a, b| a.0.odds.total_cmp(&b.0.odds)) else {
                break;
            };
            model.found(&proposal, end, &mut self.census);
            self.count();
        }
    }

    /// Merges the likeliest pair of whom one has spoken since a tick, if its odds exceed a margin.
    pub fn merge_a_pair(&mut self, since: Tick, margin: f32) {
        let census = &mut self.census;
        let pairs =
            self.models.iter_mut().filter_map(|it| Some((it.due_pair(since, margin, census)?, it)));
        if let Some((pair, model)) = pairs.max_by(|a, b| a.0.odds.total_cmp(&b.0.odds)) {
            model.merge(pair);
            self.count();
        }
    }

    pub fn constrain(&mut self, constraint: &Constraint, now: Tick) {
        let census = &mut self.census;
        match *constraint {
            Constraint::Same { from, into } => {
                let into = census.corrected.public(into);
                if from != into && !census.corrected.joined.contains_key(&from) {
                    let name = [into, from].into_iter().find_map(|id| self.name_of(id));
                    self.census.corrected.confirmed.extend([from, into]);
                    self.census.corrected.join(from, into);
                    self.each(|model, census| {
                        model.name(into, name.as_ref(), now, census);
                        model.unsave(from);
                    });
                }
            }
            Constraint::Said { ref during, from, by } => {
                let (by, ticks) =
                    (census.corrected.public(by), during.start.tick()..during.end.tick());
                census.ids_given = census.ids_given.max(by.0);
                census.corrected.confirmed.extend(from.into_iter().chain([by]));
                self.each(|model, census| {
                    let losers = model.pin(ticks.clone(), from, by, census);
                    // A speaker's voice is learnt in one channel.
                    if !census.speakers.contains(&by) {
                        model.recall(by);
                    }
                    model.rejoin(&losers, by, census);
                    model.review_recent();
                });
            }
            Constraint::Named(id, ref name) => {
                self.each(|model, census| model.name(id, name.as_ref(), now, census));
            }
        }
    }

    /// Forgets all that is from before a tick, and keeps every history to its size. They all begin
    /// at the same time, which is all that a store needs to know.
    pub fn forget_before(&mut self, tick: Tick) {
        let from = self.models.iter().map(SpeakerModel::fits_from).fold(tick, Tick::max);
        self.each(|model, census| model.forget(from, tick, census));
    }

    /// The segments of the blocks that begin within these ticks, each with its speaker.
    pub fn labels(&self, ticks: Range<Tick>) -> impl Iterator<Item = (SpeakerId, &Segment)> {
        let segments = self.models.iter().flat_map(move |model| model.segments(ticks.clone()));
        segments.filter_map(|it| Some((self.census.corrected.public(it.speaker()?), it)))
    }

    /// Where the newest block with any speech begins.
    pub fn newest_block(&self) -> Option<Tick> {
        self.models.iter().filter_map(SpeakerModel::newest_block).max()
    }

    pub fn ids_given(&self) -> u32 {
        self.census.ids_given
    }

    /// The merges since the last call, each as `from` and `into`.
    pub fn take_merges(&mut self) -> Vec<(SpeakerId, SpeakerId)> {
        let merges = self.models.iter_mut().flat_map(|model| mem::take(&mut model.merges));
        merges.map(|(from, into)| (from, self.census.corrected.public(into))).collect()
    }

    /// The blocks in which a segment has gone to another speaker since the last call.
    pub fn take_relabelled(&mut self) -> BTreeSet<Tick> {
        self.models.iter_mut().flat_map(|model| mem::take(&mut model.relabelled)).collect()
    }

    /// What has changed since the last call, but for the segments from a tick on.
    pub fn take_learnt(&mut self, unsettled: Tick) -> Learnt {
        let Census { ids_given, corrected, .. } = &self.census;
        let mut learnt = Learnt {
            ids_given: *ids_given,
            corrected: corrected.clone(),
            history_from: Millis::of(unsettled),
            ..Learnt::default()
        };
        self.models.iter_mut().for_each(|model| model.add_learnt(unsettled, &mut learnt));
        learnt
    }

    fn name_of(&self, id: SpeakerId) -> Option<String> {
        self.models.iter().find_map(|model| model.name_of(id)).cloned()
    }

    fn count(&mut self) {
        let Census { speakers, corrected, unheard, .. } = &mut self.census;
        speakers.clear();
        speakers
            .extend(self.models.iter().flat_map(SpeakerModel::ids).map(|id| corrected.public(id)));
        *unheard = self.models.iter().filter(|model| model.ids().next().is_none()).count();
    }
}
