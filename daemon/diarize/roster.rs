//! A stream's speakers as they are stored, and all that a tracker needs to know them again.
//!
//! These are plain facts that every later release must be able to read: add nothing here that
//! depends on how the tracker works.

use serde::{Deserialize, Serialize};

use super::{Millis, SpeakerId};

/// The speakers of a stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    /// How many ids have been given, merged and forgotten ones included.
    pub ids_given: u32,
    /// Those who can still be recognised, by id.
    pub speakers: Vec<Speaker>,
}

/// One speaker of a [`Roster`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speaker {
    /// As announced.
    pub id: SpeakerId,
    /// The mean direction of their embeddings, of length 1.
    pub centroid: Vec<f32>,
    /// How many pieces made the centroid.
    pub pieces: u32,
    /// When they last spoke.
    pub last_heard: Millis,
}
