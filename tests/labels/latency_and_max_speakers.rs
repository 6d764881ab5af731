use crate::harness::*;

#[test]
fn labels_are_due_within_the_latency() {
    let daemon = Daemon::start();
    for (latency, hop) in [(0.25, 0.25), (0.6, 0.3), (5.0, 0.5)] {
        let mut socket = daemon.socket(&format!("{latency}/audio?latency={latency}"));
        socket.send(&s16le(&call(SHEILA)));
        // The next hop would come too late for this.
        socket.until_labelled(6.0 + hop - latency);
        assert!(socket.events.iter().any(|event| event["type"] == "speaker_start"));
        let turns = final_turns(&socket.end());
        assert!(der(&[Turn { start: 0, speaker: "A".into(), end: 6_000 }], &turns) < 10.0);
    }
}

#[test]
fn max_speakers_is_kept_to() {
    let events = Daemon::start().label("one/audio?max_speakers=1", &s16le(&call(6.5..30.0)));
    for turns in [live_turns(&events), final_turns(&events)] {
        assert_eq!(speakers(&turns), ["S1".into()].into());
    }
}
