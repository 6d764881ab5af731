use std::{
    fs::{self, File},
    process::Command,
};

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
fn cores_that_share_a_file_give_the_labels_of_one_core() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("call.wav");
    // Longer than a ring, which then wraps while workers take turns at it.
    fs::write(&file, call_as(7.0..25.0, "-f wav")).unwrap();
    let mut all_cores = diarized();
    all_cores.arg("run").arg(&file).args(["--format=rttm", "--labels=live", "--precision=int16"]);

    let status = fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.split_once("Cpus_allowed_list:").unwrap().1.trim_start();
    let mut one_core = Command::new("taskset");
    one_core.args(["--cpu-list", allowed.split(['-', ',', '\n']).next().unwrap()]);
    one_core.arg(all_cores.get_program()).args(all_cores.get_args()).env_clear();
    one_core.envs(all_cores.get_envs().filter_map(|(name, value)| Some((name, value?))));

    let shared = succeeds(&mut all_cores);
    assert!(parse_rttm(&shared).len() > 2, "{shared}");
    assert_eq!(shared, succeeds(&mut one_core));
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
