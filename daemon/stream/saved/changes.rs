//! What a ledger has that the disk has not.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{SystemTime, UNIX_EPOCH},
};

use super::{Head, Increment};
use crate::{
    diarize::{Change, Learnt, Millis, Segment, SpeakerId, Timeline},
    stream::Stream,
};

/// The changes since a stream's last save. Only a stream that is being saved has one.
#[derive(Debug)]
pub struct Unsaved {
    /// The sample frames that the disk accounts for.
    pub frames: u64,
    /// Whether there is anything to write.
    pub any: bool,
    speakers: BTreeSet<SpeakerId>,
    /// The turns before this are as they were saved.
    turns_from: Millis,
    segments: BTreeMap<(Millis, u8), Segment>,
    /// The segments before this are to be dropped.
    history_from: Millis,
    /// When the pages of words begin that have changed.
    pages: BTreeSet<Millis>,
    /// Whether the tracker is to hand over all its segments, as the disk has lost them.
    pub lacks_history: bool,
}

impl Unsaved {
    /// For a stream of which nothing is on disk.
    pub fn everything() -> Self {
        Self { any: true, lacks_history: true, ..Self::after(0, Millis(0)) }
    }

    pub(super) fn after(frames: u64, labelled: Millis) -> Self {
        Self {
            frames,
            any: false,
            speakers: BTreeSet::new(),
            turns_from: labelled,
            segments: BTreeMap::new(),
            history_from: Millis(0),
            pages: BTreeSet::new(),
            lacks_history: false,
        }
    }

    /// Call it before `change` is applied to `timeline`.
    pub fn note_change(&mut self, change: &Change, timeline: &Timeline) {
        let earliest = match *change {
            Change::SpeakerStart { time, .. } | Change::SpeakerEnd { time, .. } => time,
            Change::Revision { start, .. } => start,
            Change::Merge { from, .. } => {
                let first = timeline.closed_turns().into_iter().find(|turn| turn.speaker == from);
                first.map_or(Millis::MAX, |turn| turn.start)
            }
        };
        (self.any, self.turns_from) = (true, self.turns_from.min(earliest));
    }

    pub fn note_pages(&mut self, pages: impl IntoIterator<Item = Millis>) {
        self.any = true;
        self.pages.extend(pages);
    }

    /// Takes the segments out of it.
    pub fn note_learnt(&mut self, learnt: &mut Learnt) {
        self.speakers.extend(learnt.speakers.iter().map(|&(id, _)| id));
        self.segments.extend(learnt.segments.drain(..).map(|segment| (segment.key(), segment)));
        self.drop_segments_before(learnt.history_from);
    }

    fn drop_segments_before(&mut self, time: Millis) {
        self.history_from = self.history_from.max(time);
        while let Some(oldest) =
            self.segments.first_entry().filter(|it| it.key().0 < self.history_from)
        {
            oldest.remove();
        }
    }
}

/// Wall-clock time as it is reported and stored.
pub fn seconds_since_1970(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

impl Stream {
    pub(super) fn has_changed(&self) -> bool {
        self.ledger.lock().unsaved.as_ref().is_some_and(|unsaved| unsaved.any)
    }

    /// Takes what is to be written, which is everything if `afresh`. Answer with `written` or
    /// `not_written`. `now` is on the daemon's clock, which is `epoch` behind the store's.
    pub(super) fn increment(&self, afresh: bool, now: f64, epoch: f64) -> Option<Increment> {
        let ledger = &mut *self.ledger.lock();
        let (labelled, on_disk) = (ledger.labelled, ledger.unsaved.as_ref()?.frames);
        if afresh {
            let speakers = ledger.roster.speakers.keys().copied().collect();
            let pages = ledger.words.pages(Millis(0)..Millis::MAX).map(|(at, _)| at).collect();
            ledger.unsaved =
                Some(Unsaved { frames: on_disk, speakers, pages, ..Unsaved::everything() });
        }
        let unsaved = ledger.unsaved.as_mut().filter(|unsaved| unsaved.any)?;
        let next =
            Unsaved { lacks_history: unsaved.lacks_history, ..Unsaved::after(on_disk, labelled) };
        let unsaved = std::mem::replace(unsaved, next);
        let (received, rate) = (ledger.input.frames, ledger.options.format.sample_rate);
        let frames = frames_labelled(received, rate, labelled).max(on_disk);
        let unlabelled = received.saturating_sub(frames) as f64 / f64::from(rate);
        let head = Head {
            source: self.source(),
            options: ledger.options.clone(),
            frames,
            received_at: ledger.received_at.map(|at| seconds_since_1970(at) - unlabelled),
            labelled,
            kept_from: ledger.timeline.kept_from(),
            seq: ledger.seq,
            ids_given: ledger.roster.ids_given,
            names: ledger.names.clone(),
            recognised: ledger.recognised.clone(),
            unnamed: ledger.unnamed.clone(),
            channels: ledger.channels.clone(),
            guests: ledger.guests.clone(),
            words_from: ledger.words.kept_from(),
            keeps: ledger.keeps,
            owed: ledger.owed.clone(),
            meetings: ledger.meetings.clone(),
            fixed: ledger.corrections.fixed.within(Millis(0), Millis::MAX).collect(),
            unlearnt: ledger.corrections.unlearnt.clone(),
            corrected: ledger.roster.corrected.clone(),
            speaking: ledger.timeline.speaking().map(|(speaker, _)| speaker).collect(),
            end: ledger.end,
            active_at: epoch + ledger.ended_at.unwrap_or(now),
        };
        let known = |id| ledger.roster.speakers.get(&id).cloned();
        Some(Increment {
            id: self.id().clone(),
            head,
            goes_on: frames > on_disk,
            speakers: unsaved.speakers.into_iter().map(|id| (id, known(id))).collect(),
            turns_from: unsaved.turns_from,
            turns: ledger.timeline.turns(unsaved.turns_from, Millis::MAX, labelled),
            history_from: unsaved.history_from,
            segments: unsaved.segments,
            pages: unsaved.pages.iter().map(|&at| (at, ledger.words.page(at).cloned())).collect(),
        })
    }

    pub(super) fn written(&self, increment: &Increment) {
        let (ledger, frames) = (&mut *self.ledger.lock(), increment.head.frames);
        ledger.end_unsaved &= increment.head.end.is_none();
        if let Some(unsaved) = ledger.unsaved.as_mut().filter(|unsaved| unsaved.frames < frames) {
            unsaved.frames = frames;
            ledger.announce_progress();
        }
    }

    pub(super) fn not_written(&self, increment: &Increment) {
        if let Some(unsaved) = &mut self.ledger.lock().unsaved {
            unsaved.note_pages(increment.pages.keys().copied());
            unsaved.speakers.extend(increment.speakers.iter().map(|&(id, _)| id));
            unsaved.turns_from = unsaved.turns_from.min(increment.turns_from);
            for (&key, &segment) in &increment.segments {
                unsaved.segments.entry(key).or_insert(segment);
            }
            unsaved.drop_segments_before(increment.history_from);
        }
    }
}

/// How many of the sample frames received lie before `labelled`. That time is rounded down, so
/// within a millisecond of the last frame it stands for them all.
fn frames_labelled(received: u64, rate: u32, labelled: Millis) -> u64 {
    let (rate, labelled) = (u128::from(rate), u128::from(labelled.0));
    if u128::from(received) * 1_000 / rate <= labelled {
        received
    } else {
        (labelled * rate).div_ceil(1_000) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_never_stands_before_the_labels_nor_after_the_audio() {
        assert_eq!(frames_labelled(32_000, 16_000, Millis(1_500)), 24_000);
        assert_eq!(frames_labelled(88_200, 44_100, Millis(1_001)), 44_145);
        assert_eq!(frames_labelled(44_188, 44_100, Millis(1_001)), 44_188);
    }
}
