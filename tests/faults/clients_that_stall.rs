use std::io::Write;

use super::helpers::*;
use crate::harness::*;

#[test]
fn a_subscriber_that_does_not_read_is_given_a_snapshot_and_delays_nobody() {
    /// At 700 bytes an event, that is more than the 4 MB or so that the kernel holds for a socket.
    const NAMES: usize = 8_000;
    let daemon = Daemon::configured("limits.queued_events = 100");
    let id = "m".repeat(128);
    let [mut sender, mut asleep, mut awake] =
        ["audio", "events", "events"].map(|route| daemon.socket(&format!("{id}/{route}")));
    let audio = first_voice();
    sender.send(&audio[..2 * SECOND]);
    awake.until("speaker_start");

    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let url = format!("http://{}/v1/streams/{id}/speakers/S1", daemon.address);
    let name = |index| format!("{}{index}", "🗣".repeat(124));
    for index in 0..NAMES {
        agent
            .patch(&url)
            .send_json(json!({"name": name(index)}))
            .unwrap()
            .body_mut()
            .read_to_vec()
            .unwrap();
        assert_eq!(awake.until("name")["name"], name(index));
    }
    // The sender has read nothing either.
    sender.send(&audio[2 * SECOND..]);
    sender.send_text(json!({"type": "end"}));
    assert_eq!(awake.read_to_close(), 1000);

    for socket in [&mut sender, &mut asleep] {
        assert_eq!(socket.read_to_close(), 1000);
        let snapshot = socket.events.iter().rfind(|event| event["type"] == "snapshot").unwrap();
        assert!(socket.events.len() < NAMES && snapshot["names"]["S1"] == name(NAMES - 1));
        assert_eq!(final_turns(&socket.events), final_turns(&awake.events));
    }
}

/// A sender that has sent `audio`, and then half a frame.
fn stalled(daemon: &Daemon, audio: &[u8]) -> Socket {
    let mut socket = daemon.socket("stalled/audio");
    socket.send(audio);
    socket.raw.get_mut().write_all(b"\x82\xfe\x10\0\0\0\0\0half a frame").unwrap();
    socket
}

#[test]
fn a_sender_that_stalls_inside_a_frame_holds_nobody_up() {
    let (daemon, audio) = (Daemon::start(), &first_voice()[..2 * SECOND]);
    let mut stalled = stalled(&daemon, audio);
    stalled.until_labelled(1.5);
    assert_eq!(daemon.label("other/audio", audio).last().unwrap()["time"], 2.0);
    assert_eq!(daemon.get("/v1/streams/stalled").json()["state"], "live");
}

#[test]
fn a_stalled_sender_is_given_up_with_its_labels_whole() {
    let daemon = Daemon::configured("limits.idle_seconds = 5");
    let audio = &first_voice()[..2 * SECOND];
    let mut stalled = stalled(&daemon, audio);
    let ended = stalled.until("ended");
    assert_eq!((&ended["reason"], &ended["time"]), (&json!("timeout"), &json!(2.0)));
    assert_eq!(final_turns(&stalled.events), final_turns(&daemon.label("other/audio", audio)));
}
