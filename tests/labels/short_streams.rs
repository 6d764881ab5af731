use crate::harness::*;

#[test]
fn streams_shorter_than_a_window_are_labelled_to_their_very_end() {
    let daemon = Daemon::start();
    // Each stops in the middle of a word. One stops between two ticks.
    for millis in [0, 200, 3_000, 3_007, 9_900] {
        let audio = &call(15.0..25.0)[..16 * millis as usize];
        let events = daemon.label(&format!("{millis}/audio"), &s16le(audio));
        assert_eq!(events.last().unwrap()["time"], millis as f64 / 1e3);
        for turns in [live_turns(&events), final_turns(&events)] {
            let talk: u64 = turns.iter().map(|turn| turn.end - turn.start).sum();
            let last = turns.iter().map(|turn| turn.end).max().unwrap_or(0);
            assert!(last == millis && 2 * talk >= millis, "{millis} ms: {turns:?}");
        }
    }
}
