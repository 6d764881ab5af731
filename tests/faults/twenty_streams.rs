//! Twenty `diarized send`s on a bad day.
//!
//! For a full-size run, DIARIZED_FAULT_SECONDS sets their length, and DIARIZED_FAULT_RECORDINGS
//! names files to play instead of the call: separated by colons, each with an `.rttm` beside it.

use std::{
    ops::Range,
    path::Path,
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use tokio_tungstenite::tungstenite::Message;

use super::{helpers::*, player::*, relay::Relay};
use crate::harness::*;

const STREAMS: usize = 20;

/// A recording, who speaks in it, and its labels when nothing goes wrong.
struct Recording {
    audio: Vec<u8>,
    truth: Vec<Turn>,
    undisturbed: Vec<Turn>,
}

/// That many seconds of one part of a file, repeated as need be.
fn recording(daemon: &Daemon, file: &Path, part: Range<u64>, seconds: u64) -> Recording {
    let (from, length) = (part.start, part.end - part.start);
    let options = format!("-ss {from} -t {length} -f s16le -ar 16000 -ac 1 -");
    let once = Command::new("ffmpeg")
        .arg("-i")
        .arg(file)
        .args(options.split(' '))
        .output()
        .unwrap()
        .stdout;
    assert_eq!(once.len(), length as usize * SECOND, "{} is too short", file.display());
    let audio = Vec::from_iter(once.into_iter().cycle().take(seconds as usize * SECOND));

    let turns = parse_rttm(&std::fs::read_to_string(file.with_extension("rttm")).unwrap());
    let mut truth = Vec::new();
    for at in (0..seconds).step_by(length as usize) {
        let moved = |time: u64| {
            (at * 1_000 + time.saturating_sub(from * 1_000).min(length * 1_000))
                .min(seconds * 1_000)
        };
        truth.extend(turns.iter().map(|t| Turn {
            start: moved(t.start),
            end: moved(t.end),
            ..t.clone()
        }));
    }
    let undisturbed = final_turns(&daemon.label("undisturbed/audio", &audio));
    Recording { audio, truth, undisturbed }
}

/// Plays those parts of the call on all streams while their sockets are cut, and returns the
/// recordings and each stream's final turns.
fn disturbed(
    parts: [Range<u64>; 2],
    seconds: u64,
    kill_and_flood: bool,
) -> (Vec<Recording>, Vec<Vec<Turn>>) {
    let seconds =
        std::env::var("DIARIZED_FAULT_SECONDS").map_or(seconds, |text| text.parse().unwrap());
    let mut daemon = Daemon::start();
    let recordings: Vec<_> = match std::env::var_os("DIARIZED_FAULT_RECORDINGS") {
        Some(files) => std::env::split_paths(&files)
            .map(|file| recording(&daemon, &file, 0..seconds, seconds))
            .collect(),
        None => parts.map(|part| recording(&daemon, &call_path(), part, seconds)).into(),
    };
    let (relay, address, done) =
        (Relay::to(&daemon.address), daemon.address.clone(), AtomicBool::new(false));
    let mut last_cut = hops(&daemon);
    let mut kill_at = kill_and_flood.then_some(last_cut + STREAMS as u64 * seconds);
    let mut players: Vec<_> = (recordings.iter().cycle().take(STREAMS).enumerate())
        .map(|(index, recording)| {
            Player::start(&relay.address, &format!("m{index}"), &recording.audio, fast)
        })
        .collect();
    // A daemon that cannot be reached at all is an error to `send`.
    eventually("all to begin", || {
        players.iter().all(|player| !player.events().is_empty()).then_some(())
    });

    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    thread::scope(|scope| {
        let _done = SetOnDrop(&done);
        if kill_and_flood {
            scope.spawn(|| flood(&address, &done));
        }
        // Paced by the engine, so that a slow machine gets the same faults: about four cuts a stream.
        while !players.iter_mut().all(|player| player.send.has_exited()) {
            let now = eventually("more to be labelled", || {
                let all_exited = players.iter_mut().all(|player| player.send.has_exited());
                Some(hops(&daemon))
                    .filter(|&now| now >= last_cut + seconds.div_ceil(2) || all_exited)
            });
            relay.cut(random.next_u32() as usize, random.next_u32().is_multiple_of(2));
            last_cut = now;
            if kill_at.take_if(|at| now >= *at).is_some() {
                daemon.signal("KILL");
                daemon.restart();
                last_cut = 0;
            }
        }
    });

    let mut returns = 0;
    let turns = players.iter_mut().enumerate().map(|(index, player)| {
        let events = player.finish();
        returns += events.iter().filter(|event| event["type"] == "snapshot").count() - 1;
        assert_eq!(events.last().unwrap()["time"], seconds as f64);
        let turns = turns_of(&daemon.get(&format!("/v1/streams/m{index}/turns")).json());
        assert_eq!(final_turns(&events), turns);
        turns
    });
    let turns = turns.collect();
    println!("senders came back {returns} times");
    assert!(returns > 0 && kill_at.is_none());
    (recordings, turns)
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// One client that uploads noise, takes its own stream over, talks nonsense, and reads nothing.
fn flood(address: &str, done: &AtomicBool) {
    let noise =
        Message::binary(Vec::from_iter((0..1_u32 << 16).map(|i| (i.wrapping_mul(i) >> 9) as u8)));
    let deeds = [
        ("flood/audio", noise.clone()),
        ("flood/audio?resume=true", noise.clone()),
        ("m1/events", noise),
        ("nonsense/audio", Message::text("{")),
        ("nonsense/audio?latency=0", Message::text("")),
    ];
    let mut open = std::collections::VecDeque::new();
    for (route, message) in deeds.iter().cycle().take_while(|_| !done.load(Relaxed)) {
        if let Ok(mut socket) = Socket::open(address, &format!("/v1/streams/{route}"), &[]) {
            let _ = socket.raw.send(message.clone());
            open.truncate(100);
            open.push_front(socket);
        }
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn with_sockets_cut_the_labels_are_identical() {
    let (recordings, turns) = disturbed([12..18, 24..30], 6, false);
    for (recording, turns) in recordings.iter().cycle().zip(turns) {
        assert_eq!(turns, recording.undisturbed);
    }
}

#[test]
fn with_a_kill_and_a_flood_as_well_they_stay_close() {
    // One voice each. Whether the call's two are told apart in so short a time turns on where the
    // kill falls, which no test can fix; `a_restart` has both.
    let (recordings, turns) = disturbed([11..14, 22..27], 15, true);
    // Two points. A restart costs the same however long the stream, so a short one is allowed 1.5 s.
    let allowed = f64::max(2.0, 150.0 / (recordings[0].audio.len() / SECOND) as f64);
    let worse = |(recording, turns): (&Recording, Vec<Turn>)| {
        der(&recording.truth, &turns) - der(&recording.truth, &recording.undisturbed)
    };
    let worse: Vec<_> = recordings.iter().cycle().zip(turns).map(worse).collect();
    println!("points of DER over the undisturbed run: {worse:.2?}");
    assert!(worse.iter().all(|points| points.abs() <= allowed));
}
