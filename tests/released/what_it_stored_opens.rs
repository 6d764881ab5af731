//! Saved streams, voices and the model cache. `kernels/src/cuda/tuning.rs` reads the `tuning.json`.

use std::collections::BTreeMap;

use kernels::checkpoint::Checkpoint;
use sha2::{Digest, Sha256};

use super::*;
use crate::transcriber::stand_in::{Answer, StandIn};

#[track_caller]
fn assert_replies_as_the_release(daemon: &Daemon, path: &str, then: &Value) {
    let now = daemon.get(path).json();
    assert!(holds(&now, then), "{path} was {then}, and is {now}");
}

#[test]
fn streams_and_voices_are_whole_at_the_first_start_and_at_the_next() {
    each(&RELEASES, |release| {
        let folder = release.state();
        // Without one, speech that is owed its words would become gaps.
        let transcriber = StandIn::start(Answer::Words);
        let config = format!("transcriber.url = {:?}", transcriber.url);
        let mut daemon = Daemon::keeping_state_in(folder.path(), &config);
        let check = |daemon: &Daemon, changed: &[&str]| {
            for (path, then) in release.json("replies.json").as_object().unwrap() {
                if !changed.contains(&path.as_str()) {
                    assert_replies_as_the_release(daemon, path, then);
                }
            }
            assert_replies_as_the_release(daemon, "/v1/voices/Sheila", &release.json("voice.json"));
            for state in ["waiting", "ended"] {
                assert_eq!(daemon.get(&format!("/v1/streams/{state}")).json()["state"], state);
            }
        };
        check(&daemon, &[]);
        let word = br#"[{"word":"Hello.","start":1.8,"end":2.2}]"#;
        assert_eq!(
            daemon.request("POST", "/v1/streams/ended/words?keep=true", &[], word).status,
            200
        );
        daemon.signal("TERM");
        daemon.restart();
        check(&daemon, &["/v1/streams/ended", "/v1/streams/ended/transcript"]);
        assert_eq!(daemon.get("/v1/streams/ended/transcript").json()["lines"][0]["text"], "Hello.");
    });
}

#[test]
fn the_waiting_streams_sender_goes_on_with_the_same_ids_and_names() {
    each(&RELEASES, |release| {
        let folder = release.state();
        // Names must come from the stream, not from a recognised voice.
        fs::remove_file(folder.path().join("voices.db")).unwrap();
        let daemon = Daemon::keeping_state_in(folder.path(), "");
        let then = &release.json("replies.json")["/v1/streams/waiting/turns"];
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
    });
}

#[test]
fn a_stored_voice_and_an_exported_one_name_their_person() {
    each(&RELEASES, |release| {
        let folder = release.state();
        let daemon = Daemon::keeping_state_in(folder.path(), "");
        let recognised = |stream: &str| {
            daemon.label(&format!("{stream}/audio"), &s16le(&call(SHEILA_EARLIER)));
            daemon.get(&format!("/v1/streams/{stream}/turns")).json()["names"].take()
        };
        assert_eq!(recognised("stored"), json!({"S1": "Sheila"}));

        assert_eq!(daemon.request("DELETE", "/v1/voices/Sheila", &[], b"").status, 204);
        let export = release.text("voice.json");
        assert_eq!(
            daemon.request("PUT", "/v1/voices/Imported", &[], export.as_bytes()).status,
            201
        );
        assert_eq!(recognised("imported"), json!({"S1": "Imported"}));
    });
}

/// By its path in the cache, each file's source under `.cache` and its hash.
fn cached_models(release: Release) -> BTreeMap<String, [String; 2]> {
    // The first release's folder has no such list.
    let first = json!({
        "models-v1/segmentation-3.0.safetensors": [
            "models/segmentation-3.0/pytorch_model.bin",
            "436be7cb90bae3a069be8cf2a7e635e1eff8a3d7a91d1937158c68c371837a2a",
        ],
        "models-v1/campplus_cn_en_common.safetensors": [
            "models/campplus_cn_en_common.pt",
            "19f526b6e711b0ddc70b49bf6f651c44a8f3ade81fcefa32b832e4017593dd2c",
        ],
    });
    let list = if release == RELEASES[0] { first } else { release.json("models.json") };
    serde_json::from_value(list).unwrap()
}

/// No weights are committed, so the cache is written here. The hashes are of the release's files.
#[test]
fn its_model_cache_is_used_as_it_is() {
    each(&RELEASES, |release| {
        let cache = TempDir::new().unwrap();
        let folder = cache.path().join("models-v1");
        fs::create_dir(&folder).unwrap();
        for (path, [source, sha256]) in cached_models(release) {
            let weights = Checkpoint::parse(&fs::read(fetched(&source)).unwrap());
            let bytes = weights.unwrap().to_safetensors().unwrap();
            assert_eq!(format!("{:x}", Sha256::digest(&bytes)), sha256, "{path}");
            fs::write(cache.path().join(path), bytes).unwrap();
        }
        // These are no addresses, so a download would fail before it began.
        let no_hubs = [("HF_ENDPOINT", "none"), ("MODELSCOPE_ENDPOINT", "none")];
        let daemon = Daemon::with("", |serve| {
            serve.env_remove("DIARIZED_MODELS").env("CACHE_DIRECTORY", cache.path()).envs(no_hubs)
        });
        assert_eq!(daemon.get("/v1/status").json()["engine"]["embedder"], "campplus");
        assert!(!daemon.log().contains("WARN"));
        succeeds(diarized().arg("models").env("DIARIZED_MODELS", folder));
    });
}
