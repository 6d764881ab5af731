use super::*;

#[test]
fn check_tries_the_transcriber_and_run_fails_on_a_gap() {
    let transcriber = StandIn::start(Answer::TextAlone);
    let (folder, file) = (tempfile::tempdir().unwrap(), file_of(11.0..12.5));
    let (key, results) = (folder.path().join("key"), folder.path().join("results"));
    fs::write(&key, format!("\u{feff}{KEY}\r\n")).unwrap();
    let command = |name: &str| {
        let mut command = diarized();
        command.args([name, "--transcriber", &transcriber.url, "--transcriber-key-file"]).arg(&key);
        // Speech for this machine takes no proxy, here one that would refuse it.
        command.env("ALL_PROXY", &transcriber.url).env_remove("NO_PROXY").env_remove("no_proxy");
        command.env("DIARIZED_STATE_DIR", folder.path()).env("DIARIZED_LISTEN", "127.0.0.1:0");
        command
    };
    let report = succeeds(&mut command("check"));
    assert!(report.contains("ok    transcriber") && report.contains("text alone"), "{report}");
    assert_eq!(transcriber.asked()[0].authorization, Some(format!("Bearer {KEY}")));
    let run = || {
        let mut run = command("run");
        run.arg(file.path());
        run
    };
    succeeds(run().args(["--format", "srt", "--output-dir"]).arg(&results));
    let result = fs::read_dir(&results).unwrap().next().unwrap().unwrap().path();
    assert!(
        result.extension().unwrap() == "srt"
            && fs::read_to_string(result).unwrap().contains("S1: Clip 2.")
    );

    let error = r#"{"detail":"Model 'whisper-1' is not installed"}"#;
    transcriber.answer(Answer::Fixed(
        404,
        ("content-type", "application/json".into()),
        error.into(),
    ));
    let report = Running::start(&mut command("check")).exits(1).output();
    assert!(
        report.contains("FAIL  transcriber") && report.contains("is not installed"),
        "{report}"
    );
    let mut gap = Running::start(&mut run());
    assert_eq!(gap.exits(1).output(), "S1: [not transcribed]\n");
    assert!(gap.log().contains("error: 1.") && gap.log().contains("is not installed"));
    // A result that is there would count as done.
    fails(run().arg("--output-dir").arg(&results));
    assert_eq!(fs::read_dir(&results).unwrap().count(), 1);
}
