use std::sync::mpsc;

use super::{helpers::*, rig::*};
use crate::harness::*;

#[test]
fn a_live_hop_goes_before_every_backlog() {
    const UPLOADS: usize = 24;
    const LIVE: f32 = 0.75;
    // The device does a window only when the test takes its mark.
    let (done, marks) = mpsc::sync_channel(0);
    let state = tempfile::tempdir().unwrap();
    let rig = Rig::start(state.path(), move |audio| {
        let _ = done.send(mark_of(audio));
        Deed::Repeat
    });
    let mut live = rig.socket("live/audio");
    std::thread::scope(|scope| {
        for index in 0..UPLOADS {
            let mut upload = rig.socket(&format!("upload-{index}/audio"));
            scope.spawn(move || {
                upload.send(&marked_hop(0.25).repeat(120));
                upload.end();
            });
        }
        let mut windows_ahead = (1..=8).map(|hops| {
            // After this the uploads are far ahead of the clock, and each has a window queued.
            assert_eq!(marks.iter().take(UPLOADS * 12).count(), UPLOADS * 12);
            live.send(&marked_hop(LIVE));
            eventually("the live hop to be taken in", || {
                (rig.get("/v1/streams/live")?.json()["received"] == 0.5 * f64::from(hops))
                    .then_some(())
            });
            marks.iter().position(|mark| mark == LIVE).unwrap()
        });
        // In one queue, all would be ahead. An upload's real-time share is live too, so on a
        // machine that stalls, many may be ahead by right.
        let went_first = windows_ahead.any(|ahead| ahead < UPLOADS / 2);
        drop(marks);
        assert!(went_first);
    });
}

#[test]
fn reconnecting_over_and_over_gets_no_more_audio_in() {
    let (state, (release, held)) = (tempfile::tempdir().unwrap(), mpsc::channel::<()>());
    let rig = Rig::start(state.path(), move |_| {
        let _ = held.recv_timeout(std::time::Duration::from_secs(1));
        Deed::Repeat
    });
    let report = || rig.get("/v1/streams/m").unwrap().json();
    // 24 s a time, which a socket's queue takes whole.
    for _ in 0..30 {
        let mut sender = eventually("the last socket to be gone", || {
            let mut sender = rig.socket("m/audio?encoding=mulaw&sample_rate=8000");
            (sender.read()?["type"] == "snapshot").then_some(sender)
        });
        sender.send(&[1; 24 * 8_000]);
        sender.raw.close(None).unwrap();
        sender.read_to_close();
    }
    assert!((200.0..300.0).contains(&number(&report()["lag"])), "{}", report());
    drop(release);
}

fn open(daemon: &Daemon, id: &str) -> Socket {
    let mut socket = daemon.socket(&format!("{id}/audio?latency=0.25"));
    socket.read();
    socket
}

/// A daemon with as many streams `m0`, `m1`, … as it has time for, and the socket that it refused.
fn full() -> (Daemon, Vec<Socket>, Socket) {
    let daemon = Daemon::configured("limits = { refuse_when_busy = true, streams = 2000 }");
    let mut running = Vec::new();
    loop {
        match open(&daemon, &format!("m{}", running.len())) {
            socket if socket.events[0]["type"] == "snapshot" => running.push(socket),
            refused => return (daemon, running, refused),
        }
    }
}

#[test]
fn a_full_engine_refuses_new_streams_and_serves_the_running_ones() {
    let (daemon, running, mut refused) = full();
    assert!(refused.refusal("full", 1013).contains("would delay the running ones"));
    let engine = &daemon.get("/v1/status").json()["engine"];
    assert!(
        running.len() == 1 || number(&engine["demand"]) <= number(&engine["usable"]),
        "{engine}"
    );

    // A sender that comes back is no new stream.
    let mut back = daemon.socket("m0/audio?latency=0.25&resume=true");
    back.send(&first_voice()[..3 * SECOND / 2]);
    assert!(!final_turns(&back.end()).is_empty());

    // Its share is free again. But its hops have also moved the estimate of the capacity, on many
    // cores by more than one stream's share.
    let after = &daemon.get("/v1/status").json()["engine"];
    let share = number(&engine["demand"]) / running.len() as f64;
    assert_eq!(number(&after["demand"]), number(&engine["demand"]) - share);
    let fits = running.len() == 1 || number(&engine["demand"]) <= number(&after["usable"]);
    assert_eq!(open(&daemon, "next").events[0]["type"] == "snapshot", fits, "{after}");
}

#[test]
fn a_sender_whose_place_was_taken_meanwhile_is_served_behind_the_live_ones_until_all_fit() {
    let (daemon, mut running, _) = full();
    // One that is alone has all the engine's time, whatever the priority is called.
    let fits_alone = number(&daemon.get("/v1/status").json()["engine"]["usable"]) >= 4.0;
    drop(running.remove(0));
    until_report(&daemon, "m0", "state", "waiting");
    let newcomer = open(&daemon, "new");
    let mut back = open(&daemon, "m0");
    let mut live_hops_at = |seconds| {
        back.send(&first_voice()[..SECOND / 4]);
        back.until_labelled(seconds);
        metric(&daemon, "hop_delay_seconds_count")
    };
    live_hops_at(0.25);
    assert_eq!(live_hops_at(0.5), 0.0);
    newcomer.end();
    live_hops_at(0.75);
    assert_eq!(live_hops_at(1.0) > 0.0, fits_alone);
}

#[test]
fn when_another_program_takes_the_device_streams_are_warned_and_new_ones_refused() {
    let (state, (give_back, taken)) = (tempfile::tempdir().unwrap(), mpsc::channel::<()>());
    let rig = Rig::configured("", state.path(), move |_| {
        let _ = taken.recv_timeout(std::time::Duration::from_secs(1));
        Deed::Compute
    });
    let usable = || number(&rig.get("/v1/status").unwrap().json()["engine"]["usable"]);
    let mut running = rig.socket("running/audio");
    running.send(&s16le(&call(10.0..30.0)));
    assert_eq!(running.until("warning")["code"], "behind");
    eventually("the loss to be noticed", || (usable() < 4.0).then_some(()));
    rig.socket("new/audio").refusal("full", 1013);

    drop(give_back);
    eventually("the warning to be withdrawn", || {
        (rig.get("/v1/streams/running")?.json()["warnings"] == json!([])).then_some(())
    });
}
