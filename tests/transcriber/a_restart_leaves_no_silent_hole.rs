use super::*;

#[test]
fn speech_without_words_is_sent_again_from_a_lead_in_or_else_marked() {
    let transcriber = StandIn::start(Answer::Words);
    let mut daemon = daemon_with(&transcriber.url, "");
    let audio = s16le(&call(21.8..26.8));
    let open = |daemon: &Daemon, id: &str, resume: bool| {
        let query = format!("transcribe=true&transcript=true&rewind={}", id == "rewinds");
        daemon.socket(&format!("{id}/audio?{query}&resume={resume}"))
    };
    // Each has words for its first second and a half, and then speech that is not cut yet.
    let _senders = ["rewinds", "forgets"].map(|id| {
        let mut socket = open(&daemon, id, false);
        socket.send(&audio[..48_000]);
        flush(&mut socket);
        line_with(&mut socket, "Clip");
        socket.send(&audio[48_000..128_000]);
        socket.until_labelled(3.5);
        // The reply to a name waits for a save.
        let path = format!("/v1/streams/{id}/speakers/S1");
        assert_eq!(daemon.request("PATCH", &path, &[], br#"{"name":"Sheila"}"#).status, 200);
        socket
    });
    daemon.signal("KILL");
    daemon.restart();

    for id in ["rewinds", "forgets"] {
        let mut socket = open(&daemon, id, true);
        let received = socket.until("snapshot")["received"].as_f64().unwrap();
        socket.send(&audio[2 * (received * 16e3).round() as usize..]);
        socket.end();
    }
    assert_eq!(lines(&daemon, "rewinds"), ["Sheila: Clip 1. Clip 3."]);
    assert_eq!(
        lines(&daemon, "forgets"),
        ["Clip 2.", "[not transcribed]", "Clip 4."].map(|it| format!("Sheila: {it}"))
    );
    let again = transcriber.asked()[2].seconds;
    assert!((3.4..3.7).contains(&again), "{again} s were sent after the lead-in");
}
