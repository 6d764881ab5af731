//! A line of a transcript.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Name;
use crate::diarize::{Millis, SpeakerId};

/// One speaker's words in a row. Its times are on the stream's clock.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Line {
    /// Null for words that are not labelled.
    #[schema(required)]
    pub speaker: Option<SpeakerId>,
    #[schema(required)]
    pub name: Option<Name>,
    /// Only if its words have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<u8>,
    pub start: Millis,
    pub end: Millis,
    pub text: String,
    /// The stretches of `text` whose speaker is in doubt, each from and to, in code points.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsure: Vec<[usize; 2]>,
    /// True for speech that could not be transcribed.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub gap: bool,
}

impl Line {
    /// The speaker's name, or else their id, or else `?`.
    pub fn who(&self) -> String {
        let id = || self.speaker.map_or("?".into(), String::from);
        self.name.as_ref().map_or_else(id, Name::to_string)
    }
}
