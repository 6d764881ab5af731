use super::*;
use crate::sidecar::python;

#[test]
fn on_a_socket_by_speaker_by_channel_and_never_from_silence() {
    let transcriber = StandIn::start(Answer::Words);
    let daemon = daemon_with(&transcriber.url, "model = \"tiny\"\nlanguage = \"en\"");
    let status = &daemon.get("/v1/status").json()["transcriber"];
    let route = format!("{}/audio/transcriptions", transcriber.url);
    assert_eq!(*status, json!({"url": route, "model": "tiny", "error": null}));
    daemon.label("unasked/audio", &s16le(&call(11.0..12.0)));
    assert!(transcriber.asked().is_empty());

    let url = format!("ws://{}/v1/streams/s/events?transcript=true", daemon.address);
    let mut captions = Running::start(python().args(["captions.py", &url]));
    let mut socket = daemon.socket("s/audio?transcribe=true&transcript=true");
    socket.send(&s16le(&call(4.0..6.0)));
    socket.skip(3_600.0);
    socket.send(&s16le(&call(BOTH)));
    // A change of speaker brings a line by itself, and a flush brings the rest.
    let first = line_with(&mut socket, "Clip 1.");
    assert!(first["speaker"] == "S1" && first["start"].as_f64() > Some(3_602.0), "{first}");
    flush(&mut socket);
    line_with(&mut socket, "Clip 2.");
    // So does the end, which waits for it.
    socket.skip(2.0);
    socket.send(&s16le(&call(22.0..23.5)));
    let events = socket.end();
    assert!(
        json!(events).to_string().contains("Clip 3.")
            && !json!(events).to_string().contains("warning")
    );
    assert_eq!(lines(&daemon, "s"), ["S1: Clip 1.", "S2: Clip 2. Clip 3."]);
    assert!(captions.exits(0).output().ends_with("S1: Clip 1.\nS2: Clip 2. Clip 3.\n"));

    let asked = transcriber.asked();
    let seconds = Vec::from_iter(asked.iter().map(|asked| asked.seconds));
    assert!(seconds.len() == 3 && (8.0..9.3).contains(&seconds.iter().sum::<f64>()), "{seconds:?}");
    assert_eq!(asked[0].authorization, Some(format!("Bearer {KEY}")));
    assert_eq!(asked[0].fields[..3], ["model=tiny", "language=en", "response_format=verbose_json"]);

    // Both talk at once, to a server that gives no times.
    transcriber.answer(Answer::TextAlone);
    let sides = call(11.0..13.5).into_iter().zip(call(22.0..24.5));
    let both = Vec::from_iter(sides.flat_map(<[f32; 2]>::from));
    let query = "transcribe=true&multichannel=true&channels=2&channel_names=Me,Them";
    daemon.label(&format!("two/audio?{query}"), &s16le(&both));
    let mut said = lines(&daemon, "two");
    said.sort();
    assert!(
        said.len() == 2 && said[0].starts_with("Me: Clip") && said[1].starts_with("Them: Clip"),
        "{said:?}"
    );

    // That it gives none is remembered.
    let before = transcriber.asked().len();
    let mut send = diarized();
    let file = file_of(11.0..13.0);
    send.arg("send").arg(file.path()).args(["--fast", "--transcribe", "--to", &daemon.address]);
    assert!(succeeds(&mut send).contains("S1: Clip 6.\n"));
    assert_eq!(transcriber.asked().len(), before + 1);
}

#[test]
#[cfg(feature = "capture")]
fn from_a_capture_which_keeps_its_stream_when_the_transcriber_goes() {
    use crate::machine::capture::sound_server::SoundServer;
    let (transcriber, sound) = (StandIn::start(Answer::Words), SoundServer::running());
    let state = tempfile::tempdir().unwrap();
    let start = |flags: &[&str]| {
        Daemon::with("", |serve| {
            let serve = sound.reach(serve).env("DIARIZED_STATE_DIR", state.path());
            serve.args(["--capture", "mic"]).args(flags)
        })
    };
    let report = |daemon: &Daemon| daemon.get("/v1/streams").json()["streams"][0].take();
    let mut daemon = start(&["--transcriber", &transcriber.url]);
    eventually("the microphone to open", || {
        report(&daemon)["inputs"][0]["opened"]["name"].as_str().map(drop)
    });
    sound.play("room", &call(14.8..17.8));
    eventually("a line", || lines(&daemon, "capture").pop());
    daemon.signal("TERM");
    daemon.exit();

    let daemon = start(&[]);
    eventually("the capture", || (report(&daemon)["state"] == "live").then_some(()));
    assert!(report(&daemon)["options"]["transcribe"].is_null());
    assert!(lines(&daemon, "capture")[0].starts_with("S1: Clip 1."));
    assert!(daemon.get("/v1/status").json()["transcriber"].is_null());
    let refusal = daemon.socket("s/audio?transcribe=true").refusal("bad_request", 1008);
    assert!(refusal.contains("--transcriber"), "{refusal}");
}
