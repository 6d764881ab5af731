//! What these scenarios share.

use std::path::Path;

use crate::harness::*;

/// Bytes in a second of the default format.
pub const SECOND: usize = 32_000;

/// Three and a half seconds of the call's first speaker.
pub fn first_voice() -> Vec<u8> {
    s16le(&call(DIANE))
}

/// Five seconds of its second speaker.
pub fn second_voice() -> Vec<u8> {
    s16le(&call(22.0..27.0))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// Waits until the stream's report has this value.
pub fn until_report(daemon: &Daemon, id: &str, field: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    eventually(&format!("{field} of {id} to be {value}"), || {
        let reply = daemon.get(&format!("/v1/streams/{id}"));
        (reply.status == 200).then(|| reply.json()).filter(|report| report[field] == value)
    })
}

/// Reads until the stream is saved up to this time.
pub fn until_saved(socket: &mut Socket, seconds: f64) {
    while number(&socket.until("progress")["saved"]) < seconds {}
}

pub fn until_logged(daemon: &Daemon, text: &str) {
    eventually(&format!("{text:?} in the log"), || daemon.log().contains(text).then_some(()));
}

/// Returns the reply's status.
pub fn name(daemon: &Daemon, id: &str, speaker: &str, name: &str) -> u16 {
    let (path, body) = (format!("/v1/streams/{id}/speakers/{speaker}"), json!({"name": name}));
    let json = [("content-type", "application/json")];
    let reply = daemon.request("PATCH", &path, &json, body.to_string().as_bytes());
    assert!(reply.status < 300, "{reply:?}");
    reply.status
}

/// Begins a stream in which S1 has spoken.
pub fn with_a_speaker(daemon: &Daemon, id: &str) -> Socket {
    let mut sender = daemon.socket(&format!("{id}/audio"));
    sender.send(&first_voice());
    sender.until_labelled(3.0);
    sender
}

pub fn names(daemon: &Daemon, id: &str) -> Value {
    daemon.get(&format!("/v1/streams/{id}/turns")).json()["names"].take()
}

/// Who speaks at this many milliseconds.
pub fn speaking_at(turns: &[Turn], time: u64) -> Vec<&str> {
    let covering = turns.iter().filter(|turn| (turn.start..turn.end).contains(&time));
    covering.map(|turn| turn.speaker.as_str()).collect()
}

/// Whether any file in `directory` has these bytes.
pub fn on_disk(directory: &Path, bytes: &[u8]) -> bool {
    std::fs::read_dir(directory).unwrap().any(|entry| {
        // A journal may be gone by now.
        let content = std::fs::read(entry.unwrap().path()).unwrap_or_default();
        content.windows(bytes.len()).any(|window| window == bytes)
    })
}

/// The daemon's memory of this kind, such as `VmRSS`, in bytes.
pub fn memory(daemon: &Daemon, kind: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.pid())).unwrap();
    let line = status.lines().find(|line| line.starts_with(kind)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
}

/// How many windows have gone through the networks.
pub fn hops(daemon: &Daemon) -> u64 {
    daemon.get("/v1/status").json()["engine"]["hops"].as_u64().unwrap()
}

/// The value of a metric that has no labels.
pub fn metric(daemon: &Daemon, name: &str) -> f64 {
    let (text, name) = (daemon.get("/metrics").text, format!("diarized_{name} "));
    text.lines().find_map(|line| line.strip_prefix(&name)?.parse().ok()).unwrap()
}
