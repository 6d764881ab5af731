use super::*;

#[test]
fn after_a_restart_and_over_a_telephone_line_she_is_named_within_5_s_and_the_stranger_is_not() {
    let mut daemon = Daemon::start();
    daemon.label("first/audio", &s16le(&call(SHEILA)));
    let remember = json!({"name": "Sheila", "remember": true});
    daemon.send_json("PATCH", "/v1/streams/first/speakers/S1", remember).json();
    daemon.signal("TERM");
    daemon.restart();

    // Other words of hers, from 14.5 to 17.9 s, between two turns of the stranger.
    let mut sender = daemon.socket("later/audio?encoding=mulaw&sample_rate=8000");
    sender.send(&call_as(11.0..19.0, "-f mulaw -ar 8000"));
    let named = sender.until("name");
    sender.send(&call_as(19.0..21.5, "-f mulaw -ar 8000"));
    let turns = final_turns(&sender.end());
    let hers = &turns.iter().find(|turn| (turn.start..turn.end).contains(&5_500)).unwrap().speaker;
    assert_eq!((&named["speaker"], speakers(&turns).len()), (&json!(hers), 2), "{turns:?}");
    assert_eq!(daemon.get("/v1/streams/later/turns").json()["names"], json!({hers: "Sheila"}));

    let file = NamedTempFile::new().unwrap();
    fs::write(&file, call_as(14.7..18.0, "-f flac")).unwrap();
    let mut run = diarized();
    run.arg("run").arg(file.path()).arg("--state-dir").arg(daemon.state_directory());
    assert!(succeeds(&mut run).contains("  S1  Sheila\n"));
}
