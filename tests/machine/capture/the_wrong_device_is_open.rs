use super::*;

fn until_signal(daemon: &Daemon, expected: bool) {
    eventually(&format!("the signal to be {expected}"), || {
        let report = report(daemon);
        let warned = report["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .any(|warning| warning["code"] == "no_signal");
        (warned != expected && report["inputs"][0]["level_db"].is_number() == expected)
            .then_some(())
    });
}

#[test]
fn a_silent_loopback_shows_its_device_and_follows_the_default_output() {
    let server = SoundServer::running();
    server.add_output("headphones", "rate=48000");
    server.hum("headphones");
    let daemon = server.daemon(&["loopback"]);
    until_open(&daemon, &["speakers.monitor"]);
    until_signal(&daemon, false);
    server.pactl("set-default-sink headphones");
    until_open(&daemon, &["headphones.monitor"]);
    until_signal(&daemon, true);
}

/// With no microphone, the loopback is also the default input, and the server moves whoever
/// records that to a new default.
#[test]
fn a_loopback_does_not_become_the_microphone_that_is_plugged_in() {
    let mut server = SoundServer::stopped();
    server.start();
    server.pactl("set-default-source speakers.monitor");
    server.hum("speakers");
    let daemon = server.daemon(&["loopback"]);
    until_signal(&daemon, true);
    server.plug_in();

    daemon.socket("capture/events").until_labelled(now(&daemon) + 2.0);
    until_signal(&daemon, true);
}

#[test]
fn a_device_that_two_names_mean_is_heard_once() {
    let server = SoundServer::running();
    server.hum("room");
    let daemon = server.daemon(&["default", "mic"]);
    eventually("the tone, at its own level, in both inputs and their mix", || {
        let report = report(&daemon);
        let levels =
            [&report["inputs"][0]["level_db"], &report["inputs"][1]["level_db"], &report["level"]];
        levels.iter().all(|level| **level == -9.0).then_some(())
    });
}
