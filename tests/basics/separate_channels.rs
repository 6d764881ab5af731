use crate::harness::*;

/// Diane on the third channel from 0 to 3.5 s, Sheila on the first from 2 to 5 s, and between them a
/// channel of faint noise.
fn three_channels() -> Vec<f32> {
    let sheila = [vec![0.0; 32_000], call(SHEILA_EARLIER)].concat();
    let diane = call(DIANE).into_iter().chain(std::iter::repeat(0.0));
    let mut dice = fastrand::Rng::with_seed(1);
    let frame = |(sheila, diane)| [sheila, (dice.f32() - 0.5) * 2e-3, diane];
    sheila.into_iter().zip(diane).flat_map(frame).collect()
}

#[test]
fn each_channel_has_its_own_speakers_and_name_and_a_silent_one_is_not_computed() {
    let mut daemon = Daemon::configured("limits.streams = 4");
    let query = "multichannel=true&channels=3&channel_names=,,Me";
    let mut sender = daemon.socket(&format!("call/audio?{query}"));
    sender.send(&s16le(&three_channels()));
    sender.send_text(json!({"type": "flush"}));
    sender.until_labelled(5.0);
    // Ten hops of Diane's channel, and six of Sheila's.
    assert!(daemon.get("/metrics").text.contains("\ndiarized_hops_total 16\n"));
    let kinds = sender.events.iter().filter(|it| it["speaker"] == "S1").map(|it| &it["type"]);
    assert_eq!(Vec::from_iter(kinds.take(2)), ["name", "speaker_start"]);

    let refusal = |query: &str| daemon.socket(&format!("other/audio?multichannel=true&{query}"));
    assert!(refusal("channels=2").refusal("full", 1013).contains("each of 2 channels"));
    assert!(refusal("channels=5").refusal("bad_request", 1008).contains("limits.streams is 4"));

    daemon.signal("TERM");
    daemon.restart();
    daemon.socket("call/audio?channels=3").refusal("options_differ", 1008);
    let mut sender = daemon.socket(&format!("call/audio?{query}&resume=true"));
    let diane_again = call(11.0..13.0).into_iter().flat_map(|sample| [0.0, 0.0, sample]);
    sender.send(&s16le(&Vec::from_iter(diane_again)));
    let turns = final_turns(&sender.end());
    let speaks = |speaker: &str, time| {
        turns.iter().any(|turn| turn.speaker == speaker && (turn.start..turn.end).contains(&time))
    };
    assert!([1_000, 3_000, 6_000].iter().all(|&time| speaks("S1", time)), "{turns:?}");
    assert!(speaks("S2", 3_000) && speaks("S2", 4_500) && !speaks("S1", 4_500), "{turns:?}");
    let report = daemon.get("/v1/streams/call").json();
    let speakers = report["speakers"].as_array().unwrap().iter();
    let speakers = Vec::from_iter(speakers.map(|it| json!([it["channel"], it["name"]])));
    assert_eq!(json!(speakers), json!([[2, "Me"], [0, null]]));
}

#[test]
fn send_keeps_a_files_channels_apart_on_request() {
    let (daemon, folder) = (Daemon::start(), tempfile::tempdir().unwrap());
    let file = folder.path().join("right.flac");
    std::fs::write(&file, call_as(11.0..13.0, "-af pan=stereo|c1=c0 -ar 44100 -f flac")).unwrap();
    let mut send = diarized();
    send.args(["send", "--fast", "--stream=s", "--multichannel", "--channel-names=,Me"]);
    succeeds(send.args(["--num-speakers=1", "--to", &daemon.address]).arg(&file));
    let report = daemon.get("/v1/streams/s").json();
    assert_eq!((&report["received"], &report["options"]["min_speakers"]), (&json!(2.0), &json!(1)));
    let speaker = &report["speakers"][0];
    assert_eq!((&speaker["channel"], &speaker["name"]), (&json!(1), &json!("Me")));
}
