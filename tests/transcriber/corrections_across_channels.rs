use super::*;

/// Speech on one of two channels. Both have faint noise, so that neither is all zeros.
fn on(channel: usize, seconds: Range<f64>) -> Vec<u8> {
    let mut dice = fastrand::Rng::with_seed(seconds.start.to_bits());
    let frame = |sample: f32| {
        let mut frame = [dice.f32(), dice.f32()].map(|noise| (noise - 0.5) * 2e-3);
        frame[channel] += sample;
        frame
    };
    s16le(&Vec::from_iter(call(seconds).into_iter().flat_map(frame)))
}

#[test]
fn speech_is_sent_from_the_channel_on_which_it_was_heard_whoever_has_it() {
    let transcriber = StandIn::start(Answer::Words);
    let mut daemon = daemon_with(&transcriber.url, "");
    let path = "s/audio?transcribe=true&transcript=true&multichannel=true&channels=2";
    let mut socket = daemon.socket(path);
    let correct = |method: &str, route: &str, body: Value| {
        let path = format!("/v1/streams/s/{route}");
        let reply = daemon.send_json(method, &path, body);
        assert_eq!(reply.status, 200, "{reply:?}");
    };
    socket.send(&on(0, 11.0..13.0));
    socket.skip(2.0);
    line_with(&mut socket, "Clip 1.");

    // Speech that is not cut yet goes to a speaker of the other channel.
    socket.send(&on(1, 22.0..25.0));
    socket.until_labelled(6.0);
    correct("PATCH", "turns", json!({"start": 3, "end": 5, "from": "S2", "speaker": "S1"}));
    // Then all of it does, and what follows.
    correct("POST", "speakers/S2/merge", json!({"into": "S1"}));
    socket.skip(7.0);
    line_with(&mut socket, "Clip 2.");

    // The next is lost in a crash, and more follows.
    socket.send(&on(1, 25.0..27.0));
    socket.until_labelled(15.0);
    save_as(&daemon, "s", "Ann");
    daemon.signal("KILL");
    daemon.restart();
    let mut socket = daemon.socket(&format!("{path}&resume=true"));
    socket.send(&on(1, 15.0..17.0));
    socket.end();

    let transcript = daemon.get("/v1/streams/s/transcript").json();
    let lines = transcript["lines"].as_array().unwrap().iter();
    let lines = Vec::from_iter(lines.map(|it| json!([it["channel"], it["speaker"], it["text"]])));
    let said = [(0, "Clip 1."), (1, "Clip 2."), (1, "[not transcribed]"), (1, "Clip 3.")];
    assert_eq!(lines, said.map(|(channel, text)| json!([channel, "S1", text])));
    assert_eq!(transcriber.asked().len(), 3);
}
