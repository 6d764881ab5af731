//! The speech that has neither words nor a gap yet. It is in the ledger, and so is saved with the
//! words: a restart knows just what it has to send again, or to mark.

use std::{mem, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{
    diarize::{Millis, Turn},
    stream::ledger::Ledger,
    transcriber::{Cutter, Stretch},
    words::Passage,
};

/// One channel's owed speech. As it is stored, a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owed {
    /// `None` in a stream whose channels are mixed.
    pub channel: Option<u8>,
    /// The part that is cut already, in order.
    pub stretches: Vec<Stretch>,
    /// The speech from here on is not cut.
    pub cut_to: Millis,
    /// That speech, by start, if the channel is one of several. The timeline cannot tell: after a
    /// correction, one speaker's turns may have been heard on any.
    pub turns: Vec<Turn>,
}

impl Owed {
    pub fn new(channel: Option<u8>, cut_to: Millis) -> Self {
        Self { channel, stretches: Vec::new(), cut_to, turns: Vec::new() }
    }
}

impl Ledger {
    /// The turns that are yet to be cut, by start.
    pub fn uncut(&self, owed: &Owed) -> Vec<Turn> {
        match owed.channel {
            Some(_) => owed.turns.clone(),
            None => self.timeline.turns(owed.cut_to, Millis::MAX, self.labelled),
        }
    }

    /// A stretch is owed no longer.
    pub fn strike(&mut self, speech: &Range<Millis>, channel: Option<u8>) {
        for owed in self.owed.iter_mut().filter(|owed| owed.channel == channel) {
            owed.stretches.retain(|stretch| stretch.speech != *speech);
        }
        self.note_unsaved();
    }

    /// Marks all that is owed as gaps, as nothing will transcribe it.
    pub fn write_off(&mut self) {
        for owed in mem::take(&mut self.owed) {
            let uncut = Cutter::new(owed.cut_to).pass_over(&self.uncut(&owed), self.labelled);
            let all = owed.stretches.into_iter().chain(uncut);
            self.keep(all.map(|stretch| Passage::gap(stretch.speech, owed.channel)).collect());
            self.note_unsaved();
        }
    }
}
