use std::process::Command;

use tempfile::TempDir;

use super::*;

/// Whether `diarized check` passed, and what it printed.
fn check(
    server: &SoundServer,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> (bool, String) {
    let (mut command, state) = (diarized(), TempDir::new().unwrap());
    command.args(["check", "--listen=127.0.0.1:0", "--state-dir"]).arg(state.path().join("new"));
    let output = adjust(server.reach(&mut command)).output().unwrap();
    assert!(!state.path().join("new").exists());
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[track_caller]
fn assert_line(text: &str, start: &str, rest: &str) {
    assert!(text.lines().any(|line| line.starts_with(start) && line.contains(rest)), "{text}");
}

#[test]
fn devices_lists_what_capture_takes() {
    let server = SoundServer::running();
    let list = succeeds(server.reach(diarized().arg("devices")).env("CUDA_VISIBLE_DEVICES", ""));
    assert_line(&list, "  mic", "[default]");
    assert_line(&list, "  speakers.monitor", "[loopback]");
    assert_line(&list, "  alsa:card", "");
    assert_line(&list, "  none", "NVIDIA driver");
}

#[test]
fn check_passes_what_works_and_gives_the_remedy_for_the_rest() {
    let server = SoundServer::running();
    server.hum("room");
    let (passed, text) =
        check(&server, |command| command.args(["--capture=default", "--capture=loopback"]));
    assert!(passed, "{text}");
    assert_line(&text, "ok    device", "cpu");
    assert_line(&text, "ok    input", r#""default" is "mic""#);
    assert_line(&text, "note  input", "no signal");

    let (passed, text) = check(&server, |command| {
        command.args(["--capture=USB Mic", "--device=cuda"]).env("CUDA_VISIBLE_DEVICES", "")
    });
    assert!(!passed);
    assert_line(&text, "ok    models", "");
    assert_line(&text, "FAIL  device", "NVIDIA driver");
    assert_line(&text, "FAIL  input", "`diarized devices`");
}

#[test]
fn captures_that_could_never_run_are_refused() {
    let (server, folder) = (SoundServer::stopped(), TempDir::new().unwrap());
    let file = folder.path().join("diarized.toml");
    for (config, cause) in [
        ("[[capture]]\ndevices = []", "line 2"),
        ("[[capture]]\ndevices = ['mic', 'mic']", "given twice"),
        ("[[capture]]\nforget_after = 2", "from 60"),
        ("[[capture]]\n[[capture]]", "its own `stream`"),
    ] {
        std::fs::write(&file, config).unwrap();
        let (passed, text) = check(&server, |command| command.arg("--config").arg(&file));
        assert!(!passed && text.contains(cause), "{text}");
        let serve = ["serve", "--listen=127.0.0.1:0", "--config"];
        assert!(fails(server.reach(&mut diarized()).args(serve).arg(&file)).contains(cause));
    }
}
