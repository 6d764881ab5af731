//! The speaker model as plain facts, and back.

use std::{mem, ops::Range};

use super::{Cluster, Known, SpeakerModel};
use crate::diarize::{Checkpoint, Learnt, Millis, Settings, Speaker, SpeakerId, time::Tick};

/// The speech that one of a stored speaker's `pieces` stands for.
const SECONDS_A_PIECE: f32 = 0.5;

impl SpeakerModel {
    /// Takes its channel's part of a checkpoint.
    pub fn restore(settings: Settings, len: usize, channel: u8, checkpoint: &Checkpoint) -> Self {
        let Checkpoint { roster, history, names, .. } = checkpoint;
        let stored = roster.speakers.iter().filter(|(_, speaker)| speaker.channel == channel);
        let mut model = Self::new(settings, len, channel);
        model.speakers.extend(stored.clone().map(|(&id, speaker)| Known {
            id,
            cluster: Cluster::new(len),
            heard: speaker.last_heard.tick(),
            anchor: speaker.anchor.tick(),
            name: None,
        }));
        model.segments.extend(history.iter().filter(|segment| segment.channel() == channel));
        model.segments.shrink_to_fit();
        model.segments.make_contiguous().sort_by_key(|segment| (segment.start, segment.mixed));
        (0..model.segments.len()).for_each(|index| model.count(index, 1.0));
        for (known, (_, stored)) in model.speakers.iter_mut().zip(stored) {
            // What is not in the history is known only by the centroid.
            let rest = stored.pieces.max(1) as f32 * SECONDS_A_PIECE - known.cluster.weight;
            known.cluster.complete(rest.max(0.0), &stored.centroid, &settings.parameters);
        }
        roster.corrected.joined.keys().for_each(|&id| model.recall(id));
        for known in &mut model.speakers {
            known.name = names.get(&roster.corrected.public(known.id)).cloned();
        }
        model.refresh();
        model.unsaved_speakers.clear();
        model
    }

    /// Notes that the segments within some ticks, which a lead-in has given again, were in the
    /// stored centroids already.
    pub fn count_once(&mut self, ticks: Range<Tick>) {
        if ticks.is_empty() {
            return;
        }
        self.indices(ticks).for_each(|index| self.count(index, -1.0));
        // That leaves a centroid only nearly as it was. A sum of the history is exact.
        for place in 0..self.speakers.len() {
            let sum = self.sum_of(self.speakers[place].id);
            let stored = &mut self.speakers[place].cluster;
            if !sum.is_empty() && 2.0 * sum.weight > stored.weight {
                *stored = sum;
            }
        }
        self.refresh();
    }

    /// Notes that a speaker's place in the roster has changed.
    pub fn unsave(&mut self, id: SpeakerId) {
        self.unsaved_speakers.extend(self.place(id).map(|_| id));
    }

    /// Adds what has changed since the last call, but for the segments from a tick on.
    pub fn add_learnt(&mut self, unsettled: Tick, learnt: &mut Learnt) {
        for id in mem::take(&mut self.unsaved_speakers) {
            let place = self.place(id).filter(|_| !learnt.corrected.joined.contains_key(&id));
            let stored = place.map(|place| &self.speakers[place]).map(|known| Speaker {
                centroid: known.cluster.centroid.clone(),
                pieces: (known.cluster.weight / SECONDS_A_PIECE).round() as u32,
                last_heard: Millis::of(known.heard),
                anchor: Millis::of(known.anchor),
                channel: self.channel,
            });
            learnt.speakers.push((id, stored));
        }
        for &start in mem::take(&mut self.unsaved_blocks).range(..unsettled) {
            learnt.segments.extend(self.segments(start..start + 1));
        }
        if let Some(oldest) = self.segments.front() {
            learnt.history_from = learnt.history_from.min(Millis::of(oldest.start));
        }
    }
}
