//! Saved streams: what lets a meeting go on after a restart or a crash.
//!
//! Audio is never stored. Speakers, `turns`, `words` and the `history` of embeddings are plain facts, and
//! enough to go on with. A save stands at `labelled`. The ledger notes what has
//! changed (`changes`), the `saver` takes orders, and one thread (`writer`) puts both in the `store`:
//! orders at once, and the rest in `rounds`. The store is an SQLite `file` of `tables`.
//! At the next start `restore` makes streams of it again.

mod changes;
mod file;
mod history;
mod restore;
mod rounds;
mod saver;
#[cfg(test)]
mod simulation;
mod store;
mod tables;
#[cfg(test)]
mod tests;
mod turns;
mod words;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::changes::seconds_since_1970;
pub(super) use self::{changes::Unsaved, saver::Saver};
use super::{Source, corrections::Correction, meetings::Meetings, transcription::Owed};
use crate::{
    diarize::{Corrected, Millis, Segment, Speaker, SpeakerId, Turn},
    protocol::{EndReason, Name, Options, StreamId},
    words::{Page, Word},
};

/// All of a stream but its speakers, turns and words. It is stored as JSON: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Head {
    source: Source,
    options: Options,
    /// Sample frames that a sender need not send again.
    frames: u64,
    /// When the last of them was taken in, in seconds since 1970.
    received_at: Option<f64>,
    labelled: Millis,
    kept_from: Millis,
    seq: u64,
    ids_given: u32,
    names: BTreeMap<SpeakerId, Name>,
    /// Those whose name is a remembered voice's.
    #[serde(default)]
    recognised: BTreeSet<SpeakerId>,
    /// Those whose name a client has taken away.
    #[serde(default)]
    unnamed: BTreeSet<SpeakerId>,
    /// In a multichannel stream, each speaker's.
    #[serde(default)]
    channels: BTreeMap<SpeakerId, u8>,
    /// The other channels on which corrections have put a speaker.
    #[serde(default)]
    guests: BTreeSet<(SpeakerId, u8)>,
    /// Words before this were dropped.
    #[serde(default)]
    words_from: Millis,
    /// How often words have been kept.
    #[serde(default)]
    keeps: u64,
    /// The speech that has neither words nor a gap.
    #[serde(default)]
    owed: Vec<Owed>,
    #[serde(default)]
    meetings: Meetings,
    #[serde(default)]
    corrected: Corrected,
    /// The stretches that a user has corrected.
    #[serde(default)]
    fixed: Vec<(Millis, Millis)>,
    /// The corrections that the turns reflect, and the speakers and segments do not.
    #[serde(default)]
    unlearnt: Vec<Correction>,
    /// Whose turns are open.
    #[serde(default)]
    speaking: Vec<SpeakerId>,
    end: Option<EndReason>,
    /// When the stream ended, or else when it was saved, on the store's clock.
    active_at: f64,
}

/// How a stream differs from its last save.
struct Increment {
    id: StreamId,
    head: Head,
    /// Whether more audio has been labelled.
    goes_on: bool,
    /// `None` for one who was merged or forgotten.
    speakers: Vec<(SpeakerId, Option<Speaker>)>,
    /// `turns` replace everything from here on.
    turns_from: Millis,
    turns: Vec<Turn>,
    /// Those that are new, or have another speaker.
    segments: BTreeMap<(Millis, u8), Segment>,
    /// The segments before this are dropped.
    history_from: Millis,
    /// The pages of words that have changed, by when they begin. `None` for one that is now empty.
    pages: BTreeMap<Millis, Option<Page>>,
}

/// A whole stream, as it was read.
#[derive(Debug, PartialEq)]
struct Record {
    id: StreamId,
    head: Head,
    speakers: BTreeMap<SpeakerId, Speaker>,
    turns: Vec<Turn>,
    history: Vec<Segment>,
    words: Vec<Word>,
}
