//! Starts the real binary, talks to it as a client would, and scores what it says.

mod audio;
mod daemon;
mod labels;
mod running;
mod socket;

use std::{
    path::PathBuf,
    process::{Command, Output},
    time::{Duration, Instant},
};

pub use serde_json::{Value, json};

pub use self::{audio::*, daemon::*, labels::*, running::*, socket::*};

/// How long anything may take before a test gives up.
pub const PATIENCE: Duration = Duration::from_secs(240);

/// A path in the checkout. Like the binary's, it is found at run time, so that the tests can be
/// carried to a machine with a GPU.
pub fn checkout(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap()).join(path)
}

/// Something that `scripts/test` has fetched.
pub fn fetched(path: &str) -> PathBuf {
    let path = checkout(".cache").join(path);
    assert!(path.exists(), "{} is missing: run scripts/test once", path.display());
    path
}

/// The binary, on the CPU with the tests' models, and none of the caller's settings.
pub fn diarized() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO_BIN_EXE_diarized").unwrap());
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("DIARIZED_"))
    {
        command.env_remove(name);
    }
    command.env("DIARIZED_MODELS", fetched("models")).env("DIARIZED_DEVICE", "cpu");
    // Nothing can be made there, so the caller's remembered voices are neither read nor changed.
    command.env("DIARIZED_STATE_DIR", "/proc/diarized");
    command
}

/// Runs a command that must succeed, and returns its standard output.
pub fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Runs a command that must fail without a panic, and returns its standard error.
pub fn fails(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(matches!(status.code(), Some(1 | 2)), "{command:?} gave {status}: {stderr}");
    stderr
}

/// Polls until `check` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}
