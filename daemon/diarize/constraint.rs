//! What a user knows of the speakers, and what hindsight therefore never undoes.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use super::{Millis, SpeakerId};

/// One fact about a stream's speakers. Clients have been told already, so it only teaches the
/// speaker model, and may be given twice.
#[derive(Clone, Debug, PartialEq)]
pub enum Constraint {
    /// Must-link: two speakers are one person, whatever their names.
    Same { from: SpeakerId, into: SpeakerId },
    /// Must-link: the speech of a stretch is this speaker's, who may be new. Cannot-link: those who
    /// had it are somebody else. With `from`, it holds only for that speaker's part of the stretch.
    Said { during: Range<Millis>, from: Option<SpeakerId>, by: SpeakerId },
    /// Speakers with different names are different people. A name stays with the person who has
    /// had most of the id's speech so far.
    Named(SpeakerId, Option<String>),
}

/// What corrections have said of the speakers themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Corrected {
    /// Each is a person of their own, and is never merged away.
    pub confirmed: BTreeSet<SpeakerId>,
    /// Each id that a user has merged away, and the speaker who has its speech. Its segments stay a
    /// cluster of their own, so that this sound of the person is known when it returns.
    pub joined: BTreeMap<SpeakerId, SpeakerId>,
}

impl Corrected {
    /// The id under which clients get a cluster's speech.
    pub(super) fn public(&self, id: SpeakerId) -> SpeakerId {
        *self.joined.get(&id).unwrap_or(&id)
    }

    pub(super) fn join(&mut self, from: SpeakerId, into: SpeakerId) {
        self.joined.values_mut().filter(|id| **id == from).for_each(|id| *id = into);
        self.joined.insert(from, into);
    }
}
