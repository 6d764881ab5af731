//! The speaker model as plain facts, and back.

use std::{collections::BTreeSet, mem, ops::Range};

use super::{Cluster, Known, SpeakerModel};
use crate::diarize::{Checkpoint, Learnt, Millis, Settings, Speaker, time::Tick};

/// The speech that one of a stored speaker's `pieces` stands for.
const SECONDS_A_PIECE: f32 = 0.5;

impl SpeakerModel {
    /// For embeddings of `len` numbers.
    pub fn restore(settings: Settings, len: usize, checkpoint: Checkpoint) -> Self {
        let Checkpoint { roster, history, mut names, .. } = checkpoint;
        let speakers = roster.speakers.iter().map(|(&id, speaker)| Known {
            id,
            cluster: Cluster::new(len),
            heard: speaker.last_heard.tick(),
            anchor: speaker.anchor.tick(),
            name: names.remove(&id),
        });
        let mut model = Self {
            settings,
            len,
            segments: history.into(),
            speakers: speakers.collect(),
            ids_given: roster.ids_given,
            apart: roster.apart,
            cursor: 0,
            relabelled: BTreeSet::new(),
            unsaved_blocks: BTreeSet::new(),
            unsaved_speakers: BTreeSet::new(),
        };
        model.segments.make_contiguous().sort_by_key(|segment| (segment.start, segment.mixed));
        (0..model.segments.len()).for_each(|index| model.count(index, 1.0));
        for (known, stored) in model.speakers.iter_mut().zip(roster.speakers.values()) {
            // What is not in the history is known only by the centroid.
            let rest = stored.pieces.max(1) as f32 * SECONDS_A_PIECE - known.cluster.weight;
            known.cluster.complete(rest.max(0.0), &stored.centroid, &settings.parameters);
        }
        model.refresh();
        model.unsaved_speakers.clear();
        model
    }

    /// Notes that the segments within some ticks, which a lead-in has given again, were in the
    /// stored centroids already.
    pub fn count_once(&mut self, ticks: Range<Tick>) {
        (self.index_at(ticks.start)..self.index_at(ticks.end))
            .for_each(|index| self.count(index, -1.0));
        self.refresh();
    }

    /// What has changed since the last call, but for the segments from a tick on.
    pub fn take_learnt(&mut self, unsettled: Tick) -> Learnt {
        let speakers = mem::take(&mut self.unsaved_speakers).into_iter().map(|id| {
            let stored = self.place(id).map(|place| &self.speakers[place]).map(|known| Speaker {
                centroid: known.cluster.centroid.clone(),
                pieces: (known.cluster.weight / SECONDS_A_PIECE).round() as u32,
                last_heard: Millis::of(known.heard),
                anchor: Millis::of(known.anchor),
            });
            (id, stored)
        });
        let speakers = speakers.collect();
        let blocks = mem::take(&mut self.unsaved_blocks);
        let segments = blocks.range(..unsettled).flat_map(|&start| self.segments(start..start + 1));
        let oldest = self.segments.front().map_or(unsettled, |oldest| oldest.start);
        Learnt {
            ids_given: self.ids_given,
            speakers,
            apart: self.apart.clone(),
            segments: segments.copied().collect(),
            history_from: Millis::of(oldest.min(unsettled)),
        }
    }
}
