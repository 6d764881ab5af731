use super::{whisper::Whisper, *};

/// Whisper mishears some words, so any one of each person's will do.
const DIANES: [&str; 2] = ["Diane", "Jersey"];
const SHEILAS: [&str; 3] = ["Sheila", "Texas", "Chicago"];

#[test]
fn in_a_recording_on_the_command_line() {
    let Some(whisper) = Whisper::start() else { return };
    let (file, config) = (file_of(BOTH), NamedTempFile::new().unwrap());
    // It shares a core with other tests.
    fs::write(&config, "transcriber.timeout_seconds = 240").unwrap();
    let mut run = diarized();
    run.arg("run").arg(file.path()).args(["--transcriber", &whisper.url]);
    let output = succeeds(run.arg("--config").arg(config.path()));
    let who_says = |words: &[&str]| {
        let line = output.lines().find(|line| words.iter().any(|word| line.contains(word)))?;
        Some(line.split_once(": ")?.0)
    };
    assert_eq!([who_says(&DIANES), who_says(&SHEILAS)], [Some("S1"), Some("S2")], "{output}");
}
