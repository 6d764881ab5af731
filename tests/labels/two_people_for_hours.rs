use super::replay::Replay;
use crate::harness::*;

#[test]
fn two_people_are_two_speakers_after_two_hours_as_after_five_minutes() {
    let mut replay = Replay::new();
    replay.play(&call(6.5..30.0), 7_200);
    let events = replay.events();

    let two = ["S1".into(), "S2".into()].into();
    let live = live_turns(&events);
    assert_eq!(speakers(&live), two);
    assert!(events.iter().all(|event| event["type"] != "merge"));

    // The call takes 23.5 s. Compare a round near five minutes with the last whole one.
    let errors = [12, 305].map(|round| {
        let (from, to) = (round * 23_500, (round + 1) * 23_500);
        let inside = live.iter().filter(|turn| turn.end > from && turn.start < to);
        let moved = inside.map(|turn| Turn {
            start: turn.start.max(from) - from + 6_500,
            speaker: turn.speaker.clone(),
            end: turn.end.min(to) - from + 6_500,
        });
        der(&call_turns(), &Vec::from_iter(moved))
    });
    assert!(errors[0] < 25.0 && errors[1] < errors[0] + 2.0, "{errors:?}");
}
