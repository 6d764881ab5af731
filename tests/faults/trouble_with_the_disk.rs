use rlimit::{INFINITY, Resource, prlimit};

use super::helpers::*;
use crate::harness::*;

fn saving(daemon: &Daemon) -> bool {
    metric(daemon, "saving") == 1.0
}

#[test]
fn a_full_disk_only_warns_and_nothing_is_missing_once_there_is_room() {
    let mut daemon = Daemon::start();
    let pid = daemon.pid() as i32;
    let limit_files = |bytes| prlimit(pid, Resource::FSIZE, Some((bytes, INFINITY)), None).unwrap();
    daemon.label("unwanted/audio", b"");
    let mut sender = daemon.socket("m/audio");
    sender.skip(2.5);
    until_saved(&mut sender, 2.0);

    // Room for the log, but not for a page of the database.
    limit_files(4_000);
    sender.send(&first_voice());
    assert_eq!(sender.until_labelled(5.5)["saved"], 2.0);
    assert_eq!(daemon.request("DELETE", "/v1/streams/unwanted", &[], b"").status, 202);
    until_logged(&daemon, "cannot save or erase streams");
    assert!(!saving(&daemon));

    limit_files(INFINITY);
    until_saved(&mut sender, 5.5);
    assert!(saving(&daemon));
    assert_eq!(daemon.log().matches("cannot save").count(), 1);
    daemon.signal("KILL");
    daemon.restart();
    let turns = turns_of(&daemon.get("/v1/streams/m/turns").json());
    assert!(!turns.is_empty() && turns == final_turns(&sender.events));
    daemon.get("/v1/streams/unwanted").refusal(404, "not_found");
}

#[test]
fn a_state_directory_that_cannot_be_made_only_warns() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let daemon = Daemon::keeping_state_in(&file.path().join("state"), "");
    assert!(daemon.log().contains("streams are not saved") && !saving(&daemon));
    assert!(!final_turns(&daemon.label("m/audio", &first_voice()[..2 * SECOND])).is_empty());
}

#[test]
fn a_second_daemon_on_one_state_directory_warns_and_touches_no_stream_there() {
    let first = Daemon::start();
    first.label("of-the-first/audio", b"");
    let directory = first.state_directory();
    eventually("the save", || on_disk(&directory, b"of-the-first").then_some(()));
    for config in ["", "state.save_streams = false"] {
        let second = Daemon::keeping_state_in(&directory, config);
        assert!(second.log().contains("another daemon saves its streams in"));
        second.get("/v1/streams/of-the-first").refusal(404, "not_found");
        second.label("of-the-second/audio", b"");
        assert!(on_disk(&directory, b"of-the-first") && !on_disk(&directory, b"of-the-second"));
    }
}
