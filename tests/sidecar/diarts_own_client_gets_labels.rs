use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_tungstenite::tungstenite::Message;

use super::*;

#[test]
fn diart_0_9s_client() {
    let daemon = Daemon::with("", |serve| serve.arg("--diart"));
    let (host, port) = daemon.address.split_once(':').unwrap();
    let rttm = NamedTempFile::new().unwrap();
    let mut client = python();
    client.arg(checkout("tests/sidecar/diarts_client.py"));
    client.args(["--host", host, "--port", port]).arg(call_path());
    // It never exits by itself.
    let mut client = Running::start(client.arg("--output-file").arg(rttm.path()));
    let turns = || parse_rttm(&fs::read_to_string(&rttm).unwrap());
    client.until("the last labels", |_| turns().iter().any(|turn| turn.end >= 29_500));
    drop(client);

    assert_eq!(speakers(&turns()), ["speaker0".into(), "speaker1".into()].into());
    assert!(der(&call_turns(), &turns()) < 25.0, "{:?}", turns());
    eventually("the stream to end with its client", || {
        (daemon.get("/v1/streams").json()["streams"][0]["state"] == "ended").then_some(())
    });
}

/// Reads up to this time, and returns the turns of each message.
fn messages(socket: &mut Socket, until: u64) -> Vec<Vec<Turn>> {
    let mut messages: Vec<Vec<Turn>> = Vec::new();
    while !messages.iter().flatten().any(|turn| turn.end >= until) {
        if let Message::Text(lines) = socket.raw.read().unwrap() {
            messages.push(parse_rttm(&lines));
        }
    }
    messages
}

#[test]
fn every_connection_has_its_own_clock_and_speakers() {
    let daemon = Daemon::with("", |serve| serve.arg("--diart"));
    let mut sockets = [(); 3].map(|()| Socket::open(&daemon.address, "/", &[]).unwrap());
    let plays = [(11.0..14.0, 8_000), (22.0..25.0, 8_000), (11.0..14.0, 48_000)];
    for (socket, (seconds, frame)) in sockets.iter_mut().zip(plays) {
        for samples in call(seconds).chunks(frame) {
            socket.send_text(BASE64_STANDARD.encode(f32le(samples)));
        }
    }
    let heard = sockets.each_mut().map(|socket| messages(socket, 2_500));
    assert_eq!(heard[0], heard[2]);
    for messages in &heard {
        assert!(messages[0][0].start < 500 && messages.len() == 5, "{messages:?}");
        assert_eq!(speakers(&messages.concat()), ["speaker0".into()].into());
    }

    let frames = [Message::text("not base64!"), Message::text("AAA="), Message::binary(vec![0; 4])];
    for (socket, frame) in sockets.iter_mut().zip(frames) {
        socket.raw.send(frame).unwrap();
        let Message::Close(Some(close)) = socket.raw.read().unwrap() else { panic!("not closed") };
        assert!(
            u16::from(close.code) == 1008 && close.reason.contains("base64 float32"),
            "{close}"
        );
    }
}

#[test]
fn a_restart_keeps_no_place_for_a_client_that_cannot_come_back() {
    let mut daemon = Daemon::with("", |serve| serve.arg("--diart"));
    let _client = Socket::open(&daemon.address, "/", &[]).unwrap();
    let streams = |daemon: &Daemon| daemon.get("/v1/streams").json()["streams"].take();
    eventually("its stream", || (streams(&daemon)[0]["source"] == "diart").then_some(()));
    // The end of this one is a save of all that began before it.
    daemon.label("other/audio", b"");
    daemon.signal("KILL");
    daemon.restart();
    let streams = streams(&daemon);
    assert_eq!((&streams[0]["id"], &streams[1]), (&json!("other"), &Value::Null));
}

#[test]
fn it_is_off_by_default_and_a_token_keeps_it_shut_unless_told_otherwise() {
    for (mode, token, path, refusal) in [
        ("off", None, "/", Some(403)),
        ("on", Some("0123456789abcdef"), "/", Some(401)),
        ("on", Some("0123456789abcdef"), "/?token=0123456789abcdef", None),
        ("without-token", Some("0123456789abcdef"), "/", None),
    ] {
        let config = if mode == "off" { String::new() } else { format!("server.diart = {mode:?}") };
        let daemon =
            Daemon::listening(&config, |serve| serve.envs(token.map(|t| ("DIARIZED_TOKEN", t))));
        assert_eq!(Socket::open(&daemon.address, path, &[]).err(), refusal, "{mode} {path}");
        let foreign = [("origin", "https://example.com")];
        assert_eq!(Socket::open(&daemon.address, path, &foreign).err(), Some(403));
        assert_eq!(daemon.get("/").status, 200);
    }
}
