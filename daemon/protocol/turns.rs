//! A stream's turns, as queries return them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::Name;
use crate::diarize::{Millis, SpeakerId, Turn};

/// The best labels so far.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Turns {
    /// By start. Open turns end at `labelled`.
    pub turns: Vec<Turn>,
    pub names: BTreeMap<SpeakerId, Name>,
    /// In a multichannel stream, on which channels each speaker is heard.
    #[serde(skip)]
    pub heard_on: BTreeSet<(SpeakerId, u8)>,
    /// The last event that these turns reflect.
    pub seq: u64,
    pub labelled: Millis,
    /// Turns before this were dropped, to keep within the limit.
    pub kept_from: Millis,
    pub ended: bool,
}
