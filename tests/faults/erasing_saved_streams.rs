use std::os::unix::fs::PermissionsExt;

use super::helpers::*;
use crate::harness::*;

/// Saves a stream with a named speaker, and returns its socket and what it has put on disk.
fn saved_stream(daemon: &Daemon) -> (Socket, [Vec<u8>; 4]) {
    let mut sender = daemon.socket("board-meeting/audio");
    sender.send(&first_voice()[..2 * SECOND]);
    sender.until("speaker_start");
    name(daemon, "board-meeting", "S1", "Wilhelmina");
    sender.send(&first_voice()[2 * SECOND..]);
    // Its embeddings are stored once their labels have settled.
    sender.skip(6.0);
    until_saved(&mut sender, 9.0);
    let db = rusqlite::Connection::open(daemon.state_directory().join("streams.db")).unwrap();
    let centroid: Vec<u8> =
        db.query_row("SELECT centroid FROM speakers", [], |row| row.get(0)).unwrap();
    let speech: Vec<u8> =
        db.query_row("SELECT speech FROM segments", [], |row| row.get(0)).unwrap();
    let traces = [
        centroid[..32].to_vec(),
        speech[..48].to_vec(),
        b"Wilhelmina".to_vec(),
        b"board-meeting".to_vec(),
    ];
    assert!(traces.iter().all(|trace| on_disk(&daemon.state_directory(), trace)));
    (sender, traces)
}

fn erased(daemon: &Daemon, traces: &[Vec<u8>]) -> bool {
    !traces.iter().any(|trace| on_disk(&daemon.state_directory(), trace))
}

#[test]
fn a_saved_stream_is_private_and_no_byte_of_it_outlasts_delete() {
    let mut daemon = Daemon::start();
    let (mut sender, traces) = saved_stream(&daemon);
    let mode = |name| daemon.state_directory().join(name).metadata().unwrap().permissions().mode();
    assert_eq!((mode(".") & 0o777, mode("streams.db") & 0o777), (0o700, 0o600));

    assert_eq!(daemon.request("DELETE", "/v1/streams/board-meeting", &[], b"").status, 204);
    assert_eq!(sender.until("ended")["reason"], "deleted");
    // At once, unless the disk takes seconds.
    eventually("the erasure", || erased(&daemon, &traces).then_some(()));
    daemon.signal("KILL");
    daemon.restart();
    daemon.get("/v1/streams/board-meeting").refusal(404, "not_found");
}

#[test]
fn no_byte_of_a_stream_outlasts_its_expiry() {
    let daemon = Daemon::configured("limits = { return_seconds = 0.1, ended_seconds = 0.1 }");
    let (sender, traces) = saved_stream(&daemon);
    drop(sender);
    eventually("the erasure", || erased(&daemon, &traces).then_some(()));
    daemon.get("/v1/streams/board-meeting").refusal(404, "not_found");
}
