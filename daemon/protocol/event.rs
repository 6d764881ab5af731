//! The events that a stream's sockets get.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Line, Name, Options, Problem, StreamId, Warning};
use crate::diarize::{Change, Millis, SpeakerId, Turn};

/// One text frame from the daemon.
#[derive(Serialize, ToSchema)]
pub struct Frame<'a> {
    #[serde(flatten)]
    event: &'a Event,
    /// Null only on the error that refuses a bad id.
    #[schema(required)]
    stream: Option<&'a StreamId>,
}

/// What a frame says about its stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The whole state as of `seq`. It replaces all that the client held.
    Snapshot(Box<Snapshot>),
    /// A live label: the speaker begins.
    SpeakerStart { seq: u64, speaker: SpeakerId, time: Millis },
    /// A live label: the speaker stops.
    SpeakerEnd { seq: u64, speaker: SpeakerId, time: Millis },
    /// Hindsight, or a correction: `turns` replace everything from `start` to `end`.
    Revision { seq: u64, start: Millis, end: Millis, turns: Vec<Turn> },
    /// Two ids were one person. `from` is not speaking and never returns.
    Merge { seq: u64, from: SpeakerId, into: SpeakerId },
    /// A speaker was named by a client, or recognised. `null` takes a name back.
    Name {
        seq: u64,
        speaker: SpeakerId,
        #[schema(required)]
        name: Option<Name>,
    },
    /// With `transcript=true`: `lines` replace those that begin from `start` up to, but not at, `end`.
    Transcript { start: Millis, end: Millis, lines: Vec<Line> },
    /// How far the stream has come. No later start or end is earlier than `labelled`.
    Progress { received: f64, labelled: Millis, saved: f64 },
    /// Something looks wrong, and the stream goes on.
    Warning(Warning),
    /// The socket closes after this.
    Error(Problem),
    /// The turns are final, and the socket closes.
    Ended { seq: u64, time: Millis, reason: EndReason },
}

/// A stream's whole state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    pub seq: u64,
    /// Seconds of audio taken in, skips included: whole sample frames divided by the sample rate.
    pub received: f64,
    pub labelled: Millis,
    /// Turns before this were dropped, to keep within the limit.
    pub kept_from: Millis,
    /// By start. Open turns end at `labelled`.
    pub turns: Vec<Turn>,
    /// Whose last turn is still open.
    pub speaking: Vec<SpeakerId>,
    pub names: BTreeMap<SpeakerId, Name>,
    pub options: Options,
}

/// Why a stream ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    /// Its sender said so.
    End,
    /// Its sender stayed away, or silent, for too long.
    Timeout,
    /// A client deleted it.
    Deleted,
    /// The daemon failed on it.
    Fault,
}

impl Event {
    /// The tracker's `change` as event number `seq`.
    pub fn numbered(seq: u64, change: Change) -> Self {
        match change {
            Change::SpeakerStart { speaker, time } => Self::SpeakerStart { seq, speaker, time },
            Change::SpeakerEnd { speaker, time } => Self::SpeakerEnd { seq, speaker, time },
            Change::Revision { start, end, turns } => Self::Revision { seq, start, end, turns },
            Change::Merge { from, into } => Self::Merge { seq, from, into },
        }
    }

    /// What it does to the turns, if anything.
    pub fn change(&self) -> Option<Change> {
        match *self {
            Self::SpeakerStart { speaker, time, .. } => {
                Some(Change::SpeakerStart { speaker, time })
            }
            Self::SpeakerEnd { speaker, time, .. } => Some(Change::SpeakerEnd { speaker, time }),
            Self::Revision { start, end, ref turns, .. } => {
                Some(Change::Revision { start, end, turns: turns.clone() })
            }
            Self::Merge { from, into, .. } => Some(Change::Merge { from, into }),
            _ => None,
        }
    }

    /// The text frame.
    pub fn to_json(&self, stream: Option<&StreamId>) -> String {
        serde_json::to_string(&Frame { event: self, stream })
            .expect("an event's keys are all strings")
    }
}
