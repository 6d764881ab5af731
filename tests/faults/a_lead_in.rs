//! A sender with `rewind=true` meets a restart.

use super::helpers::*;
use crate::harness::*;

const BACK: &str = "m/audio?rewind=true&resume=true";

fn from(audio: &[u8], seconds: f64) -> &[u8] {
    &audio[(seconds * SECOND as f64) as usize..]
}

#[test]
fn neither_sigterm_nor_a_kill_moves_the_labels_by_half_a_point() {
    let mut daemon = Daemon::start();
    let audio = s16le(&[call(6.5..30.0), call(9.0..23.0)].concat());
    let undisturbed = daemon.label("undisturbed/audio", &audio);

    let mut first = daemon.socket("m/audio?rewind=true");
    first.send(&audio[..9 * SECOND + 1_000]);
    first.until_labelled(8.5);
    daemon.signal("TERM");
    assert_eq!(first.read_to_close(), 1012);
    // Once more, before the sender is back.
    daemon.restart();
    daemon.signal("TERM");

    daemon.restart();
    let mut second = daemon.socket(BACK);
    assert_eq!(second.until("snapshot")["received"], 0.0);
    second.send(&audio[..31 * SECOND]);
    until_saved(&mut second, 6.5);
    daemon.signal("KILL");

    daemon.restart();
    let mut third = daemon.socket(BACK);
    assert_eq!(third.until("snapshot")["received"], 6.5);
    third.send(from(&audio, 6.5));
    let events = [first.events, second.events, third.end()];
    let events = events.map(|events| numbered(&events)).concat();
    for turns in [live_turns, final_turns] {
        let moved = der(&turns(&undisturbed), &turns(&events));
        assert!(moved < 0.5, "{moved}: {events:?}");
    }
}

/// A daemon that was killed after 6 s of speech, and the turns that it had saved.
fn restarted() -> (Daemon, Vec<Turn>) {
    let mut daemon = Daemon::start();
    let mut sender = daemon.socket("m/audio");
    sender.send(&s16le(&call(SHEILA)));
    until_saved(&mut sender, 5.5);
    daemon.signal("KILL");
    daemon.restart();
    let turns = turns_of(&daemon.get("/v1/streams/m/turns").json());
    assert_eq!(speaking_at(&turns, 3_000), ["S1"]);
    (daemon, turns)
}

#[test]
fn a_lead_in_that_is_skipped_erases_no_turn() {
    let (daemon, turns) = restarted();
    let mut sender = daemon.socket(BACK);
    assert_eq!(sender.until("snapshot")["received"], 0.0);
    sender.skip(5.5);
    sender.send(&first_voice());
    sender.end();
    assert_eq!(turns_of(&daemon.get("/v1/streams/m/turns?to=5.5").json()), turns);
}

#[test]
fn nor_does_an_end_in_the_middle_of_one() {
    let (daemon, turns) = restarted();
    let events = daemon.label(BACK, &s16le(&call(SHEILA))[..SECOND]);
    assert_eq!((final_turns(&events), &events.last().unwrap()["time"]), (turns, &json!(5.5)));
    assert_eq!(daemon.get("/v1/streams/m").json()["received"], 5.5);
}

#[test]
fn another_senders_audio_is_never_taken_for_one() {
    let (daemon, _) = restarted();
    let clock =
        || ["received", "received_at"].map(|key| daemon.get("/v1/streams/m").json()[key].take());
    let (before, mut rewinder) = (clock(), daemon.socket(BACK));
    assert_eq!(rewinder.until("snapshot")["received"], 0.0);
    rewinder.send(&s16le(&call(SHEILA))[..SECOND]);
    rewinder.until("progress");
    assert_eq!(clock(), before);
    drop(rewinder);
    until_report(&daemon, "m", "state", "waiting");
    let events = daemon.label("m/audio?rewind=true", &first_voice());
    assert_eq!(
        (&events[0]["received"], &events.last().unwrap()["time"]),
        (&json!(5.5), &json!(9.0))
    );
}
