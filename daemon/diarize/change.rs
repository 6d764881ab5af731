//! What the tracker says: speakers, turns, and changes to them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Millis;

/// A speaker of one stream: `S1`, `S2`, … in order of appearance.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, example = "S1")]
pub struct SpeakerId(pub u32);

impl fmt::Display for SpeakerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("S{}", self.0))
    }
}

impl FromStr for SpeakerId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.strip_prefix('S')
            .filter(|digits| !digits.starts_with(['0', '+']))
            .and_then(|digits| digits.parse().ok())
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a speaker's id; those are S1, S2 and so on"))
    }
}

impl From<SpeakerId> for String {
    fn from(id: SpeakerId) -> Self {
        id.to_string()
    }
}

crate::text::from_text!(SpeakerId);

/// A stretch in which one speaker talks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Turn {
    /// Who talks.
    pub speaker: SpeakerId,
    /// When they begin.
    pub start: Millis,
    /// When they stop; after `start`.
    pub end: Millis,
}

/// One change to a stream's labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    /// A speaker begins to talk.
    SpeakerStart { speaker: SpeakerId, time: Millis },
    /// A speaker stops.
    SpeakerEnd { speaker: SpeakerId, time: Millis },
    /// Hindsight: `turns` replace all labels from `start` to `end`.
    Revision { start: Millis, end: Millis, turns: Vec<Turn> },
    /// Two ids were one person. `from` is not speaking, and never returns.
    Merge { from: SpeakerId, into: SpeakerId },
}
