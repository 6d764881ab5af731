use super::*;

#[test]
fn speech_without_words_is_sent_again_from_a_lead_in_or_else_marked() {
    let transcriber = StandIn::start(Answer::Words);
    let mut daemon = daemon_with(&transcriber.url, "");
    let audio = s16le(&call(SHEILA));
    let open = |daemon: &Daemon, id: &str, resume: bool| {
        let query = format!("transcribe=true&transcript=true&rewind={}", id == "rewinds");
        daemon.socket(&format!("{id}/audio?{query}&resume={resume}"))
    };
    // In each, the first second waits for its words, the next has them, and the rest is not cut yet.
    let _senders = ["rewinds", "forgets"].map(|id| {
        let (mut socket, asked) = (open(&daemon, id, false), transcriber.asked().len());
        for (index, answer) in [Answer::Never, Answer::Words].into_iter().enumerate() {
            transcriber.answer(answer);
            socket.send(&audio[index * 32_000..][..32_000]);
            flush(&mut socket);
            transcriber.until_asked(asked + index + 1);
        }
        line_with(&mut socket, "Clip");
        socket.send(&audio[64_000..128_000]);
        socket.until_labelled(3.5);
        save_as(&daemon, id, "Sheila");
        socket
    });
    daemon.signal("KILL");
    daemon.restart();

    // A stop that cannot wait for the words loses no more than the crash did.
    transcriber.answer(Answer::Never);
    let mut socket = open(&daemon, "rewinds", true);
    socket.send(&audio[..48_000]);
    transcriber.until_asked(5);
    daemon.signal("TERM");
    assert_eq!(socket.read_to_close(), 1012);
    daemon.restart();
    transcriber.answer(Answer::Words);

    for id in ["rewinds", "forgets"] {
        let mut socket = open(&daemon, id, true);
        let received = socket.until("snapshot")["received"].as_f64().unwrap();
        socket.send(&audio[2 * (received * 16e3).round() as usize..160_000]);
        if id == "rewinds" {
            line_with(&mut socket, "Clip 3.");
        }
        socket.end();
    }
    assert_eq!(lines(&daemon, "rewinds"), ["Sheila: Clip 3. Clip 1. Clip 4."]);
    let gap = "[not transcribed]";
    let marked = [gap, "Clip 2.", gap, "Clip 5."].map(|it| format!("Sheila: {it}"));
    assert_eq!(lines(&daemon, "forgets"), marked);
    let seconds = Vec::from_iter(transcriber.asked().iter().map(|asked| asked.seconds));
    assert!(seconds[5] == seconds[0] && (2.9..3.1).contains(&seconds[6]), "{seconds:?}");
}
