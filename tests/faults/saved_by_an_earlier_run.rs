//! The daemon starts on a file from an earlier release, another configuration or a failing disk.

use std::{fs, path::PathBuf};

use tempfile::TempDir;

use super::helpers::*;
use crate::harness::*;

/// A state directory with the stored fixture, after this further SQL.
fn state(change: &str) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("streams.db");
    let db = rusqlite::Connection::open(&path).unwrap();
    db.execute_batch(&format!("BEGIN; {} {change}; COMMIT", include_str!("streams-format-1.sql")))
        .unwrap();
    (folder, path)
}

fn states(daemon: &Daemon) -> Value {
    let streams = daemon.get("/v1/streams").json()["streams"].as_array().unwrap().clone();
    streams.iter().map(|s| (s["id"].as_str().unwrap().to_owned(), s["state"].clone())).collect()
}

#[test]
fn format_1_opens_and_its_sender_comes_back_although_the_default_latency_has_changed() {
    let (folder, _) = state("");
    let daemon = Daemon::keeping_state_in(folder.path(), "labels.latency = 2");
    let ended = json!({
        "turns": [{"speaker": "S1", "start": 1.0, "end": 2.75}],
        "names": {}, "seq": 5, "labelled": 3.0, "kept_from": 1.0, "ended": true,
    });
    assert_eq!(daemon.get("/v1/streams/ended/turns").json(), ended);
    assert_eq!(daemon.get("/v1/streams/open").json()["received_at"], 1_798_192_800.5);

    daemon.socket("open/audio?latency=3").refusal("options_differ", 1008);
    let snapshot = daemon.socket("open/audio?resume=true").until("snapshot");
    let turns = json!([{"speaker": "S1", "start": 0.25, "end": 4.5}, {"speaker": "S3", "start": 4.0, "end": 10.0}]);
    assert_eq!((&snapshot["turns"], &snapshot["names"]), (&turns, &json!({"S3": "Zoë"})));
    assert_eq!((&snapshot["seq"], &snapshot["received"]), (&json!(9), &json!(10.0)));
}

#[test]
fn under_another_embedder_the_turns_stay_and_no_id_is_given_twice() {
    let (folder, _) = state("UPDATE speakers SET embedder = 'resnet34'");
    let daemon = Daemon::keeping_state_in(folder.path(), "");
    assert!(daemon.log().contains("the embedder has changed"));
    let turns = final_turns(&daemon.label("open/audio?resume=true", &first_voice()));
    assert_eq!(
        [1_000, 9_000, 12_000].map(|time| speaking_at(&turns, time)),
        [["S1"], ["S3"], ["S4"]]
    );
}

#[test]
fn another_embedders_voiceprints_stay_until_the_stream_goes_on_without_them() {
    let (folder, path) = state("UPDATE speakers SET embedder = 'resnet34'");
    let theirs = || -> u32 {
        let sql = "SELECT count(*) FROM speakers WHERE embedder = 'resnet34'";
        rusqlite::Connection::open(&path).unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
    };
    let mut daemon = Daemon::keeping_state_in(folder.path(), "");
    assert_eq!(name(&daemon, "open", "S1", "Ann"), 200);
    daemon.signal("TERM");
    daemon.restart();
    assert_eq!(theirs(), 2);

    let mut sender = daemon.socket("open/audio?resume=true");
    sender.skip(2.0);
    sender.end();
    assert_eq!(theirs(), 0);
}

#[test]
fn under_a_lower_limit_the_stream_that_was_quiet_longest_is_ended() {
    let (folder, _) = state(
        "INSERT INTO streams SELECT 3, 'newer', json_set(head, '$.active_at', unixepoch()) FROM streams WHERE key = 1",
    );
    let daemon = Daemon::keeping_state_in(folder.path(), "limits.streams = 1");
    assert_eq!(states(&daemon), json!({"ended": "ended", "newer": "waiting", "open": "ended"}));
    assert!(daemon.log().contains("1 saved stream(s) were ended for lack of room"));
    assert_eq!(turns_of(&daemon.get("/v1/streams/open/turns").json()).len(), 2);
}

#[test]
fn an_ended_stream_ages_only_while_a_daemon_runs() {
    let a_year_ago = "UPDATE streams SET head = json_set(head, '$.active_at', unixepoch() - 3e7";
    let (folder, _) = state(&format!("{a_year_ago} - iif(id = 'ended', 100, 0))"));
    let daemon = Daemon::keeping_state_in(folder.path(), "");
    assert_eq!(states(&daemon), json!({"ended": "ended", "open": "waiting"}));
    drop(daemon);

    // It ended 100 s before the last save of that run.
    let daemon = Daemon::keeping_state_in(folder.path(), "limits.ended_seconds = 99");
    assert_eq!(states(&daemon), json!({"open": "waiting"}));
    eventually("the erasure", || (!on_disk(folder.path(), b"mulaw")).then_some(()));
}

#[test]
fn turning_saving_off_erases_what_was_saved() {
    let (folder, _) = state("");
    assert!(on_disk(folder.path(), "Zoë".as_bytes()));
    let daemon = Daemon::keeping_state_in(folder.path(), "state.save_streams = false");
    assert_eq!(states(&daemon), json!({}));
    assert!(!on_disk(folder.path(), "Zoë".as_bytes()));
}

#[test]
fn a_damaged_stream_is_erased_and_the_others_come_back() {
    let (folder, _) = state("UPDATE speakers SET centroid = x'00' WHERE speaker = 3");
    let daemon = Daemon::keeping_state_in(folder.path(), "");
    assert_eq!(states(&daemon), json!({"ended": "ended"}));
    assert!(daemon.log().contains("a saved stream is damaged, and is erased: open"));
}

#[test]
fn a_damaged_file_is_set_aside_for_a_while_and_saving_goes_on() {
    type Damage = fn(&mut [u8]);
    // Each with whether its streams can still be read.
    let damages: [(Damage, _); 7] = [
        (|bytes| bytes.fill(0xAB), false),
        (|bytes| bytes[4_096..].fill(0xAB), false),
        (|bytes| bytes[18] = 9, true),
        (|bytes| bytes[47] = 9, false),
        (|bytes| bytes[60..64].fill(0), false),
        (|bytes| rename_column(bytes, b"start INTEGER"), false),
        (|bytes| rename_column(bytes, b"speech BLOB"), false),
    ];
    fn rename_column(bytes: &mut [u8], column: &[u8]) {
        bytes[bytes.windows(column.len()).position(|text| text == column).unwrap()] = b'x';
    }
    let (folder, path) = state("");
    let mut daemon = Daemon::keeping_state_in(folder.path(), "");
    let (sound, aside) = (fs::read(&path).unwrap(), folder.path().join("streams.db.damaged"));
    for (index, (damage, readable)) in damages.into_iter().enumerate() {
        daemon.signal("KILL");
        daemon.exit();
        let mut bytes = sound.clone();
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        daemon.restart();
        assert_eq!(daemon.log().matches("the saved streams are damaged").count(), index + 1);
        assert_eq!((metric(&daemon, "saving"), fs::read(&aside).unwrap()), (1.0, bytes), "{index}");
        assert_eq!(daemon.get("/v1/streams/open").status == 200, readable, "{index}");
        daemon.label("newly-begun/audio", b"");
        assert!(on_disk(folder.path(), b"newly-begun"));
        assert_eq!(daemon.request("DELETE", "/v1/streams/newly-begun", &[], b"").status, 204);
        assert!(!aside.exists());
    }
    drop(daemon);

    fs::write(&aside, sound).unwrap();
    let _daemon = Daemon::keeping_state_in(folder.path(), "limits.ended_seconds = 0.1");
    eventually("its erasure", || (!aside.exists()).then_some(()));
}

#[test]
fn a_file_from_a_later_release_is_left_alone() {
    let (folder, path) = state("PRAGMA user_version = 999");
    let before = fs::read(&path).unwrap();
    let daemon = Daemon::keeping_state_in(folder.path(), "");
    assert!(daemon.log().contains("a later release wrote it"));
    assert!(daemon.get("/v1/status").text.contains("a later release wrote it"));
    daemon.label("new/audio", b"");
    assert_eq!(fs::read(&path).unwrap(), before);
}
