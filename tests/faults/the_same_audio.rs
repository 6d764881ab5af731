//! The numbered events depend on the audio alone.

use std::{thread, time::Duration};

use super::helpers::*;
use crate::harness::*;

#[test]
fn one_recording_on_two_sockets_in_turn_and_at_once() {
    let daemon = Daemon::start();
    let audio = s16le(&call(13.0..16.5));
    let label = |id: &str| numbered(&daemon.label(&format!("{id}/audio"), &audio));
    let first = label("a");
    assert!(first[0]["type"] == "speaker_start" && number(&first[0]["time"]) < 1.0, "{first:?}");
    assert_eq!(label("b"), first);
    thread::scope(|scope| {
        for id in ["c", "d"] {
            scope.spawn(|| assert_eq!(label(id), first));
        }
    });
}

#[test]
fn frames_of_any_size_paced_or_all_at_once() {
    let daemon = Daemon::start();
    let (zeros, speech) = (vec![0; 9 * SECOND], s16le(&call(13.5..15.7)));
    let audio = [zeros.as_slice(), &speech].concat();
    let label = |id: &str, frames: &mut dyn Iterator<Item = &[u8]>| {
        let mut socket = daemon.socket(&format!("{id}/audio"));
        frames.for_each(|frame| socket.send(frame));
        numbered(&socket.end())
    };
    let whole = label("whole", &mut audio.chunks(2 * 160_000));
    assert!(whole.len() > 2);
    for samples in [160, 1_601] {
        assert_eq!(label("cut", &mut audio.chunks(2 * samples)), whole, "{samples}");
    }
    let lead_in = || [zeros.as_slice()].into_iter();
    assert_eq!(label("bytes", &mut lead_in().chain(speech.chunks(1))), whole);
    let paced = speech.chunks(SECOND / 50).inspect(|_| thread::sleep(Duration::from_millis(20)));
    assert_eq!(label("paced", &mut lead_in().chain(paced)), whole);
}
