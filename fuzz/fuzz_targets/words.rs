//! Any text as a transcriber's words: it is refused, or can be written in every format.

#![no_main]

use diarized::diarize::{Millis, SpeakerId, Turn};
use diarized::protocol::Turns;
use diarized::words::{Format, Transcript};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(transcript) = Transcript::parse(bytes, None, 1_000) else { return };
    let turn = |speaker, start, end| Turn {
        speaker: SpeakerId(speaker),
        start: Millis(start),
        end: Millis(end),
    };
    let turns = Turns {
        turns: vec![turn(1, 500, 2_000), turn(2, 1_500, 4_000), turn(1, 7_000, 9_000)],
        names: [(SpeakerId(2), "Zoë".parse().unwrap())].into(),
        seq: 7,
        labelled: Millis(9_000),
        kept_from: Millis(500),
        ended: bytes.len().is_multiple_of(2),
        ..Turns::default()
    };
    let [json, _, vtt, _] = [Format::Json, Format::Text, Format::Vtt, Format::Srt]
        .map(|format| transcript.attribute(&turns, format).unwrap());
    serde_json::from_str::<&serde_json::value::RawValue>(&json).expect("the reply is JSON");
    // No word can pass for a cue of its own.
    assert!(vtt.split("\n\n").skip(1).all(|cue| cue.is_empty() || cue.matches("-->").count() == 1));
});
