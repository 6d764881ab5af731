use super::*;

fn labels_but_stores_no_voice(daemon: &Daemon, reason: &str) {
    assert!(!final_turns(&daemon.label("s/audio", &s16le(&call(DIANE)))).is_empty());
    let remember = json!({"name": "Diane", "remember": true});
    let reply = daemon.send_json("PATCH", "/v1/streams/s/speakers/S1", remember);
    assert!(reply.refusal(500, "storage").contains(reason), "{reply:?}");
    assert_eq!(daemon.get("/v1/streams/s/turns").json()["names"], json!({}));
}

#[test]
fn one_that_cannot_be_made() {
    // A mode would not stop root.
    let file = NamedTempFile::new().unwrap();
    let daemon = Daemon::keeping_state_in(&file.path().join("state"), "");
    labels_but_stores_no_voice(&daemon, "Not a directory");
}

#[test]
fn one_whose_voices_are_damaged_says_what_to_do_and_never_that_a_voice_is_gone() {
    let daemon = Daemon::start();
    daemon.send_json("PUT", "/v1/voices/Ann", made_up_voice(0)).json();
    let path = daemon.state_directory().join("voices.db");
    let sound = fs::read(&path).unwrap();
    let cut = sound[..sound.len() - 100].to_vec();
    let zeroed = [&cut[..], &[0; 100]].concat();
    for damaged in [cut, zeroed, vec![7; 4_096]] {
        fs::write(&path, &damaged).unwrap();
        for (method, route) in [("GET", ""), ("GET", "/Ann"), ("DELETE", "/Ann")] {
            let reply = daemon.request(method, &format!("/v1/voices{route}"), &[], b"");
            let message = reply.refusal(500, "storage");
            assert!(message.contains("voices.db is damaged") && message.contains("from a backup"));
        }
        assert_eq!(fs::read(&path).unwrap(), damaged);
    }
    fs::write(&path, sound).unwrap();
    assert_eq!(daemon.voice_names(), ["Ann"]);
}

#[test]
fn one_whose_voices_a_later_release_wrote() {
    let state = tempfile::tempdir().unwrap();
    let path = state.path().join("voices.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = fs::read(&path).unwrap();
    let daemon = Daemon::keeping_state_in(state.path(), "");
    labels_but_stores_no_voice(&daemon, "a later release wrote it");
    daemon.get("/v1/voices").refusal(500, "storage");
    assert_eq!(daemon.log().matches("no voice will be recognised").count(), 1);
    assert_eq!(fs::read(&path).unwrap(), before);
}
