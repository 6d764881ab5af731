//! Words, names, voices and other people's clients.

mod a_bad_state_directory_stops_only_voices;
mod a_deleted_voice_is_gone;
mod a_name_reaches_every_subscriber;
mod a_remembered_voice_is_named_in_a_later_stream;
mod a_voice_is_enrolled_and_exported;
mod diarts_own_client_gets_labels;
mod kept_words_follow_corrections_into_the_folder;
mod odd_names_stay_text;
mod the_openapi_document_is_true;
mod the_shared_cases_hold;
mod the_shortest_clients_work;
mod uploads_are_bounded;
mod voices_are_whole_after_a_kill;
mod words_get_the_right_speaker;
mod words_wait_for_labels;

use std::{fs, ops::Range, process::Command};

use tempfile::NamedTempFile;

use crate::harness::*;

impl Daemon {
    fn put_recording(&self, name: &str, seconds: Range<f64>) -> Reply {
        self.request("PUT", &voice_path(name), &[], &call_as(seconds, "-f flac"))
    }

    fn voice_names(&self) -> Vec<String> {
        let voices = self.get("/v1/voices").json();
        let name = |voice: &Value| voice["name"].as_str().unwrap().to_owned();
        voices["voices"].as_array().unwrap().iter().map(name).collect()
    }

    /// The names that a new stream of these seconds of the call ends up with.
    fn recognises(&self, seconds: Range<f64>) -> Value {
        self.label("later/audio", &s16le(&call(seconds)));
        self.get("/v1/streams/later/turns").json()["names"].take()
    }
}

fn voice_path(name: &str) -> String {
    format!("/v1/voices/{}", name.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>())
}

/// An export of nobody's voice, which differs from seed to seed.
pub fn made_up_voice(seed: usize) -> Value {
    let raw = Vec::from_iter((0..192).map(|n| ((seed * 192 + n).pow(2) as f64).sin()));
    let length = raw.iter().map(|x| x * x).sum::<f64>().sqrt();
    let embedding = Vec::from_iter(raw.iter().map(|x| (x / length) as f32));
    json!({"format": 1, "name": "x", "embedder": "campplus", "stored_at": 0, "embedding": embedding})
}

/// Python with the tests' packages and the client, in `examples/`.
pub fn python() -> Command {
    let mut python = Command::new(fetched("venv/bin/python"));
    python.current_dir(checkout("examples")).env_remove("DIARIZED_TOKEN");
    python.env("PYTHONPATH", checkout("clients/python/src"));
    // Compiling OpenAI's package afresh each time would triple its start.
    python.env_remove("PYTHONDONTWRITEBYTECODE");
    python.env("PYTHONUNBUFFERED", "1").env("no_proxy", "127.0.0.1");
    python
}
