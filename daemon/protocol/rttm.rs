//! Turns as RTTM, the format that diarization tools exchange.

use std::fmt::Display;

use super::StreamId;
use crate::diarize::{SpeakerId, Turn};

/// One `SPEAKER` line for each turn.
pub fn rttm(stream: &StreamId, turns: &[Turn]) -> String {
    rttm_as(stream, turns, |speaker| speaker)
}

/// The same, with each speaker under another label.
pub fn rttm_as<L: Display>(
    stream: &StreamId,
    turns: &[Turn],
    label: impl Fn(SpeakerId) -> L,
) -> String {
    let line = |turn: &Turn| {
        let (start, length) = (turn.start.seconds(), (turn.end - turn.start).seconds());
        format!(
            "SPEAKER {stream} 1 {start:.3} {length:.3} <NA> <NA> {} <NA> <NA>\n",
            label(turn.speaker)
        )
    };
    turns.iter().map(line).collect()
}
