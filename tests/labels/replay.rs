//! Long talks made of a few clips, through the real networks and the real tracker.
//!
//! Clips are whole hops long, so windows repeat exactly, and each goes through the networks once.

use std::{collections::HashMap, sync::Arc};

use diarized::diarize::{Activity, Change, Observation, Samples, Settings, Tracker, select_pieces};
use kernels::{Backend, Piece, WINDOW, Window, Worker};

use crate::harness::*;

const HOP: usize = 8_000;
const EMBEDDING_LEN: usize = 192;

/// A stream with the default settings.
pub struct Replay {
    worker: Box<dyn Worker>,
    tracker: Tracker,
    /// Every different hop of audio, and the stream as indices into them.
    sounds: Vec<Vec<f32>>,
    played: Vec<usize>,
    outputs: HashMap<Vec<usize>, (Activity, Vec<f32>)>,
    changes: Vec<Change>,
}

impl Replay {
    pub fn new() -> Self {
        let models = diarized::models::load_offline(Some(&fetched("models")), Default::default());
        Self {
            worker: kernels::cpu::open(Arc::new(models.unwrap().networks), 1).worker().unwrap(),
            tracker: Tracker::new(Settings::default(), EMBEDDING_LEN),
            sounds: Vec::new(),
            played: Vec::new(),
            outputs: HashMap::new(),
            changes: Vec::new(),
        }
    }

    /// Plays a clip over and over for at least that long, and returns the time then, in milliseconds.
    pub fn play(&mut self, clip: &[f32], seconds: usize) -> u64 {
        let first = self.sounds.len();
        self.sounds.extend(clip.chunks_exact(HOP).map(Vec::from));
        let hops = first..self.sounds.len();
        let count = (2 * seconds).max(1).next_multiple_of(hops.len());
        for sound in hops.cycle().take(count) {
            self.played.push(sound);
            self.observe();
        }
        self.end().millis().0
    }

    /// All events, as the daemon would number them.
    pub fn events(mut self) -> Vec<Value> {
        let last = self.tracker.finish(self.end());
        let numbered = (1..).zip(self.changes.iter().chain(&last)).map(|(seq, change)| {
            let mut event = json!(change);
            event["seq"] = json!(seq);
            event
        });
        numbered.collect()
    }

    fn end(&self) -> Samples {
        Samples((self.played.len() * HOP) as u64)
    }

    fn observe(&mut self) {
        let (end, hop) = (self.end(), Samples(HOP as u64));
        let window = &self.played[self.played.len().saturating_sub(WINDOW / HOP)..];
        let newest = &self.sounds[window[window.len() - 1]];
        let (activity, embeddings) = self.outputs.entry(window.into()).or_insert_with(|| {
            let fresh: Vec<_> = window.iter().flat_map(|&hop| &self.sounds[hop]).copied().collect();
            let window = Window { ring: 0, end: end.0, fresh: &fresh, heard: fresh.len() };
            let activity = Activity::from_log_probs(self.worker.segment(&[window]).unwrap());
            let selections = select_pieces(&activity, hop, newest);
            let pieces = selections.iter().map(|s| Piece { window: 0, frames: &s.frames });
            (activity, self.worker.embed(&Vec::from_iter(pieces)).unwrap().to_vec())
        });
        let selections = select_pieces(activity, hop, newest);
        let observation = Observation::new(end, activity, &selections, embeddings, EMBEDDING_LEN);
        self.changes.extend(self.tracker.observe(&[Some(observation)]));
    }
}

/// Who has most of the talk between two times, in milliseconds.
pub fn main_speaker(turns: &[Turn], from: u64, to: u64) -> String {
    let talk = |speaker: &String| -> u64 {
        let own = turns.iter().filter(|turn| turn.speaker == *speaker);
        own.map(|turn| turn.end.min(to).saturating_sub(turn.start.max(from))).sum()
    };
    let main = speakers(turns).into_iter().max_by_key(talk).unwrap();
    assert!(2 * talk(&main) > to - from, "nobody has half of {from} to {to} ms");
    main
}
