use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use tempfile::TempDir;

use crate::harness::*;

/// A test cannot suspend the machine or touch its services, so these stand in for them.
const SYSTEMCTL: &str = r#"#!/bin/sh
case "$*" in
"list-units user@"*) echo "user@0.service loaded active running User Manager for UID 0" ;;
"list-units diarized"*) printf '%s loaded active running GPU\n' diarized@0.service diarized@1.service ;;
"--user list-units diarized"*) echo "diarized.service loaded activating start Desktop" ;;
*) echo "${XDG_RUNTIME_DIR:-system} $*" ;;
esac
"#;
const SETPRIV: &str = "#!/bin/sh\nshift 3\nexec \"$@\"\n";

#[test]
fn those_that_ran_are_stopped_and_started_again() {
    let [tools, notes] = [(); 2].map(|()| TempDir::new().unwrap());
    for (name, script) in [("systemctl", SYSTEMCTL), ("setpriv", SETPRIV)] {
        fs::write(tools.path().join(name), script).unwrap();
        fs::set_permissions(tools.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let calls = |action| {
        let mut script = Command::new(checkout("systemd/diarized-sleep"));
        script.arg(action).env_clear().env("RUNTIME_DIRECTORY", notes.path());
        let calls =
            succeeds(script.env("PATH", format!("{}:/usr/bin:/bin", tools.path().display())));
        let mut calls = Vec::from_iter(calls.lines().map(String::from));
        calls.sort();
        calls
    };
    assert!(calls("start").is_empty());
    for (action, verb) in [("stop", "stop"), ("start", "start --no-block")] {
        let expected = [
            format!("/run/user/0 --user {verb} -- diarized.service"),
            format!("system {verb} -- diarized@0.service"),
            format!("system {verb} -- diarized@1.service"),
        ];
        assert_eq!(calls(action), expected);
    }
}
