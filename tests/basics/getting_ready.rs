use std::{fs, os::unix::fs::symlink, process::Command};

use crate::harness::*;

#[test]
fn a_daemon_that_is_still_loading_says_so_and_holds_an_early_sender() {
    // The embedder's file is a pipe, so loading lasts until the test fills it.
    let models = tempfile::tempdir().unwrap();
    let pipe = models.path().join("campplus_cn_en_common.pt");
    symlink(fetched("models/segmentation-3.0"), models.path().join("segmentation-3.0")).unwrap();
    succeeds(Command::new("mkfifo").arg(&pipe));
    let mut daemon = Daemon::listening("", |command| command.env("DIARIZED_MODELS", models.path()));

    assert_eq!(daemon.get("/healthz").status, 200);
    assert!(daemon.get("/readyz").refusal(503, "not_ready").contains("models"));
    let status = daemon.get("/v1/status").json();
    assert_eq!((&status["ready"], &status["engine"]), (&json!(false), &Value::Null));
    let mut early = daemon.socket("early/audio");
    early.send(&s16le(&call(11.0..13.0)));

    fs::write(&pipe, fs::read(fetched("models/campplus_cn_en_common.pt")).unwrap()).unwrap();
    daemon.wait_until_ready();
    assert_eq!(speakers(&final_turns(&early.end())).len(), 1);
    assert_eq!(daemon.get("/v1/status").json()["engine"]["device"], "cpu");
}

#[test]
fn without_a_gpu_auto_says_why_it_took_the_cpu_and_cuda_fails() {
    let hide_gpus = ("CUDA_VISIBLE_DEVICES", "-1");
    let daemon = Daemon::with("", |command| command.args(["--device", "auto"]).envs([hide_gpus]));
    let engine = &daemon.get("/v1/status").json()["engine"];
    let reason = engine["fallback"].as_str().unwrap().lines().next().unwrap();
    assert!(
        engine["device"] == "cpu" && reason.contains("NVIDIA") && daemon.log().contains(reason),
        "{engine}"
    );

    let error = fails(
        diarized().args(["serve", "--listen", "127.0.0.1:0", "--device", "cuda"]).envs([hide_gpus]),
    );
    assert!(error.contains(reason), "{error}");
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let error = fails(diarized().args(["serve", "--listen", &address]));
    assert!(error.contains(&address) && error.contains("in use"), "{error}");
}
