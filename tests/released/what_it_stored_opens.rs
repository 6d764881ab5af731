//! Saved streams, voices and the model cache. `kernels/src/cuda/tuning.rs` reads the `tuning.json`.

use kernels::checkpoint::Checkpoint;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::*;

/// The release's state directory, as if it had stopped just now.
pub fn state() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["streams.db", "voices.db"] {
        fs::copy(recorded(name), folder.path().join(name)).unwrap();
    }
    let file = rusqlite::Connection::open(folder.path().join("streams.db")).unwrap();
    let now = "UPDATE streams SET head = json_set(head, '$.active_at', unixepoch())";
    assert_eq!(file.execute(now, []).unwrap(), 2);
    folder
}

/// Whether `now` is `then`, with perhaps more fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[track_caller]
fn assert_replies_as_the_release(daemon: &Daemon, path: &str, then: &Value) {
    let now = daemon.get(path).json();
    assert!(holds(&now, then), "{path} was {then}, and is {now}");
}

#[test]
fn streams_and_voices_are_whole_at_the_first_start_and_at_the_next() {
    let folder = state();
    let mut daemon = Daemon::keeping_state_in(folder.path(), "");
    let check = |daemon: &Daemon| {
        for (path, then) in recorded_json("replies.json").as_object().unwrap() {
            assert_replies_as_the_release(daemon, path, then);
        }
        assert_replies_as_the_release(daemon, "/v1/voices/Sheila", &recorded_json("voice.json"));
        for state in ["waiting", "ended"] {
            assert_eq!(daemon.get(&format!("/v1/streams/{state}")).json()["state"], state);
        }
    };
    check(&daemon);
    let word = br#"[{"word":"Hello.","start":1.8,"end":2.2}]"#;
    assert_eq!(daemon.request("POST", "/v1/streams/ended/words?keep=true", &[], word).status, 200);
    daemon.signal("TERM");
    daemon.restart();
    check(&daemon);
    assert_eq!(daemon.get("/v1/streams/ended/transcript").json()["lines"][0]["text"], "Hello.");
}

#[test]
fn the_waiting_streams_sender_goes_on_with_the_same_ids_and_names() {
    let folder = state();
    // Names must come from the stream, not from a recognised voice.
    fs::remove_file(folder.path().join("voices.db")).unwrap();
    let daemon = Daemon::keeping_state_in(folder.path(), "");
    let then = &recorded_json("replies.json")["/v1/streams/waiting/turns"];
    let mut sender = daemon.socket("waiting/audio?resume=true");
    let snapshot = sender.until("snapshot");
    assert_eq!((turns_of(&snapshot), &snapshot["seq"]), (turns_of(then), &then["seq"]));

    // They come in the other order, and with other words, than the ids were given for.
    let start = (snapshot["received"].as_f64().unwrap() * 1e3) as u64;
    sender.send(&s16le(&[call(SHEILA_EARLIER), call(18.6..21.4)].concat()));
    let turns = final_turns(&sender.end());
    let at = |time: u64| {
        let covering = turns.iter().filter(|turn| (turn.start..turn.end).contains(&time));
        Vec::from_iter(covering.map(|turn| turn.speaker.as_str()))
    };
    assert_eq!(
        [2_000, 7_000, start + 1_500, start + 4_700].map(at),
        [["S1"], ["S2"], ["S2"], ["S1"]]
    );
    let names = &daemon.get("/v1/streams/waiting/turns").json()["names"];
    assert_eq!(names, &json!({"S1": "Diane", "S2": "Zoë 🎙"}));
}

#[test]
fn a_stored_voice_and_an_exported_one_name_their_person() {
    let folder = state();
    let daemon = Daemon::keeping_state_in(folder.path(), "");
    let recognised = |stream: &str| {
        daemon.label(&format!("{stream}/audio"), &s16le(&call(SHEILA_EARLIER)));
        daemon.get(&format!("/v1/streams/{stream}/turns")).json()["names"].take()
    };
    assert_eq!(recognised("stored"), json!({"S1": "Sheila"}));

    assert_eq!(daemon.request("DELETE", "/v1/voices/Sheila", &[], b"").status, 204);
    let export = recorded_text("voice.json");
    assert_eq!(daemon.request("PUT", "/v1/voices/Imported", &[], export.as_bytes()).status, 201);
    assert_eq!(recognised("imported"), json!({"S1": "Imported"}));
}

/// No weights are committed, so the cache is written here. The hashes are of the release's files.
#[test]
fn its_model_cache_is_used_as_it_is() {
    let cache = TempDir::new().unwrap();
    let folder = cache.path().join("models-v1");
    fs::create_dir(&folder).unwrap();
    for (name, published, sha256) in [
        (
            "segmentation-3.0",
            "segmentation-3.0/pytorch_model.bin",
            "436be7cb90bae3a069be8cf2a7e635e1eff8a3d7a91d1937158c68c371837a2a",
        ),
        (
            "campplus_cn_en_common",
            "campplus_cn_en_common.pt",
            "19f526b6e711b0ddc70b49bf6f651c44a8f3ade81fcefa32b832e4017593dd2c",
        ),
    ] {
        let weights = Checkpoint::parse(&fs::read(fetched("models").join(published)).unwrap());
        let bytes = weights.unwrap().to_safetensors().unwrap();
        assert_eq!(format!("{:x}", Sha256::digest(&bytes)), sha256, "{name}");
        fs::write(folder.join(format!("{name}.safetensors")), bytes).unwrap();
    }
    // These are no addresses, so a download would fail before it began.
    let no_hubs = [("HF_ENDPOINT", "none"), ("MODELSCOPE_ENDPOINT", "none")];
    let daemon = Daemon::with("", |serve| {
        serve.env_remove("DIARIZED_MODELS").env("CACHE_DIRECTORY", cache.path()).envs(no_hubs)
    });
    assert_eq!(daemon.get("/v1/status").json()["engine"]["embedder"], "campplus");
    assert!(!daemon.log().contains("WARN"));
    succeeds(diarized().arg("models").env("DIARIZED_MODELS", folder));
}
