//! What a client makes of events, written from the protocol's rules and sharing no code with the daemon.

use std::collections::{BTreeMap, BTreeSet};

use pathfinding::{kuhn_munkres::kuhn_munkres, matrix::Matrix};

use super::Value;

/// In milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    pub start: u64,
    pub speaker: String,
    pub end: u64,
}

fn millis(seconds: &Value) -> u64 {
    (seconds.as_f64().unwrap() * 1e3).round() as u64
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

/// The `turns` of a reply or an event, sorted.
pub fn turns_of(value: &Value) -> Vec<Turn> {
    let turn = |turn: &Value| Turn {
        start: millis(&turn["start"]),
        speaker: text(&turn["speaker"]),
        end: millis(&turn["end"]),
    };
    value["turns"]
        .as_array()
        .unwrap()
        .iter()
        .map(turn)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

pub fn parse_rttm(rttm: &str) -> Vec<Turn> {
    let turn = |line: &str| {
        let fields: Vec<_> = line.split(' ').collect();
        let [start, length] = [3, 4].map(|field| millis(&fields[field].parse().unwrap()));
        Turn { start, speaker: fields[7].into(), end: start + length }
    };
    rttm.lines().map(turn).collect()
}

pub fn speakers(turns: &[Turn]) -> BTreeSet<String> {
    turns.iter().map(|turn| turn.speaker.clone()).collect()
}

/// The events that have a `seq`, snapshots aside, less their `stream`: what two runs must agree on.
pub fn numbered(events: &[Value]) -> Vec<Value> {
    let mut events: Vec<_> =
        events.iter().filter(|e| e["type"] != "snapshot" && e["seq"].is_u64()).cloned().collect();
    for event in &mut events {
        event.as_object_mut().unwrap().remove("stream");
    }
    events
}

/// The turns that starts and ends alone make.
pub fn live_turns(events: &[Value]) -> Vec<Turn> {
    let mut client = Client::default();
    let live = events
        .iter()
        .filter(|event| event["type"] == "speaker_start" || event["type"] == "speaker_end");
    live.for_each(|event| client.change(event));
    client.turns()
}

/// The turns after all events, whose order and numbering are checked on the way.
pub fn final_turns(events: &[Value]) -> Vec<Turn> {
    let mut client = Client::default();
    events.iter().for_each(|event| client.apply(event));
    client.turns()
}

/// Applies events, and panics on any that breaks the protocol.
#[derive(Default)]
pub struct Client {
    pub seq: u64,
    pub labelled: u64,
    closed: Vec<Turn>,
    open: BTreeMap<String, u64>,
    last_time: u64,
}

impl Client {
    pub fn apply(&mut self, event: &Value) {
        if event["type"] == "snapshot" {
            let (seq, labelled) = (event["seq"].as_u64().unwrap(), millis(&event["labelled"]));
            let open = event["speaking"]
                .as_array()
                .unwrap()
                .iter()
                .map(|speaker| (text(speaker), labelled))
                .collect();
            *self = Self { seq, labelled, closed: turns_of(event), open, last_time: labelled };
        } else if event["type"] == "progress" {
            self.labelled = millis(&event["labelled"]);
            self.last_time = self.last_time.max(self.labelled);
        } else if let Some(seq) = event["seq"].as_u64() {
            assert_eq!(seq, self.seq + 1, "{event}");
            self.seq = seq;
            self.change(event);
        }
    }

    fn change(&mut self, event: &Value) {
        if !event["time"].is_null() {
            assert!(
                millis(&event["time"]) >= self.last_time,
                "{event} comes after {} ms",
                self.last_time
            );
            self.last_time = millis(&event["time"]);
        }
        match event["type"].as_str().unwrap() {
            "speaker_start" => assert!(
                self.open.insert(text(&event["speaker"]), self.last_time).is_none(),
                "{event}"
            ),
            "speaker_end" => {
                let (speaker, start) =
                    self.open.remove_entry(&text(&event["speaker"])).expect("an end has a start");
                self.closed.push(Turn { start, speaker, end: self.last_time });
            }
            "revision" => {
                let (start, end) = (millis(&event["start"]), millis(&event["end"]));
                for (speaker, since) in self.open.iter_mut().filter(|(_, since)| **since < end) {
                    self.closed.push(Turn {
                        start: std::mem::replace(since, end),
                        speaker: speaker.clone(),
                        end,
                    });
                }
                let outside = |turn: &Turn| {
                    [
                        Turn { end: turn.end.min(start), ..turn.clone() },
                        Turn { start: turn.start.max(end), ..turn.clone() },
                    ]
                };
                let added = turns_of(event);
                assert!(added.iter().all(|turn| start <= turn.start && turn.end <= end), "{event}");
                self.closed = self
                    .closed
                    .iter()
                    .flat_map(outside)
                    .filter(|t| t.start < t.end)
                    .chain(added)
                    .collect();
            }
            "merge" => {
                let from = text(&event["from"]);
                assert!(!self.open.contains_key(&from), "{event}");
                self.closed
                    .iter_mut()
                    .filter(|t| t.speaker == from)
                    .for_each(|t| t.speaker = text(&event["into"]));
            }
            "ended" => assert!(self.open.is_empty(), "{event} leaves turns open"),
            _ => {}
        }
    }

    /// Joined and sorted. Open turns end at `labelled`.
    pub fn turns(&self) -> Vec<Turn> {
        let open = self.open.iter().map(|(speaker, &start)| Turn {
            start,
            speaker: speaker.clone(),
            end: self.labelled,
        });
        let mut joined: Vec<Turn> = Vec::new();
        for turn in self
            .closed
            .iter()
            .cloned()
            .chain(open)
            .filter(|t| t.start < t.end)
            .collect::<BTreeSet<_>>()
        {
            match joined.iter_mut().rfind(|earlier| earlier.speaker == turn.speaker) {
                Some(earlier) if earlier.end >= turn.start => {
                    earlier.end = earlier.end.max(turn.end)
                }
                _ => joined.push(turn),
            }
        }
        joined
    }
}

/// The diarization error rate in percent, under the best mapping of speakers: no collar, overlap scored.
pub fn der(reference: &[Turn], found: &[Turn]) -> f64 {
    let (truths, guesses) = (Vec::from_iter(speakers(reference)), Vec::from_iter(speakers(found)));
    let size = truths.len().max(guesses.len());
    let mut together = Matrix::new(size, size, 0_i64);
    let (mut speech, mut either) = (0, 0);
    let edges = Vec::from_iter(
        reference.iter().chain(found).flat_map(|t| [t.start, t.end]).collect::<BTreeSet<_>>(),
    );
    for (&start, &end) in edges.iter().zip(&edges[1..]) {
        let at = |turns: &[Turn], names: &[String]| -> BTreeSet<usize> {
            let covering = turns.iter().filter(|turn| turn.start <= start && end <= turn.end);
            covering.map(|turn| names.binary_search(&turn.speaker).unwrap()).collect()
        };
        let (length, truths, guesses) =
            ((end - start) as i64, at(reference, &truths), at(found, &guesses));
        speech += length * truths.len() as i64;
        either += length * truths.len().max(guesses.len()) as i64;
        truths.iter().for_each(|&truth| {
            guesses.iter().for_each(|&guess| together[(truth, guess)] += length)
        });
    }
    100.0 * (either - kuhn_munkres(&together).0) as f64 / speech as f64
}

#[test]
fn the_error_rate_counts_missed_false_and_confused_speech() {
    let turn = |speaker: &str, start, end| Turn { start, speaker: speaker.into(), end };
    let reference = [turn("a", 0, 600), turn("b", 500, 900)];
    assert_eq!(der(&reference, &[turn("y", 0, 600), turn("x", 500, 900)]), 0.0);
    // 100 missed in the overlap, 200 of b given to a's label, and 50 false.
    assert_eq!(der(&reference, &[turn("y", 0, 800), turn("x", 800, 950)]), 35.0);
}
