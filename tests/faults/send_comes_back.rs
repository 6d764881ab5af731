use std::sync::atomic::Ordering::Relaxed;

use super::{helpers::*, player::*, relay::Relay};
use crate::harness::*;

/// Plays in real time with `diarized send`, until the daemon has labelled a little.
fn playing(daemon: &Daemon, audio: &[u8]) -> Player {
    let player = Player::start(&daemon.address, "m", audio, |send| send);
    daemon.socket("m/events").until_labelled(0.5);
    player
}

#[test]
fn after_sigterm_and_a_restart() {
    let mut daemon = Daemon::start();
    let mut player = playing(&daemon, &s16le(&call(10.5..20.0)));
    daemon.signal("TERM");
    daemon.restart();
    let events = player.finish();
    assert!(player.send.log().contains("going on from"), "{}", player.send.log());
    assert_eq!(events.last().unwrap()["time"], 9.5);
    assert_eq!(final_turns(&events), turns_of(&daemon.get("/v1/streams/m/turns").json()));
}

#[test]
fn when_its_first_socket_drops_before_the_snapshot_and_still_looks_open() {
    let daemon = Daemon::start();
    let relay = Relay::to(&daemon.address);
    relay.lose_snapshot.store(true, Relaxed);
    let mut player = Player::start(&relay.address, "m", &[0; SECOND], fast);
    let events = player.finish();
    assert_eq!(
        (&events[0]["code"], &events.last().unwrap()["time"]),
        (&json!("stream_busy"), &json!(1.0))
    );
}

#[test]
fn from_the_beginning_if_the_daemon_had_saved_nothing() {
    let mut daemon = Daemon::start();
    let no_room = Some((4_000, rlimit::INFINITY));
    rlimit::prlimit(daemon.pid() as i32, rlimit::Resource::FSIZE, no_room, None).unwrap();
    let mut player = playing(&daemon, &s16le(&call(11.0..21.0)));
    daemon.signal("KILL");
    daemon.restart();
    let events = player.finish();
    assert!(events.iter().any(|event| event["code"] == "not_found"));
    assert_eq!(events.last().unwrap()["time"], 10.0);
}

#[test]
fn once_a_full_daemon_has_room_but_not_after_being_replaced() {
    let daemon = Daemon::configured("limits.streams = 1");
    let mut first = daemon.socket("first/audio");
    first.until("snapshot");
    let mut player = Player::start(&daemon.address, "m", &s16le(&call(6.5..30.0)), |send| send);
    eventually("a refusal", || player.send.log().contains("trying again").then_some(()));
    first.end();

    until_report(&daemon, "m", "state", "live");
    let _other = daemon.socket("m/audio?encoding=f32le&resume=true");
    assert!(player.send.exits(1).log().contains("another sender took this stream over"));
}
