use std::{fs, process::Command};

use tempfile::TempDir;

use crate::harness::*;

#[test]
fn the_unpacked_deb_has_its_units_and_manual_and_labels_a_recording() {
    let folder = TempDir::new().unwrap();
    let mut build = Command::new(checkout("scripts/build-deb"));
    build
        .arg(env!("CARGO_BIN_EXE_diarized"))
        .arg(folder.path())
        .env("DPKG_DEB_COMPRESSOR_TYPE", "none");
    let package = succeeds(&mut build);
    succeeds(
        Command::new("dpkg-deb")
            .args(["--raw-extract", package.trim(), "root"])
            .current_dir(&folder),
    );

    let root = folder.path().join("root");
    for (path, content) in [
        ("DEBIAN/control", "libc6 (>="),
        ("DEBIAN/conffiles", "/etc/diarized/diarized.toml"),
        ("etc/diarized/diarized.toml", "[server]"),
        ("usr/lib/systemd/system/diarized.service", "--device cuda"),
        ("usr/lib/systemd/system/diarized@.service", "--device cuda:%i"),
        ("usr/lib/systemd/system/sleep.target.wants/diarized-sleep.service", "diarized-sleep stop"),
        ("usr/sbin/diarized-sleep", "systemctl"),
        ("usr/lib/systemd/user/diarized.service", "--capture loopback"),
        ("usr/share/bash-completion/completions/diarized", "--max-speakers"),
        ("usr/share/fish/vendor_completions.d/diarized.fish", "max-speakers"),
        ("usr/share/zsh/vendor-completions/_diarized", "--max-speakers"),
        ("usr/share/doc/diarized/service.md", "systemctl"),
    ] {
        assert!(fs::read_to_string(root.join(path)).expect(path).contains(content), "{path}");
    }
    let page =
        |name| succeeds(Command::new("zcat").arg(root.join("usr/share/man/man1").join(name)));
    assert!(
        page("diarized.1.gz").contains("serve")
            && page("diarized-serve.1.gz").contains("DIARIZED_LISTEN")
    );

    fs::write(folder.path().join("call.flac"), call_as(11.0..14.0, "-f flac")).unwrap();
    let mut run = Command::new(root.join("usr/bin/diarized"));
    run.args(["run", "call.flac", "--format=rttm", "--device=cpu", "--models"])
        .arg(fetched("models"));
    assert_eq!(speakers(&parse_rttm(&succeeds(run.env_clear().current_dir(&folder)))).len(), 1);
}
