//! Twenty `diarized send`s on a bad day.
//!
//! For a full-size run, DIARIZED_FAULT_RECORDINGS names files, separated by colons, whose first 90 s
//! are played instead of the call.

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

/// Those seconds of a file.
fn audio(file: &Path, part: Range<u64>) -> Vec<u8> {
    let (from, length) = (part.start, part.end - part.start);
    let options = format!("-ss {from} -t {length} -f s16le -ar 16000 -ac 1 -");
    let audio = Command::new("ffmpeg").arg("-i").arg(file).args(options.split(' ')).output();
    let audio = audio.unwrap().stdout;
    assert_eq!(audio.len(), length as usize * SECOND, "{} is too short", file.display());
    audio
}

/// Plays those parts of the call on all streams while their sockets are cut, and compares each
/// stream's final turns with an undisturbed run's.
fn stay_the_same(parts: [Range<u64>; 2], kill_and_flood: bool) {
    let recordings: Vec<_> = match std::env::var_os("DIARIZED_FAULT_RECORDINGS") {
        Some(files) => std::env::split_paths(&files).map(|file| audio(&file, 0..90)).collect(),
        None => parts.map(|part| audio(&call_path(), part)).into(),
    };
    let seconds = (recordings[0].len() / SECOND) as u64;
    let mut daemon = Daemon::start();
    let undisturbed = |audio: &Vec<u8>| final_turns(&daemon.label("undisturbed/audio", audio));
    let undisturbed: Vec<_> = recordings.iter().map(undisturbed).collect();
    let (relay, address, done) =
        (Relay::to(&daemon.address), daemon.address.clone(), AtomicBool::new(false));
    let mut last_cut = hops(&daemon);
    let mut kill_at = kill_and_flood.then_some(last_cut + STREAMS as u64 * seconds);
    let mut players: Vec<_> = (recordings.iter().cycle().take(STREAMS).enumerate())
        .map(|(index, recording)| {
            Player::start(&relay.address, &format!("m{index}"), recording, fast)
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

    let (mut returns, mut moved) = (0, Vec::new());
    for (index, (player, turns)) in players.iter_mut().zip(undisturbed.iter().cycle()).enumerate() {
        let events = player.finish();
        returns += events.iter().filter(|event| event["type"] == "snapshot").count() - 1;
        assert_eq!(events.last().unwrap()["time"], seconds as f64);
        let found = final_turns(&events);
        assert_eq!(turns_of(&daemon.get(&format!("/v1/streams/m{index}/turns")).json()), found);
        assert_eq!(speech(&found), speech(turns));
        assert!(kill_and_flood || found == *turns, "{found:?} is not {turns:?}");
        moved.push(der(turns, &found));
    }
    println!("senders came back {returns} times, and the labels moved by {moved:.1?}");
    // In a short excerpt, a single word that goes to the other speaker is 4 points.
    assert!(moved.iter().sum::<f64>() < 5.0 * STREAMS as f64, "{moved:?}");
    assert!(returns > 0 && kill_at.is_none());
}

/// The hundredths of a second in which anybody speaks.
fn speech(turns: &[Turn]) -> std::collections::BTreeSet<u64> {
    turns.iter().flat_map(|turn| turn.start / 10..turn.end / 10).collect()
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
    stay_the_same([12..18, 24..30], false);
}

#[test]
fn with_a_kill_and_a_flood_as_well_no_speech_is_lost_and_few_labels_move() {
    stay_the_same([10..22, 18..30], true);
}
