//! The daemon drives a transcriber: whisper.cpp, or a stand-in that misbehaves on request.

mod a_failing_one_costs_only_words;
mod a_restart_leaves_no_silent_hole;
mod corrections_across_channels;
mod openais_own_client_gets_speakers;
mod run_and_check;
mod speech_becomes_lines;
pub mod stand_in;
pub mod whisper;
mod whisper_hears_each_speaker;

use std::{fs, ops::Range};

use tempfile::NamedTempFile;

use self::stand_in::{Answer, StandIn};
use crate::harness::*;

const KEY: &str = "sk-0123456789abcdef";
/// Diane, and from 3.5 s on Sheila.
const BOTH: Range<f64> = 11.0..18.0;

/// A daemon that sends this transcriber the key, with more keys under `[transcriber]`.
fn daemon_with(url: &str, keys: &str) -> Daemon {
    Daemon::with(&format!("[transcriber]\nurl = {url:?}\n{keys}"), |serve| {
        serve.env("DIARIZED_TRANSCRIBER_KEY", KEY).env("DIARIZED_LOG", "debug")
    })
}

/// A stream's lines, as `S1: text`.
fn lines(daemon: &Daemon, id: &str) -> Vec<String> {
    let reply = daemon.get(&format!("/v1/streams/{id}/transcript?format=text"));
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.text.lines().map(String::from).collect()
}

fn file_of(seconds: Range<f64>) -> NamedTempFile {
    let file = NamedTempFile::with_suffix(".flac").unwrap();
    fs::write(&file, call_as(seconds, "-f flac")).unwrap();
    file
}

fn flush(socket: &mut Socket) {
    socket.send_text(json!({"type": "flush"}));
}

/// The reply to a name waits for a save.
fn save_as(daemon: &Daemon, id: &str, name: &str) {
    let path = format!("/v1/streams/{id}/speakers/S1");
    assert_eq!(daemon.send_json("PATCH", &path, json!({"name": name})).status, 200);
}

/// Reads up to the first line that has this text.
fn line_with(socket: &mut Socket, text: &str) -> Value {
    let has_it = |line: &&Value| line["text"].as_str().unwrap().contains(text);
    loop {
        if let Some(line) =
            socket.until("transcript")["lines"].as_array().unwrap().iter().find(has_it)
        {
            return line.clone();
        }
    }
}
