//! The steps of `scripts/run` that come before and after the build.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use tempfile::tempdir;

use crate::harness::*;

/// Runs one of the functions of `scripts/setup.sh`.
fn setup(function: &str) -> Command {
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", &format!(r#"source "$0"; {function} "$@""#)]);
    bash.arg(checkout("scripts/setup.sh"));
    bash
}

#[test]
fn apt_get_is_waited_for_while_another_holds_its_lock_and_for_nothing_else() {
    let lists = tempdir().unwrap();
    let hold = "import fcntl, sys, time; fcntl.lockf(lock := open(sys.argv[1], 'w'), fcntl.LOCK_EX); \
                print('held', flush=True); time.sleep(240)";
    let mut other =
        Running::start(Command::new("python3").args(["-c", hold]).arg(lists.path().join("lock")));
    other.until("the lock", |other| other.output().contains("held"));

    // It has no sources, and touches nothing outside the folder.
    let config = lists.path().join("apt.conf");
    let settings = format!(
        "Dir {0:?}; Dir::State::lists {0:?}; Dir::State::status \"/dev/null\";",
        lists.path()
    );
    fs::write(&config, settings).unwrap();
    let apt_get = |command: &str| {
        Running::start(setup("when_unlocked").args(["apt-get", command]).env("APT_CONFIG", &config))
    };
    let mut update = apt_get("update");
    update.until("it to wait", |update| update.log().contains("Waiting for another"));
    drop(other);
    update.exits(0);
    assert!(apt_get("nonsense").exits(100).log().contains("Invalid operation"));
}

#[test]
fn the_binary_is_put_on_the_path_and_another_diarized_is_left_alone() {
    let home = tempdir().unwrap();
    let [bin, first, second] =
        ["cargo bin", "a/release", "b/release"].map(|name| home.path().join(name));
    let binary = std::env::var_os("CARGO_BIN_EXE_diarized").unwrap();
    for folder in [&bin, &first, &second] {
        fs::create_dir_all(folder).unwrap();
    }
    for link in [bin.join("cargo"), first.join("diarized"), second.join("diarized")] {
        symlink(&binary, link).unwrap();
    }
    // The script's own tools, without any diarized that this machine has.
    for tool in ["bash", "dirname", "ln", "readlink"] {
        symlink(Path::new("/bin").join(tool), bin.join(tool)).unwrap();
    }
    let link = |built: &Path| {
        let mut script = setup("put_on_path");
        script.arg(built.join("diarized")).env("HOME", home.path()).env("PATH", &bin);
        Running::start(&mut script).exits(0).log()
    };
    assert!(link(&first).contains("cargo bin/diarized"));
    let version =
        succeeds(Command::new("bash").args(["-c", "diarized --version"]).env("PATH", &bin));
    assert!(version.starts_with("diarized "));
    assert_eq!(link(&first), "");

    fs::remove_dir_all(&first).unwrap();
    link(&second);
    assert_eq!(fs::read_link(bin.join("diarized")).unwrap(), second.join("diarized"));

    fs::remove_file(bin.join("diarized")).unwrap();
    fs::copy("/bin/true", bin.join("diarized")).unwrap();
    assert!(link(&second).contains("export PATH="));
    assert!(!bin.join("diarized").is_symlink());
}
