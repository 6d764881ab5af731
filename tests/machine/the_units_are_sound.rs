use std::{fs, process::Command};

use tempfile::TempDir;

use crate::harness::*;

fn unit(name: &str) -> String {
    fs::read_to_string(checkout("systemd").join(name)).unwrap()
}

#[test]
fn systemd_has_nothing_to_say_against_them() {
    for (name, scope) in [
        ("diarized.service", "--system"),
        ("diarized@.service", "--system"),
        ("diarized-sleep.service", "--system"),
        ("user/diarized.service", "--user"),
    ] {
        let folder = TempDir::new().unwrap();
        let copy = folder.path().join(name.trim_start_matches("user/"));
        let start = format!("ExecStart={}", env!("CARGO_BIN_EXE_diarized"));
        let script = format!("={} ", checkout("systemd/diarized-sleep").display());
        let text = unit(name).replace("=diarized-sleep ", &script);
        fs::write(&copy, text.replace("ExecStart=diarized", &start)).unwrap();
        let mut verify = Command::new("systemd-analyze");
        let output = verify
            .args(["verify", "--man=no", scope])
            .arg(copy)
            .env("XDG_RUNTIME_DIR", folder.path())
            .output()
            .unwrap();
        // An unknown key or value is only a warning, so the status alone would let it through.
        let complaints = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && !complaints.contains("diarized"),
            "{name}: {complaints}"
        );
    }
}

#[test]
fn the_system_unit_s_exposure_is_3_or_less() {
    let security = ["security", "--offline=true", "--threshold=30"];
    succeeds(
        Command::new("systemd-analyze").args(security).arg(checkout("systemd/diarized.service")),
    );
}

#[test]
fn the_template_differs_from_the_system_unit_only_in_gpu_port_and_state() {
    let settings = |name| {
        unit(name).lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n")
    };
    let expected = settings("diarized.service")
        .replace("diarization", "diarization on GPU %i")
        .replace("--device cuda", "--device cuda:%i\nEnvironment=DIARIZED_LISTEN=127.0.0.1:701%i")
        .replace("diarized/main", "diarized/gpu%i");
    assert_eq!(settings("diarized@.service"), expected);
}
