//! A limit counts only time in which the daemon was running.

use std::{thread::sleep, time::Duration};

use super::helpers::*;
use crate::harness::*;

#[test]
fn a_meeting_that_was_paused_for_long_outlives_a_restart() {
    let mut daemon = Daemon::configured("limits = { ended_seconds = 0.1, return_seconds = 2 }");
    let _sender = with_a_speaker(&daemon, "m");
    name(&daemon, "m", "S1", "Ann");
    sleep(Duration::from_secs(3));
    daemon.signal("KILL");
    daemon.restart();
    let mut sender = daemon.socket("m/audio?resume=true&rewind=true");
    assert_eq!(sender.until("snapshot")["names"], json!({"S1": "Ann"}));

    sleep(Duration::from_secs(3));
    daemon.signal("TERM");
    daemon.restart();
    assert_eq!(names(&daemon, "m"), json!({"S1": "Ann"}));
}

#[test]
fn time_in_which_the_process_was_stopped_counts_against_nobody() {
    let limits = "limits = { idle_seconds = 3, return_seconds = 3, ended_seconds = 3 }";
    let daemon = Daemon::configured(limits);
    let [mut sending, mut quiet, mut dropped] =
        ["sending", "quiet", "dropped"].map(|id| daemon.socket(&format!("{id}/audio")));
    for socket in [&mut sending, &mut quiet, &mut dropped] {
        socket.until("snapshot");
    }
    drop(dropped);
    daemon.label("over/audio", b"");
    until_report(&daemon, "dropped", "state", "waiting");

    daemon.signal("STOP");
    for _ in 0..4 {
        sleep(Duration::from_secs(1));
        sending.send(&[0; SECOND]);
    }
    daemon.signal("CONT");
    sending.until_labelled(3.5);
    let state = |id| daemon.get(&format!("/v1/streams/{id}")).json()["state"].take();
    assert_eq!(
        ["sending", "quiet", "dropped", "over"].map(state),
        ["live", "live", "waiting", "ended"]
    );

    // The limits still hold.
    assert_eq!(quiet.until("ended")["reason"], "timeout");
}
