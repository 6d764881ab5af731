use std::sync::Arc;

use fastrand::Rng;
use serde_json::Value;

use super::*;
use crate::{
    config::Labels,
    diarize::Turn,
    protocol::{EndReason, Event, Line, Requested},
    stream::{Source, Subscription, transcription::Owed},
    transcriber::Stretch,
    words::Format,
};

fn stream(limits: &str) -> Arc<Stream> {
    let options = Requested::default().or(Labels::default().latency, None).unwrap();
    let ledger = Ledger::new(options, &toml::from_str(limits).unwrap());
    Stream::new("a".parse().unwrap(), Source::Socket, ledger).0
}

fn revise(stream: &Stream, speaker: u32, during: Range<Millis>) {
    let (mut ledger, Range { start, end }) = (stream.ledger.lock(), during);
    let (turns, labelled) =
        (vec![Turn { speaker: SpeakerId(speaker), start, end }], ledger.labelled);
    ledger.advance(vec![Change::Revision { start, end, turns }], labelled.max(end));
}

fn script(stream: &Stream) -> String {
    stream.transcript(Millis(0), Millis::MAX).write(Format::Text).unwrap()
}

/// The protocol's rule.
fn apply(held: &mut Vec<Line>, event: &Event) {
    match event {
        Event::Snapshot(_) => held.clear(),
        Event::Transcript { start, end, lines } => {
            let [from, to] = [start, end].map(|time| held.partition_point(|it| it.start < *time));
            held.splice(from..to, lines.iter().cloned());
        }
        _ => {}
    }
}

struct Client(Subscription, Vec<Line>);

impl Client {
    fn of(stream: &Arc<Stream>) -> Self {
        let subscription = stream.subscribe();
        subscription.follow_transcript();
        Self(subscription, Vec::new())
    }

    /// Reads all that there is, and returns the bytes of its `transcript` events.
    fn catch_up(&mut self) -> usize {
        let mut bytes = 0;
        loop {
            let (delivery, has_more) = self.0.take();
            for event in delivery.events {
                apply(&mut self.1, &event);
                if matches!(*event, Event::Transcript { .. }) {
                    bytes += event.to_json(None).len();
                }
            }
            if !has_more || delivery.close.is_some() {
                return bytes;
            }
        }
    }
}

#[test]
fn the_shared_cases_hold() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../tests/cases/transcript.json")).unwrap();
    for mut case in cases {
        let mut held = Vec::new();
        for event in case["events"].as_array_mut().unwrap() {
            event["options"] = serde_json::to_value(&stream("").ledger.lock().options).unwrap();
            apply(&mut held, &serde_json::from_value(event.take()).unwrap());
        }
        let expected: Vec<Line> = serde_json::from_value(case["lines"].take()).unwrap();
        assert_eq!(held, expected, "{}", case["name"]);
    }
}

fn change_something(stream: &Stream, dice: &mut Rng) {
    let labelled = stream.ledger.lock().labelled;
    let start = labelled
        - Millis(dice.choice([0, 3_000, 100_000, 900_000]).map_or(0, |most| dice.u64(..=most)));
    let during = start..start + Millis(dice.choice([400, 5_000, 170_000]).unwrap());
    let [one, other] = [(); 2].map(|()| SpeakerId(dice.u32(1..=4)));
    match dice.u8(..12) {
        0..3 => {
            let mut ledger = stream.ledger.lock();
            let (speaker, time) = (one, labelled);
            let speaks = ledger.timeline.speaking().any(|(id, _)| id == speaker);
            let change = if speaks {
                Change::SpeakerEnd { speaker, time }
            } else {
                Change::SpeakerStart { speaker, time }
            };
            ledger.advance(
                vec![change],
                labelled + Millis(dice.choice([500, 9_000, 200_000]).unwrap()),
            );
        }
        3 if start < labelled => revise(stream, one.0, start..during.end.min(labelled)),
        4 => _ = stream.merge(one, other),
        5 => _ = stream.reassign(during, None, Some(one)),
        6 => _ = stream.name(one, ["Ann", "Bo", ""][dice.usize(..3)].parse().ok()),
        7 => stream.keep(Passage::gap(during, None)),
        _ => {
            let count = 1 + (during.end - start).0 / dice.choice([2_000, 40_000]).unwrap();
            let text = String::from_iter(
                (0..count).map(|_| if dice.u8(..20) == 0 { "so. " } else { "and " }),
            );
            stream.keep(Passage::of_text(
                &text,
                during,
                dice.choice([None, None, Some(0), Some(1)]).flatten(),
            ));
        }
    }
}

#[test]
fn whoever_applies_the_events_holds_the_transcript_whatever_changes() {
    for seed in 0..12 {
        let limits = ["", "turns = 15", "words = 300", "queued_events = 4"][seed % 4];
        let (stream, mut dice) = (stream(limits), Rng::with_seed(seed as u64));
        let mut clients = [(); 2].map(|()| Client::of(&stream));
        for step in (0..150).rev() {
            match step {
                0 => stream.ledger.lock().finish(EndReason::End),
                _ => change_something(&stream, &mut dice),
            }
            let lines = stream.transcript(Millis(0), Millis::MAX).lines();
            // The second reads seldom.
            for client in &mut clients[..if step % 25 == 0 { 2 } else { 1 }] {
                client.catch_up();
                assert!(client.1 == lines, "seed {seed}, {step} steps before the end");
            }
        }
    }
}

#[test]
fn a_change_costs_the_same_however_long_the_monologue_has_been() {
    let costs = |minutes: u64| {
        let (stream, end) = (stream(""), Millis(60_000 * minutes));
        revise(&stream, 1, Millis(0)..end);
        stream.keep(Passage::of_text(
            &"and so on. ".repeat(40 * minutes as usize),
            Millis(0)..end,
            None,
        ));
        let mut client = Client::of(&stream);
        client.catch_up();
        assert_eq!(client.1.len() as u64, minutes - 1);
        let early = Millis(200_000)..Millis(203_000);
        let changes: [&dyn Fn(); 4] = [
            &|| stream.keep(Passage::of_text("More.", end - Millis(900)..end, None)),
            &|| revise(&stream, 2, early.clone()),
            &|| stream.name(SpeakerId(2), "Bo".parse().ok()).unwrap(),
            &|| _ = stream.merge(SpeakerId(2), SpeakerId(1)).unwrap(),
        ];
        // The merge names the monologue's speaker, and so has to send all their lines.
        let bytes = changes.map(|change| {
            change();
            client.catch_up()
        });
        revise(&stream, 1, early.clone());
        assert_eq!(client.catch_up(), 0, "no line has changed");
        assert!(client.1.iter().all(|line| line.who() == "Bo"));
        (bytes[..3].to_vec(), stream.transcript(early.start, early.end).size())
    };
    let (short, long) = (costs(20), costs(100));
    assert_eq!(short, long);
    assert!(long.0.iter().all(|bytes| (50..3_000).contains(bytes)), "{long:?}");
}

#[test]
fn a_channels_words_go_to_its_own_speakers_and_follow_them_into_a_merge() {
    let (stream, [one, two]) = (stream(""), [1, 2].map(SpeakerId));
    let turn = |speaker, start, end| Turn { speaker, start: Millis(start), end: Millis(end) };
    let (start, end) = (Millis(0), Millis(9_000));
    let turns =
        vec![turn(one, 0, 9_000), turn(two, 2_000, 2_200), turn(SpeakerId(3), 7_000, 8_000)];
    stream.ledger.lock().advance(vec![Change::Revision { start, end, turns }], end);
    stream.ledger.lock().channels = [(one, 0), (two, 1), (SpeakerId(3), 1)].into();
    stream.keep(Passage::of_text("Long.", Millis(1_000)..Millis(3_000), Some(0)));
    stream.keep(Passage::of_text("Yes.", Millis(2_000)..Millis(3_000), Some(1)));
    assert_eq!(script(&stream), "S1: Long.\nS2: Yes.\n");
    stream.merge(two, one).unwrap();
    // S1 is heard on both channels now, and talks all the while.
    stream.keep(Passage::of_text("Not mine.", Millis(6_900)..Millis(8_100), Some(1)));
    assert_eq!(script(&stream), "S1: Long.\nS1: Yes.\nS3: Not mine.\n");
}

#[test]
fn a_gap_is_a_line_of_its_own_until_words_take_its_place() {
    let (stream, seconds) =
        (stream(""), |from: u64| Millis(1_000 * from)..Millis(1_000 * from + 900));
    revise(&stream, 1, Millis(0)..Millis(9_000));
    stream.keep(Passage::of_text("One.", seconds(1), None));
    [2, 3].into_iter().for_each(|from| stream.keep(Passage::gap(seconds(from), None)));
    assert_eq!(script(&stream), "S1: One.\nS1: [not transcribed]\n");
    assert_eq!(stream.transcript(Millis(0), Millis::MAX).words().len(), 1);
    stream.keep(Passage::of_text("Two.", seconds(2), None));
    stream.keep(Passage::of_text("", seconds(3), None));
    assert_eq!(script(&stream), "S1: One. Two.\n");
}

#[test]
fn what_is_still_owed_at_the_end_is_marked() {
    let (stream, second) = (stream(""), |at: u64| Millis(1_000 * at)..Millis(1_000 * (at + 1)));
    revise(&stream, 1, Millis(0)..Millis(4_000));
    let stretches = [0, 1].map(|at| Stretch { speech: second(at), audio: second(at) }).into();
    stream.ledger.lock().owed = vec![Owed { stretches, ..Owed::new(None, Millis(2_000)) }];
    stream.keep(Passage::of_text("Kept.", second(1), None));
    stream.ledger.lock().finish(EndReason::Timeout);
    assert_eq!(script(&stream), "S1: [not transcribed]\nS1: Kept.\nS1: [not transcribed]\n");
}
