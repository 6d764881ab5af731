use std::fs;

use rlimit::{INFINITY, Resource, prlimit};

use super::helpers::*;
use crate::harness::*;

fn saving(daemon: &Daemon) -> bool {
    let status = daemon.get("/v1/status").json();
    assert_eq!(status["saving"], status["saving_error"].is_null(), "{status}");
    status["saving"] == true
}

/// Room for the log, but not for a page of the database.
const FULL: u64 = 4_000;

fn limit_files(daemon: &Daemon, bytes: u64) {
    prlimit(daemon.pid() as i32, Resource::FSIZE, Some((bytes, INFINITY)), None).unwrap();
}

#[test]
fn a_full_disk_only_warns_and_nothing_is_missing_once_there_is_room() {
    let mut daemon = Daemon::start();
    daemon.label("unwanted/audio", b"");
    let mut sender = daemon.socket("m/audio");
    sender.skip(2.5);
    until_saved(&mut sender, 2.0);

    limit_files(&daemon, FULL);
    sender.send(&first_voice());
    assert_eq!(sender.until_labelled(5.5)["saved"], 2.0);
    assert_eq!(daemon.request("DELETE", "/v1/streams/unwanted", &[], b"").status, 202);
    until_logged(&daemon, "cannot save or erase streams");
    assert!(!saving(&daemon) && metric(&daemon, "saving") == 0.0);
    assert_eq!(name(&daemon, "m", "S1", "Ann"), 202);
    let events = daemon.label("brief/audio", b"");
    assert_eq!(events[events.len() - 2]["code"], "not_saved");

    limit_files(&daemon, INFINITY);
    until_saved(&mut sender, 5.5);
    assert!(saving(&daemon));
    assert_eq!(daemon.log().matches("cannot save").count(), 1);
    daemon.signal("KILL");
    daemon.restart();
    let turns = turns_of(&daemon.get("/v1/streams/m/turns").json());
    assert!(!turns.is_empty() && turns == final_turns(&sender.events));
    daemon.get("/v1/streams/unwanted").refusal(404, "not_found");
    assert_eq!(names(&daemon, "m"), json!({"S1": "Ann"}));
    assert_eq!(daemon.get("/v1/streams/brief").json()["state"], "ended");
}

#[test]
fn a_stop_that_leaves_a_deleted_stream_on_disk_fails_and_names_it() {
    let mut daemon = Daemon::start();
    daemon.label("unwanted/audio", b"");
    limit_files(&daemon, FULL);
    assert_eq!(daemon.request("DELETE", "/v1/streams/unwanted", &[], b"").status, 202);
    daemon.signal("TERM");
    assert_eq!(daemon.exit().code(), Some(1));
    let log = daemon.log();
    assert!(log.contains("could NOT be erased") && log.contains("next start: unwanted"), "{log}");
}

#[test]
fn after_a_first_start_on_a_full_disk_nothing_counts_as_saved_until_there_is_room() {
    let state = tempfile::tempdir().unwrap();
    // The lock keeps the daemon from making its file before the disk is full.
    let lock = fs::File::open(state.path()).unwrap();
    lock.lock().unwrap();
    let mut daemon = Daemon::keeping_state_in(state.path(), "");
    limit_files(&daemon, FULL);
    lock.unlock().unwrap();
    daemon.label("first/audio", b"");
    assert!(daemon.get("/v1/status").text.contains("disk I/O error"));
    let mut sender = daemon.socket("m/audio");
    sender.skip(2.5);
    assert_eq!(sender.until_labelled(2.0)["saved"], 0.0);
    assert!(!saving(&daemon));

    limit_files(&daemon, INFINITY);
    until_saved(&mut sender, 2.0);
    assert!(saving(&daemon));
    daemon.signal("KILL");
    daemon.restart();
    assert_eq!(daemon.get("/v1/streams/m").json()["received"], 2.0);
}

#[test]
fn a_file_that_is_removed_or_truncated_is_written_anew() {
    let mut daemon = Daemon::start();
    let _sender = with_a_speaker(&daemon, "m");
    let (directory, path) = (daemon.state_directory(), daemon.state_directory().join("streams.db"));
    let cut = |bytes| fs::File::options().write(true).open(&path)?.set_len(bytes);
    let mishaps: [&dyn Fn() -> std::io::Result<()>; 4] =
        [&|| cut(0), &|| cut(5_000), &|| fs::remove_dir_all(&directory), &|| {
            fs::remove_file(&path)
        }];
    for (mishap, given) in mishaps.into_iter().zip(["Ann", "Bo", "Cy", "Di"]) {
        // The answer to a name also shows that no write is under way.
        assert_eq!(name(&daemon, "m", "S1", given), 200);
        mishap().unwrap();
    }
    eventually("a new file, unasked", || {
        fs::read(&path).ok().filter(|_| on_disk(&directory, b"\"Di\""))
    });
    assert!(saving(&daemon) && daemon.log().contains("streams.db was removed or changed"));
    assert_eq!(name(&daemon, "m", "S1", "Di"), 200);
    let turns = turns_of(&daemon.get("/v1/streams/m/turns").json());
    daemon.signal("KILL");
    daemon.restart();
    assert_eq!(turns_of(&daemon.get("/v1/streams/m/turns").json()), turns);
    assert_eq!(names(&daemon, "m"), json!({"S1": "Di"}));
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

#[test]
fn once_the_first_daemon_has_left_the_second_saves_and_has_its_streams() {
    let mut first = Daemon::start();
    for id in ["kept", "deleted", "replaced"] {
        first.label(&format!("{id}/audio"), b"");
    }
    let mut second = Daemon::keeping_state_in(&first.state_directory(), "");
    second.label("deleted/audio", b"");
    assert_eq!(second.request("DELETE", "/v1/streams/deleted", &[], b"").status, 202);
    let mut sender = second.socket("replaced/audio");
    sender.skip(2.5);
    assert_eq!(sender.until_labelled(2.0)["saved"], 0.0);

    first.signal("TERM");
    first.exit();
    until_saved(&mut sender, 2.0);
    second.signal("KILL");
    second.restart();
    assert_eq!(second.get("/v1/streams/kept").json()["state"], "ended");
    assert_eq!(second.get("/v1/streams/replaced").json()["state"], "waiting");
    second.get("/v1/streams/deleted").refusal(404, "not_found");
}
