use super::replay::*;
use crate::harness::*;

#[test]
fn a_speaker_who_returns_after_ten_minutes_keeps_their_id() {
    let mut replay = Replay::new();
    let leaves = replay.play(&[call(8.5..10.0), call(DIANE)].concat(), 0);
    let returns = replay.play(&call(SHEILA), 600);
    // With other words than before.
    let end = replay.play(&[call(18.6..21.1), call(28.5..30.0)].concat(), 0);
    let events = replay.events();
    for turns in [live_turns(&events), final_turns(&events)] {
        let stretches = [(0, leaves), (leaves, returns), (returns, end)];
        assert_eq!(stretches.map(|(from, to)| main_speaker(&turns, from, to)), ["S1", "S2", "S1"]);
        assert_eq!(speakers(&turns).len(), 2);
    }
}
