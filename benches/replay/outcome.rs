//! What clients make of a run's changes.

use std::collections::BTreeSet;

use diarized::{
    diarize::{Change, Millis, SpeakerId, Timeline, Turn},
    protocol::Turns,
    words::{Format, Transcript},
};
use serde::Serialize;
use serde_json::Value;

/// The grid on which changes of label are counted.
const STEP: u64 = 20;

#[derive(Serialize)]
pub struct Outcome {
    /// From the starts and ends alone.
    live: Vec<Turn>,
    /// With every revision and merge.
    r#final: Vec<Turn>,
    /// How many ids any event has named.
    announced: usize,
    /// The seconds in which revisions have put one speaker in another's place: at all, and twice.
    changed: f64,
    changed_twice: f64,
    /// With a transcript, its words as `/words` returns them: by `live`, and by `final`.
    words: Option<[Value; 2]>,
}

impl Outcome {
    pub fn of(changes: &[Change], end: Millis, words: Option<&Transcript>) -> Self {
        let (mut live, mut best) = (Timeline::new(usize::MAX), Timeline::new(usize::MAX));
        let (mut ids, mut counts) = (BTreeSet::new(), vec![0_u32; (end.0 / STEP) as usize + 1]);
        for change in changes {
            match *change {
                Change::SpeakerStart { speaker, .. } | Change::SpeakerEnd { speaker, .. } => {
                    ids.insert(speaker);
                    live.apply(change);
                }
                Change::Revision { start, end, ref turns } => {
                    ids.extend(turns.iter().map(|turn| turn.speaker));
                    let old = best.turns(start, end, end);
                    for time in (start.0..end.0).step_by(STEP as usize) {
                        let [old, new] = [&old, turns].map(|turns| speaking(turns, Millis(time)));
                        counts[(time / STEP) as usize] +=
                            u32::from(!old.is_subset(&new) && !new.is_subset(&old));
                    }
                }
                Change::Merge { .. } => {}
            }
            best.apply(change);
        }
        let seconds = |times| {
            Millis(STEP * counts.iter().filter(|&&count| count >= times).count() as u64).seconds()
        };
        let (live, r#final, announced) = (live.closed_turns(), best.closed_turns(), ids.len());
        let attribute = |words: &Transcript, turns: &Vec<Turn>| {
            let turns =
                Turns { turns: turns.clone(), labelled: end, ended: true, ..Turns::default() };
            let reply = words.attribute(&turns, Format::Json).expect("only SRT refuses a name");
            reply.parse::<Value>().expect("the reply is JSON")["words"].take()
        };
        let words = words.map(|words| [&live, &r#final].map(|turns| attribute(words, turns)));
        Self { live, r#final, announced, changed: seconds(1), changed_twice: seconds(2), words }
    }
}

fn speaking(turns: &[Turn], time: Millis) -> BTreeSet<SpeakerId> {
    turns
        .iter()
        .filter(|turn| (turn.start..turn.end).contains(&time))
        .map(|turn| turn.speaker)
        .collect()
}
