//! Each state of a stream meets a sender with and without `resume`.

use super::helpers::*;
use crate::harness::*;

#[test]
fn an_unknown_stream_is_begun_but_not_resumed() {
    let daemon = Daemon::start();
    daemon.socket("m/audio?resume=true").refusal("not_found", 1008);
    daemon.get("/v1/streams/m").refusal(404, "not_found");
    let snapshot = daemon.socket("m/audio").until("snapshot");
    assert_eq!((&snapshot["seq"], &snapshot["received"]), (&json!(0), &json!(0.0)));
}

#[test]
fn a_replaced_socket_can_do_nothing_more_to_the_stream() {
    let daemon = Daemon::start();
    let mut old = daemon.socket("m/audio");
    old.until("snapshot");
    let mut new = daemon.socket("m/audio?resume=true");
    new.until("snapshot");
    // From the stream's sender, a file at the start would have it deleted.
    old.send(&call_as(0.0..0.1, "-f wav"));
    old.refusal("replaced", 1008);
    new.send(&first_voice()[..SECOND]);
    new.until_labelled(0.5);
    let received_at = daemon.get("/v1/streams/m").json()["received_at"].clone();
    assert_eq!(new.end().last().unwrap()["reason"], "end");
    assert_eq!(daemon.get("/v1/streams/m").json()["received_at"], received_at, "no audio came");
}

#[test]
fn a_stream_being_sent_is_busy_and_a_takeover_never_mixes_two_senders() {
    let daemon = Daemon::start();
    let audio = first_voice();
    let undisturbed = daemon.label("undisturbed/audio", &audio);
    let (mut subscriber, mut old) = (daemon.socket("m/events"), daemon.socket("m/audio"));
    subscriber.until("snapshot");
    old.send(&audio[..SECOND + 1]);
    old.until_labelled(0.5);
    daemon.socket("m/audio").refusal("stream_busy", 1008);
    let differing =
        daemon.socket("m/audio?resume=true&sample_rate=8000").refusal("options_differ", 1008);
    assert!(differing.contains("16000"), "{differing}");

    let mut new = daemon.socket("m/audio?resume=true");
    assert_eq!(new.until("snapshot")["received"], 1.0);
    old.send(&second_voice()[..SECOND]);
    old.send_text(json!({"type": "end"}));
    old.refusal("replaced", 1008);
    new.send(&audio[SECOND..]);
    assert_eq!(final_turns(&new.end()), final_turns(&undisturbed));
    subscriber.read_to_close();
    assert_eq!(numbered(&subscriber.events), numbered(&undisturbed));
}

#[test]
fn a_waiting_stream_goes_on_at_the_last_whole_frame_as_if_nothing_had_happened() {
    let daemon = Daemon::start();
    let (audio, route) =
        (call_as(11.0..14.0, "-f s16le -ar 44100 -ac 2"), "audio?sample_rate=44100&channels=2");
    let undisturbed = daemon.label(&format!("undisturbed/{route}"), &audio);
    let mut subscriber = daemon.socket("m/events");
    let mut sender = daemon.socket(&format!("m/{route}"));
    subscriber.until("snapshot");
    let mut sent = 0;
    for (frames, resume) in [(30_001, false), (70_003, true)] {
        sender.send(&audio[4 * sent..4 * frames + 3]);
        let received = frames as f64 / 44_100.0;
        until_report(&daemon, "m", "received", received);
        drop(sender);
        until_report(&daemon, "m", "state", "waiting");
        daemon.socket("m/audio").refusal("options_differ", 1008);
        sender = daemon.socket(&format!("m/{route}&resume={resume}"));
        assert_eq!(sender.until("snapshot")["received"], received);
        sent = frames;
    }
    sender.send(&audio[4 * sent..]);
    sender.end();
    subscriber.read_to_close();
    assert_eq!(numbered(&subscriber.events), numbered(&undisturbed));
}

#[test]
fn an_ended_stream_is_told_again_or_begun_anew() {
    let daemon = Daemon::start();
    let events = daemon.label("m/audio", &first_voice()[..2 * SECOND]);
    let mut late = daemon.socket("m/audio?resume=true");
    assert_eq!((late.read_to_close(), late.events.len()), (1000, 2));
    assert_eq!(
        (turns_of(&late.events[0]), late.events.last()),
        (final_turns(&events), events.last())
    );

    let anew = daemon.label("m/audio?sample_rate=8000", b"");
    assert_eq!((&anew[0]["received"], final_turns(&anew)), (&json!(0.0), Vec::new()));
}

#[test]
fn a_sender_may_hang_up_right_after_its_end() {
    let daemon = Daemon::start();
    let mut sender = daemon.socket("m/audio");
    sender.until("snapshot");
    sender.send(&first_voice()[..2 * SECOND]);
    sender.send_text(json!({"type": "end"}));
    sender.raw.close(None).unwrap();
    let ended = daemon.socket("m/events").until("ended");
    assert_eq!((&ended["reason"], &ended["time"]), (&json!("end"), &json!(2.0)));
}
