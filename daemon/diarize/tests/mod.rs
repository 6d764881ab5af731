//! The core on made-up network outputs, for what real audio would take too long to show.

mod any_input;
mod restarts;
mod speakers;

use kernels::{CLASSES, FRAMES, WINDOW};

use super::*;

/// Smaller than a real embedding, to be quick, and large enough for a hundred voices.
const EMBEDDING_LEN: usize = 96;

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

/// What the networks would say of a window in which `class_at` gives each sample's class, and
/// `voice_of` the voice in a slot whose piece ends at a sample.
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
    let embeddings = selections.iter().flat_map(|Selection { frames, slot, .. }| {
        let middle = sample(selection::centre(frames[frames.len() / 2])).unwrap_or(0);
        let noise = noise(1 << 40 | end.0 << 2 | *slot as u64);
        voice_of(*slot, middle).into_iter().zip(noise).map(|(voice, noise)| voice + 0.45 * noise)
    });
    let embeddings: Vec<_> = embeddings.collect();
    Observation::new(end, activity, selections, &embeddings)
}

/// A stream in which people take turns, and what a client makes of it.
struct Talk {
    tracker: Tracker,
    hop: Samples,
    end: Samples,
    /// Where each turn ends, with its slot's class and its voice.
    turns: Vec<(Samples, usize, Vec<f32>)>,
    changes: Vec<Change>,
    timeline: Timeline,
}

impl Talk {
    fn new(settings: Settings) -> Self {
        let (tracker, timeline) = (Tracker::new(settings), Timeline::new(usize::MAX));
        let (turns, changes) = (Vec::new(), Vec::new());
        Self { tracker, hop: settings.hop(), end: Samples(0), turns, changes, timeline }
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
            let changes = self.tracker.observe(&seen);
            self.publish(changes);
        }
    }

    fn publish(&mut self, changes: Vec<Change>) {
        changes.iter().for_each(|change| self.timeline.apply(change));
        self.changes.extend(changes);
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
