//! What a new user does: an empty home, no flags, and the real Hugging Face.

use std::io::Write;

use tempfile::tempdir;

use super::hub::*;
use crate::harness::*;

/// Any answer counts, and so does a bad certificate: a user would meet those too.
fn has_network() -> bool {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let mut curl = std::process::Command::new("curl");
    let status =
        curl.args(["-s", "-o", "/dev/null", "--head", "--connect-timeout", "20", &hub]).status();
    // curl's codes for a proxy or host that has no address, refuses, or stays silent.
    !matches!(status.unwrap().code(), Some(5 | 6 | 7 | 28))
}

#[test]
fn a_recording_goes_in_and_speakers_come_out() {
    if !has_network() {
        // Written past the test runner, which hides what a passing test prints.
        return std::io::stderr()
            .write_all(b"skipped, for want of a network: the first run\n")
            .unwrap();
    }
    let (home, modelscope) = (tempdir().unwrap(), Hub::start(|_| response("403 Forbidden", b"")));
    let daemon = Daemon::with("", |serve| {
        for name in ["MODELS", "DEVICE", "STATE_DIR"] {
            serve.env_remove(format!("DIARIZED_{name}"));
        }
        for name in
            ["CACHE_DIRECTORY", "STATE_DIRECTORY", "XDG_CACHE_HOME", "XDG_STATE_HOME", "HF_TOKEN"]
        {
            serve.env_remove(name);
        }
        serve.env("HOME", home.path()).env("MODELSCOPE_ENDPOINT", &modelscope.url)
    });
    assert!(daemon.get("/").text.contains("<title>diarized</title>"));
    assert!(cached(home.path()).contains(&"segmentation-3.0.safetensors".into()));

    let mut send = diarized();
    send.arg("send").arg(call_path()).args(["--fast", "--stream", "call", "--to"]);
    let shown = succeeds(send.arg(format!("ws://{}", daemon.address)));
    let turns = turns_of(&daemon.get("/v1/streams/call/turns").json());
    let status = daemon.get("/v1/status").json();
    let rough = status["engine"]["embedder"] == "builtin";
    assert_eq!(status["warnings"][0]["code"] == "rough_labels", rough, "{status}");
    assert_says(&shown, &["S1", "S2"]);
    assert!(der(&call_turns(), &turns) < if rough { 45.0 } else { 20.0 }, "{status}: {turns:?}");
}
