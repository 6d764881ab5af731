//! What is stored of a tracker: speakers, constraints, and embeddings with their times.
//!
//! These are plain facts that every later release must be able to read: add nothing here that
//! depends on how the speaker model works.

use std::collections::BTreeMap;

use super::{Corrected, Millis, Segment, SpeakerId, Turn};

/// All that a tracker needs to go on.
#[derive(Clone, Debug, Default)]
pub struct Checkpoint {
    pub roster: Roster,
    /// What hindsight can still reach, in time order.
    pub history: Vec<Segment>,
    pub names: BTreeMap<SpeakerId, String>,
    /// The newest turns, as clients hold them.
    pub turns: Vec<Turn>,
    /// Whose turns are open.
    pub speaking: Vec<SpeakerId>,
}

/// The speakers of a stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster {
    /// How many ids have been given, merged and forgotten ones included.
    pub ids_given: u32,
    /// Those who can still be recognised.
    pub speakers: BTreeMap<SpeakerId, Speaker>,
    pub corrected: Corrected,
}

/// One speaker of a [`Roster`].
#[derive(Clone, Debug, PartialEq)]
pub struct Speaker {
    /// The mean direction of their embeddings, of length 1.
    pub centroid: Vec<f32>,
    /// How much speech made the centroid: two for each second.
    pub pieces: u32,
    /// When they last spoke.
    pub last_heard: Millis,
    /// The id belongs to the person who had most of its speech before this time.
    pub anchor: Millis,
    /// The channel on which they speak, from 0.
    pub channel: u8,
}

/// How a tracker's checkpoint has changed.
#[derive(Clone, Debug, Default)]
pub struct Learnt {
    pub ids_given: u32,
    /// `None` for one who was merged or forgotten.
    pub speakers: Vec<(SpeakerId, Option<Speaker>)>,
    pub corrected: Corrected,
    /// Those that are new, or have another speaker.
    pub segments: Vec<Segment>,
    /// The segments before this have been dropped.
    pub history_from: Millis,
}

impl Roster {
    /// Takes its part of what was learnt.
    pub fn update(&mut self, learnt: Learnt) {
        (self.ids_given, self.corrected) = (learnt.ids_given, learnt.corrected);
        for (id, speaker) in learnt.speakers {
            match speaker {
                Some(speaker) => self.speakers.insert(id, speaker),
                None => self.speakers.remove(&id),
            };
        }
    }
}
