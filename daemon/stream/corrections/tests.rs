use std::sync::Arc;

use super::*;
use crate::{
    config::{Labels, Limits},
    diarize::{Learnt, Speaker},
    protocol::{EndReason, Requested},
    stream::{Source, Subscription},
};

const S1: SpeakerId = SpeakerId(1);
const S2: SpeakerId = SpeakerId(2);
const S3: SpeakerId = SpeakerId(3);

fn turn(&(speaker, start, end): &(SpeakerId, u64, u64)) -> Turn {
    Turn { speaker, start: Millis(start), end: Millis(end) }
}

fn revision(start: u64, end: u64, turns: &[(SpeakerId, u64, u64)]) -> Change {
    let turns = turns.iter().map(turn).collect();
    Change::Revision { start: Millis(start), end: Millis(end), turns }
}

/// S1 speaks from 0 to 400 ms, and S2 from 300 ms until now, at 900 ms. With `multichannel`, S2 is
/// on the second channel.
fn stream(query: &str) -> Arc<Stream> {
    let requested: Requested = serde_urlencoded::from_str(query).unwrap();
    let options = requested.or(Labels::default().latency, None).unwrap();
    let mut ledger = Ledger::new(options, &Limits::default());
    let known = |(id, channel)| {
        let (centroid, last_heard, anchor) = (Vec::new(), Millis(0), Millis(0));
        (id, Some(Speaker { centroid, pieces: 1, last_heard, anchor, channel }))
    };
    let speakers = [(S1, 0), (S2, 1)].map(known).into();
    ledger.learn(Learnt { ids_given: 2, speakers, ..Learnt::default() });
    let start = Change::SpeakerStart { speaker: S2, time: Millis(300) };
    ledger.advance(vec![revision(0, 400, &[(S1, 0, 400)]), start], Millis(900));
    Stream::new("a".parse().unwrap(), Source::Socket, ledger).0
}

#[track_caller]
fn assert_turns(stream: &Stream, turns: &[(SpeakerId, u64, u64)]) {
    assert_eq!(stream.turns(Millis(0), Millis::MAX).turns, Vec::from_iter(turns.iter().map(turn)));
}

/// The types of the numbered events and snapshots since the last call, each with its number.
fn heard(subscription: &Subscription) -> String {
    let events = subscription.stream.ledger.lock().deliver(subscription.key).events;
    let events = events.iter().map(|event| serde_json::json!(event));
    let numbered = events.filter(|event| event["seq"].is_u64());
    let told =
        numbered.map(|event| format!("{} {}", event["type"].as_str().unwrap(), event["seq"]));
    Vec::from_iter(told).join(", ")
}

#[test]
fn a_move_relabels_speech_and_invents_none_and_hindsight_goes_around_it() {
    let stream = stream("");
    stream.ledger.lock().advance(vec![revision(600, 700, &[])], Millis(900));
    let moved = stream.reassign(Millis(351)..Millis(777), Some(S2), None).unwrap();
    assert_eq!(moved.speaker, S3);
    let third = [(S3, 351, 600), (S3, 700, 777)];
    assert_turns(&stream, &[(S1, 0, 400), (S2, 300, 351), third[0], third[1], (S2, 777, 900)]);

    stream.ledger.lock().advance(vec![revision(100, 800, &[(S2, 100, 800)])], Millis(900));
    let first = [(S1, 0, 100), (S2, 100, 351), (S1, 351, 400)];
    assert_turns(&stream, &[&first[..], &third, &[(S2, 777, 900)]].concat());

    let moved = stream.reassign(Millis(0)..Millis(5_000), None, Some(S1)).unwrap();
    assert_eq!(moved.end, Millis(900));
    assert_turns(&stream, &[(S1, 0, 600), (S1, 700, 900)]);
}

#[test]
fn shared_speech_becomes_overlap_which_hindsight_keeps_and_the_tracker_is_not_taught() {
    let stream = stream("");
    assert_eq!(stream.share(Millis(100)..Millis(350), Some(S1), None).unwrap().speaker, S3);
    stream.ledger.lock().advance(vec![revision(100, 200, &[])], Millis(900));
    assert_turns(&stream, &[(S1, 0, 400), (S3, 100, 350), (S2, 300, 900)]);
    assert_eq!(stream.ledger.lock().corrections.unlearnt, []);
}

#[test]
fn a_speaker_stops_before_a_merge_and_is_gone_after_it() {
    let stream = stream("");
    let subscription = stream.subscribe();
    stream.name(S1, Some("Ann".parse().unwrap())).unwrap();
    stream.name(S2, Some("Bo".parse().unwrap())).unwrap();
    assert_eq!(stream.merge(S2, S1), Ok(6));
    assert_eq!(heard(&subscription), "snapshot 2, name 3, name 4, speaker_end 5, merge 6");
    assert_turns(&stream, &[(S1, 0, 900)]);
    assert_eq!(stream.ledger.lock().names, [(S1, "Ann".parse().unwrap())].into());
    assert_eq!(stream.merge(S1, S2).unwrap_err().code, Code::NotFound);
    assert_eq!(
        (stream.name(S2, None).unwrap_err().code, stream.voiceprint(S2)),
        (Code::NotFound, None)
    );
}

#[test]
fn a_correction_after_the_end_comes_before_an_ended_that_is_yet_to_be_read() {
    let stream = stream("");
    let subscription = stream.subscribe();
    stream.ledger.lock().finish(EndReason::End);
    assert_eq!(stream.merge(S2, S1), Ok(5));
    assert_eq!(heard(&subscription), "snapshot 2, speaker_end 3, merge 4, ended 5");
    assert_eq!(heard(&stream.subscribe()), "snapshot 4, ended 5");
}

#[test]
fn a_move_spares_other_channels_and_a_channels_speakers_have_its_name() {
    let stream = stream("channels=2&multichannel=true&channel_names=Me");
    let unclear = stream.reassign(Millis(300)..Millis(400), None, None);
    assert!(unclear.unwrap_err().message.contains("say with `from`"));
    stream.reassign(Millis(0)..Millis(100), None, None).unwrap();
    stream.reassign(Millis(200)..Millis(900), None, Some(S3)).unwrap();
    assert_turns(&stream, &[(S3, 0, 100), (S1, 100, 200), (S3, 200, 400), (S2, 300, 900)]);
    let speakers = stream.report().speakers.into_iter().map(|it| (it.channel, it.name));
    let me = "Me".parse().ok();
    assert_eq!(Vec::from_iter(speakers), [(Some(0), me), (Some(1), None), (Some(0), None)]);
    stream.reassign(Millis(0)..Millis(100), None, Some(S2)).unwrap();
    stream.merge(S3, S2).unwrap();
    assert_turns(&stream, &[(S2, 0, 100), (S1, 100, 200), (S2, 200, 900)]);
}

#[test]
fn past_the_limit_a_correction_is_refused_and_changes_nothing() {
    let stream = stream("");
    let to = |speaker| stream.reassign(Millis(0)..Millis(100), None, speaker);
    (0..MOST_CORRECTIONS).for_each(|_| assert!(to(Some(S1)).is_ok()));
    assert_eq!(to(None).unwrap_err().code, Code::TooLarge);
    stream.ledger.lock().finish(EndReason::End);
    assert_eq!(to(None).unwrap().speaker, S3);
}
