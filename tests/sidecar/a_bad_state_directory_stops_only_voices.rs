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
