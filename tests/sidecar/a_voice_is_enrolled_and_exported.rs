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
fn a_file_may_come_in_a_form() {
    let (daemon, folder) = (Daemon::start(), tempfile::tempdir().unwrap());
    let mp4 = call_as(DIANE, "-f mp4 -movflags frag_keyframe+empty_moov");
    fs::write(folder.path().join("x.m4a"), mp4).unwrap();
    fs::write(folder.path().join("x.json"), made_up_voice(0).to_string()).unwrap();
    let put = |name: &str, parts: &str| {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--noproxy", "*", "-X", "PUT"])
            .args(parts.split(' '))
            .current_dir(&folder);
        succeeds(curl.arg(format!("http://{}/v1/voices/{name}", daemon.address)))
    };
    put("a", "-F note=hello -F file=@x.m4a");
    put("b", "-F voice=@x.json");
    for parts in ["-F file=@x.m4a -F more=@x.m4a", "-F note=hello"] {
        assert!(put("c", parts).contains("must hold one file"), "{parts}");
    }
    let form = [("content-type", "multipart/form-data; boundary=x")];
    let cut_off = b"--x\r\nContent-Disposition: form-data; name=file\r\n\r\nRIFF";
    let refusal = daemon.request("PUT", "/v1/voices/c", &form, cut_off).refusal(400, "bad_request");
    assert!(refusal.contains("the form is damaged"), "{refusal}");
    assert_eq!(daemon.voice_names(), ["a", "b"]);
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
