use std::fs::{self, File};

use crate::harness::*;

#[test]
fn run_and_send_give_the_labels_that_a_socket_gives() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my call.flac");
    fs::write(&file, call_as(12.0..17.0, "-f flac")).unwrap();
    let daemon = Daemon::start();
    let events = daemon.label("socket/audio", &s16le(&call(12.0..17.0)));
    assert!(!final_turns(&events).is_empty());

    let rttm = succeeds(diarized().arg("run").arg(&file).args(["--format", "rttm"]));
    assert!(rttm.starts_with("SPEAKER my_call 1 "), "{rttm}");
    assert_eq!(parse_rttm(&rttm), final_turns(&events));
    let piped = succeeds(
        diarized()
            .args(["run", "-", "--format=json", "--labels=live"])
            .stdin(File::open(&file).unwrap()),
    );
    assert_eq!(turns_of(&piped.parse().unwrap()), live_turns(&events));

    let page = format!("http://{}/", daemon.address);
    let sent = succeeds(diarized().arg("send").arg(&file).args([
        "--to",
        &page,
        "--fast",
        "--format=json",
    ]));
    assert_eq!(
        numbered(&sent.lines().map(|line| line.parse().unwrap()).collect::<Vec<_>>()),
        numbered(&events)
    );
}

#[test]
fn people_get_text() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("short.wav");
    fs::write(&file, call_as(12.0..14.0, "-f wav")).unwrap();
    let text = succeeds(diarized().arg("run").arg(&file));
    assert!(text.ends_with(" - 00:02.000  S1\n1 speaker\n"), "{text}");

    let daemon = Daemon::with("", |command| command.env("DIARIZED_TOKEN", "secret"));
    let send = || {
        let mut send = diarized();
        send.arg("send").arg(&file).args(["--to", &daemon.address, "--stream", "short"]);
        send
    };
    assert!(fails(&mut send()).contains("token"));
    let text = succeeds(send().env("DIARIZED_TOKEN", "secret"));
    assert!(
        text.contains("S1 starts\n") && text.ends_with("00:02.000  S1 stops\n00:02.000  ended\n"),
        "{text}"
    );

    let mut nobody_there = send();
    drop(daemon);
    assert!(fails(&mut nobody_there).contains("diarized serve"));
    assert!(fails(diarized().args(["run", "missing.wav"])).contains("missing.wav"));
}
