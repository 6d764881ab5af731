//! Turns as RTTM, the format that diarization tools exchange.

use super::StreamId;
use crate::diarize::Turn;

/// One `SPEAKER` line for each turn.
pub fn rttm(stream: &StreamId, turns: &[Turn]) -> String {
    let line = |turn: &Turn| {
        let (start, length) = (turn.start.seconds(), (turn.end - turn.start).seconds());
        format!("SPEAKER {stream} 1 {start:.3} {length:.3} <NA> <NA> {} <NA> <NA>\n", turn.speaker)
    };
    turns.iter().map(line).collect()
}
