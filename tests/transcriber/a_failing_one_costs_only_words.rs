use std::thread;

use super::*;

const GAP: &str = "S1: [not transcribed]";

fn fixed(status: u16, header: (&'static str, &str), body: &str) -> Answer {
    Answer::Fixed(status, (header.0, header.1.into()), body.into())
}

/// Sends a second and a half of speech, and has it cut.
fn speak(daemon: &Daemon, id: &str) -> Socket {
    let mut socket = daemon.socket(&format!("{id}/audio?transcribe=true"));
    socket.send(&s16le(&call(11.0..12.5)));
    flush(&mut socket);
    socket
}

fn warning(socket: &mut Socket) -> String {
    let warning = socket.until("warning");
    assert_eq!(warning["code"], "not_transcribed");
    warning["message"].as_str().unwrap().into()
}

#[test]
fn refusals_are_tried_again_within_bounds_and_the_key_goes_nowhere_else() {
    let transcriber = StandIn::start(fixed(429, ("retry-after", "1"), ""));
    let daemon = daemon_with(&transcriber.url, "");
    let socket = speak(&daemon, "limited");
    transcriber.until_asked(1);
    transcriber.answer(Answer::Words);
    socket.end();
    assert_eq!(lines(&daemon, "limited"), ["S1: Clip 1."]);

    let elsewhere = StandIn::start(Answer::Words);
    let route = format!("{}/audio/transcriptions", elsewhere.url);
    let (html, echo) = (("content-type", "text/html"), format!("<p>Bearer {KEY}</p>"));
    for (answer, cause, requests) in [
        (fixed(307, ("location", &route), ""), &*route, 1),
        (fixed(401, html, &echo), "check its key", 1),
        (fixed(200, html, &echo), "no transcript: \"<p>Bearer …</p>\"", 4),
        (fixed(500, html, &echo), "answered 500", 1),
    ] {
        let before = transcriber.asked().len();
        transcriber.answer(answer);
        let mut socket = speak(&daemon, "s");
        let warning = warning(&mut socket);
        let status = daemon.get("/v1/status").json()["transcriber"]["error"].take();
        assert!(warning.contains(cause) && status.as_str().unwrap().contains(cause), "{warning}");
        assert!(!format!("{warning} {status}").contains(KEY));
        socket.end();
        assert_eq!(lines(&daemon, "s"), [GAP]);
        assert_eq!(transcriber.asked().len() - before, requests, "{cause}");
    }
    assert!(elsewhere.asked().is_empty());
    assert!(daemon.log().contains("answers again") && !daemon.log().contains(KEY));
    assert!(!daemon.get("/metrics").text.contains("untranscribed_seconds_total 0"));
}

#[test]
fn a_hung_one_holds_up_neither_the_labels_nor_for_long_the_end() {
    let transcriber = StandIn::start(Answer::Hang);
    let daemon = daemon_with(&transcriber.url, "timeout_seconds = 2");
    let mut socket = speak(&daemon, "s");
    socket.send(&s16le(&call(12.5..13.5)));
    let events = json!(socket.end()).to_string();
    assert!(events.contains("not_transcribed") && events.contains("\"labelled\":2.5"), "{events}");
    assert!(lines(&daemon, "s").iter().all(|line| line.starts_with(GAP)));
}

#[test]
fn behind_a_slow_one_live_speech_is_dropped_and_a_recording_waits() {
    let transcriber = StandIn::start(Answer::Hang);
    let daemon = daemon_with(&transcriber.url, "backlog_seconds = 1\ntimeout_seconds = 240");
    let report = |id: &str| daemon.get(&format!("/v1/streams/{id}"));

    // Four stretches are sent at a time, and there is no room for more.
    let mut live = daemon.socket("live/audio?transcribe=true");
    for piece in call(11.0..14.0).chunks(8_000) {
        live.send(&s16le(piece));
        flush(&mut live);
    }
    assert!(warning(&mut live).contains("too far behind"));
    eventually("its labels", || (report("live").json()["labelled"] == 3.0).then_some(()));
    transcriber.until_asked(4);
    // A deletion does not wait for words either.
    live.send_text(json!({"type": "end"}));
    assert_eq!(daemon.request("DELETE", "/v1/streams/live", &[], b"").status, 204);
    assert_eq!(live.until("ended")["reason"], "deleted");
    assert_eq!(transcriber.asked().len(), 4);

    // Ten minutes of remarks. Once the first is cut, no more is taken in than the engine has in hand.
    let remarks =
        "-af apad=whole_len=32000,aloop=loop=300:size=32000 -ar 8000 -c:a pcm_mulaw -f wav";
    let file = call_as(11.0..12.0, remarks);
    thread::scope(|scope| {
        let path = "/v1/streams/up/audio?transcribe=true";
        let upload = scope.spawn(|| daemon.request("PUT", path, &[], &file));
        transcriber.until_asked(5);
        let labelled = eventually("it to come to a stand", || {
            let report = report("up").json();
            (report["lag"].as_f64() <= Some(1.0)).then(|| report["labelled"].as_f64().unwrap())
        });
        assert!(labelled < 600.0);
        transcriber.answer(Answer::Words);
        let said = eventually("it to go on", || {
            let said = lines(&daemon, "up").concat();
            let is_further = report("up").json()["labelled"].as_f64() > Some(labelled + 1.0);
            (is_further && said.matches("Clip").count() >= 6).then_some(said)
        });
        assert!(!said.contains("not transcribed"), "{said}");
        daemon.request("DELETE", "/v1/streams/up", &[], b"");
        upload.join().unwrap().refusal(404, "not_found");
    });
}
