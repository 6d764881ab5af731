use super::helpers::*;
use crate::harness::*;

#[test]
fn after_kill_9_a_sender_is_told_where_to_go_on_and_keeps_its_speakers() {
    let mut daemon = Daemon::start();
    // The second speaker comes back first, so ids given afresh would be the other way round.
    let before = [first_voice(), s16le(&call(18.5..21.5)), second_voice()].concat();
    let audio = [before.clone(), s16le(&call(SHEILA_EARLIER)), first_voice()].concat();
    let mut sender = daemon.socket("m/audio");
    sender.send(&before);
    sender.until_labelled(4.0);
    name(&daemon, "m", "S1", "Diane");
    until_saved(&mut sender, 11.0);
    let saved = daemon.get("/v1/streams/m/turns").json();
    sender.send(&audio[before.len()..][..SECOND]);
    daemon.signal("KILL");
    assert_eq!(sender.read_to_close(), 1006);

    daemon.restart();
    assert_eq!(daemon.get("/v1/streams/m").json()["state"], "waiting");
    let mut subscriber = daemon.socket("m/events");
    let mut sender = daemon.socket("m/audio?resume=true");
    let snapshot = sender.until("snapshot");
    let received = number(&snapshot["received"]);
    assert!((11.0..=12.0).contains(&received), "{snapshot}");
    assert_eq!(snapshot["names"], json!({"S1": "Diane"}));
    if received == 11.0 {
        assert_eq!((turns_of(&snapshot), &snapshot["seq"]), (turns_of(&saved), &saved["seq"]));
    }
    sender.send(&audio[(received * SECOND as f64) as usize..]);
    let turns = final_turns(&sender.end());

    let who = [2_000, 9_000, 13_500, 16_500].map(|time| speaking_at(&turns, time));
    assert_eq!(who, [["S1"], ["S2"], ["S2"], ["S1"]], "{turns:?}");
    assert_eq!(subscriber.read_to_close(), 1000);
    assert_eq!(final_turns(&subscriber.events), turns);
}

#[test]
fn sigterm_labels_all_that_was_received_so_nothing_is_sent_twice() {
    let mut daemon = Daemon::start();
    let audio = call_as(11.0..13.21, "-f s16le -ar 44100");
    let received = (audio.len() / 2) as f64 / 44_100.0;
    let mut sender = daemon.socket("m/audio?sample_rate=44100");
    let mut subscriber = daemon.socket("m/events");
    let mut early = daemon.socket("other/events");
    subscriber.until("snapshot");
    sender.send(&audio);
    sender.until_labelled(1.5);
    until_report(&daemon, "m", "received", received);

    daemon.signal("TERM");
    for socket in [&mut sender, &mut subscriber, &mut early] {
        assert_eq!(socket.read_to_close(), 1012);
        assert!(socket.events.iter().all(|e| e["type"] != "ended" && e["type"] != "error"));
    }
    assert_eq!(daemon.exit().code(), Some(0));
    let turns = final_turns(&sender.events);
    assert_eq!(turns.last().unwrap().end, (received * 1e3) as u64);

    daemon.restart();
    let mut sender = daemon.socket("m/audio?sample_rate=44100&resume=true");
    let snapshot = sender.until("snapshot");
    assert_eq!((number(&snapshot["received"]), turns_of(&snapshot)), (received, turns.clone()));
    assert_eq!(final_turns(&sender.end()), turns);
}

#[test]
fn once_ended_is_announced_no_crash_takes_it_back() {
    let mut daemon = Daemon::start();
    daemon.label("m/audio", &second_voice()[..SECOND]);
    // Only the newer stream of an id is kept.
    let events = daemon.label("m/audio", &first_voice()[..2 * SECOND]);
    daemon.signal("KILL");

    daemon.restart();
    let mut late = daemon.socket("m/audio?resume=true");
    assert_eq!(late.read_to_close(), 1000);
    assert_eq!(late.events.last(), events.last());
    assert_eq!(final_turns(&late.events), final_turns(&events));
}

#[test]
fn once_a_name_is_answered_no_crash_takes_it_back() {
    let mut daemon = Daemon::start();
    let _sender = with_a_speaker(&daemon, "m");
    for given in ["Ann", "Bo"] {
        assert_eq!(name(&daemon, "m", "S1", given), 200);
        daemon.signal("KILL");
        daemon.restart();
        assert_eq!(names(&daemon, "m"), json!({"S1": given}));
    }
}

#[test]
fn with_saving_off_senders_need_keep_nothing_and_a_restart_forgets_the_stream() {
    let mut daemon = Daemon::configured("state.save_streams = false");
    let mut sender = daemon.socket("m/audio");
    sender.skip(5.0);
    assert_eq!(sender.until("progress")["saved"], 5.0);
    daemon.signal("TERM");
    assert_eq!(sender.read_to_close(), 1012);

    daemon.restart();
    daemon.socket("m/audio?resume=true").refusal("not_found", 1008);
    assert!(!daemon.state_directory().join("streams.db").exists());
}
