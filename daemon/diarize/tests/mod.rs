//! The core on made-up network outputs, for what real audio would take too long to show.

mod any_input;
mod channels;
mod constraints;
mod restarts;
mod speakers;

use std::collections::BTreeMap;

use kernels::{CLASSES, FRAMES, PIECE_FRAMES, WINDOW};

use super::*;

const EMBEDDING_LEN: usize = 192;
const PARTS: usize = 3;
/// The cosine of two voices that only the segmentation can tell apart.
const SIMILAR: f32 = 0.87;
const S1: Option<SpeakerId> = Some(SpeakerId(1));
const S2: Option<SpeakerId> = Some(SpeakerId(2));
const S3: Option<SpeakerId> = Some(SpeakerId(3));

/// The same numbers from the same seed, spread evenly from -1 to 1.
fn noise(seed: u64) -> impl Iterator<Item = f32> {
    (0..EMBEDDING_LEN as u64).map(move |index| {
        let mixed = [30, 27, 31].iter().fold(seed << 8 | index, |x: u64, shift| {
            (x ^ x >> shift).wrapping_mul(0xbf58_476d_1ce4_e5b9)
        });
        (mixed >> 40) as f32 / (1 << 23) as f32 - 1.0
    })
}

/// A person's voice.
fn voice(person: u64) -> Vec<f32> {
    noise(person).collect()
}

/// A voice at this cosine to person 1's.
fn like_the_first(cosine: f32) -> Vec<f32> {
    let rest = (1.0 - cosine * cosine).sqrt();
    noise(1).zip(noise(2)).map(|(first, other)| cosine * first + rest * other).collect()
}

/// What the networks would say of a window in which `class_at` gives each sample's class, and
/// `voice_of` the voice of the lowest slot that speaks at a sample.
fn observation(
    end: Samples,
    hop: Samples,
    class_at: impl Fn(u64) -> usize,
    voice_of: impl Fn(usize, u64) -> Vec<f32>,
) -> Observation {
    let sample = |offset: usize| (end.0 + offset as u64).checked_sub(WINDOW as u64);
    let mut log_probs = vec![-20.0; FRAMES * CLASSES];
    for (frame, classes) in log_probs.chunks_mut(CLASSES).enumerate() {
        classes[sample(495 + 270 * frame).map_or(0, &class_at)] = 0.0;
    }
    let activity = Activity::from_log_probs(&log_probs);
    let selections = select_pieces(&activity, hop, &[]);
    let middles = selections.iter().flat_map(|Selection { frames, .. }| {
        (0..PARTS).map(|part| frames[(2 * part + 1) * PIECE_FRAMES / PARTS / 2 % frames.len()])
    });
    // The noise is the words', and so the same in every window. It is as strong as in real speech.
    let embeddings = middles.flat_map(|frame| {
        let middle = sample(selection::centre(frame)).unwrap_or(0);
        let slot = [0, 0, 1, 2, 0, 0, 1][class_at(middle)];
        voice_of(slot, middle)
            .into_iter()
            .zip(noise((1 << 40) + middle / 8_000))
            .map(|(voice, noise)| voice + 1.1 * noise)
    });
    Observation::new(end, &activity, &selections, &Vec::from_iter(embeddings), EMBEDDING_LEN)
}

/// What clients are told of a user's merge, before the tracker is.
fn merge(timeline: &Timeline, from: SpeakerId, into: SpeakerId, time: Millis) -> Vec<Change> {
    let open = timeline.speaking().filter(|&(speaker, _)| speaker == from);
    let ends = open.map(|(speaker, _)| Change::SpeakerEnd { speaker, time });
    ends.chain([Change::Merge { from, into }]).collect()
}

/// A stream in which people take turns, and what a client makes of it.
struct Talk {
    tracker: Tracker,
    hop: Samples,
    end: Samples,
    /// The one of two channels that is not silent.
    channel: Option<usize>,
    /// Where each turn ends, with its slot's class and its voice.
    turns: Vec<(Samples, usize, Vec<f32>)>,
    changes: Vec<Change>,
    timeline: Timeline,
    /// What a store would hold.
    roster: Roster,
    history: BTreeMap<(Millis, u8), Segment>,
}

impl Talk {
    fn new(settings: Settings) -> Self {
        let (tracker, timeline) =
            (Tracker::new(settings, EMBEDDING_LEN), Timeline::new(usize::MAX));
        let (turns, changes) = (Vec::new(), Vec::new());
        let (roster, history) = Default::default();
        Self {
            tracker,
            hop: settings.hop(),
            end: Samples(0),
            channel: None,
            turns,
            changes,
            timeline,
            roster,
            history,
        }
    }

    /// Returns who has the middle of the turn, as it ends.
    fn say(&mut self, voice: &[f32], seconds: f64) -> Option<SpeakerId> {
        let middle = self.end.seconds() + seconds / 2.0;
        self.play(1 + self.turns.len() % 3, voice, seconds);
        self.speaker_at(middle)
    }

    fn pause(&mut self, seconds: f64) {
        let heard = seconds.min(10.0);
        self.play(0, &voice(0), heard);
        let hops = Samples::from_seconds(seconds - heard).0 / self.hop.0;
        self.end += self.hop * hops;
        self.turns.last_mut().unwrap().0 = self.end;
        let changes = self.tracker.silence(hops);
        self.publish(changes);
    }

    fn play(&mut self, class: usize, voice: &[f32], seconds: f64) {
        let until = self.end + Samples::from_seconds(seconds);
        self.turns.push((until, class, voice.to_vec()));
        while self.end < until {
            self.end += self.hop;
            let turn = |sample| &self.turns[self.turns.partition_point(|turn| turn.0.0 <= sample)];
            let seen = observation(self.end, self.hop, |at| turn(at).1, |_, at| turn(at).2.clone());
            let mut windows = vec![None; 1 + usize::from(self.channel.is_some())];
            windows[self.channel.unwrap_or(0)] = Some(seen);
            let changes = self.tracker.observe(&windows);
            self.publish(changes);
        }
    }

    fn publish(&mut self, changes: Vec<Change>) {
        changes.iter().for_each(|change| self.timeline.apply(change));
        self.changes.extend(changes);
        let learnt = self.tracker.take_learnt(false);
        self.history.extend(learnt.segments.iter().map(|segment| (segment.key(), *segment)));
        while let Some(oldest) =
            self.history.first_entry().filter(|it| it.key().0 < learnt.history_from)
        {
            oldest.remove();
        }
        self.roster.update(learnt);
    }

    /// Goes on in the last turn's slot, as if the segmentation had not noticed a change.
    fn cut_in(&mut self, voice: &[f32], seconds: f64) {
        self.play(self.turns.last().map_or(1, |turn| turn.1), voice, seconds);
    }

    fn constrain(&mut self, constraint: Constraint) {
        if let Constraint::Same { from, into } = constraint {
            self.publish(merge(&self.timeline, from, into, self.tracker.labelled()));
        }
        let changes = self.tracker.constrain(constraint);
        self.publish(changes);
    }

    fn correct(&mut self, seconds: std::ops::Range<u64>, from: Option<SpeakerId>, by: u32) {
        let during = Millis(1_000 * seconds.start)..Millis(1_000 * seconds.end);
        self.constrain(Constraint::Said { during, from, by: SpeakerId(by) });
    }

    fn name(&mut self, id: u32, name: &str) {
        self.constrain(Constraint::Named(SpeakerId(id), Some(name.into())));
    }

    fn finish(&mut self) {
        let changes = self.tracker.finish(self.end);
        self.publish(changes);
    }

    fn merges(&self) -> usize {
        self.changes.iter().filter(|change| matches!(change, Change::Merge { .. })).count()
    }

    /// The cosine between a speaker's centroid and a voice.
    fn cosine(&self, id: u32, voice: &[f32]) -> f32 {
        vector::dot(
            &self.roster.speakers[&SpeakerId(id)].centroid,
            &vector::unit::<Vec<_>>(voice).unwrap(),
        )
    }

    fn speaker_at(&self, seconds: f64) -> Option<SpeakerId> {
        let at = Millis::from_seconds(seconds);
        let turns = self.timeline.turns(at, at + Millis(1), self.tracker.labelled());
        turns.first().map(|turn| turn.speaker)
    }

    /// The ids in the labels as they stand.
    fn kept(&self) -> Vec<u32> {
        self.timeline.talk_time(self.tracker.labelled()).keys().map(|id| id.0).collect()
    }
}
