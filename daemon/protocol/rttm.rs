//! Turns as RTTM, the format that diarization tools exchange.

use std::{collections::BTreeMap, fmt::Display};

use super::{Name, StreamId};
use crate::diarize::{SpeakerId, Turn};

/// One `SPEAKER` line for each turn.
pub fn rttm(stream: &StreamId, turns: &[Turn]) -> String {
    rttm_as(stream, turns, |speaker| speaker)
}

/// The same, with names in the place of ids. White space would split the field, and a double quote
/// makes CSV readers run on, so both become `_`. Where that leaves two people with one label, or
/// gives RTTM's mark for no value, the id is added.
pub fn rttm_named(stream: &StreamId, turns: &[Turn], names: &BTreeMap<SpeakerId, Name>) -> String {
    let field = |name: &Name| name.as_str().replace(|c: char| c.is_whitespace() || c == '"', "_");
    let mut bearers = BTreeMap::<_, Vec<_>>::new();
    names.values().for_each(|name| bearers.entry(field(name)).or_default().push(name));
    rttm_as(stream, turns, |speaker| {
        let Some(name) = names.get(&speaker) else { return speaker.to_string() };
        let label = field(name);
        let is_taken = label == "<NA>" || bearers[&label].iter().any(|other| *other != name);
        if is_taken { format!("{label}_{speaker}") } else { label }
    })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diarize::Millis;

    #[test]
    fn a_name_is_one_field_and_two_names_never_share_one() {
        let names = ["Ann Lee", "Ann_Lee", "\"Bo\"\u{3000}Yu", "<NA>", "Zoë", "Zoë"];
        let ids = (1..=7).map(SpeakerId);
        let names = ids.clone().zip(names.map(|name| name.parse().unwrap())).collect();
        let turns =
            Vec::from_iter(ids.map(|speaker| Turn { speaker, start: Millis(0), end: Millis(1) }));
        let rttm = rttm_named(&StreamId::like("a"), &turns, &names);
        let lines =
            Vec::from_iter(rttm.lines().map(|line| Vec::from_iter(line.split_whitespace())));
        assert!(lines.iter().all(|fields| fields.len() == 10), "{rttm}");
        assert_eq!(
            Vec::from_iter(lines.iter().map(|fields| fields[7])),
            ["Ann_Lee_S1", "Ann_Lee_S2", "_Bo__Yu", "<NA>_S4", "Zoë", "Zoë", "S7"]
        );
    }
}
