//! The daemon's timeline, on the cases that the Python and JavaScript clients are tested on.

use diarized::{
    diarize::{Change, Millis, Timeline},
    protocol::Event,
};

use super::*;

#[test]
fn for_turns_and_who_is_speaking() {
    let cases = fs::read_to_string(checkout("tests/cases/timeline.json")).unwrap();
    for mut case in serde_json::from_str::<Vec<Value>>(&cases).unwrap() {
        let (mut timeline, mut reach) = (Timeline::new(usize::MAX), Millis(0));
        for event in case["events"].as_array_mut().unwrap() {
            event["options"] =
                json!({"encoding": "s16le", "sample_rate": 16_000, "channels": 1, "latency": 1});
            match serde_json::from_value(event.take()) {
                Ok(Event::Snapshot(snapshot)) => {
                    reach = snapshot.labelled;
                    timeline = Timeline::restore(snapshot.turns, snapshot.kept_from, usize::MAX);
                    for speaker in snapshot.speaking {
                        timeline.apply(&Change::SpeakerStart { speaker, time: reach });
                    }
                }
                Ok(Event::Progress { labelled: time, .. } | Event::Ended { time, .. }) => {
                    reach = time;
                }
                Ok(event) => event.change().iter().for_each(|change| timeline.apply(change)),
                Err(error) => assert!(error.to_string().contains("unknown variant"), "{error}"),
            }
        }
        let turns = json!({"turns": timeline.turns(Millis(0), Millis::MAX, reach)});
        let speaking = Vec::from_iter(timeline.speaking().map(|(speaker, _)| speaker));
        assert_eq!(turns_of(&turns), turns_of(&case), "{}", case["rule"]);
        assert_eq!(json!(speaking), case["speaking"], "{}", case["rule"]);
    }
}
