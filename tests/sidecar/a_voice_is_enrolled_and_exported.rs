use super::*;

#[test]
fn a_voice_from_a_recording_is_recognised_by_the_daemon_that_it_is_exported_to() {
    let (first, second) = (Daemon::start(), Daemon::start());
    assert_eq!(first.put_recording("Sheila", SHEILA).status, 201);
    assert_eq!(first.get("/v1/streams").json()["streams"], json!([]));
    let export = first.get("/v1/voices/Sheila");
    assert_eq!(second.send_json("PUT", "/v1/voices/Sheila%20T.", &export.text).status, 201);
    assert_eq!(second.send_json("PUT", "/v1/voices/Sheila%20T.", &export.text).status, 200);
    assert_eq!(
        second.get("/v1/voices/Sheila%20T.").json()["embedding"],
        export.json()["embedding"]
    );
    assert_eq!(second.recognises(14.7..18.0), json!({"S1": "Sheila T."}));
    assert_eq!(second.recognises(DIANE), json!({}));
}

#[test]
fn what_makes_no_voice_is_refused_with_the_reason() {
    let daemon = Daemon::start();
    assert!(daemon.put_recording("a", 22.0..23.5).refusal(422, "too_little_speech").contains("1."));
    daemon.put_recording("a", 1.0..5.0).refusal(422, "too_little_speech");
    assert!(
        daemon.put_recording("a", 11.0..18.0).refusal(422, "several_speakers").contains("2 people")
    );
    let long = call_as(0.0..0.1, "-af apad=whole_dur=601 -f flac");
    assert!(
        daemon
            .request("PUT", "/v1/voices/a", &[], &long)
            .refusal(413, "too_large")
            .contains("10 minutes")
    );
    for not_audio in ["", "some notes"] {
        daemon.send_json("PUT", "/v1/voices/a", not_audio).refusal(400, "bad_request");
    }
    for (key, value, status, code, reason) in [
        ("embedder", json!("resnet34"), 422, "wrong_embedder", "runs campplus"),
        ("format", json!(2), 400, "bad_request", "upgrade diarized"),
        ("embedding", json!([1.0]), 400, "bad_request", "1 numbers, not 192"),
        ("embedding", json!(vec![1e30; 192]), 400, "bad_request", "not of length 1"),
    ] {
        let mut voice = made_up_voice(0);
        voice[key] = value;
        let message = daemon.send_json("PUT", "/v1/voices/a", voice).refusal(status, code);
        assert!(message.contains(reason), "{message}");
    }
    assert!(daemon.voice_names().is_empty());
}

#[test]
fn a_stored_voice_of_another_embedder_is_kept_and_never_compared() {
    let mut daemon = Daemon::start();
    daemon.put_recording("Diane", DIANE).json();
    assert_eq!(daemon.recognises(DIANE), json!({"S1": "Diane"}));
    let file = rusqlite::Connection::open(daemon.state_directory().join("voices.db")).unwrap();
    file.execute("UPDATE voices SET embedder = 'resnet34'", []).unwrap();
    daemon.signal("TERM");
    daemon.restart();
    assert_eq!(daemon.recognises(DIANE), json!({}));
    assert_eq!(daemon.get("/v1/voices").json()["voices"][0]["usable"], false);
}
