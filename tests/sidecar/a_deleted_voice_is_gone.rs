use std::os::unix::fs::PermissionsExt;

use super::*;

/// Whether the name, and whether any four numbers in a row of the embedding, are in the state directory.
fn traces(daemon: &Daemon, voice: &Value) -> (bool, bool) {
    let files = fs::read_dir(daemon.state_directory()).unwrap();
    let all =
        Vec::from_iter(files.flat_map(|file| fs::read(file.unwrap().path()).unwrap_or_default()));
    let holds = |part: &[u8]| all.windows(part.len()).any(|window| window == part);
    let embedding: Vec<f32> = serde_json::from_value(voice["embedding"].clone()).unwrap();
    (holds(voice["name"].as_str().unwrap().as_bytes()), f32le(&embedding).chunks(16).any(holds))
}

#[test]
fn only_its_owner_can_read_a_voice_and_no_byte_of_it_outlasts_its_deletion() {
    let daemon = Daemon::start();
    let put = |name: &str, seed| {
        daemon.send_json("PUT", &voice_path(name), made_up_voice(seed)).json();
        daemon.get(&voice_path(name)).json()
    };
    let voices = Vec::from_iter((0..12).map(|n| put(&format!("Person number {n}."), n)));
    let mode = |file| daemon.state_directory().join(file).metadata().unwrap().permissions().mode();
    assert_eq!((mode("") & 0o777, mode("voices.db") & 0o777), (0o700, 0o600));
    assert_eq!(traces(&daemon, &voices[5]), (true, true));

    let path = voice_path("Person number 5.");
    assert_eq!(daemon.send_json("DELETE", &path, "").status, 204);
    assert_eq!(traces(&daemon, &voices[5]), (false, false));
    daemon.get(&path).refusal(404, "not_found");
    daemon.send_json("DELETE", &path, "").refusal(404, "not_found");
    put("Person number 6.", 99);
    assert_eq!(traces(&daemon, &voices[6]), (true, false));
}

#[test]
fn a_daemon_that_shares_the_directory_learns_and_forgets_the_voice_too() {
    let first = Daemon::start();
    let second = Daemon::keeping_state_in(&first.state_directory(), "");
    first.put_recording("Diane", DIANE).json();
    assert_eq!(second.voice_names(), ["Diane"]);
    eventually("her name", || {
        (second.recognises(11.0..14.0) == json!({"S1": "Diane"})).then_some(())
    });
    first.send_json("DELETE", "/v1/voices/Diane", "");
    eventually("no name", || (second.recognises(11.0..14.0) == json!({})).then_some(()));
}
