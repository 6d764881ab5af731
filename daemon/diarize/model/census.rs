//! The speakers of a whole stream, against how many a user says that there are.

use std::collections::BTreeSet;

use crate::diarize::{Corrected, Settings, SpeakerId};

/// What the models of a stream's channels share.
#[derive(Clone, Debug, Default)]
pub struct Census {
    /// Merged and forgotten ones included.
    pub ids_given: u32,
    pub corrected: Corrected,
    /// The speakers who can be recognised, as clients know them.
    pub speakers: BTreeSet<SpeakerId>,
    /// The channels that have no speaker, and may yet bring one.
    pub unheard: usize,
}

impl Census {
    /// How many people the user knows of who have no id. Each of their merges lowers the count, which
    /// would otherwise part the two again.
    pub fn missing(&self, settings: &Settings) -> usize {
        settings.min_speakers.saturating_sub(self.speakers.len() + self.corrected.joined.len())
    }

    /// Whether any of those has to be on a channel that has a speaker already.
    pub fn is_short(&self, settings: &Settings) -> bool {
        self.missing(settings) > self.unheard
    }

    pub fn has_spare(&self, settings: &Settings) -> bool {
        self.speakers.len() > settings.min_speakers
    }

    pub fn has_room(&self, settings: &Settings) -> bool {
        settings.max_speakers.is_none_or(|most| self.speakers.len() < most)
    }

    /// A channel's first speaker, or a user's new one, gets an id whether there is room or not.
    pub fn is_crowded(&self, settings: &Settings) -> bool {
        settings.max_speakers.is_some_and(|most| self.speakers.len() > most)
    }

    pub fn is_confirmed(&self, id: SpeakerId) -> bool {
        self.corrected.confirmed.contains(&id)
    }
}
