use std::{
    thread,
    time::{Duration, Instant},
};

use super::{helpers::*, rig::*};
use crate::harness::*;

fn warnings(events: &[Value]) -> Vec<&Value> {
    events.iter().filter(|event| event["type"] == "warning").collect()
}

#[test]
fn unusable_floats_give_one_warning_and_count_as_silence() {
    let daemon = Daemon::start();
    let label = |id: &str, lead_in: &[f32]| {
        let audio = [lead_in.repeat(4_000), call(11.0..13.5)].concat();
        daemon.label(&format!("{id}/audio?encoding=f32le"), &f32le(&audio))
    };
    let (bad, clean) = thread::scope(|scope| {
        let bad = scope.spawn(|| label("bad", &[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30]));
        let clean = label("clean", &[0.0; 4]);
        (bad.join().unwrap(), clean)
    });
    assert_eq!(Vec::from_iter(warnings(&bad).iter().map(|w| &w["code"])), ["bad_samples"]);
    assert!(warnings(&clean).is_empty());
    assert_eq!(speaking_at(&final_turns(&bad), 2_500), ["S1"]);
    assert_eq!(numbered(&bad), numbered(&clean));
}

#[test]
fn a_file_instead_of_samples_is_named_with_the_remedy() {
    let daemon = Daemon::start();
    for format in ["WAV", "WebM", "Ogg", "FLAC"] {
        let file = call_as(11.0..11.5, &format!("-f {}", format.to_lowercase()));
        let mut socket = daemon.socket(&format!("{format}/audio"));
        // The cut is inside the format's signature.
        socket.send(&file[..3]);
        socket.send(&file[3..]);
        let message = socket.refusal("not_raw_audio", 1008);
        assert!(message.contains(format) && message.contains("diarized send"), "{message}");
    }
    eventually("the streams to be out of a second try's way", || {
        (daemon.get("/v1/streams").json()["streams"] == json!([])).then_some(())
    });
}

/// Sends zeros for 15 s, `seconds_sent(t)` of them by time `t`, and returns the warnings' messages.
fn play(daemon: &Daemon, id: &str, seconds_sent: impl Fn(f64) -> f64) -> Vec<String> {
    let (mut socket, began, mut sent) = (daemon.socket(&format!("{id}/audio")), Instant::now(), 0);
    while began.elapsed() < Duration::from_secs(15) {
        let due = (seconds_sent(began.elapsed().as_secs_f64()) * SECOND as f64) as usize;
        socket.send(&vec![0; due - std::mem::replace(&mut sent, due)]);
        thread::sleep(Duration::from_millis(50));
    }
    let events = socket.end();
    warnings(&events).iter().map(|warning| warning["message"].to_string()).collect()
}

#[test]
fn the_pace_of_another_format_is_named_but_catching_up_is_not() {
    let daemon = &Daemon::start();
    thread::scope(|scope| {
        for (id, pace, likely) in
            [("rate", 3.0, "sample_rate=48000"), ("channels", 2.0, "channels=2")]
        {
            // On a machine that stalls, one try may not be steady.
            let warned = move || eventually("a warning", || play(daemon, id, |t| pace * t).pop());
            scope.spawn(move || {
                let message = warned();
                assert!(message.contains(likely), "{message}");
            });
        }
        scope.spawn(|| assert_eq!(play(daemon, "backlog", |t| 30.0 + t), [""; 0]));
        scope.spawn(|| {
            assert_eq!(play(daemon, "catching-up", |t| 3.0 * (t - 3.0).max(0.0)), [""; 0])
        });
    });
}

#[test]
fn an_upload_that_the_engine_slows_to_the_pace_of_another_format_is_not_warned_of() {
    // Six windows a second: three times real time, as 48 kHz would arrive.
    let (state, mut due) = (tempfile::tempdir().unwrap(), None);
    let rig = Rig::start(state.path(), move |_| {
        let due = due.get_or_insert_with(Instant::now);
        *due += Duration::from_secs(1) / 6;
        thread::sleep(due.saturating_duration_since(Instant::now()));
        Deed::Repeat
    });
    let mut socket = rig.socket("upload/audio");
    (0..120).for_each(|_| socket.send(&marked_hop(0.5)));
    assert_eq!(warnings(&socket.end()).len(), 0);
}

#[test]
fn zeros_show_as_no_signal_until_there_is_one() {
    let daemon = Daemon::start();
    let mut socket = daemon.socket("m/audio");
    socket.send(&vec![0; 3 * SECOND]);
    let report = until_report(&daemon, "m", "received", 3.0);
    assert!(
        report["warnings"][0]["message"].as_str().unwrap().starts_with("no signal"),
        "{report}"
    );
    assert_eq!((&report["level"], hops(&daemon)), (&Value::Null, 0));

    socket.send(&first_voice()[..SECOND / 2]);
    let report = until_report(&daemon, "m", "received", 3.5);
    assert!(report["warnings"] == json!([]) && number(&report["level"]) < 0.0, "{report}");
}

#[test]
fn bytes_that_are_not_samples_of_the_declared_format_get_a_warning() {
    let daemon = Daemon::start();
    let headless = |options| call_as(10.0..20.0, options)[2_000..].to_vec();
    for (id, query, bytes, warned) in [
        ("webm", "", headless("-f webm -b:a 32k"), true),
        ("mp3", "sample_rate=48000&channels=2", headless("-f mp3 -b:a 64k"), true),
        ("ogg", "encoding=mulaw&sample_rate=48000", headless("-f opus -b:a 32k"), true),
        ("swapped", "", call_as(11.0..12.0, "-f s16be"), true),
        (
            "clipped",
            "sample_rate=8000",
            call_as(11.0..14.0, "-af volume=40dB -ar 8000 -f s16le"),
            false,
        ),
    ] {
        let events = daemon.label(&format!("{id}/audio?{query}"), &bytes);
        let count = events.iter().filter(|event| event["code"] == "not_speech").count();
        assert_eq!(count, usize::from(warned), "{id}");
    }
}
